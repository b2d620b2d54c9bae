//! `--ratchet`.

use size_check_testkit::Project;
use size_check_testkit::cli::*;

const FILES: &str = "[defaults]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n";

/// `fw.elf` uses exactly 10 KiB of FLASH and `large.elf` 20 KiB. Both use 224 B of RAM.
fn project() -> Project {
    let project = linked(4);
    let rest = project.flat_binary_size() as usize - 4;
    link_with_constant(&project, 20 * 1024 - rest, &["-o", "large.elf"]);
    link_with_constant(&project, 10 * 1024 - rest, &[]);
    project
}

/// Returns the file afterwards, less [`FILES`], and what the user was told.
#[track_caller]
fn ratchet(budgets: &str, arguments: &[&str], status: i32) -> (String, String) {
    let project = project();
    project.write("budgets.toml", format!("{FILES}{budgets}"));
    let run = size_check(&project, &[&["--ratchet"], arguments].concat(), status);
    (project.read_text("budgets.toml").strip_prefix(FILES).unwrap().to_owned(), run.stderr)
}

#[test]
fn only_the_values_change_whatever_saved_the_file() {
    let text = |flash: &str, ram: &str, bin: &str, group: &str| {
        format!(
            "{FILES}# für 200K\n[image.app]\nmax-bin   = {bin} # flat\n\n\
             groups.tables = {{ symbols = 'table', max = {{ FLASH = {group} }} }}\n\
             [image.app.regions]\n\tflash={{max={flash},min-free='1K'}}  # was \"200K\"\n\
             RAM.max = {ram}"
        )
    };
    let savers: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        |text| text.chars().map(|latin1| latin1 as u8).collect(),
    ];
    let project = project();
    for save in savers {
        project.write("budgets.toml", save(text("\"200K\"", "0x8000", "'1 MiB'", "4_096")));
        size_check(&project, &["--ratchet", "--margin", "1K"], 0);
        assert_eq!(
            project.read("budgets.toml"),
            save(text("\"11K\"", "0x4e0", "'11 KiB'", "1324"))
        );
    }
}

#[test]
fn the_report_shows_the_new_budgets_and_a_second_run_changes_nothing() {
    let project = project();
    let budgets = "[image.app]\nmax-bin = '1M'\nregions.FLASH.max = '200K'\n\
                   groups.tables = { symbols = 'table', max.FLASH = '50%' }";
    project.write("budgets.toml", format!("{FILES}{budgets}"));
    let first = size_check(&project, &["--ratchet", "--format", "json"], 0);
    assert_has(&first.stderr, &["budgets.toml:6: lowered FLASH of app from '200K' to '10752'"]);
    let lowered = project.read("budgets.toml");
    let second = size_check(&project, &["--ratchet", "--format", "json"], 0);
    assert_has(&second.stderr, &["is unchanged"]);
    assert_eq!((first.json(), lowered), (second.json(), project.read("budgets.toml")));
}

#[test]
fn a_budget_inside_the_margin_is_not_raised() {
    let budgets = "[image.app]\nmax-bin = 10240\nregions = { FLASH.max = '4%', RAM.max = 230 }";
    assert_eq!(ratchet(budgets, &[], 0).0, budgets);
}

#[test]
fn a_percentage_stays_one_and_is_rounded_up() {
    let (file, _) = ratchet("[image.app.regions]\nFLASH.max = '90%'\nRAM.max = '50.00%'", &[], 0);
    assert_eq!(file, "[image.app.regions]\nFLASH.max = '5%'\nRAM.max = '0.79%'");
}

#[test]
fn a_default_falls_to_the_largest_image_that_it_holds_for() {
    let budgets = "regions.FLASH.max = '200K'\n[image.small]\n[image.large]\nelf = 'large.elf'\n";
    let exact = ["--margin", "0"];
    assert_eq!(ratchet(budgets, &exact, 0).0, budgets.replace("200K", "20K"));

    let overridden = format!("{budgets}regions.FLASH.max = '100K'");
    let expected = overridden.replace("200K", "10K").replace("100K", "20K");
    assert_eq!(ratchet(&overridden, &exact, 0).0, expected);
}

#[test]
fn a_default_stays_when_one_of_its_images_is_left_out() {
    let budgets = "regions.FLASH.max = '200K'\n[image.small]\nregions.RAM.max = '60K'\n\
                   [image.large]\nelf = 'large.elf'\nregions.RAM.max = '50K'";
    let (file, told) = ratchet(budgets, &["--image", "small", "--margin", "800"], 0);
    assert_eq!(file, budgets.replace("60K", "1K"));
    assert_has(&told, &["FLASH on line 4 stays"]);
}

#[test]
fn a_warning_level_that_can_no_longer_be_reached_is_pointed_out() {
    let budgets = "[image.app]\nregions.FLASH = { max = '200K', warn = '150K' }";
    let (file, told) = ratchet(budgets, &["--margin", "2K"], 0);
    assert_eq!(file, budgets.replace("200K", "12K"));
    assert_has(&told, &["`warn` for FLASH of app", "under 12,288 B"]);
}

#[test]
fn a_run_that_does_not_pass_changes_nothing() {
    for (other, status) in [("regions.RAM.max = 1", 1), ("elf = 'missing.elf'", 2)] {
        let budgets = format!("[image.app]\nregions.FLASH.max = '200K'\n[image.other]\n{other}");
        let (file, told) = ratchet(&budgets, &[], status);
        assert_eq!(file, budgets);
        assert_has(&told, &["only when the check passes"]);
    }
}

#[test]
fn figures_of_other_files_never_reach_the_budgets() {
    let budgets = "[image.app]\nelf = 'large.elf'\nregions.FLASH.max = '200K'";
    for arguments in [&["--image", "app", "fw.elf"][..], &["--max", "FLASH=30K"]] {
        let (file, told) = ratchet(budgets, arguments, 2);
        assert_eq!(file, budgets);
        assert_has(&told, &["cannot be used with"]);
    }
}

#[test]
#[cfg(unix)]
fn an_edit_during_the_build_is_not_lost() {
    let build = r#"build = ['sh', '-c', 'echo "max-bin = 99999" >>budgets.toml']"#;
    let budgets = format!("[image.app]\n{build}\nregions.FLASH.max = '200K'\n");
    let (file, told) = ratchet(&budgets, &[], 2);
    assert_eq!(file, budgets + "max-bin = 99999\n");
    assert_has(&told, &["edited during the check"]);
}
