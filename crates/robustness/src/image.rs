//! Runs a command on an image that is held in memory.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use size_check_analysis::{Depth, Project};
use size_check_budget::config::ImageConfig;
use size_check_budget::{Checked, Inputs, Older, Outcome, Policy, Problem, Report, Request, View};
use size_check_budget::{GraphRequest, check, conclude, list_regions};
use size_check_elf::{Elf, Linker};
use size_check_linker::{Dialect, Link, Script};

pub const MAP_PATH: &str = "fw.map";

#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub elf: &'a Elf<'a>,
    pub script: &'a Script,
    pub config: &'a ImageConfig,
    pub map: Option<&'a [u8]>,
    pub map_regions: Option<&'a Script>,
    pub older: Older<'a>,
}

impl<'a> Image<'a> {
    pub fn new(elf: &'a Elf<'a>, script: &'a Script, config: &'a ImageConfig) -> Self {
        Self { elf, script, config, map: None, map_regions: None, older: Older::NoBaseline }
    }

    pub fn report(self, view: View) -> Report {
        let outcome =
            Outcome { config: self.config, checked: Some(self.check(view)), reported: true };
        conclude(vec![outcome], Policy { view, deny_warnings: false })
    }

    pub fn check(self, view: View) -> Checked {
        let inputs = Inputs {
            elf_path: Path::new("fw.elf"),
            script: self.script,
            map: self.map_regions,
            map_file: self.map.map(|bytes| (Path::new(MAP_PATH), bytes)),
            project: &Project::new("/home/firmware", 1),
        };
        // As for a format that lists every symbol.
        let symbols = (view == View::Gate).then_some(Depth::Files);
        let graph = GraphRequest { symbol: "*a*", ..GraphRequest::default() };
        let request = Request { view, older: self.older, symbols, is_saved: false, graph };
        let checked = match view {
            View::Regions => list_regions(&inputs, self.config),
            _ => check(self.elf, &inputs, self.config, request),
        };
        checked.unwrap_or_else(Checked::failed)
    }
}

/// Loads `text` as the linker of `elf` would. `included` serves every other file.
pub fn load_script<'a>(
    elf: &Elf,
    text: &'a [u8],
    defsyms: &[(String, String)],
    included: &dyn Fn(&Path) -> Option<&'a [u8]>,
) -> Result<Script, Problem> {
    let main = PathBuf::from("link.ld");
    Ok(Script::load(&Link {
        dialect: if elf.linker == Linker::Lld { Dialect::Lld } else { Dialect::Gnu },
        scripts: std::slice::from_ref(&main),
        link_dir: Path::new(""),
        search_dirs: &[],
        defsyms,
        elf_symbol: &|name| elf.absolute_symbol(name),
        read: &|path| {
            let bytes = if path == main { Some(text) } else { included(path) };
            bytes.map(<[u8]>::to_vec).ok_or(ErrorKind::NotFound.into())
        },
    })?)
}

pub fn example_script(elf: &Elf, text: &[u8]) -> Script {
    load_script(elf, text, &[], &|_| None).expect("the example is sound")
}
