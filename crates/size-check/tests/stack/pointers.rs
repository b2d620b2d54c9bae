//! Calls through pointers, where there is no DWARF.

use size_check_testkit::Section;

use crate::support::*;

/// push {r4, lr}; ldr r3, [r0]; ldr r3, [r3, #4]; blx r3; pop {r4, pc}
const CALLS_SECOND_SLOT: &str = "b510 6803 685b 4798 bd10";

/// A larger function, whose address is taken and which only `other` calls.
fn decoy() -> Vec<Section> {
    let other = thumb("other", "b510 4b02 f853 3020 4798 bd10 &decoys");
    vec![calling("large", 400, &[]), table("decoys", &["large", "large"]), other]
}

#[test]
fn a_pointer_is_followed_to_its_targets_and_no_others() {
    let rows = ["1", "small", "large", "2", "leaf", "large"];
    let cases = [
        // ldr r3, =table; ldr r3, [r3, r0, lsl #2]; blx r3
        ("b510 4b02 f853 3020 4798 bd10 &table", table("table", &["small", "0", "leaf"]), 8),
        // ldr r4, =table; 1: ldr r3, [r4], #4; blx r3; cmp r0, #0; bne 1b
        ("b510 4c03 f854 3b04 4798 2800 d1fa bd10 &table", table("table", &["small", "leaf"]), 8),
        // ldr r3, =table; movs r2, #12; mla r3, r2, r0, r3; ldr r3, [r3, #4]; blx r3
        ("b510 4b03 220c fb02 3300 685b 4798 bd10 &table", table("table", &rows), 8),
        // ldr r0, =leaf; bl apply, which is: blx r0
        ("b510 4802 @apply bd10 =0000 &leaf", thumb("apply", "b510 4780 bd10"), 16),
        // bl pick; blx r0, where `pick` is: ldr r0, =leaf
        ("b510 @pick 4780 bd10", thumb("pick", "4800 4770 &leaf"), 8),
    ];
    for (code, helper, held) in cases {
        let stack = measure([decoy(), vec![thumb("start", code), helper]].concat(), &[], "");
        let start = root(&stack, "start");
        assert_eq!(bound(start), Some(held + LEAF), "{code}: {start:#}");
        assert_eq!(start["known_depth"], held + LEAF, "{code}");
    }
}

#[test]
fn a_pointer_is_followed_back_and_forth_between_the_parts_of_a_large_image() {
    // So many of `str r1, [r0]` that what follows is in another part.
    let filler = |name| thumb(name, &format!("{}4770", "6001 ".repeat(2000)));
    let passing = |name, callee| thumb(name, &format!("b510 @{callee} bd10"));
    let code = vec![
        // bl get; bl pass_1
        thumb("start", "b510 @get @pass_1 bd10"),
        passing("pass_2", "apply"),
        filler("filler_1"),
        // ldr r0, =leaf
        thumb("pick", "4800 4770 &leaf"),
        thumb("apply", "b510 4780 bd10"),
        filler("filler_2"),
        passing("get", "pick"),
        passing("pass_1", "pass_2"),
    ];
    let stack = measure([decoy(), code].concat(), &[], "");
    let start = root(&stack, "start");
    assert_eq!(bound(start), Some(4 * 8 + LEAF), "{start:#}");
    assert_eq!(start["known_depth"], 4 * 8 + LEAF);
}

#[test]
fn a_part_of_the_index_may_be_folded_into_the_load() {
    // ldr r3, =first; add r3, r3, r0, lsl #2; ldr r3, [r3, #8]; bx r3
    let start = thumb("start", "4b02 eb03 0380 689b 4718 bf00 &first");
    let other = thumb("other", "b510 4b02 f853 3020 4798 bd10 &first");
    let tables = [table("first", &["small", "leaf"]), table("second", &["small", "small"])];
    let stack = measure([vec![start, other], tables.into()].concat(), &[], "");
    assert_eq!(bound(root(&stack, "start")), Some(LEAF));
}

#[test]
fn a_load_of_a_table_s_first_entry_does_not_stand_for_the_whole_table() {
    // ldr r3, =table; cbz r0, 1f; ldr r3, =single; 1: ldr r3, [r3]; bx r3
    let first = || thumb("first", "4b02 b100 4b02 681b 4718 bf00 &table &single");
    // ldr r3, =table; ldr r3, [r3, r0, lsl #2]; bx r3
    let any = || thumb("start", "4b01 f853 3020 4718 &table");
    for code in [vec![first(), any()], vec![any(), first()]] {
        let tables = vec![table("table", &["small", "leaf"]), table("single", &["small"])];
        let stack = measure([code, tables].concat(), &["first"], "");
        assert_eq!(bound(root(&stack, "start")), Some(LEAF), "{stack:#}");
        assert!(bound(root(&stack, "first")).is_some_and(|depth| depth < LEAF), "{stack:#}");
    }
}

