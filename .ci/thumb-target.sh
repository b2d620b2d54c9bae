# shellcheck shell=bash disable=SC2034
# Sets thumb_env to the variables that let cargo build for thumbv7em-none-eabihf: none where the
# target is installed. Elsewhere rustup may be unable to fetch it, so cargo builds `core` from
# conda-forge's copy of the sources. Source this from the repository's root.

thumb_env=()
if [[ ! -d $(rustc --print target-libdir --target thumbv7em-none-eabihf) ]]; then
  rust_version=$(rustc --version | cut -d ' ' -f 2)
  rust_src=$PWD/target/rust-src-$rust_version
  library=$rust_src/lib/rustlib/src/rust/library
  if [[ ! -d $library ]]; then
    micromamba create --quiet --yes --prefix "$rust_src" --channel conda-forge "rust-src=$rust_version"
  fi
  thumb_env=(RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=core "__CARGO_TESTS_ONLY_SRC_ROOT=$library")
fi
