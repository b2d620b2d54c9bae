//! The source line of each site. It takes the DWARF, so it is left to those who show the sites.

use std::collections::HashSet;

use size_check_elf::Elf;

use super::Advice;
use super::proposal::Anchor;
use crate::owners::{Inlines, Lines, SourceRoot};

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
    let inlines = instructions.first().map(|_| Inlines::at(elf, project, instructions.clone()));
    let inlines = inlines.and_then(Result::ok);
    let lines = Lines::new(elf, inlines.as_ref(), project);
    let (of_sites, of_definitions) =
        (lines.of_sites(instructions.into_iter()), lines.of_definitions(&defined));
    for advice in all {
        for site in &mut advice.sites {
            site.line = match site.anchor {
                Anchor::Instruction(address) => of_sites.get(&address).cloned(),
                Anchor::Definition(address) => of_definitions.get(&address).cloned(),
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