#[test]
fn a_pointer_of_no_known_origin_may_reach_all_whose_address_is_taken() {
    let sections = [decoy(), vec![thumb("start", CALLS_SECOND_SLOT)]].concat();
    let stack = measure(sections.clone(), &[], "");
    assert_eq!(bound(root(&stack, "start")), Some(8 + 400));
    assert_eq!(root(&stack, "start")["known_depth"], 8);
    assert!(assumes(root(&stack, "start"), "whose address the image takes"));
    assert_eq!(
        bound(root(&measure(sections.clone(), &[], "calls.start = ['le*']"), "start")),
        Some(8 + LEAF)
    );
    // A target that is mistyped must not lower the bound.
    assert_eq!(
        bound(root(&measure(sections, &[], "calls.start = ['leaf', 'lage']"), "start")),
        Some(8 + 400)
    );
}

#[test]
fn a_pointer_with_no_candidate_is_not_dropped() {
    let stack = measure(vec![thumb("start", CALLS_SECOND_SLOT)], &["small"], "");
    assert_eq!(obstacles(root(&stack, "start")), ["calls"]);
}

#[test]
fn a_virtual_call_reaches_its_slot_of_each_table() {
    let tables = [
        vec![table("_ZTV1A", &["0", "0", "large", "leaf", "large"])],
        // The table of a second base follows its offset.
        vec![table("_ZTV1B", &["0", "0", "large", "small", "-4", "0", "small", "leaf"])],
    ];
    for tables in tables {
        // These read the other slots.
        let others = [thumb("first", "6803 681b 4718"), thumb("third", "6803 689b 4718")];
        let code = vec![thumb("start", CALLS_SECOND_SLOT), calling("large", 400, &[])];
        let stack = measure([tables, code, others.into()].concat(), &[], "");
        assert_eq!(bound(root(&stack, "start")), Some(8 + LEAF), "{stack:#}");
    }
}

#[test]
fn a_function_that_no_call_claims_is_a_candidate_everywhere() {
    // ldr r1, =large; str r1, [r0]
    let keeper = thumb("keep", "4901 6001 4770 =0000 &large");
    // `apply` is only seen to be given `leaf`.
    let code =
        vec![thumb("start", "b510 4802 @apply bd10 =0000 &leaf"), thumb("apply", "b510 4780 bd10")];
    let stack = measure([code, vec![keeper, calling("large", 400, &[])]].concat(), &[], "");
    assert_eq!(bound(root(&stack, "start")), Some(16 + 400));
    assert_eq!(root(&stack, "start")["known_depth"], 16 + LEAF);
}

#[test]
fn a_direct_call_explains_an_address_only_if_that_is_tested_or_called() {
    let cases = [
        // ldr r1, =large; strb r1, [r0], as for a packed struct; bl large
        ("b510 4902 7001 @large bd10 &large", 400),
        // The same after: ldr r1, =large; cbz r0, 1f; ldr r1, =small; 1:
        ("b510 4903 b100 4903 7001 @large bd10 &large &small", 400),
        // ldr r1, =large; cbz r1, 1f; bl large; 1:
        ("b510 4902 b109 @large bd10 &large", LEAF),
        // ldr r1, =large; cmp r1, #0; it ne; blne large
        ("b510 4903 2900 bf18 @large bd10 =0000 &large", LEAF),
        // ldr r1, =large; blx r1
        ("b510 4901 4788 bd10 &large", LEAF),
        // ldr r1, =large; bx r1
        ("4900 4708 &large", LEAF),
    ];
    for (code, callee) in cases {
        let rest = [calling("large", 400, &[]), table("node", &["0", "leaf"])];
        let sections = [thumb("start", CALLS_SECOND_SLOT), thumb("other", code)];
        let stack = measure([sections, rest].concat(), &[], "");
        assert_eq!(bound(root(&stack, "start")), Some(8 + callee), "{code}");
    }
}

#[test]
fn a_cycle_through_a_guess_is_not_counted_once() {
    let sections = vec![
        calling("start", 8, &["walk"]),
        thumb("walk", CALLS_SECOND_SLOT),
        calling("branch", 80, &["walk"]),
        table("node", &["0", "branch"]),
    ];
    assert_eq!(obstacles(root(&measure(sections.clone(), &[], ""), "start")), ["recursion"]);
    let stack = measure(sections, &[], "recursion.walk = 3");
    assert_eq!(bound(root(&stack, "start")), Some(8 + 3 * (8 + 80)));
}

#[test]
fn newlib_calls_nothing_through_an_array_that_the_script_lacks() {
    // ldr r3, =0; ldr r3, [r3, r0, lsl #2]; blx r3
    let code = "b510 4b02 f853 3020 4798 bd10 =0000 =0000";
    for (name, expected) in [("__libc_init_array", Some(16)), ("forward_interrupt", None)] {
        let stack = measure(vec![calling("start", 8, &[name]), thumb(name, code)], &[], "");
        assert_eq!(bound(root(&stack, "start")), expected, "{name}");
    }
}
