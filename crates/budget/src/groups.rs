//! Measures the `groups` of files, libraries and symbols.

use std::borrow::Cow;
use std::collections::HashMap;

use size_check_analysis::{Attribution, Breakdown, Content, Layout, Names, Owner, Pattern};
use size_check_analysis::{RegionBytes, STRIPPED_HELP};
use size_check_base::{Problem, Size, did_you_mean};

use crate::config::{GroupConfig, Member, Place, Stated};
use crate::{Figures, GroupFigures, RegionFigures, Total, regions};

impl Member {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::File(pattern) => &pattern.text,
            Self::Library(pattern) | Self::Symbol(pattern) => &pattern.text,
        }
    }

    /// What of `owner` it looks at.
    fn subject<'a>(&self, owner: &'a Owner) -> Option<&'a str> {
        match (self, &owner.content) {
            (Self::File(_), _) => owner.file.as_deref(),
            (Self::Library(_), _) => owner.library.as_deref(),
            (Self::Symbol(_), Content::Symbol(name)) => Some(&name.0),
            (Self::Symbol(_), _) => None,
        }
    }

    fn matches(&self, subject: &str) -> bool {
        match self {
            Self::File(pattern) => pattern.matches(subject),
            // As the linker's -l and Cargo.toml spell them, too.
            Self::Library(pattern) => {
                let bare = subject.strip_suffix(".a").unwrap_or(subject);
                let spellings = [subject, bare, bare.strip_prefix("lib").unwrap_or(bare)];
                spellings.iter().any(|name| pattern.matches(name))
                    || Pattern::new(&pattern.text.replace('-', "_")).matches(subject)
            }
            Self::Symbol(pattern) => Names::new(subject.into()).answer_to(pattern),
        }
    }
}

/// Demangles each symbol once, for all of an image's groups.
struct Demangled<'a> {
    /// By the name that an owner has.
    names: HashMap<Cow<'a, str>, Names<'a>>,
}

impl<'a> Demangled<'a> {
    pub fn new(layout: &'a Layout, groups: &[GroupConfig]) -> Self {
        let mut members = groups.iter().flat_map(|group| &group.members);
        let is_needed = members.any(|member| matches!(member.value, Member::Symbol(_)));
        // An owner's Rust name is demangled, and only v0's linked name has the module of an `impl`.
        let v0 = is_needed.then(|| layout.elf.symbols().filter(|it| it.name_starts_with("_R")));
        let names = v0.into_iter().flatten().map(|symbol| Names::of(&symbol));
        Self { names: names.map(|names| (names.shown().to_owned().into(), names)).collect() }
    }

    fn of(&mut self, name: &'a str) -> &Names<'a> {
        self.names.entry(name.into()).or_insert_with(|| Names::new(name.into()))
    }
}

struct Matcher<'a, 'd> {
    members: &'a [Stated<Member>],
    demangled: &'d mut Demangled<'a>,
    /// For each member, its answer for each file or library, which many entries share.
    answers: Vec<HashMap<&'a str, bool>>,
    has_matched: Vec<bool>,
}

impl<'a, 'd> Matcher<'a, 'd> {
    fn new(group: &'a GroupConfig, demangled: &'d mut Demangled<'a>) -> Self {
        let (members, count) = (&group.members, group.members.len());
        Self {
            members,
            demangled,
            answers: vec![HashMap::new(); count],
            has_matched: vec![false; count],
        }
    }

