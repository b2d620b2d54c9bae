//! The source lines of references and definitions, with paths as the rows show them.

use std::collections::{HashMap, HashSet};

use size_check_base::{Address, AddressRange, FastMap, Size};
use size_check_elf::{Elf, SourceLine};

use super::attribution::root_as_built;
use super::{Inlines, SourceRoot};

/// A line only adorns an answer, so missing or damaged DWARF yields none, and no error.
pub struct Lines<'i> {
    elf: &'i Elf<'i>,
    inlines: Option<&'i Inlines>,
    project: SourceRoot,
}

impl<'i> Lines<'i> {
    pub(crate) fn new(elf: &'i Elf, inlines: Option<&'i Inlines>, project: &SourceRoot) -> Self {
        let as_built = elf.debug_info().map(|info| root_as_built(elf, info, project));
        Self { elf, inlines, project: as_built.unwrap_or_else(|_| project.clone()) }
    }

    /// The line in the project's own code that the instruction at `site` comes from.
    pub fn own_at(&self, site: Address) -> Option<SourceLine> {
        self.inlines?.own_line_at(site)
    }

    /// The same for an instruction that loads an address. LLVM moves those ahead of the loop that
    /// needs them and drops their line, so the next instruction with a line stands in.
    pub fn own_of_load(&self, site: Address) -> Option<SourceLine> {
        const REACH: Size = Size(32);
        let ahead = self.inlines?.inlining.stretches_in(AddressRange::new(site, REACH));
        let with_line = ahead.iter().find(|it| it.position.is_some_and(|at| at.line.is_some()));
        self.own_at(with_line.map_or(site, |it| it.range.start.max(site)))
    }

    /// For each instruction its own line, or else that of the function that has the symbol.
    pub fn of_sites(&self, sites: impl Iterator<Item = Address>) -> HashMap<Address, SourceLine> {
        let outermost = |site| self.inlines?.frames_at(site).pop()?.line;
        let (mut lines, mut frameless) = (HashMap::new(), Vec::new());
        for site in sites {
            match self.own_at(site).or_else(|| outermost(site)) {
                Some(line) => drop(lines.insert(site, line)),
                None => frameless.push(site),
            }
        }
        // Assembly has lines, but no functions.
        let shown = |it: SourceLine| SourceLine { file: self.project.show(&it.file), ..it };
        let rest = self.elf.lines_at(frameless.into_iter());
        lines.extend(rest.into_iter().map(|(site, line)| (site, shown(line))));
        lines
    }

    /// Where the functions and variables at `addresses` are defined.
    pub fn of_definitions(&self, addresses: &HashSet<Address>) -> HashMap<Address, SourceLine> {
        let all = self.elf.debug_info().into_iter().flat_map(|info| &info.definitions);
        // Of several units that describe one function, the first has the copy that was kept.
        let wanted = all.rev().filter(|it| addresses.contains(&it.address));
        let mut shown = FastMap::default();
        let lines = wanted.filter_map(|it| {
            let path = it.file.as_deref()?;
            let file = shown.entry(path).or_insert_with(|| self.project.show(path)).clone();
            Some((it.address, SourceLine { file, line: it.line? }))
        });
        lines.collect()
    }
}
