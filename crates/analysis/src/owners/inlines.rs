//! What was inlined where, and whose source each instruction comes from.

use std::sync::Arc;

use size_check_base::{Address, AddressRange};
use size_check_elf::{Elf, Error, FileId, FunctionId, Inlining, InstanceId};
use size_check_elf::{Position, SourceLine, Stretch};

use super::SourceRoot;
use super::attribution::root_as_built;
use crate::names::{is_dependency_source, is_language_crate, is_language_source};

/// Empty for an image with no DWARF.
#[derive(Default)]
pub struct Inlines {
    pub(super) inlining: Inlining,
    /// For each of [`Inlining::files`].
    files: Vec<File>,
    /// For each instance, the nearest call above it that is outside the language's library.
    outer_calls: Vec<Option<Author>>,
    /// For each instance, the outermost one above it.
    hosts: Vec<InstanceId>,
}

struct File {
    shown: Arc<str>,
    is_language: bool,
    is_dependency: bool,
}

/// The frame that some code counts for.
#[derive(Clone, Copy)]
pub(super) struct Author {
    /// None where DWARF describes no function.
    pub instance: Option<InstanceId>,
    pub file: FileId,
}

/// The code of a function at one place where it was inlined. Names are the linked ones, or else
/// the plain ones where DWARF has no other.
#[derive(Clone, Debug)]
pub struct InlinedCopy<'a> {
    pub name: &'a str,
    pub defined_at: Option<SourceLine>,
    /// Never empty. They include what was inlined into it in turn.
    pub ranges: &'a [AddressRange],
    /// The function that calls it in the source, which may be inlined itself.
    pub caller: &'a str,
    /// The function whose symbol holds the bytes.
    pub host: &'a str,
    pub called_at: Option<SourceLine>,
}

/// One level of the calls that lead to an instruction within its symbol.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    pub function: Option<&'a str>,
    pub line: Option<SourceLine>,
    /// Whether it is in the project's own code, and not the toolchain's or a dependency's.
    pub is_own: bool,
}

impl Inlines {
    pub(crate) fn of_all_code(elf: &Elf, project: &SourceRoot) -> Result<Self, Error> {
        Self::new(elf, elf.inlining(|_| true)?, project)
    }

    /// Only of the instructions at `sites`.
    pub(crate) fn at(elf: &Elf, project: &SourceRoot, sites: Vec<Address>) -> Result<Self, Error> {
        Self::new(elf, elf.inlining_at(sites)?, project)
    }

    /// Quicker, and enough to tell owners: the toolchain's units hold nothing of anyone else's.
    pub(super) fn outside_toolchain(elf: &Elf, project: &SourceRoot) -> Result<Self, Error> {
        let inlining = elf.inlining(|unit| !unit.source.as_deref().is_some_and(is_language_source));
        Self::new(elf, inlining?, project)
    }

    fn new(elf: &Elf, inlining: Inlining, project: &SourceRoot) -> Result<Self, Error> {
        let project = root_as_built(elf, elf.debug_info()?, project);
        let files = inlining.files.iter().map(|path| File {
            shown: project.show(path).into(),
            is_language: is_language_source(path),
            is_dependency: is_dependency_source(path),
        });
        let mut inlines = Self { files: files.collect(), inlining, ..Self::default() };
        for (id, instance) in (0..).map(InstanceId).zip(&inlines.inlining.instances) {
            let call = instance.caller.and_then(|it| inlines.author_at(it, instance.called_at));
            inlines.outer_calls.push(call);
            inlines.hosts.push(instance.caller.map_or(id, |it| inlines.hosts[it.0 as usize]));
        }
        Ok(inlines)
    }

