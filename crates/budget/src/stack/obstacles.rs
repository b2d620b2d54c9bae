//! Says why a root has no bound, and writes the lines of budgets.toml that would give it one.

use size_check_analysis::stack::{Function, Obstacle, StackUse};
use size_check_base::{Address, Size};
use toml_writer::{ToTomlKey, ToTomlValue};

use super::figures::{ObstacleFigures, Places};
use crate::config::{Annotation, ImageConfig};

/// Figures to start from. Only the user knows the true ones.
const SOME_ACTIVATIONS: u32 = 8;
const SOME_BYTES: Size = Size(256);
const LONGEST_CYCLE_SHOWN: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Calls,
    Recursion,
    Frame,
}

impl Key {
    const ALL: [Self; 3] = [Self::Recursion, Self::Frame, Self::Calls];

    fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Recursion => "recursion",
            Self::Frame => "frame",
        }
    }

    /// What the user must put in.
    fn meaning(self) -> &'static str {
        match self {
            Self::Calls => "all that its indirect calls can reach",
            Self::Recursion => "the most activations at one time",
            Self::Frame => "the most bytes of the whole frame",
        }
    }
}

fn remedy(obstacle: &Obstacle) -> (Key, &Function) {
    match obstacle {
        Obstacle::Recursion { cycle, .. } => (Key::Recursion, &cycle[0]),
        Obstacle::UnknownCall { function, .. } => (Key::Calls, function),
        Obstacle::DynamicFrame { function, .. } | Obstacle::UnreadableCode { function, .. } => {
            (Key::Frame, function)
        }
    }
}

pub(super) fn site(obstacle: &Obstacle) -> Option<Address> {
    match obstacle {
        Obstacle::Recursion { through_pointer, .. } => Some(through_pointer.as_ref()?.1),
        Obstacle::DynamicFrame { site, .. }
        | Obstacle::UnknownCall { site, .. }
        | Obstacle::UnreadableCode { site, .. } => Some(*site),
    }
}

pub(super) fn describe(obstacle: &Obstacle, places: &Places) -> ObstacleFigures {
    let (key, function) = remedy(obstacle);
    let name = function.shown();
    let at = match site(obstacle) {
        Some(site) => places.of_site(site).or(Some(site.to_string())),
        None => places.of_function(function),
    };
    let place = at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
    let message = match obstacle {
        Obstacle::Recursion { cycle, through_pointer: None } => {
            format!("recursion: `{name}`{place} calls itself{}", through(&cycle[1..]))
        }
        Obstacle::Recursion { cycle, through_pointer: Some((caller, _)) } => format!(
            "possible recursion: `{name}` may call itself{}, by a pointer{place}; if it never \
             does, state `calls` for `{}` instead",
            through(&cycle[1..]),
            caller.shown()
        ),
        Obstacle::DynamicFrame { .. } => {
            format!("a frame of run-time size: `{name}` allocates on the stack{place}")
        }
        Obstacle::UnknownCall { .. } => {
            format!("an unknown call: no target in the image is known for `{name}`{place}")
        }
        Obstacle::UnreadableCode { .. } => {
            format!("unreadable code: `{name}` cannot be followed{place}")
        }
    };
    ObstacleFigures { annotation: key.name().to_owned(), function: name, at, message }
}

fn through(others: &[Function]) -> String {
    let shown = others.iter().take(LONGEST_CYCLE_SHOWN).map(|it| format!("`{}`", it.shown()));
    let rest = others.get(LONGEST_CYCLE_SHOWN..).filter(|rest| !rest.is_empty());
    let names: Vec<_> = shown.chain(rest.map(|rest| format!("{} more", rest.len()))).collect();
    if names.is_empty() { String::new() } else { format!(" through {}", names.join(", ")) }
}

/// The annotations that remove some obstacles.
pub(crate) struct Advice {
    /// The table that the lines belong in.
    pub table: String,
    /// Each is a key with all its entries, as TOML lets no line add to an inline table.
    keys: Vec<KeyLine>,
}

