//! `allow`, `levels` and `--deny-warnings`.

use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Linker, Section};

const WARNING: &str = "warning[orphan-section]";

fn with_two_orphans() -> Build {
    let [sine, font] = [".sine", ".font"].map(|name| Section::new(name, "a").fill(64, 0x22));
    Firmware::cortex_m().with(sine).with(font).build(Linker::Lld)
}

#[test]
fn allow_sets_aside_only_what_it_names_and_keeps_the_reason() {
    let entry = r#"allow = [{ code = "orphan-section", section = ".s*", reason = "vendor" }]"#;
    let report = with_two_orphans().check_stating(entry);
    assert_eq!(report.only(WARNING).text("section"), ".font");
    assert_eq!(report.image["allowed"][0]["section"], ".sine");
    assert_eq!(report.image["allowed"][0]["reason"], "vendor");
}

#[test]
fn allow_excuses_an_error_by_its_symbol() {
    let keys =
        "forbid = ['table', 'state']\nallow = [{ code = 'forbidden-symbol', symbol = 't*' }]";
    let report = Firmware::cortex_m().build(Linker::Lld).check_stating(keys);
    assert_eq!(report.only("error[forbidden-symbol]").text("symbol"), "state");
}

#[test]
fn an_allowance_that_excuses_nothing_warns() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    build.check_stating("allow = [{ code = 'data-init' }]").only("warning[unmatched-entry]");
}

#[test]
fn levels_raise_lower_and_silence_a_code() {
    let build = with_two_orphans();
    let at = |level: &str| build.check_stating(&format!("levels.orphan-section = '{level}'"));
    at("error").assert_findings(&["error[orphan-section]"; 2]);
    at("note").assert_sound();
    assert_eq!(at("note").all("note[orphan-section]").len(), 2);
    assert_eq!(at("off").image["findings"], serde_json::json!([]));
}

#[test]
fn deny_warnings_fails_on_a_warning_unless_it_is_allowed() {
    let build = with_two_orphans();
    build.check_stating("").assert_findings(&[WARNING; 2]);
    assert_eq!(build.check_with(&["--deny-warnings"]).status(), 1);
    build.check_stating("allow = [{ code = 'orphan-section' }]").assert_sound();
    assert_eq!(build.check_with(&["--deny-warnings"]).status(), 0);
}
