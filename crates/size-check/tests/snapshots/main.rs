//! What every command prints, in every format, for the ELFs that are checked in under `examples/`.
//!
//! After a change of the output, record it again and review the diff:
//!
//! ```sh
//! INSTA_UPDATE=always cargo test --workspace --test snapshots
//! ```

mod condense;
mod project;

use size_check_testkit::Project;

const FORMATS: [&str; 6] = ["table", "markdown", "github", "junit", "json", "html"];

/// A test for each case, with a snapshot for each format.
macro_rules! cases {
    ($($name:ident: $arguments:literal,)*) => {$(
        #[test]
        fn $name() {
            let project = project::with_examples();
            for format in FORMATS {
                let arguments = format!("{} --format {format}", $arguments);
                assert_output(&project, &format!("{}.{format}", stringify!($name)), &arguments);
            }
        }
    )*};
}

cases! {
    gate_passing: "--config passing.toml",
    gate_failing: "--config failing.toml",
    gate_groups_allow_levels: "--config tuned.toml",
    gate_growth: "--config growth.toml --baseline old.json",
    gate_several_images: "--config several.toml",
    gate_elf_alone: "cortex-m4/firmware.elf",
    gate_config_problem: "--config mistaken.toml",
    regions: "regions -T cortex-m4/link.ld",
    sections: "sections cortex-m4/firmware.elf -T cortex-m4/link.ld",
    top_by_symbol: "top --config growth.toml --by symbol",
    top_by_section: "top --config growth.toml --by section",
    top_by_file: "top --config growth.toml --by file",
    top_by_library: "top --config growth.toml --by library",
    diff_elfs: "diff dead-code/cortex-m4/globals.elf dead-code/cortex-m4/functions.elf -T cortex-m4/link.ld",
    diff_baselines: "diff old.json new.json",
    unused_image: "unused --config growth.toml",
    unused_objects: "unused dead-code/cortex-m4/undefined.o",
    stack: "stack --config passing.toml",
    why: "why main --config growth.toml",
}

/// These have one format.
#[test]
fn help_and_explain() {
    let project = project::with_examples();
    assert_output(&project, "help", "--help");
    for command in [
        "regions", "sections", "top", "diff", "history", "store", "advise", "stack", "unused",
        "why", "merge", "explain", "init",
    ] {
        assert_output(&project, &format!("help_{command}"), &format!("{command} --help"));
    }
    assert_output(&project, "explain", "explain");
    assert_output(&project, "explain_code", "explain load-outside-flash");
    assert_output(&project, "explain_unknown", "explain load-outside");
}

fn assert_output(project: &Project, name: &str, arguments: &str) {
    let run = project::run(project, arguments);
    let stdout = match name.rsplit_once('.') {
        Some((_, "json")) => condense::json(&run.stdout),
        Some((_, "html")) => condense::html(&run.stdout),
        _ => run.stdout,
    };
    let stderr =
        if run.stderr.is_empty() { run.stderr } else { format!("--- stderr\n{}", run.stderr) };
    let shown = format!("$ size-check {arguments}\n{stdout}{stderr}--- exit status {}", run.status);
    insta::with_settings!(
        { snapshot_path => "recorded", prepend_module_to_snapshot => false, omit_expression => true },
        { insta::assert_snapshot!(name, shown) }
    );
}
