//! Measures the `groups` of files, libraries and symbols.

use std::borrow::Cow;
use std::collections::HashMap;

use size_check_analysis::{Attribution, Breakdown, Content, Layout, Names, Owner, Pattern};
use size_check_analysis::{Ledger, RegionBytes, STRIPPED_HELP};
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

    /// The file, library or symbol of `owner` that this member is compared with.
    fn subject<'a>(&self, owner: &'a Owner) -> Option<&'a str> {
        match (self, &owner.content) {
            (Self::File(_), _) => owner.file.as_deref(),
            (Self::Library(_), _) => owner.library.as_deref(),
            (Self::Symbol(_), Content::Symbol(name)) => Some(&name.0),
            (Self::Symbol(_), _) => None,
        }
    }

    fn matches<'a>(&self, subject: &'a str, demangled: &mut Demangled<'a>) -> bool {
        match self {
            Self::File(pattern) => pattern.matches(subject),
            // `libfoo.a` may be written `libfoo` or `foo`, and the crate `a_b` as `a-b`.
            Self::Library(pattern) => {
                let bare = subject.strip_suffix(".a").unwrap_or(subject);
                let spellings = [subject, bare, bare.strip_prefix("lib").unwrap_or(bare)];
                spellings.iter().any(|name| pattern.matches(name))
                    || Pattern::new(&pattern.text.replace('-', "_")).matches(subject)
            }
            Self::Symbol(pattern) => {
                let names = demangled.entry(subject.into());
                names.or_insert_with(|| Names::new(subject.into())).answer_to(pattern)
            }
        }
    }
}

/// The spellings of each owner's name, so that a symbol is demangled once for all groups.
type Demangled<'a> = HashMap<Cow<'a, str>, Names<'a>>;

/// An owner holds a Rust name in its demangled form, which lacks the module of an `impl`. Under v0
/// mangling the linked name has that module, so these spellings come from the symbol table.
fn rust_v0_names<'a>(layout: &'a Layout, groups: &[GroupConfig]) -> Demangled<'a> {
    let mut members = groups.iter().flat_map(|group| &group.members);
    let is_needed = members.any(|member| matches!(member.value, Member::Symbol(_)));
    let v0 = is_needed.then(|| layout.elf.symbols().filter(|it| it.name_starts_with("_R")));
    let names = v0.into_iter().flatten().map(|symbol| Names::of(&symbol));
    names.map(|names| (names.shown().to_owned().into(), names)).collect()
}

/// The bytes of `region` that belong to `group`. Sets `has_matched` for each member that takes any.
fn used_by<'a>(
    group: &GroupConfig,
    region: &'a RegionBytes,
    demangled: &mut Demangled<'a>,
    has_matched: &mut [bool],
) -> Size {
    let mut belongs = vec![false; region.entries.len()];
    for (Stated { value: member, .. }, has_matched) in group.members.iter().zip(has_matched) {
        // Many entries share a file or a library.
        let mut answers = HashMap::new();
        for (entry, belongs) in region.entries.iter().zip(&mut belongs) {
            if let Some(subject) = member.subject(&entry.owner)
                && *answers.entry(subject).or_insert_with(|| member.matches(subject, demangled))
            {
                (*belongs, *has_matched) = (true, true);
            }
        }
    }
    region.entries.iter().zip(belongs).filter(|(_, belongs)| *belongs).map(|(it, _)| it.size).sum()
}

/// Fills in the groups of `figures`, and returns the patterns that match something.
pub(crate) fn measure_all(
    groups: &[GroupConfig],
    layout: &Layout,
    figures: &mut Figures,
    problems: &mut Vec<Problem>,
) -> Vec<Place> {
    let Some(ledger) = &figures.ledger else { return Vec::new() };
    let (mut demangled, mut all_matched) = (rust_v0_names(layout, groups), Vec::new());
    for group in groups {
        match measure(group, layout, &figures.regions, ledger, &mut demangled) {
            Ok((rows, matched)) => {
                figures.groups.extend(rows);
                all_matched.extend(matched);
            }
            Err(problem) => problems.push(problem),
        }
    }
    all_matched
}

/// The group's figures for each region, and its patterns that match something.
fn measure<'a>(
    group: &GroupConfig,
    layout: &Layout,
    rows: &[RegionFigures],
    ledger: &'a Ledger,
    demangled: &mut Demangled<'a>,
) -> Result<(Vec<GroupFigures>, Vec<Place>), Problem> {
    let (contents, older) = (&*ledger.contents, ledger.older.as_deref());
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

    let mut has_matched = vec![false; group.members.len()];
    let used = contents.regions.iter().map(|it| used_by(group, it, demangled, &mut has_matched));
    let used: Vec<_> = used.collect();
    let matched = (0..group.members.len()).filter(|&index| has_matched[index]);
    let matched: Vec<_> = matched.map(|index| group.members[index].place.clone()).collect();
    for (index, member) in group.members.iter().enumerate() {
        if let Some((lack, help)) = lacking(&member.value, contents, has_matched[index]) {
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
        let used_in = |region| used_by(group, region, demangled, &mut has_matched);
        let previous = older.map(|older| older.region(name).map_or(Size::ZERO, used_in));
        (max.is_some() || !used.is_zero()).then(|| GroupFigures {
            name: group.name.clone(),
            region: (*name).to_owned(),
            total: Total { used, max, previous },
        })
    });
    Ok((rows.collect(), matched))
}

/// Says how many bytes a group's patterns cannot see, for want of a path or a library.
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
