//! examples/ci/github/size-comment.sh, against a `gh` that answers from files and records writes.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use size_check_testkit::cli::*;
use size_check_testkit::{Project, Run};

const MOCK_GH: &str = r#"#!/usr/bin/env bash
case "$*" in
  'api --method GET repos/acme/fw/pulls -f state=open -f head=ann:topic '*) cat pulls.json ;;
  'api --paginate repos/acme/fw/issues/7/comments') cat comments.json ;;
  'api --method '*' --input - --silent') echo "$3 $4" >>writes; cat >body.json ;;
  *) echo "unexpected: gh $*" >&2; exit 1 ;;
esac
"#;

const MARKER: &str = "<!-- size-check -->";

fn pull(number: u32, repository: &str, commit: &str) -> Value {
    json!({ "number": number, "head": { "sha": commit, "repo": { "full_name": repository } } })
}

fn comment(id: u32, login: &str, body: &str) -> Value {
    json!({ "id": id, "user": { "login": login }, "body": body })
}

/// Pull request 7 is the run's. `pages` are its comments, as `--paginate` prints them.
fn with_comments(pages: &[Value]) -> Project {
    let project = linked(4);
    size_check(&project, &["fw.elf", "-T", "link.ld", "--report", "size.md"], 0);
    project.write("bin/gh", MOCK_GH);
    fs::set_permissions(project.path("bin/gh"), fs::Permissions::from_mode(0o755)).unwrap();
    let pulls = json!([pull(5, "ann/other", "abc"), pull(7, "ann/fw", "abc")]);
    project.write("pulls.json", pulls.to_string());
    project.write("comments.json", pages.iter().map(Value::to_string).collect::<String>());
    project.write("writes", "");
    project
}

/// Returns the requests that would change something.
#[track_caller]
fn post(project: &Project, commit: &str, status: i32) -> String {
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let mut script = project.command("bash");
    script.arg(in_repository("examples/ci/github/size-comment.sh")).arg("size.md");
    script.envs([("GITHUB_REPOSITORY", "acme/fw"), ("HEAD_REPOSITORY", "ann/fw")]);
    script.envs([("HEAD_BRANCH", "topic"), ("HEAD_SHA", commit), ("PATH", &path)]);
    Run::of(&mut script).expect_status(status);
    project.read_text("writes")
}

fn posted_body(project: &Project) -> String {
    let request: Value = serde_json::from_slice(&project.read("body.json")).unwrap();
    request["body"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs bash and jq"]
fn the_first_report_is_a_new_comment_even_if_someone_quoted_the_marker() {
    let project = with_comments(&[json!([comment(1, "ann", MARKER)])]);
    assert_eq!(post(&project, "abc", 0), "POST repos/acme/fw/issues/7/comments\n");
    assert_eq!(posted_body(&project), project.read_text("size.md"));
}

#[test]
#[ignore = "needs bash and jq"]
fn a_later_report_replaces_it_on_whichever_page_it_is() {
    let bot = "github-actions[bot]";
    let pages = [json!([comment(1, bot, "coverage")]), json!([comment(2, bot, MARKER)])];
    assert_eq!(post(&with_comments(&pages), "abc", 0), "PATCH repos/acme/fw/issues/comments/2\n");
}

#[test]
#[ignore = "needs bash and jq"]
fn the_report_of_an_older_commit_is_dropped() {
    assert_eq!(post(&with_comments(&[json!([])]), "old", 0), "");
}

#[test]
#[ignore = "needs bash and jq"]
fn the_report_is_only_ever_text() {
    let project = with_comments(&[json!([])]);
    let report = format!("{MARKER}\n$(touch ran) `touch ran` \" @writes\n");
    project.write("size.md", &report);
    post(&project, "abc", 0);
    assert_eq!(posted_body(&project), report);
    assert!(!project.path("ran").exists());
}

#[test]
#[ignore = "needs bash and jq"]
fn what_is_no_report_is_refused() {
    let project = with_comments(&[json!([])]);
    move_file(&project, "size.md", "elsewhere.md");
    std::os::unix::fs::symlink("elsewhere.md", project.path("size.md")).unwrap();
    assert_eq!(post(&project, "abc", 1), "");
    for text in ["Approved!".to_owned(), format!("{MARKER}\n{}", "x".repeat(70_000))] {
        fs::remove_file(project.path("size.md")).unwrap();
        project.write("size.md", text);
        assert_eq!(post(&project, "abc", 1), "");
    }
}