    /// Every inlined copy of the functions whose name `is_wanted` accepts.
    pub fn copies(&self, mut is_wanted: impl FnMut(&str) -> bool) -> Vec<InlinedCopy<'_>> {
        let inlining = &self.inlining;
        let mut answers = vec![None; inlining.functions.len()];
        let copies = inlining.instances.iter().zip(&self.hosts).filter_map(|(instance, &host)| {
            let caller = instance.caller.filter(|_| !instance.ranges.is_empty())?;
            let name = self.name(instance.function)?;
            let answer =
                answers[instance.function.0 as usize].get_or_insert_with(|| is_wanted(name));
            answer.then(|| InlinedCopy {
                name,
                defined_at: self.line(inlining[instance.function].defined_at),
                ranges: &instance.ranges,
                caller: self.name(inlining[caller].function).unwrap_or_default(),
                host: self.name(inlining[host].function).unwrap_or_default(),
                called_at: self.line(instance.called_at),
            })
        });
        copies.collect()
    }

    /// The innermost first. The last is the function that has the symbol.
    pub fn frames_at(&self, address: Address) -> Vec<Frame<'_>> {
        let inlining = &self.inlining;
        let innermost = inlining.stretch_at(address).map(|it| (it.instance, it.position));
        let outward = |&(id, _): &(Option<InstanceId>, _)| {
            let instance = &inlining[id?];
            Some((Some(instance.caller?), instance.called_at))
        };
        let frames = std::iter::successors(innermost, outward).map(|(id, position)| {
            let function = id.map(|id| inlining[id].function);
            let file =
                position.or_else(|| inlining[function?].defined_at).map(|it| self.file(it.file));
            Frame {
                function: function.and_then(|it| self.name(it)),
                line: self.line(position),
                is_own: !function.is_some_and(|it| self.is_in_language_crate(it))
                    && file.is_some_and(|it| !it.is_language && !it.is_dependency),
            }
        });
        frames.collect()
    }

    /// The innermost line at `address` that is in the project's own code.
    pub fn own_line_at(&self, address: Address) -> Option<SourceLine> {
        self.frames_at(address).into_iter().filter(|it| it.is_own).find_map(|it| it.line)
    }

    /// The innermost frame outside the language's own library, if there is one.
    pub(super) fn author(&self, stretch: &Stretch) -> Option<Author> {
        let Some(instance) = stretch.instance else {
            let file = stretch.position?.file;
            return (!self.file(file).is_language).then_some(Author { instance: None, file });
        };
        self.author_at(instance, stretch.position)
    }

    fn author_at(&self, instance: InstanceId, position: Option<Position>) -> Option<Author> {
        let function = self.inlining[instance].function;
        let defined_at = self.inlining[function].defined_at;
        let is_language = |position: Position| self.file(position.file).is_language;
        let outer = self.outer_calls[instance.0 as usize];
        let Some(Position { file, .. }) = position.or(defined_at).filter(|&it| !is_language(it))
        else {
            return outer;
        };
        if self.is_in_language_crate(function) {
            outer
        } else if defined_at.is_some_and(is_language) {
            // GCC may leave an instruction of the caller among the ranges of what it inlined.
            Some(Author { file, instance: outer.map_or(Some(instance), |outer| outer.instance) })
        } else {
            Some(Author { file, instance: Some(instance) })
        }
    }

    pub(super) fn path(&self, file: FileId) -> &Arc<str> {
        &self.file(file).shown
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Arc<str>> {
        self.files.iter().map(|file| &file.shown)
    }

    fn file(&self, file: FileId) -> &File {
        &self.files[file.0 as usize]
    }

    fn name(&self, function: FunctionId) -> Option<&str> {
        self.inlining[function].name.as_deref()
    }

    fn line(&self, position: Option<Position>) -> Option<SourceLine> {
        let Position { file, line } = position?;
        Some(SourceLine { file: self.path(file).to_string(), line: line?.into() })
    }

    fn is_in_language_crate(&self, function: FunctionId) -> bool {
        self.inlining[function].rust_crate.as_deref().is_some_and(is_language_crate)
    }
}
