//! The source line of each site. It takes the DWARF, so it is left to those who show the sites.

use std::collections::{HashMap, HashSet};

use size_check_base::Address;
use size_check_elf::{Elf, SourceLine};

use super::Advice;
use super::proposal::Anchor;
use crate::owners::{Inlines, SourceRoot, root_as_built};

/// Advice holds without its lines, so missing or damaged DWARF yields none, and no error.
pub fn add_lines(all: &mut [Advice], elf: &Elf, project: &SourceRoot) {
    let anchors = all.iter().flat_map(|advice| &advice.sites).map(|site| site.anchor);
    let (mut instructions, mut defined) = (Vec::new(), HashSet::new());
    for anchor in anchors {
        match anchor {
            Anchor::Instruction(address) => instructions.push(address),
            Anchor::Definition(address) => _ = defined.insert(address),
        }
    }
    let inlines = instructions.first().cloned();
    let inlines = inlines.and_then(|_| Inlines::around(elf, project, instructions).ok());
    let inlines = inlines.unwrap_or_default();
    let definitions = definitions(elf, project, &defined).unwrap_or_default();
    for advice in all {
        for site in &mut advice.sites {
            site.line = match site.anchor {
                Anchor::Instruction(address) => (inlines.own_line_at(address))
                    .or_else(|| inlines.frames_at(address).pop()?.line),
                Anchor::Definition(address) => definitions.get(&address).cloned(),
            };
        }
        // One line may make several calls, and be there for each instance of a template.
        let mut seen = HashSet::new();
        advice.sites.retain(|site| match (&site.line, site.size) {
            (Some(line), None) => seen.insert(line.to_string()),
            _ => true,
        });
    }
}

fn definitions(
    elf: &Elf,
    project: &SourceRoot,
    wanted: &HashSet<Address>,
) -> Option<HashMap<Address, SourceLine>> {
    let info = wanted.iter().next().and_then(|_| elf.debug_info().ok())?;
    let project = root_as_built(elf, info, project);
    let found = info.definitions.iter().rev().filter(|it| wanted.contains(&it.address));
    let lines = found.filter_map(|it| {
        Some((it.address, SourceLine { file: project.show(it.file.as_ref()?), line: it.line? }))
    });
    Some(lines.collect())
}
