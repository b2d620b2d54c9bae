//! What the linker script needs before the three flags are safe to add.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use size_check_base::ShowPath;
use size_check_elf::Linker;
use size_check_linker::{Script, Span};

use super::digraph::NodeId;
use super::image::Keeps;
use super::tables::{Placement, Placements};
use super::{Graph, Root, Via};
use crate::inputs::{NamedObject, Origin};
use crate::layout::Conventions;
use crate::names::sections::{is_any_of, is_ordinary_input};
use crate::names::{file_name, is_temporary};
use crate::reach::always_kept::always_kept;

#[derive(Clone, Debug)]
pub struct ScriptEdit {
    pub protects: Protected,
    /// This, `line` and `replace` are None if no statement of the script is known to place the
    /// section.
    pub file: Option<String>,
    pub line: Option<usize>,
    pub replace: Option<String>,
    pub with: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protected {
    VectorTable,
    Table,
    Initializers,
    /// The sections that the compiler flags name after a symbol, which no statement would place.
    SplitSections,
}

/// Collects the edits, each once.
pub(super) struct Editor<'s> {
    script: &'s Script,
    placements: Placements<'s>,
    keeps: Keeps<'s>,
    vector_sections: Vec<&'s str>,
    /// The key sorts the KEEPs first, and then by their place in the script.
    edits: BTreeMap<(bool, Option<u32>, String), ScriptEdit>,
}

impl<'s> Editor<'s> {
    pub fn new(script: &'s Script, conventions: &Conventions<'s>) -> Self {
        Self {
            script,
            placements: Placements::of(script),
            keeps: Keeps::of(script),
            vector_sections: conventions.names(|row| row.vector_sections).collect(),
            edits: BTreeMap::new(),
        }
    }

    /// What an input section is, if the program needs it although nothing refers to it.
    pub fn role(&self, section: &str, file: Origin) -> Option<Protected> {
        if is_any_of(section, &self.vector_sections) {
            Some(Protected::VectorTable)
        } else if always_kept(section) == Some(Root::Initializer) {
            Some(Protected::Initializers)
        } else {
            let mut tables = self.placements.0.iter().filter(|it| it.bounds.is_some());
            let is_entry = tables.any(|table| table.matches(section, file))
                && self.placements.find(section, file)?.bounds.is_some();
            is_entry.then_some(Protected::Table)
        }
    }

    pub fn of_objects(mut self, objects: &[NamedObject]) -> Vec<ScriptEdit> {
        for named in objects {
            let sections = named.object.sections.iter();
            for section in sections.filter(|it| it.allocated && !it.retained && !it.is_nobits()) {
                let role = self.role(&section.name, named.origin());
                // A hosted program has the default script, which keeps these.
                if let Some(role) =
                    role.filter(|&it| it != Protected::Initializers || self.script.has_sections)
                {
                    self.keep(&section.name, named.origin(), role);
                }
            }
        }
        self.finish()
    }

    pub fn of_image(graph: &'s Graph) -> Vec<ScriptEdit> {
        let layout = &*graph.layout;
        let mut editor = Self::new(layout.script, &layout.conventions);
        let roots = graph.digraph.edges_from(NodeId::ORIGIN).iter();
        let roots = roots.filter_map(|edge| Some((edge.via, graph.piece(edge.to)?)));
        let needs_no_keep = |via| matches!(via, Via::Root(Root::Retained | Root::Requested));
        let firm = roots.clone().filter(|&(via, _)| needs_no_keep(via));
        let mut done: HashSet<_> = firm.map(|(_, it)| (it.section.id, it.input)).collect();
        // What is retained or named needs no KEEP. That spares a whole input section, but without a
        // map not the whole output section.
        done.retain(|(_, input)| input.is_some());
        for (via, piece) in roots {
            let role = match via {
                Via::Root(Root::VectorTable) => Protected::VectorTable,
                Via::Root(Root::Range) if !is_automatic(graph, &piece.section.name) => {
                    Protected::Table
                }
                // lld keeps them by itself, and so does the default script of a hosted program.
                Via::Root(Root::Initializer)
                    if layout.elf.linker == Linker::Gnu && !layout.is_hosted =>
                {
                    Protected::Initializers
                }
                _ => continue,
            };
            if !done.insert((piece.section.id, piece.input)) {
                continue;
            }
            match graph.input_of(piece) {
                Some(input) => {
                    let file = input.origin();
                    let is_special = !is_ordinary_input(input.name())
                        || editor.role(input.name(), file).is_some();
                    if input.file().is_some() && (is_special || role == Protected::VectorTable) {
                        editor.keep(input.name(), file, role);
                    }
                }
                None if !graph.inputs.has_map() => editor.keep_output(&piece.section.name, role),
                None => {}
            }
        }
        editor.finish()
    }

