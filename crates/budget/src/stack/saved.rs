//! What a baseline keeps of the stack, and the comparison with it.
//!
//! The types are part of the baseline's format, and change only with its number.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use size_check_analysis::stack::{RootKind, StackUse};
use size_check_analysis::{Image, StableName};
use size_check_base::{Delta, Size};

use super::figures::{FrameFigures, GrownFrame, RootFigures, StackFigures};
use crate::Total;
use crate::config::ImageConfig;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedStack {
    /// Of the main stack, with nested interrupts.
    pub depth: Size,
    pub bounded: bool,
    pub roots: Vec<SavedRoot>,
    /// By name. Of several functions with one name, the largest frame.
    pub frames: Vec<SavedFrame>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedRoot {
    pub name: String,
    pub kind: RootKind,
    pub depth: Size,
    pub bounded: bool,
}

/// A function's name as it stays from build to build, and its frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedFrame(pub String, pub Size);

impl SavedStack {
    /// None if the image's stack cannot be analysed.
    pub fn of(image: &Image, config: &ImageConfig) -> Option<Arc<Self>> {
        let StackUse { roots, main, largest_frames, .. } =
            image.stack(&config.stack.annotations()).ok()?;
        let roots = roots.iter().map(|root| SavedRoot {
            name: root.function.shown(),
            kind: root.kind,
            depth: root.depth,
            bounded: root.is_bounded(),
        });
        let frames = largest_frames.iter().map(|it| (it.function.stable_name(), it.size));
        let (depth, bounded) = (main.depth, main.is_bounded);
        Some(Self { depth, bounded, roots: roots.collect(), frames: by_name(frames) }.into())
    }
}

fn by_name(frames: impl Iterator<Item = (StableName, Size)>) -> Vec<SavedFrame> {
    let mut largest = BTreeMap::new();
    for (name, size) in frames {
        largest.entry(name).and_modify(|known| *known = size.max(*known)).or_insert(size);
    }
    largest.into_iter().map(|(name, size)| SavedFrame(name.0.to_string(), size)).collect()
}

impl StackFigures {
    pub fn saved(&self) -> SavedStack {
        let roots = self.roots.iter().map(|root| SavedRoot {
            name: root.name.clone(),
            kind: root.kind,
            depth: root.depth,
            bounded: root.bounded,
        });
        let frames = by_name(self.frames.iter().map(|frame| (frame.name.clone(), frame.size)));
        SavedStack {
            depth: self.main.used,
            bounded: self.is_bounded,
            roots: roots.collect(),
            frames,
        }
    }

    /// With no paths, since a baseline has none.
    pub fn of_saved(saved: &SavedStack) -> Self {
        let roots = saved.roots.iter();
        let roots =
            roots.map(|it| RootFigures::bare(it.name.clone(), it.kind, it.depth, it.bounded));
        let frames = saved.frames.iter().map(|SavedFrame(name, size)| FrameFigures {
            name: StableName(name.as_str().into()),
            size: *size,
            is_dynamic: false,
            defined_at: None,
        });
        let mut frames: Vec<_> = frames.collect();
        frames.sort_by_key(|frame| Reverse(frame.size));
        Self {
            main: Total { used: saved.depth, ..Total::default() },
            is_bounded: saved.bounded,
            roots: roots.collect(),
            frames,
            ..Self::default()
        }
    }

    /// Adds the older build's depths, and finds the frames that grew.
    pub fn compare(&mut self, older: &SavedStack) {
        (self.main.previous, self.was_bounded) = (Some(older.depth), Some(older.bounded));

        // Static functions may share a name. They are paired in their order.
        let mut roots: HashMap<_, Vec<_>> = HashMap::new();
        for root in older.roots.iter().rev() {
            roots.entry((root.name.clone(), root.kind.name())).or_default().push(root);
        }
        for root in &mut self.roots {
            let before = roots.get_mut(&(root.name.clone(), root.kind.name())).and_then(Vec::pop);
            let Some(before) = before else { continue };
            (root.previous, root.was_bounded) = (Some(before.depth), Some(before.bounded));
            root.delta =
                (before.bounded == root.bounded).then(|| Delta::between(before.depth, root.depth));
        }

        let sizes: HashMap<_, _> = older.frames.iter().map(|it| (it.0.as_str(), it.1)).collect();
        let mut seen = std::collections::HashSet::new();
        let largest = self.frames.iter().filter(|frame| seen.insert(&frame.name));
        let grown = largest.filter_map(|frame| {
            let previous = sizes.get(&*frame.name.0).copied();
            let delta = Delta::between(previous.unwrap_or_default(), frame.size);
            (delta.0 > 0).then(|| GrownFrame {
                name: frame.name.to_string(),
                size: frame.size,
                previous,
                delta,
                defined_at: frame.defined_at.as_ref().map(ToString::to_string),
            })
        });
        self.grown_frames = grown.collect();
        self.grown_frames.sort_by_key(|frame| Reverse(frame.delta));
    }
}
