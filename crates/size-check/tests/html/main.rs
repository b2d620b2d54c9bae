//! What the HTML report holds. `.ci/browser` tests what a browser makes of it.

mod memory_map;
mod page;

use serde_json::Value;
use size_check_testkit::cli::program;
use size_check_testkit::firmware::Build;

const WITH_SCRIPT: [&str; 3] = ["fw.elf", "-T", "link.ld"];

#[track_caller]
fn html(build: &Build, status: i32, arguments: &[&str]) -> String {
    let arguments = [arguments, &["--format", "html"]].concat();
    build.project.run(program(), &arguments).expect_status(status).stdout
}

/// What the page gives to its script.
#[track_caller]
fn data(html: &str) -> Value {
    let (_, rest) = html.split_once(r#"id="data">"#).expect("the page has data");
    serde_json::from_str(rest.split('<').next().unwrap()).unwrap()
}
