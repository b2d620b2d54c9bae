//! The main stack's worst case.

use size_check_testkit::{Section, Symbol};

use crate::support::*;

const EXCEPTION: u64 = 36;

/// `interrupts` follow the sixteen vectors of the core.
fn worst(more: Vec<Section>, interrupts: &[&str], annotations: &str) -> serde_json::Value {
    let vectors = [&["0"; 14], interrupts].concat();
    measure([more, vec![calling("start", 8, &[])]].concat(), &vectors, annotations)["worst"].take()
}

#[test]
fn handlers_nest_unless_they_share_a_priority() {
    let both = ["leaf", "small"];
    assert_eq!(worst(vec![], &both, ""), 8 + LEAF + SMALL + 2 * EXCEPTION);
    assert_eq!(
        worst(vec![], &both, "priorities = { leaf = 1, small = 2 }"),
        8 + LEAF + SMALL + 2 * EXCEPTION
    );
    assert_eq!(worst(vec![], &both, "priorities = { leaf = 1, small = 1 }"), 8 + LEAF + EXCEPTION);
}

#[test]
fn a_shared_handler_counts_for_each_vector_unless_it_never_returns() {
    assert_eq!(worst(vec![], &["small"; 3], ""), 8 + 3 * (SMALL + EXCEPTION));
    assert_eq!(worst(vec![], &["small"; 3], "priorities.small = 0"), 8 + SMALL + EXCEPTION);
    assert_eq!(worst(vec![thumb("trap", "e7fe")], &["trap"; 3], ""), 8 + EXCEPTION);
}

#[test]
fn floating_point_code_makes_each_exception_larger() {
    // vpush {d8}; vpop {d8}; bx lr
    assert_eq!(
        worst(vec![thumb("real", "ed2d 8b02 ecbd 8b02 4770")], &["small"], ""),
        8 + SMALL + 108
    );
}

#[test]
fn a_handler_with_no_bound_leaves_the_main_stack_none() {
    assert!(worst(vec![calling("again", 8, &["again"])], &["again"], "").is_null());
}

#[test]
fn a_handler_that_is_installed_at_run_time_counts_once_it_has_a_priority() {
    let installed = || vec![table("handlers", &["leaf"])];
    assert_eq!(worst(installed(), &["small"], ""), 8 + SMALL + EXCEPTION);
    assert_eq!(
        worst(installed(), &["small"], "priorities.leaf = 3"),
        8 + SMALL + LEAF + 2 * EXCEPTION
    );
}

#[test]
fn a_symbol_of_an_unloaded_section_does_not_end_the_table() {
    // defmt's symbols have the small addresses of a table at 0.
    let logged = Section::new(".defmt", "").zeros(8).symbol(Symbol::object("message")).zeros(1);
    assert_eq!(worst(vec![logged], &["0", "leaf"], ""), 8 + LEAF + EXCEPTION);
}
