//! Input that would exhaust the stack, memory or time is refused.

use size_check_base::Problem;
use size_check_linker::{Dialect, Script};

use crate::support::{Project, around, memory};

/// Loads on a stack of the size that Windows gives a main thread.
fn load(project: Project) -> Result<Script, Problem> {
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    thread.spawn(move || project.load()).unwrap().join().unwrap()
}

#[track_caller]
fn refused(project: Project, message: &str) {
    let error = load(project).map(|script| script.regions).unwrap_err();
    assert!(error.message.contains(message), "{error:?}");
}

fn chain(links: usize, link: impl Fn(usize) -> String) -> Project {
    let links: String = (1..=links).map(link).collect();
    around(&format!("s0 = 1; {links} s = s{};", links.matches(';').count()), "s", "")
}

#[test]
fn deep_nesting() {
    for (start, repeated) in [
        ("a = ", "("),
        ("a = ", "-"),
        ("a = ", "MAX(1, "),
        ("a = ", "ABSOLUTE(1 + "),
        ("a = ", "1 ? 1 : "),
        ("a = ", "1 ? "),
        ("GROUP(", "AS_NEEDED("),
        ("SECTIONS { .a : { *(", "SORT("),
        ("SECTIONS { .a : { ", "SORT("),
        ("SECTIONS { .a ", "(READONLY "),
        ("SECTIONS { ", "GROUP : { "),
        ("VERSION { { ", "extern \"C\" { "),
    ] {
        refused(Project::new(start.to_owned() + &repeated.repeat(10_000)), "nested over");
    }
}

#[test]
fn long_operator_chains() {
    let sum = |terms| around("", &vec!["1"; terms].join(" + "), "");
    assert_eq!(load(sum(401)).unwrap().regions[0].length, 401);
    refused(sum(100_000), "over 400 operators");
}

#[test]
fn long_symbol_chains() {
    let link = |n: usize| format!("s{n} = s{};", n - 1);
    assert_eq!(load(chain(150, link)).unwrap().regions[0].length, 1);
    refused(chain(10_000, link), "levels deep");
    refused(around(&format!("s = 0; {}", "s += 1;".repeat(10_000)), "s", ""), "levels deep");
}

#[test]
fn a_symbol_is_evaluated_once() {
    let doubling = chain(60, |n| format!("s{n} = s{0} + s{0};", n - 1));
    assert_eq!(load(doubling).unwrap().regions[0].length, 1 << 60);
}

#[test]
fn symbols_that_depend_on_each_other() {
    refused(around("p = q; q = p;", "p", "").dialect(Dialect::Lld), "depends on itself");
}

#[test]
fn failures_that_the_elf_settles_cannot_multiply() {
    let link = |n: usize| format!("s{n} = s{0} + s{0} + missing;", n - 1);
    let project = (1..=60).fold(chain(60, link), |project, n| project.elf(&format!("s{n}"), 7));
    assert_eq!(load(project.dialect(Dialect::Lld)).unwrap().regions[0].length, 7);
}

#[test]
fn includes_that_go_deep_or_multiply() {
    let nest = |depth: usize, text: fn(usize) -> String| {
        let last = Project::new("INCLUDE f0").file(&format!("f{depth}"), "");
        (0..depth).fold(last, |project, n| project.file(&format!("f{n}"), text(n + 1)))
    };
    assert_eq!(load(nest(30, |n| format!("INCLUDE f{n}"))).unwrap().files.len(), 32);
    refused(nest(31, |n| format!("INCLUDE f{n}")), "over 32 files deep");

    refused(nest(25, |n| format!("INCLUDE f{n} INCLUDE f{n}")), "over 1000 scripts");
}

#[test]
fn text_that_expands_too_far() {
    let large = format!("/*{}*/{}", " ".repeat(5 << 20), memory("1"));
    refused(Project::new("INCLUDE large INCLUDE large").file("large", large), "over 8 MiB");

    let (address, members) = ("x".repeat(10_000), ".a {} ".repeat(10_000));
    let overlay = format!("SECTIONS {{ OVERLAY {address} : {{ {members} }} }}");
    refused(Project::new(overlay), "over 8 MiB");
}

#[test]
fn too_many_search_folders() {
    let folders: String = (0..101).map(|n| format!("SEARCH_DIR(d{n})")).collect();
    refused(Project::new(folders), "over 100 folders");
}

#[test]
fn too_many_regions() {
    let regions = |count| {
        let regions: String = (0..count).map(|n| format!("R{n} : o = {n}, l = 1\n")).collect();
        Project::new(format!("MEMORY {{ {regions} }}"))
    };
    assert_eq!(load(regions(1024)).unwrap().regions.len(), 1024);
    refused(regions(1025), "over 1024 memory regions");
}
