//! Runs every fuzz target on its seeds, and on seeded mutations of them.
//!
//! `SIZE_CHECK_TEST_MUTATIONS=N` runs N mutations for each target instead of the usual few.

mod mutator;

use std::path::Path;
use std::{env, fs, panic};

use size_check_robustness::seeds::{self, Seeds};
use size_check_robustness::targets;

use mutator::Mutator;

#[test]
fn damaged_scripts_are_checked_or_refused() {
    survives("script", targets::script::run, seeds::script(), 100, |by, it| by.edit_text(it));
}

#[test]
fn damaged_maps_are_checked_or_refused() {
    survives("map", targets::map::run, seeds::map(), 40, |by, it| by.edit_text(it));
}

#[test]
fn damaged_linker_errors_never_pass() {
    let (run, seeds) = (targets::link_output::run, seeds::link_output());
    survives("link_output", run, seeds, 60, |by, it| by.edit_text(it));
}

#[test]
fn damaged_configs_are_checked_or_refused() {
    survives("config", targets::config::run, seeds::config(), 100, |by, it| by.edit_text(it));
}

#[test]
fn damaged_baselines_are_compared_or_refused() {
    survives("baseline", targets::baseline::run, seeds::baseline(), 80, |by, it| by.edit_text(it));
}

#[test]
fn damaged_reports_are_merged_or_refused() {
    survives("report", targets::report::run, seeds::report(), 90, |by, it| by.edit_text(it));
}

#[test]
fn damaged_entries_of_the_store_are_shown_or_passed_over() {
    survives("stored", targets::stored::run, seeds::stored(), 200, |by, it| by.edit_text(it));
}

#[test]
fn damaged_elfs_are_checked_or_refused() {
    survives("elf", targets::elf::run, seeds::elf(), 27, |by, it| by.edit_binary(it));
}

#[test]
fn damaged_objects_are_analysed_or_refused() {
    survives("object", targets::object::run, seeds::object(), 100, |by, it| by.edit_binary(it));
}

#[test]
fn damaged_startup_code_is_run_or_given_up() {
    let (run, seeds) = (targets::startup::run, seeds::startup());
    survives("startup", run, seeds, 24, |by, it| by.edit_binary(it));
}

#[test]
fn endless_code_stops_within_the_step_limit() {
    let code = seeds::ENDLESS_CODE.iter().map(|halves| seeds::thumb_bytes(halves));
    let most = code.map(|code| targets::startup::steps(&code)).max();
    assert_eq!(most, Some(size_check_analysis::STEP_LIMIT), "one of them is stopped by it");
}

#[test]
fn damaged_code_gives_depths_that_add_up() {
    survives("stack", targets::stack::run, seeds::stack(), 150, |by, it| match by.below(4) {
        0 => by.edit_binary(it),
        _ => by.edit_code(it),
    });
}

fn survives(
    target: &str,
    run: fn(&[u8]) -> bool,
    Seeds { inputs, words }: Seeds,
    usual_count: usize,
    edit: fn(&mut Mutator, &mut Vec<u8>),
) {
    for (index, input) in inputs.iter().enumerate() {
        assert!(run(input), "seed {index} is refused, so its mutations would test little");
    }
    let count = env::var("SIZE_CHECK_TEST_MUTATIONS")
        .map_or(usual_count, |count| count.parse().expect("it is a number"));
    let (mut accepted, mut failures) = (0, Vec::new());
    for (round, seed) in inputs.iter().cycle().take(count).enumerate() {
        let mut mutator = Mutator::new(round as u64, &words);
        let mut input = seed.clone();
        for _ in 0..=mutator.below(3) {
            edit(&mut mutator, &mut input);
        }
        match panic::catch_unwind(|| run(&input)) {
            Ok(is_accepted) => accepted += usize::from(is_accepted),
            Err(_) => {
                let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{target}-{round}"));
                fs::write(&path, input).expect("the folder is writable");
                failures.push(path);
            }
        }
    }
    assert!(failures.is_empty(), "these inputs panic: {failures:#?}");
    assert!(
        0 < accepted && accepted < count,
        "{accepted} of {count} mutations got past the parser"
    );
}
