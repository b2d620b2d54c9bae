//! A folder with the examples, configurations for them, and two baselines. Nothing is linked here,
//! so no figure depends on the toolchain.

use std::path::Path;

use size_check_testkit::cli::program;
use size_check_testkit::{Linker, Project, Run};

const EXAMPLES: [&str; 12] = [
    "cortex-m4/firmware.elf",
    "cortex-m4/link.ld",
    "dead-code/cortex-m4/functions.elf",
    "dead-code/cortex-m4/functions.map",
    "dead-code/cortex-m4/globals.elf",
    "dead-code/cortex-m4/globals.map",
    "dead-code/cortex-m4/undefined.o",
    "heap-stack/broken.elf",
    "heap-stack/broken.ld",
    "heap-stack/common.ld",
    "x86-64/firmware.elf",
    "x86-64/link.ld",
];

const PASSING: &str = r#"[image.app]
elf = "cortex-m4/firmware.elf"
linker-script = "cortex-m4/link.ld"
max-bin = "4K"
regions.FLASH = { max = "1K" }
regions.RAM = { min-free = "8K" }
"#;

const FAILING: &str = r#"[image.app]
elf = "heap-stack/broken.elf"
linker-script = "heap-stack/broken.ld"
forbid = ["heartbeat_*"]
place = [{ symbol = "main", region = "RAM" }]
reserved = [{ name = "boot", origin = 0x08000000, length = 16 }]
regions.FLASH = { max = 300 }
regions.RAM = { warn = "1K" }
"#;

const TUNED: &str = r#"[image.app]
elf = "heap-stack/broken.elf"
linker-script = "heap-stack/broken.ld"
allow = [{ code = "load-outside-flash", section = "._user_heap_stack", reason = "flashed as .hex" }]
levels = { over-budget = "warning" }
groups.handlers = { symbols = ["*_Handler"], max = { FLASH = "1K" } }
groups.application = { files = ["main.c"], max = { FLASH = 100 } }
"#;

const GROWTH: &str = r#"[image.app]
elf = "dead-code/cortex-m4/functions.elf"
map = "dead-code/cortex-m4/functions.map"
linker-script = "cortex-m4/link.ld"
regions.FLASH = { max = "4K", max-growth = 8 }
"#;

const SEVERAL: &str = r#"[image.arm]
elf = "cortex-m4/firmware.elf"
linker-script = "cortex-m4/link.ld"

[image.missing]
elf = "missing.elf"
linker-script = "cortex-m4/link.ld"

[image.x86]
elf = "x86-64/firmware.elf"
linker-script = "x86-64/link.ld"
max-bin = 16
"#;

const MISTAKEN: &str = r#"[image.app]
elf = "cortex-m4/firmware.elf"
linker-skript = "cortex-m4/link.ld"
regions.FLASH = { max = "12 parsecs" }
"#;

pub fn with_examples() -> Project {
    let project = Project::new(Linker::Lld);
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    for file in EXAMPLES {
        project.write(file, std::fs::read(examples.join(file)).expect("it is checked in"));
    }
    // Paths are shown from the top of the repository, and the temporary folder may lie in one.
    project.write(".git/HEAD", "");
    for (name, config) in [
        ("passing", PASSING),
        ("failing", FAILING),
        ("tuned", TUNED),
        ("growth", GROWTH),
        ("several", SEVERAL),
        ("mistaken", MISTAKEN),
        ("new", &GROWTH.replace(", max-growth = 8", "")),
        ("old", &GROWTH.replace(", max-growth = 8", "").replace("functions", "globals")),
    ] {
        project.write(&format!("{name}.toml"), config);
    }
    for name in ["old", "new"] {
        run(&project, &format!("--config {name}.toml --save-baseline {name}.json"))
            .expect_status(0);
    }
    project
}

/// `arguments` are split at spaces. No variable of the machine or of its CI reaches the program.
pub fn run(project: &Project, arguments: &str) -> Run {
    let mut command = project.command(program());
    Run::of(command.env_clear().args(arguments.split(' ')))
}
