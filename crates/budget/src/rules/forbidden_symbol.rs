//! `forbidden-symbol`: the image has symbols that an entry of `forbid` rules out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use size_check_analysis::reach::{Chain, Explainer, Referrer, StepKind};
use size_check_analysis::{
    Depth, InlinedCopy, MapUse, Names, STRIPPED_HELP, is_language_source, is_toolchain_symbol,
};
use size_check_base::{AddressRange, Problem, Size};
use size_check_elf::{SectionId, Symbol, SymbolPlace};

use super::{Results, Subject, stripped_symbols};
use crate::config::{Forbidden, Stated};
use crate::{Code, Finding, Item, Level, Note};

pub(super) const CODE: Code = Code::new("forbidden-symbol", Level::Error);

/// How many steps of a chain are shown after its root.
const MOST_STEPS: usize = 11;
const MOST_PLACES: usize = 6;
const MOST_NAMED: usize = 3;
/// libstdc++'s calls `std::terminate`, even with -fno-exceptions.
const PURE_VIRTUAL: &str = "__cxa_pure_virtual";

struct Match<'a> {
    names: Names<'a>,
    /// None where only DWARF names it.
    symbol: Option<Symbol<'a>>,
    /// None for an import.
    section: Option<SectionId>,
    /// A symbol has one. Inlined code may be scattered.
    ranges: Vec<AddressRange>,
    /// The places where it is inlined, if it has no symbol.
    copies: Vec<InlinedCopy<'a>>,
}

impl Match<'_> {
    fn size(&self) -> Size {
        self.ranges.iter().map(|range| range.size()).sum()
    }
}

/// How a finding's symbols got in.
struct Cause {
    /// From a root to the largest symbol.
    chain: Option<Chain>,
    places: Vec<Referrer>,
    /// Whether [`PURE_VIRTUAL`] leads to them, and whether the project's code has another way too.
    by_pure_virtual: bool,
    by_own_code: bool,
}

pub(super) fn check<'a>(subject: &'a Subject, results: &mut Results) {
    let (elf, config) = (subject.layout.elf, subject.config);
    let Some(first) = config.forbid.first() else { return };
    if elf.is_stripped() {
        let problem = Problem::new("`forbid` cannot be checked: the ELF has no symbol table");
        return results.problems.push(problem.at(first.excerpt()).help(STRIPPED_HELP));
    }

    // Symbols that `allow` accepts get a finding apart, so that the others still fail.
    let mut sets: BTreeMap<(usize, Vec<bool>), Vec<Match>> = BTreeMap::new();
    let mut add = |found: Match<'a>, entry: Option<usize>| {
        let Some(entry) = entry else { return };
        let alone = about(subject, &found, String::new());
        let accepted = config.allow.iter().map(|allow| alone.is_accepted_by(&allow.value));
        sets.entry((entry, accepted.collect())).or_default().push(found);
    };
    let mut linked = HashSet::new();
    for found in candidates(subject) {
        let entry = config.forbid.iter().position(|it| it.value.matches(&found.names));
        linked.extend(entry.map(|_| found.names.shown().to_owned()));
        add(found, entry);
    }
    let inlined = inlined(subject);
    let unreadable = inlined.as_ref().err().cloned();
    for (found, entry) in inlined.into_iter().flatten() {
        let entry = entry.filter(|_| !linked.contains(found.names.shown()));
        add(found, entry);
    }
    let level = config.level_of(CODE, Level::Error);
    let fails = sets.keys().any(|(_, accepted)| !accepted.contains(&true));
    let unnamed =
        stripped_symbols::total(subject.image.stripped().iter().filter(|it| it.name.is_none()));
    if !fails && level.is_some_and(|level| level <= Level::Warning) {
        let stripped = (!unnamed.is_zero()).then(|| stripped_symbols::refusal("`forbid`", unnamed));
        results.problems.extend(stripped.or(unreadable).map(|it| it.at(first.excerpt())));
    }
    if sets.is_empty() {
        return;
    }

    sets.values_mut().for_each(|set| set.sort_by_key(|found| Reverse(found.size())));
    let starts = sets.values().map(|set| set[0].ranges[0].start);
    let definitions = subject.image.lines().of_definitions(&starts.collect());
    let mut causes = causes(subject, &sets.values().collect::<Vec<_>>()).into_iter().flatten();
    for ((entry, _), set) in &sets {
        let defined = match set[0].copies.first() {
            Some(copy) => copy.defined_at.as_ref(),
            None => definitions.get(&set[0].ranges[0].start),
        };
        let defined = defined.map(|line| match set.len() {
            1 => format!("it is defined at {line}"),
            _ => format!("`{}` is defined at {line}", set[0].names.shown()),
        });
        let finding = describe(subject, &config.forbid[*entry], set, causes.next());
        results.findings.push(finding.note(defined));
    }
}

