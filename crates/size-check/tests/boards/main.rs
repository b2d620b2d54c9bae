//! Many images: `matrix`, `--jobs`, `artifacts`, the summary, and `merge`.

mod artifacts;
mod jobs;
mod matrix;
mod merge;
mod summary;

use serde_json::Value;
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Section};

const BOARDS: &str = "[image.'app-{board}']\nmatrix.board = [1, 2, 9]\nelf = '{board}.elf'\n\
                      linker-script = 'link.ld'\n";

/// `1.elf`, `2.elf` and `9.elf`, which use that many thousand bytes of flash and 428 more.
fn boards(keys: &str) -> Project {
    let project = Project::new(Linker::Lld);
    for board in [1, 2, 9] {
        let font = Section::constant("font", board * 1000);
        link(&project, &board.to_string(), &[object("a.c", [font])]);
    }
    project.write("budgets.toml", format!("{BOARDS}{keys}\n"));
    project
}

/// The same, with `old.json` from before each board gained the 600 B of `crc_table`.
fn grown_boards(keys: &str) -> Project {
    let project = boards("");
    run(&project, "--save-baseline old.json").expect_status(0);
    for board in [1, 2, 9] {
        let constants =
            [Section::constant("font", board * 1000), Section::constant("crc_table", 600)];
        link(&project, &board.to_string(), &[object("a.c", constants)]);
    }
    project.write("budgets.toml", format!("{BOARDS}{keys}\n"));
    project
}

/// Each image's name and status, as `app-1 passed`.
fn statuses(report: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {}", it["name"], it["status"]).replace('"', "");
    list(&report["images"]).iter().map(line).collect()
}