struct KeyLine {
    key: Key,
    line: String,
    replaces: bool,
}

impl Advice {
    pub fn new<'a>(
        config: &ImageConfig,
        usage: &StackUse,
        obstacles: impl Iterator<Item = &'a Obstacle>,
    ) -> Self {
        let mut wanted: Vec<_> = obstacles.map(remedy).collect();
        wanted.sort_by_key(|&(_, function)| function.address);
        let prefix = if config.stack.has_table { "" } else { "stack." };
        let keys = Key::ALL.into_iter().filter_map(|key| {
            let mut entries = stated_entries(config, key);
            let stated = entries.len();
            for (_, function) in wanted.iter().filter(|(of, _)| *of == key) {
                // A count suits every overload and instance, which a frame and a list of callees do not.
                let name = if key == Key::Recursion { function.family() } else { function.name() };
                if entries.iter().all(|(known, _)| *known != name) {
                    entries.push((name, first_value(key, function, usage)));
                }
            }
            let pairs = entries.iter().map(|(name, it)| format!("{} = {it}", name.to_toml_key()));
            let pairs = pairs.collect::<Vec<_>>().join(", ");
            let line = format!("{prefix}{} = {{ {pairs} }}", key.name());
            (entries.len() > stated).then_some(KeyLine { key, line, replaces: stated > 0 })
        });
        let image = config.stated_name().map_or("NAME".to_owned(), |name| name.to_toml_key());
        let suffix = if config.stack.has_table { ".stack" } else { "" };
        Self { table: format!("[image.{image}{suffix}]"), keys: keys.collect() }
    }

    /// With comments that say where they go, and what their figures mean.
    pub fn lines(&self) -> Vec<String> {
        let lines = self.keys.iter().flat_map(|it| {
            [format!("# in {}{}: {}", self.table, it.in_place(), it.key.meaning()), it.line.clone()]
        });
        lines.collect()
    }

    /// The same as one sentence.
    pub fn sentence(&self) -> String {
        let parts = self
            .keys
            .iter()
            .map(|it| format!("`{}`{}, with {}", it.line, it.in_place(), it.key.meaning()));
        format!("in `{}`, write {}", self.table, parts.collect::<Vec<_>>().join("; and "))
    }

    /// Each cause once, in the order of the roots.
    pub fn causes<'a>(roots: impl Iterator<Item = &'a super::RootFigures>) -> Vec<&'a str> {
        let mut seen = std::collections::HashSet::new();
        let all = roots.flat_map(|root| &root.obstacles).map(|it| it.message.as_str());
        all.filter(|message| seen.insert(*message)).collect()
    }
}

impl KeyLine {
    fn in_place(&self) -> String {
        match self.replaces {
            true => format!(", in place of its `{}`", self.key.name()),
            false => String::new(),
        }
    }
}

/// Each pattern, and its value as TOML.
fn stated_entries(config: &ImageConfig, key: Key) -> Vec<(String, String)> {
    fn spelled<T>(all: &[Annotation<T>], value: impl Fn(&T) -> String) -> Vec<(String, String)> {
        all.iter().map(|it| (it.function.value.text.clone(), value(&it.value))).collect()
    }
    match key {
        Key::Recursion => spelled(&config.stack.recursion, u32::to_string),
        Key::Frame => spelled(&config.stack.frame, |size| size.0.to_string()),
        Key::Calls => spelled(&config.stack.calls, |targets| {
            targets.iter().map(|it| it.value.text.as_str()).collect::<Vec<_>>().to_toml_value()
        }),
    }
}

fn first_value(key: Key, function: &Function, usage: &StackUse) -> String {
    match key {
        Key::Calls => "[]".to_owned(),
        Key::Recursion => SOME_ACTIVATIONS.to_string(),
        Key::Frame => {
            let frame = usage.largest_frames.iter().find(|frame| frame.function == *function);
            (frame.map_or(Size::ZERO, |frame| frame.size) + SOME_BYTES).0.to_string()
        }
    }
}