    /// Adds the KEEP for one input section, unless the script has it.
    fn keep(&mut self, section: &str, file: Origin, role: Protected) {
        if self.keeps.cover(section, file) {
            return;
        }
        let own = match is_ordinary_input(section) && !section[1..].contains('.') {
            // The flags will split this section, and other objects have one of the same name.
            true if is_temporary(file.object) => format!("KEEP(*({section} {section}.*))"),
            true => format!("KEEP(*{}({section} {section}.*))", file_name(file.object)),
            false => format!("KEEP(*({section}))"),
        };
        let placement = self.placements.find(section, file);
        let text = placement.map(|it| self.script.text(it.input.span));
        let with = match placement.zip(text) {
            Some((placement, text)) if placement.takes_ordinary_inputs() => format!("{text} {own}"),
            Some((_, text)) => format!("KEEP({text})"),
            None => own,
        };
        self.add(role, placement.map(|it| it.input.span), with);
    }

    /// Without a map, the statements of an output section stand in for its input sections.
    fn keep_output(&mut self, section: &str, role: Protected) {
        let own = self.placements.0.iter().filter(|it| it.rule.name.text == section);
        let own: Vec<_> = own.collect();
        let role_of = |placement: &Placement| {
            let mut names = placement.input.patterns.iter().map(|it| it.text.trim_end_matches('*'));
            let by_name = names.find_map(|name| self.role(name, Origin::default()));
            by_name.or(placement.bounds.map(|_| Protected::Table))
        };
        let mut wanted: Vec<_> = own.iter().filter_map(|&it| Some((it, role_of(it)?))).collect();
        if role == Protected::VectorTable && wanted.iter().all(|it| it.1 != role) {
            let first = own.first().filter(|it| !it.takes_ordinary_inputs());
            wanted.extend(first.map(|&first| (first, role)));
        }
        let open = wanted.iter().filter(|(placement, _)| !placement.input.keep);
        let open: Vec<_> = open.map(|&(placement, role)| (placement.input.span, role)).collect();
        if own.is_empty() && !is_ordinary_input(section) {
            self.keep(section, Origin::default(), role);
        }
        for (span, role) in open {
            self.add(role, Some(span), format!("KEEP({})", self.script.text(span)));
        }
    }

    /// With `*(.data)` alone, `.data.NAME` would be an orphan that startup code never copies.
    fn widen_patterns(&mut self) {
        let placing = |section: &str| Some(self.placements.find(section, Origin::default())?.input);
        let mut narrow = [".text", ".rodata", ".data", ".bss"].to_vec();
        narrow.retain(|section| placing(&format!("{section}.name")).is_none());
        let inputs: Vec<_> = narrow.iter().filter_map(|section| placing(section)).collect();
        for input in inputs {
            let mut with = self.script.text(input.span).to_owned();
            for pattern in input.patterns.iter().rev().filter(|it| narrow.contains(&&*it.text)) {
                let end = pattern.span.end.wrapping_sub(input.span.start) as usize;
                if with.is_char_boundary(end) {
                    with.insert_str(end, &format!(" {}.*", pattern.text));
                }
            }
            if with != self.script.text(input.span) {
                self.add(Protected::SplitSections, Some(input.span), with);
            }
        }
    }

    fn add(&mut self, protects: Protected, span: Option<Span>, with: String) {
        let key = (protects == Protected::SplitSections, span.map(|span| span.start), with.clone());
        self.edits.entry(key).or_insert_with(|| {
            let excerpt = span.map(|span| self.script.excerpt(span));
            ScriptEdit {
                protects,
                file: excerpt.as_ref().map(|it| it.path.shown()),
                line: excerpt.map(|it| it.line),
                replace: span.map(|span| self.script.text(span).to_owned()),
                with,
            }
        });
    }

    fn finish(mut self) -> Vec<ScriptEdit> {
        self.widen_patterns();
        self.edits.into_values().collect()
    }
}

/// Whether the linker made `__start_NAME` or `__stop_NAME` for an output section.
fn is_automatic(graph: &Graph, section: &str) -> bool {
    ["start", "stop"].iter().map(|end| format!("__{end}_{section}")).any(|name| {
        graph.layout.elf.label(&name).is_some()
            && graph.layout.script.assignments_to(&name).next().is_none()
    })
}

/// GNU ld keeps a section for the sake of its `__start_NAME`, and lld only if it is told to.
pub(super) fn needs_start_stop_flag(graph: &Graph) -> bool {
    let is_open = |name: &str| {
        let mut rules = graph.layout.script.sections().filter(|rule| rule.name.text == name);
        !rules.any(|rule| rule.inputs().all(|input| input.keep))
    };
    let mut sections = graph.pieces.sections.iter().map(|(section, _)| &section.name);
    graph.layout.elf.linker == Linker::Lld
        && sections.any(|name| is_automatic(graph, name) && is_open(name))
}
