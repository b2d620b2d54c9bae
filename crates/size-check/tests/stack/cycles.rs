//! Recursion, and what is known of libraries.

use size_check_testkit::Section;

use crate::support::*;

fn start_with(sections: &[Section], annotations: &str) -> serde_json::Value {
    root(&measure(sections.into(), &[], annotations), "start").clone()
}

#[test]
fn a_cycle_counts_as_often_as_is_stated() {
    let mutual = [
        calling("start", 8, &["even"]),
        calling("even", 16, &["odd"]),
        calling("odd", 24, &["even", "leaf"]),
    ];
    assert_eq!(obstacles(&start_with(&mutual, "")), ["recursion"]);
    assert_eq!(start_with(&mutual, "")["depth"], 8 + 16 + 24 + LEAF);
    assert_eq!(bound(&start_with(&mutual, "recursion.odd = 1")), Some(8 + 16 + 24 + LEAF));
    assert_eq!(bound(&start_with(&mutual, "recursion.even = 5")), Some(8 + 5 * 40 + LEAF));
}

#[test]
fn each_cycle_needs_a_limit() {
    let two =
        [calling("start", 8, &["a"]), calling("a", 16, &["b"]), calling("b", 24, &["a", "b"])];
    assert_eq!(obstacles(&start_with(&two, "recursion.a = 2")), ["recursion"]);
    assert!(bound(&start_with(&two, "recursion.b = 4")) >= Some(8 + 4 * 40 + 16));
}

#[test]
fn a_cycle_of_tail_calls_adds_nothing() {
    // ldr r3, =other; bx r3
    let ring = [
        thumb("start", "4b00 4718 &other"),
        thumb("other", "b510 @leaf e8bd 4010 4b01 4718 =0000 &start"),
    ];
    assert_eq!(bound(&start_with(&ring, "")), Some(8 + LEAF));
}

#[test]
fn newlib_enters_printf_once_more_and_then_allocates_no_buffer() {
    let start = start_with(
        &[
            calling("start", 8, &["_vfprintf_r"]),
            calling("_vfprintf_r", 200, &["__sbprintf", "__smakebuf_r", "small"]),
            calling("__sbprintf", 400, &["_vfprintf_r"]),
            calling("__smakebuf_r", 112, &[]),
        ],
        "",
    );
    assert_eq!(bound(&start), Some(8 + 200 + 400 + 200 + SMALL));
    assert!(assumes(&start, "active at most once") && assumes(&start, "allocates no buffer"));
}

#[test]
fn what_only_a_failure_needs_is_told_apart() {
    for failure in ["__assert_func", "rust_begin_unwind"] {
        let work = calling("work", 32, &["small", failure]);
        let start = start_with(
            &[calling("start", 8, &["work"]), work, calling(failure, 200, &["work"])],
            "",
        );
        assert_eq!(bound(&start), Some(8 + 32 + 200 + 32 + SMALL), "{failure}");
        assert_eq!(start["added_by_failures"], 200 + 32);
        assert_eq!(start["known_depth"], 8 + 32 + SMALL);
    }
}

#[test]
fn a_long_chain_and_a_wide_lattice_are_measured() {
    const LENGTH: u64 = 5000;
    let name = |index: u64| if index == 0 { "start".into() } else { format!("f{index}") };
    // Each calls the next two, so there are more paths than can be listed.
    let link = |index| {
        let callees: Vec<_> = (index + 1..LENGTH).take(2).map(name).collect();
        calling(&name(index), 8, &callees.iter().map(String::as_str).collect::<Vec<_>>())
    };
    assert_eq!(
        bound(&start_with(&(0..LENGTH).map(link).collect::<Vec<_>>(), "")),
        Some(8 * LENGTH)
    );
}