fn candidates<'a>(subject: &'a Subject) -> impl Iterator<Item = Match<'a>> {
    let elf = subject.layout.elf;
    let named = elf.symbols().filter_map(|symbol| {
        let section = match symbol.place {
            SymbolPlace::Section(id) if elf.sections.get(id.0)?.allocated => Some(id),
            SymbolPlace::Imported => None,
            // A function in ROM is an absolute symbol whether or not anything calls it.
            SymbolPlace::Section(_) | SymbolPlace::Absolute => return None,
        };
        let names = Names::of(&symbol);
        Some(Match {
            names,
            symbol: Some(symbol),
            section,
            ranges: vec![symbol.range()],
            copies: Vec::new(),
        })
    });
    named.chain(subject.image.stripped().iter().filter_map(|it| {
        let (section, ranges) = (Some(it.section), vec![it.range]);
        Some(Match { names: it.names()?, symbol: None, section, ranges, copies: Vec::new() })
    }))
}

/// The inlined functions that a pattern matches, each with the entry that forbids it.
///
/// The language's library inlines small helpers that cost nothing, such as placement `new` or
/// `core::fmt::Arguments::new` at each `panic!`. So only its full name forbids one of those.
fn inlined<'a>(subject: &'a Subject) -> Result<Vec<(Match<'a>, Option<usize>)>, Problem> {
    let (forbid, sections) = (&subject.config.forbid, &subject.layout.elf.sections);
    let is_wanted = |linked: &str| {
        let names = Names::new(linked.into());
        forbid.iter().any(|entry| entry.value.matches(&names))
    };
    let section_of = |copy: &InlinedCopy| {
        Some(sections.iter().find(|it| it.executable && it.run.contains(copy.ranges[0].start))?.id)
    };
    let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for copy in subject.image.inlines()?.copies(is_wanted) {
        by_name.entry(Names::new(copy.name.into()).exact()).or_default().push(copy);
    }
    let found = by_name.into_values().filter_map(|copies| {
        let (names, section) =
            (Names::new(copies[0].name.into()), copies.iter().find_map(section_of)?);
        let is_helper =
            copies[0].defined_at.as_ref().is_some_and(|it| is_language_source(&it.file));
        let entry = forbid.iter().position(|it| match is_helper {
            true => it.value.names(&names),
            false => it.value.matches(&names),
        });
        let ranges = copies.iter().flat_map(|copy| copy.ranges).copied();
        let ranges = AddressRange::joined(ranges, Size::ZERO);
        ranges.first()?;
        Some((Match { names, symbol: None, section: Some(section), ranges, copies }, entry))
    });
    Ok(found.collect())
}

fn about(subject: &Subject, found: &Match, message: String) -> Finding {
    let section = found.section.map(|id| subject.layout.elf.sections[id.0].name.to_string());
    Finding { section, ..Finding::new(CODE, message).named(&found.names) }
}

/// `set` has the largest first.
fn describe(
    subject: &Subject,
    entry: &Stated<Forbidden>,
    set: &[Match],
    cause: Option<Cause>,
) -> Finding {
    let (largest, pattern) = (&set[0], &entry.value.text);
    let name = largest.names.shown();
    let size = |set: &[Match]| {
        // Aliases share their bytes.
        let total = AddressRange::covered_by(set.iter().flat_map(|it| &it.ranges).copied()).exact();
        match set {
            _ if set.iter().all(|it| it.section.is_none()) => "imported".to_owned(),
            _ if set.iter().all(|it| !it.copies.is_empty()) => format!("{total}, inlined"),
            _ if set.iter().any(|it| it.symbol.is_none() && it.copies.is_empty()) => {
                format!("at most {total}")
            }
            _ => total,
        }
    };
    let rule = if pattern == name { "budgets.toml".into() } else { format!("`{pattern}`") };
    let message = match set.len() {
        1 => format!("`{name}` ({}) is linked in, and {rule} forbids it", size(set)),
        count => {
            format!("{count} symbols ({}) are linked in, and `{pattern}` forbids them", size(set))
        }
    };
    let mut seen = HashSet::new();
    let distinct = set.chunks(1).filter(|it| seen.insert(it[0].ranges[0].start)).take(MOST_NAMED);
    let listed: Vec<_> =
        distinct.map(|it| format!("`{}` ({})", it[0].names.shown(), size(it))).collect();

    let linked = largest.names.linked();
    let linked = linked.split('@').next().unwrap_or(linked);
    let ways = cause.as_ref().map(|cause| (cause.by_pure_virtual, cause.by_own_code));
    let (chain, places) = cause.map_or((None, Vec::new()), |it| (it.chain, it.places));
    let next_step = match &chain {
        _ if !largest.copies.is_empty() => format!("`size-check why {linked}` lists its calls"),
        _ if largest.symbol.is_none() => {
            "only DWARF names it; link without `-x` to see what refers to it".to_owned()
        }
        None => format!("to see what refers to it, link with `-Wl,--trace-symbol={linked}`"),
        Some(chain) if chain.steps.is_empty() => {
            "`size-check unused` says which flags would remove it".to_owned()
        }
        Some(_) => format!("`size-check why {linked}` shows what would go with it"),
    };
    let own = format!("define your own `extern \"C\" void {PURE_VIRTUAL}()`");
    let advice = match (entry.value.advice, ways) {
        (Some(_), Some((true, false))) => format!("{own}; "),
        (Some(usual), Some((true, true))) => format!("{usual}; {own}; "),
        (Some(usual), _) => format!("{usual}; "),
        (None, _) => String::new(),
    };
    let symbols = set.iter().map(|it| it.names.shown().to_owned()).collect();
    Finding { symbols, ..about(subject, largest, message) }
        .at(entry.excerpt())
        .note(chain.as_ref().map(|chain| describe_chain(chain, (set.len() > 1).then_some(name))))
        .list(describe_places(&places).filter(|_| set.len() > 1 || places.len() > 1))
        .note((set.len() > 1).then(|| format!("largest: {}", listed.join(", "))))
        .help(advice + &next_step)
}

