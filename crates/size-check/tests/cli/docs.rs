//! The manual shows what the program prints, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use size_check_testkit::Run;
use size_check_testkit::cli::program;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let readmes =
        ["README.md", "CONTRIBUTING.md", "examples/README.md"].map(|path| repository().join(path));
    let pages = docs.chain(readmes).filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace('\r', ""))).collect()
}

#[test]
fn the_output_shown_for_the_examples_is_current() {
    let mut checked = 0;
    for (path, text) in pages() {
        for block in text.split("```console\n$ ").skip(1) {
            let (command, shown) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
            if command.contains("examples/") {
                let arguments = command.split_once("size-check ").unwrap().1.split(' ');
                let run =
                    Run::of(Command::new(program()).args(arguments).current_dir(repository()));
                assert_eq!(run.stdout.replace('\\', "/"), shown, "{}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).replace(' ', "-").to_lowercase();
        kept.replace(|character: char| !character.is_alphanumeric() && character != '-', "")
    };
    for (path, text) in pages() {
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{link} in {}", path.display());
            if !heading.is_empty() {
                let page = fs::read_to_string(target).unwrap();
                let mut headings = page.lines().filter(|line| line.starts_with('#')).map(anchor);
                assert!(headings.any(|known| known == heading), "{link} in {}", path.display());
            }
        }
    }
}
