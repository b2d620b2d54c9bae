//! A temporary folder in which firmware is linked and checked.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Linker, Object, Run, Target};

/// The bytes per region that `--print-memory-usage` shows.
pub type MemoryUsage = BTreeMap<String, u64>;

pub struct Project {
    pub linker: Linker,
    folder: TempDir,
    /// Of the latest link, which picks the objcopy.
    target: Cell<Target>,
}

impl Project {
    pub fn new(linker: Linker) -> Self {
        let folder = TempDir::new().expect("a temporary folder can be made");
        Self { linker, folder, target: Cell::new(Target::CortexM) }
    }

    /// An empty project for each linker under test. A failed test's output names the last one.
    pub fn per_linker() -> impl Iterator<Item = Self> {
        Linker::under_test().iter().map(|&linker| {
            println!("linking with {linker:?}");
            Self::new(linker)
        })
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().expect("it is in the project")).expect("writable folder");
        fs::write(path, contents).expect("writable file");
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap_or_else(|error| panic!("cannot read {file}: {error}"))
    }

    pub fn read_text(&self, file: &str) -> String {
        String::from_utf8(self.read(file)).expect("the file is UTF-8")
    }

    /// Links `fw.elf` and `fw.map`, by `link.ld` if the project has one.
    #[track_caller]
    pub fn link(&self, objects: &[&Object], flags: &[&str]) -> MemoryUsage {
        memory_usage(&self.try_link(objects, flags).expect_status(0).stdout)
    }

    /// For links that may fail. `flags` come last, so they can name another output.
    #[track_caller]
    pub fn try_link(&self, objects: &[&Object], flags: &[&str]) -> Run {
        self.target.set(objects.first().expect("there is an object to link").target);
        let mut linker = self.linker.command(self.target.get());
        for (index, object) in objects.iter().enumerate() {
            let file = object.file_name.clone().unwrap_or_else(|| format!("{index}.o"));
            self.write(&file, object.to_bytes());
            linker.arg(file);
        }
        linker.args(["-o", "fw.elf", "-Map=fw.map", "--print-memory-usage"]).args(flags);
        if self.path("link.ld").exists() {
            linker.args(["-T", "link.ld"]);
        }
        Run::of(linker.current_dir(&self.folder))
    }

    #[track_caller]
    pub fn objcopy(&self, arguments: &[&str]) {
        let mut objcopy = self.linker.objcopy(self.target.get());
        Run::of(objcopy.args(arguments).current_dir(&self.folder)).expect_status(0);
    }

    /// The size of the `fw.bin` that objcopy makes of `fw.elf`.
    #[track_caller]
    pub fn flat_binary_size(&self) -> u64 {
        self.objcopy(&["-O", "binary", "fw.elf", "fw.bin"]);
        fs::metadata(self.path("fw.bin")).expect("objcopy wrote it").len()
    }

    /// Runs a program, usually [`crate::cli::program`], in the project.
    #[track_caller]
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Run {
        Run::of(self.command(program).args(arguments))
    }

    /// For [`Run::of`], where a test sets the environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        command
    }
}

/// lld repeats a region's row for each of its aliases, which the map folds into one.
pub(crate) fn memory_usage(table: &str) -> MemoryUsage {
    let row = |line: &str| {
        let (region, figures) = line.split_once(':')?;
        let mut words = figures.split_whitespace();
        let (count, unit) = (words.next()?.parse::<u64>().ok()?, words.next()?);
        let power = ["B", "KB", "MB", "GB"].iter().position(|&known| known == unit)?;
        Some((region.trim().to_owned(), count << (10 * power)))
    };
    table.lines().filter_map(row).collect()
}