/// The cause of each set. None if references cannot be followed; the findings then lack it.
fn causes(subject: &Subject, sets: &[&Vec<Match>]) -> Option<Vec<Cause>> {
    let follow = |map_use| {
        subject.image.reach(map_use).map(|graph| {
            let explainer = Explainer::new(graph);
            let owners = subject.image.owners(Depth::Files, map_use).ok().map(|it| &it.attribution);
            let is_own = |symbol: &Symbol| owners.as_ref().is_none_or(|it| it.is_own(symbol));
            let cause = |set: &&Vec<Match>| {
                let symbols: Vec<_> = set.iter().filter_map(|it| it.symbol).collect();
                let mut places = explainer.referrers(&symbols, &is_own);
                let by_own_code = (places.iter())
                    .any(|it| it.target != PURE_VIRTUAL && !is_toolchain_symbol(&it.name));
                let by_pure_virtual =
                    !explainer.referrers(&symbols, &|it| it.is_named(PURE_VIRTUAL)).is_empty();
                if places.is_empty() {
                    places = explainer.referrers(&symbols, &|_| true);
                }
                places.extend(set.iter().flat_map(|it| &it.copies).map(Referrer::of_copy));
                let by_symbol = set[0].symbol.map(|it| explainer.chain(&it, MOST_STEPS));
                let by_copy = || Some(explainer.chain_to_copy(set[0].copies.first()?, MOST_STEPS));
                Cause { chain: by_symbol.or_else(by_copy), places, by_pure_virtual, by_own_code }
            };
            sets.iter().map(cause).collect::<Vec<_>>()
        })
    };
    let mut causes = follow(MapUse::With).or_else(|_| follow(MapUse::Without)).ok()?;
    let lines = subject.image.lines();
    for Cause { chain, places, .. } in &mut causes {
        chain.iter_mut().for_each(|chain| chain.add_lines(&lines));
        Referrer::add_lines(places, &lines);
    }
    Some(causes)
}

/// One item for each line of source, however many references and instances it has.
fn describe_places(places: &[Referrer]) -> Option<Note> {
    let mut seen = HashSet::new();
    let distinct =
        places.iter().filter(|it| seen.insert(it.referenced_at.as_ref().unwrap_or(&it.name)));
    let distinct: Vec<_> = distinct.collect();
    let lines = distinct.iter().take(MOST_PLACES).flat_map(|place| {
        let line = place.referenced_at.as_ref().map(|line| format!("  at {line}"));
        [format!("{} → {}", place.name, place.target)].into_iter().chain(line)
    });
    let rest =
        distinct.get(MOST_PLACES).map(|_| format!("and {} more", distinct.len() - MOST_PLACES));
    Note::list(
        "pulled in by",
        lines.chain(rest).map(|name| Item { figure: None, name, file: None }),
    )
}

/// `name` is given where the finding has other symbols too.
fn describe_chain(chain: &Chain, name: Option<&str>) -> String {
    let mut steps: Vec<_> = (chain.steps.iter())
        .map(|step| {
            let how = (step.via != StepKind::Call).then(|| step.how().to_string());
            let details: Vec<_> = how.into_iter().chain(step.referenced_at.clone()).collect();
            match details.join(", ") {
                details if details.is_empty() => format!("`{}`", step.name),
                details => format!("`{}` ({details})", step.name),
            }
        })
        .collect();
    if steps.is_empty() {
        return format!("nothing reaches {}", name.map_or("it".into(), |name| format!("`{name}`")));
    }
    if chain.omitted > 0 {
        steps.insert(1, format!("{} more", chain.omitted));
    }
    format!("kept by {}", steps.join(" → "))
}
