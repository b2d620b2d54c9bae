//! A git repository whose build runs the linker, and notes each time that it does.

use std::process::Command;

use serde_json::Value;
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Object, Project, RUST_TOOLS, Run, SCRIPT, Section, Target};

use crate::repository::{in_clone, shell};

pub const CONFIG: &str =
    "[image.app]\nbuild = ['sh', 'build.sh']\nelf = 'out.elf'\nlinker-script = 'link.ld'\n";

/// The clone is `repo`. Its `a.o` has a constant `font`.
pub struct Linked(pub Project);

impl Linked {
    /// `steps` run ahead of the link, and may set `OBJECT`. `@TOP` is the folder above the clone.
    pub fn new(steps: &str) -> Self {
        let linked = Self(Project::new(Linker::Lld));
        let linker = RUST_TOOLS.join("rust-lld");
        let link =
            format!("{} -flavor gnu -T link.ld ${{OBJECT:-a.o}} -o out.elf", linker.display());
        linked.write("repo/build.sh", &format!("set -e\npwd >>@TOP/builds\n{steps}\n{link}\n"));
        linked.write(
            "gitconfig",
            "[user]\nname = test\nemail = test@localhost\n[protocol \"file\"]\nallow = always",
        );
        for (file, text) in
            [("budgets.toml", CONFIG), ("link.ld", SCRIPT), (".gitignore", "out.elf\n*.local")]
        {
            linked.write(&format!("repo/{file}"), text);
        }
        linked.object("repo/a.o", 100, "GCC 12");
        linked.0.write("builds", "");
        shell(&linked.0, "mkdir tmp; git init -q -b main repo");
        linked
    }

    /// With one commit on `main`, and the branch `topic` 1,000 bytes ahead of it.
    pub fn with_topic(steps: &str) -> Self {
        let linked = Self::new(steps);
        linked.commit("base");
        linked.branch();
        linked
    }

    pub fn branch(&self) {
        self.shell("git switch -qc topic");
        self.grow_to(1100, "topic");
    }

    pub fn write(&self, file: &str, text: &str) {
        self.0.write(file, self.with_top(text));
    }

    fn with_top(&self, text: &str) -> String {
        text.replace("@TOP", self.0.path("").to_string_lossy().trim_end_matches('/'))
    }

    pub fn object(&self, file: &str, font: usize, compiler: &str) {
        let comment = Section::new(".comment", "").bytes(compiler.as_bytes()).zeros(1);
        let object = Object::startup(Target::CortexM).with(Section::constant("font", font));
        self.0.write(file, object.with(comment).to_bytes());
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        shell(&self.0, &format!("cd repo; {}", self.with_top(script)))
    }

    pub fn commit(&self, subject: &str) {
        self.shell(&format!("git add -A; git commit -q --allow-empty -m '{subject}'"));
    }

    pub fn grow_to(&self, font: usize, subject: &str) {
        self.object("repo/a.o", font, "GCC 12");
        self.commit(subject);
    }

    /// A word such as `NAME=VALUE` ahead of the arguments sets a variable.
    pub fn command(&self, clone: &str, words: &str) -> Command {
        let (mut command, words) = (Command::new(program()), self.with_top(words));
        command.env_clear().env(
            "PATH",
            self.with_top(&format!("@TOP/bin:/usr/bin:/bin:{}", RUST_TOOLS.display())),
        );
        in_clone(&mut command, &self.0, clone);
        for word in words.split_whitespace() {
            match word.split_once('=') {
                Some((name, value)) => command.env(name, value),
                None => command.arg(word),
            };
        }
        command
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> Run {
        Run::of(&mut self.command("repo", words))
    }

    /// How many builds ran in a worktree since this was last asked.
    pub fn builds(&self) -> usize {
        let count = self.0.read_text("builds").lines().filter(|it| self.is_in_worktree(it)).count();
        self.0.write("builds", "");
        count
    }

    fn is_in_worktree(&self, folder: &str) -> bool {
        folder.starts_with(&*self.0.path("tmp").canonicalize().unwrap().to_string_lossy())
    }

    /// The growth of FLASH against `main`, and how often the base was built for it.
    #[track_caller]
    pub fn growth(&self, variables: &str) -> (i64, usize) {
        self.growth_in("repo", variables)
    }

    #[track_caller]
    pub fn growth_in(&self, clone: &str, variables: &str) -> (i64, usize) {
        self.builds();
        let mut gate = self.command(clone, &format!("{variables} --against main --format json"));
        let report = Run::of(&mut gate).expect_status(0).json();
        (region(&report["images"][0], "FLASH")["delta"].as_i64().unwrap(), self.builds())
    }

    #[track_caller]
    pub fn history(&self, words: &str) -> Value {
        self.run(&format!("history {words} --format json")).expect_status(0).json()
    }
}
