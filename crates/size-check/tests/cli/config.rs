//! Finding and reading budgets.toml.

use size_check_testkit::Run;
use size_check_testkit::cli::*;

#[test]
fn every_mistake_is_reported_at_once_with_its_line_and_a_suggestion() {
    let keys = "max-bn = '1K'\nregions.FLASH.max = '12 kbit'\nforbid = ['@hep']\nlevels.orphan-secton = 'off'";
    let report = run(&configured(&[], keys), "--format json").expect_status(2).json();
    let problems = list(&report["problems"]).iter().map(|problem| {
        format!("{} {}", problem["location"]["line"], problem["help"].as_str().unwrap())
    });
    let expected = [
        "4 did you mean `max-bin`?",
        r#"5 write a size as 4096, "240K", "1.5 MiB", "0x400" or "90%""#,
        "6 did you mean `@heap`?",
        "7 did you mean `orphan-section`?",
    ];
    assert_eq!(problems.collect::<Vec<_>>(), expected);
}

#[test]
fn a_config_that_checks_nothing_never_passes() {
    let project = configured(&[], "");
    let cases = [
        ("", "has no image"),
        ("[image.app]\nelf = 'fw.elf'", "has no memory regions"),
        ("[image.app]\nlinker-script = 'link.ld'", "has no ELF"),
    ];
    for (text, cause) in cases {
        project.write("budgets.toml", text);
        assert_refused(run(&project, ""), cause);
    }
    assert_refused(run(&project, "--image ap"), "did you mean `app`?");
}

#[test]
fn an_image_overrides_the_defaults_key_by_key_and_region_by_region() {
    let project = configured(&[], "regions.flash.max = '2K'");
    let defaults = "[defaults]\nmax-bin = 900\nregions = { FLASH = { max = 1, warn = '50%' }, RAM.max = '1K' }\n";
    project.write("budgets.toml", defaults.to_owned() + &project.read_text("budgets.toml"));
    let app = image(&project, "", 0);
    let (flash, ram) = (region(&app, "FLASH"), region(&app, "RAM"));
    assert_eq!(
        [&flash["max"], &flash["warn"], &ram["max"], &app["max_bin"]],
        [2048, 131_072, 1024, 900]
    );
    assert_eq!(region(&image(&project, "--max FLASH=100", 1), "FLASH")["max"], 100);
}

#[test]
fn the_nearest_config_is_found_however_it_was_saved_and_its_paths_start_beside_it() {
    let project = configured(&[], "regions.FLASH.max = 1");
    let windows =
        format!("\u{feff}# größe\n{}", project.read_text("budgets.toml")).replace('\n', "\r\n");
    project.write("budgets.toml", windows);
    project.write("my src/größe/x", "");
    let mut gate = project.command(program());
    let run = Run::of(gate.current_dir(project.path("my src/größe"))).expect_status(1);
    assert!(run.stdout.contains("--> ../../budgets.toml:5:21"), "{}", run.stdout);
}

#[test]
fn a_file_typed_on_windows_or_pasted_from_a_page_works_or_names_the_cause() {
    let project = configured(&[], "");
    project.write("my build/größe.elf", project.read("fw.elf"));
    let write = |line: &str| {
        project.write("budgets.toml", format!("[image.a]\nlinker-script = []\n{line}"))
    };
    write(r"elf = 'my build\größe.elf'");
    run(&project, "").expect_status(0);
    let slips = [
        (r#"elf = "build\fw.elf""#, "starts an escape"),
        (r#"elf = "build\app.elf""#, "starts an escape"),
        ("elf =\u{a0}'fw.elf'", "no-break"),
        ("elf = “fw.elf”", "curly quotes"),
        ("elf = 'fw.elf'\rmax-bin = 1", "CR alone"),
    ];
    for (line, cause) in slips {
        write(line);
        assert_refused(run(&project, ""), cause);
    }
}

#[test]
fn an_elf_on_the_command_line_can_be_held_to_an_image_s_budgets() {
    let project = configured(&[], "build = ['false']\nregions.FLASH.max = 1");
    link(&project, "other", &[]);
    assert_eq!(image(&project, "other.elf --image app", 1)["elf"], "other.elf");
    assert_eq!(image(&project, "other.elf", 0)["name"], "other.elf");
}
