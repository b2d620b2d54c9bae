//! Budgets for groups of files, libraries and symbols.

use size_check_testkit::cli::*;
use size_check_testkit::{Object, Project, Section, Target};

fn network(keys: &str) -> Project {
    let tcp = [Section::constant("tcp_states", 100), Section::variable("tcp_window", 40)];
    let stack = Section::constant("_ZN7smoltcp4poll17h0123456789abcdefE", 500);
    configured(&[object("src/net/tcp.c", tcp), object("src/main.c", [stack])], keys)
}

#[test]
fn a_byte_counts_once_however_many_members_match_it() {
    let group = "files = ['src/net/**'], symbols = ['tcp_*'], libraries = ['smoltcp']";
    let keys = |max| format!("map = 'fw.map'\ngroups.network = {{ {group}, max.flash = {max} }}");
    let project = network(&keys(640));
    let passed = image(&project, "", 0);
    let used =
        list(&passed["groups"]).iter().map(|row| format!("{} {}", row["region"], row["used"]));
    assert_eq!(used.collect::<Vec<_>>(), [r#""FLASH" 640"#, r#""RAM" 40"#]);

    configure(&project, &keys(639));
    let message = &image(&project, "", 1)["findings"][0]["message"];
    assert_eq!(message, "group `network` in FLASH is 1 B over its budget: it uses 640 B of 639 B");
}

#[test]
fn a_group_that_cannot_be_measured_never_passes() {
    let project = network("");
    let cases = [
        ("groups.net.files = ['src/net/**']", "has no DWARF"),
        (
            "groups.net.libraries = ['smoltcp', 'liblwip.a']",
            "only a map file names static libraries",
        ),
        ("groups.net.symbols = ['udp_*']", "matches nothing"),
        ("map = 'fw.map'\ngroups.net.files = ['src/net/tpc.o']", "did you mean `src/net/tcp.o`?"),
        ("groups.net = { symbols = ['tcp_*'], max.FLSH = 1 }", "did you mean `FLASH`?"),
        ("groups.net = { symbols = ['tcp_*'], max = '4K' }", "names its regions"),
        ("groups.net.max.FLASH = 1", "has no members"),
    ];
    for (keys, cause) in cases {
        configure(&project, keys);
        assert_refused(run(&project, ""), cause);
    }
}

#[test]
fn one_pattern_of_several_that_matches_nothing_is_a_warning() {
    let project = network("groups.net.symbols = ['tcp_*', 'upd_*']");
    assert_eq!(codes(&image(&project, "", 0)), ["warning[unmatched-entry]"]);
}

#[test]
fn a_group_passes_only_with_room_for_the_bytes_that_may_be_its_own() {
    // With no DWARF, `app::run` may hold code that was inlined from `smoltcp`.
    let function = |name, size| Section::function(name).nops(size);
    let rust = Object::new(Target::CortexM)
        .named("app-1f.app.cgu.0.rcgu.o")
        .with(function("_ZN7smoltcp4poll17h0123456789abcdefE", 100))
        .with(function("_ZN3app3run17h0123456789abcdefE", 400))
        .with(function("_ZN4core3fmt5write17h0123456789abcdefE", 800))
        .with(Section::constant("_ZN3app4FONT17h0123456789abcdefE", 800));
    let project = configured(&[rust], "");
    let check = |max: u32, more: &str| {
        let group = format!("groups.net = {{ libraries = ['smoltcp'], max.FLASH = {max} }}");
        configure(&project, &format!("map = 'fw.map'\n{group}\n{more}"));
        run(&project, "")
    };
    check(99, "").expect_status(1);
    assert_refused(check(100, ""), "may also own 400 B of Rust with no DWARF");
    assert_refused(check(499, ""), "set `debug = true`");
    assert_has(&check(500, "").expect_status(0).stdout, &["a group may also own 400 B"]);
    check(100, "allow = [{ code = 'over-budget', group = 'net' }]").expect_status(0);

    check(5000, "").expect_status(0);
    run(&project, "--ratchet --margin 0").expect_status(0);
    assert!(!project.read_text("budgets.toml").contains("5000"));
    run(&project, "").expect_status(0);
}
