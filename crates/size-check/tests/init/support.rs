//! Projects to run `init` in.

use serde_json::Value;
use size_check_testkit::Project;
pub use size_check_testkit::cli::*;

/// Runs `init`, which must pass, and returns the file that it wrote.
#[track_caller]
pub fn init(project: &Project, arguments: &[&str]) -> String {
    size_check(project, &[&["init"], arguments].concat(), 0);
    project.read_text("budgets.toml")
}

/// Runs `init`, which must write nothing, and returns its complaint.
#[track_caller]
pub fn refused_init(project: &Project, arguments: &[&str]) -> String {
    let run = size_check(project, &[&["init"], arguments].concat(), 2);
    assert!(!project.path("budgets.toml").exists());
    run.stderr
}

/// The images of a gate that must pass, warnings included.
#[track_caller]
pub fn passing_images(project: &Project) -> Vec<Value> {
    let report = size_check(project, &["--deny-warnings", "--format", "json"], 0).json();
    report["images"].as_array().unwrap().clone()
}

#[track_caller]
pub fn commit_all(project: &Project) {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    for arguments in [&["init"][..], &["add", "--all"], &["commit", "--no-gpg-sign", "-m", "base"]]
    {
        project.run("git", &[&identity[..], arguments].concat()).expect_status(0);
    }
}
