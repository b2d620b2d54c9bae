//! Puts memory.x on the linker's search path, where cortex-m-rt's link.x includes it from.

use std::path::Path;
use std::{env, fs};

fn main() {
    let out_dir = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::copy("memory.x", Path::new(&out_dir).join("memory.x")).expect("cannot copy memory.x");
    println!("cargo::rustc-link-search={out_dir}");
    println!("cargo::rerun-if-changed=memory.x");
}
