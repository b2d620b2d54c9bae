//! `[image.NAME.stack]`: the budgets of the main stack, and what the code does not show of it.

use size_check_analysis::Pattern;
use size_check_analysis::stack::{AnnotationKind, Annotations, Mismatch, StackUse, Unmatched};
use size_check_base::Size;

use super::{Amount, Place, Stated};

#[derive(Clone, Debug, Default)]
pub struct StackConfig {
    pub max: Option<Stated<Amount>>,
    pub max_growth: Option<Stated<Amount>>,
    pub calls: Vec<Annotation<Vec<Stated<Pattern>>>>,
    pub recursion: Vec<Annotation<u32>>,
    pub frame: Vec<Annotation<Size>>,
    pub tasks: Vec<Annotation<Size>>,
    pub priorities: Vec<Annotation<i64>>,
    /// Whether it is written as a table, and not as keys that start with `stack.`. TOML does not
    /// let one table have both, so a line to paste must be spelled like the others.
    pub has_table: bool,
}

#[derive(Clone, Debug)]
pub struct Annotation<T> {
    pub function: Stated<Pattern>,
    pub value: T,
}

/// A pattern of an annotation, which ought to match a function.
pub(crate) struct StatedName<'a> {
    pub pattern: &'a Stated<Pattern>,
    pub kind: AnnotationKind,
    index: usize,
    /// Its position among the targets of a `calls` entry, if it is one of those.
    pub target: Option<usize>,
}

impl StackConfig {
    /// The place of `max`, or else of `max-growth`.
    pub fn budget(&self) -> Option<&Place> {
        Some(&self.max.as_ref().or(self.max_growth.as_ref())?.place)
    }

    pub(crate) fn is_stated(&self) -> bool {
        self.budget().is_some() || self.names().next().is_some()
    }

    pub fn annotations(&self) -> Annotations {
        fn plain<T, U>(all: &[Annotation<T>], value: impl Fn(&T) -> U) -> Vec<(Pattern, U)> {
            all.iter().map(|it| (it.function.value.clone(), value(&it.value))).collect()
        }
        Annotations {
            calls: plain(&self.calls, |all| all.iter().map(|it| it.value.clone()).collect()),
            recursion: plain(&self.recursion, |&it| it),
            frames: plain(&self.frame, |&it| it),
            tasks: plain(&self.tasks, |&it| it),
            priorities: plain(&self.priorities, |&it| it),
        }
    }

    /// The places of the patterns that match. With no analysis, none is known not to.
    pub fn matched(&self, usage: Option<&StackUse>) -> Vec<Place> {
        let unmatched = usage.map_or(&[][..], |usage| &usage.unmatched);
        let matched = self.names().filter(|name| !name.is_among(unmatched));
        matched.map(|name| name.pattern.place.clone()).collect()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = StatedName<'_>> {
        fn keys<T>(
            kind: AnnotationKind,
            all: &[Annotation<T>],
        ) -> impl Iterator<Item = StatedName<'_>> {
            let all = all.iter().enumerate();
            all.map(move |(index, it)| StatedName {
                pattern: &it.function,
                kind,
                index,
                target: None,
            })
        }
        let targets = self.calls.iter().enumerate().flat_map(|(index, entry)| {
            entry.value.iter().enumerate().map(move |(at, pattern)| StatedName {
                pattern,
                kind: AnnotationKind::Calls,
                index,
                target: Some(at),
            })
        });
        keys(AnnotationKind::Calls, &self.calls)
            .chain(targets)
            .chain(keys(AnnotationKind::Recursion, &self.recursion))
            .chain(keys(AnnotationKind::Frame, &self.frame))
            .chain(keys(AnnotationKind::Tasks, &self.tasks))
            .chain(keys(AnnotationKind::Priorities, &self.priorities))
    }
}

impl StatedName<'_> {
    fn is_among(&self, unmatched: &[Unmatched]) -> bool {
        let target = |it: &Unmatched| match it.mismatch {
            Mismatch::NoTarget(index) => Some(index),
            Mismatch::NoFunction | Mismatch::NoEffect => None,
        };
        unmatched
            .iter()
            .any(|it| (it.kind, it.index, target(it)) == (self.kind, self.index, self.target))
    }
}
