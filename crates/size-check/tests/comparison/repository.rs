//! A real git repository whose build copies a prelinked ELF into place.

use std::process::Command;

use size_check_testkit::{Linker, Project, Run, Section};

use size_check_testkit::cli::*;

pub const CONFIG: &str = "\
[image.app]
build = ['sh', 'build.sh']
elf = 'out.elf'
linker-script = 'link.ld'
regions.FLASH.max-growth = 500
";

pub fn in_clone<'c>(command: &'c mut Command, project: &Project, folder: &str) -> &'c mut Command {
    command.current_dir(project.path(folder)).env("TMPDIR", project.path("tmp"));
    command.env("GIT_CONFIG_GLOBAL", project.path("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1")
}

#[track_caller]
pub fn shell(project: &Project, script: &str) -> String {
    Run::of(in_clone(Command::new("sh").args(["-ec", script]), project, "")).expect_status(0).stdout
}

pub fn gate(project: &Project, folder: &str) -> Command {
    let mut gate = Command::new(program());
    in_clone(&mut gate, project, folder).args(["--against", "main", "--format", "json"]);
    gate
}

/// `repo/board` has the firmware. Branch `topic` adds 1,000 bytes to it; `main` has moved on since.
pub fn repository(base_build: &str) -> Project {
    let project = Project::new(Linker::Lld);
    for (name, size) in [("small", 4), ("large", 1004), ("later", 5000)] {
        link(&project, name, &[object("a.c", [Section::constant("crc", size)])]);
    }
    let identity =
        "[user]\nname = test\nemail = test@localhost\n[protocol \"file\"]\nallow = always";
    project.write("gitconfig", identity);
    project.write("repo/board/budgets.toml", CONFIG);
    project.write("repo/board/build.sh", base_build);
    project.write("repo/.gitignore", "out.elf");
    shell(
        &project,
        "mkdir tmp; cd repo; git init -q -b main; cp ../link.ld board; cp ../small.elf board/src.elf
         git add .; git commit -qm base; git branch topic
         cp ../later.elf board/src.elf; git commit -qam later; git checkout -q topic
         cp ../large.elf board/src.elf; echo 'cp src.elf out.elf' >board/build.sh
         git commit -qam topic; echo staged >notes; git add notes; echo unstaged >notes",
    );
    project
}

/// All that the user would notice, but for the store.
pub fn state(project: &Project) -> String {
    shell(
        project,
        "ls -A tmp; cd repo; cksum .git/index notes; git worktree list; git for-each-ref; ls .git | grep -vx size-check",
    )
}
