use size_check_testkit::firmware::Firmware;

const ERROR: &str = "error[outside-regions]";

#[test]
fn a_section_in_no_region_is_mended_by_declaring_one() {
    let statement = ".backup 0x30000000 (NOLOAD) : { . += 64; }";
    let region = "BACKUP (rw) : ORIGIN = 0x30000000, LENGTH = 4K";
    // lld refuses to link this, so its region is taken away afterwards.
    let in_region = format!("{statement} >BACKUP");
    let builds = Firmware::cortex_m().region(region).append(&in_region).builds();
    let builds = builds.map(|b| b.without_relinking(|it| it.edit(region, "").edit(" >BACKUP", "")));
    for build in builds.chain(Firmware::cortex_m().append(statement).gnu_build()) {
        let finding = build.check().only(ERROR);
        assert_eq!(finding.source_line(&build), statement);
        let report = build.check_stating(&format!("regions.{}", finding.fix("origin")));
        report.assert_sound();
        assert_eq!(report.used("NAME"), 64);
    }
}

#[test]
fn a_section_that_is_not_allocated_may_lie_anywhere() {
    Firmware::cortex_m().append(".log 1 (INFO) : { . += 64; }").assert_sound();
}

#[test]
fn a_script_without_its_memory_command_cannot_pass() {
    for build in Firmware::cortex_m().builds() {
        let script = build.project.read_text("link.ld");
        build.project.write("link.ld", &script[script.find("SECTIONS").unwrap()..]);
        build.check().assert_unchecked("`FLASH`, which is not declared");
    }
}