    fn used(&mut self, region: &'a RegionBytes) -> Size {
        let has_symbols = self.members.iter().any(|it| matches!(it.value, Member::Symbol(_)));
        let entries = region.entries.iter().filter(|entry| {
            let names = match &entry.owner.content {
                Content::Symbol(name) if has_symbols => Some(self.demangled.of(&name.0)),
                _ => None,
            };
            let mut belongs = false;
            for (index, Stated { value: member, .. }) in self.members.iter().enumerate() {
                let answer = match member {
                    Member::Symbol(pattern) => names.is_some_and(|it| it.answer_to(pattern)),
                    _ => member.subject(&entry.owner).is_some_and(|subject| {
                        let known = self.answers[index].entry(subject);
                        *known.or_insert_with(|| member.matches(subject))
                    }),
                };
                self.has_matched[index] |= answer;
                belongs |= answer;
            }
            belongs
        });
        entries.map(|entry| entry.size).sum()
    }
}

/// Fills in the groups of `figures`, and returns the patterns that match something.
pub(crate) fn measure_all(
    groups: &[GroupConfig],
    layout: &Layout,
    figures: &mut Figures,
    problems: &mut Vec<Problem>,
) -> Vec<Place> {
    let Some(ledger) = &figures.ledger else { return Vec::new() };
    let (mut demangled, mut matched) = (Demangled::new(layout, groups), Vec::new());
    for group in groups {
        match measure(
            group,
            layout,
            &figures.regions,
            &ledger.contents,
            ledger.older.as_deref(),
            &mut demangled,
        ) {
            Ok(measured) => {
                figures.groups.extend(measured.rows);
                matched.extend(measured.matched);
            }
            Err(problem) => problems.push(problem),
        }
    }
    matched
}

struct Measured {
    rows: Vec<GroupFigures>,
    matched: Vec<Place>,
}

fn measure<'a>(
    group: &'a GroupConfig,
    layout: &Layout,
    rows: &[RegionFigures],
    contents: &'a Breakdown,
    older: Option<&'a Breakdown>,
    demangled: &mut Demangled<'a>,
) -> Result<Measured, Problem> {
    let names: Vec<_> = contents.regions.iter().map(|region| region.name.as_str()).collect();
    let mut budgets = vec![None; names.len()];
    for (region, max) in &group.max {
        let id = regions::find(&names, layout.script, &region.value)
            .map_err(|problem| problem.at(region.excerpt()))?;
        let size = max.value.of(rows[id.0].length()).ok_or_else(|| {
            Problem::new(format!("this budget needs the length of `{}`", region.value))
                .help("give the linker script, or set it in bytes")
                .at(max.excerpt())
        })?;
        if budgets[id.0].replace(Stated { value: size, place: max.place.clone() }).is_some() {
            let message = format!("group `{}` has two budgets for `{}`", group.name, names[id.0]);
            return Err(Problem::new(message).help("keep one of them").at(region.excerpt()));
        }
    }

    let mut matcher = Matcher::new(group, demangled);
    let used: Vec<_> = contents.regions.iter().map(|region| matcher.used(region)).collect();
    let matched = (0..group.members.len()).filter(|&index| matcher.has_matched[index]);
    let matched: Vec<_> = matched.map(|index| group.members[index].place.clone()).collect();
    for (index, member) in group.members.iter().enumerate() {
        if let Some((lack, help)) = lacking(&member.value, contents, matcher.has_matched[index]) {
            let message = format!("group `{}` cannot be measured: {lack}", group.name);
            return Err(Problem::new(message).help(help).at(member.excerpt()));
        }
    }
    if matched.is_empty() {
        return Err(matches_nothing(group, contents));
    }

    // A build that knew fewer files or libraries would make the whole group look new.
    let older = older.filter(|older| older.evidence == contents.evidence);
    let rows = names.iter().zip(used).zip(budgets).filter_map(|((name, used), max)| {
        let previous =
            older.map(|older| older.region(name).map_or(Size::ZERO, |r| matcher.used(r)));
        (max.is_some() || !used.is_zero()).then(|| GroupFigures {
            name: group.name.clone(),
            region: (*name).to_owned(),
            total: Total { used, max, previous },
        })
    });
    Ok(Measured { rows: rows.collect(), matched })
}

/// The bytes that may belong to one of `groups`, and that its patterns cannot find.
pub(crate) fn caveats(groups: &[GroupConfig], attribution: &Attribution) -> Vec<String> {
    let members = || groups.iter().flat_map(|group| &group.members).map(|member| &member.value);
    let files = members().any(|member| matches!(member, Member::File(_))).then(|| {
        let words = "of symbols have no source path in DWARF, so a group's `files` may miss them";
        (attribution.without_path(), words)
    });
    let libraries = members().any(|member| matches!(member, Member::Library(_))).then_some((
        attribution.merged_by_lto,
        "went through LTO, which hides archives, so a group's `libraries` may miss them",
    ));
    let hidden = files.into_iter().chain(libraries).filter(|(size, _)| !size.is_zero());
    hidden.map(|(size, words)| format!("{} {words}", size.exact())).collect()
}

fn lacking(
    member: &Member,
    contents: &Breakdown,
    has_matched: bool,
) -> Option<(&'static str, &'static str)> {
    let evidence = contents.evidence;
    match member {
        Member::Symbol(_) | Member::File(_) if !evidence.symbols => {
            Some(("the ELF has no symbol table", STRIPPED_HELP))
        }
        Member::File(_) if !evidence.dwarf && !evidence.map => Some((
            "the ELF has no DWARF to name its files",
            "compile with -g (for cargo, `debug = true`), which takes no flash; or set `map`",
        )),
        // A Rust symbol names its crate.
        Member::Library(_) if !evidence.map && !has_matched => Some((
            "this is no crate of the image, and only a map file names static libraries",
            "correct the name; or link with -Wl,-Map=FILE, and set `map`",
        )),
        _ => None,
    }
}

fn matches_nothing(group: &GroupConfig, contents: &Breakdown) -> Problem {
    let problem = Problem::new(format!("group `{}` matches nothing in the image", group.name));
    let Some(first) = group.members.first() else { return problem.at(group.place.excerpt()) };
    let entries = contents.regions.iter().flat_map(|region| &region.entries);
    let mut known: Vec<_> = entries.filter_map(|entry| first.value.subject(&entry.owner)).collect();
    known.sort_unstable();
    known.dedup();
    let by = match first.value {
        Member::File(_) => "file",
        Member::Library(_) => "library",
        Member::Symbol(_) => "symbol",
    };
    let help = match known.len() {
        1..=8 => did_you_mean(first.value.text(), known),
        _ => format!("`size-check top --by {by}` shows the names"),
    };
    problem.help(help).at(first.excerpt())
}
