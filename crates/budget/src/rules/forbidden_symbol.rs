//! `forbidden-symbol`: the image has symbols that an entry of `forbid` rules out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use size_check_analysis::is_toolchain_file;
use size_check_analysis::reach::{Chain, Explainer, Referrer, StepKind};
use size_check_analysis::{Depth, MapUse, Names, STRIPPED_HELP};
use size_check_base::{Address, AddressRange, Problem};
use size_check_elf::{Elf, SectionId, SourceLine, Symbol, SymbolPlace};

use super::{Results, Subject, stripped_symbols};
use crate::config::{Forbidden, Stated};
use crate::{Code, Finding, Item, Level, Note};

pub(super) const CODE: Code = Code::new("forbidden-symbol", Level::Error);

/// How many steps of a chain are shown after its root.
const MOST_STEPS: usize = 11;
const MOST_PLACES: usize = 6;
const MOST_NAMED: usize = 3;

struct Match<'a> {
    names: Names<'a>,
    /// None where only DWARF names it.
    symbol: Option<Symbol<'a>>,
    /// None for an import.
    section: Option<SectionId>,
    range: AddressRange,
}

/// How a finding's symbols got in.
struct Cause {
    /// From a root to the largest symbol.
    chain: Option<Chain>,
    places: Vec<Referrer>,
}

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let (elf, config) = (subject.layout.elf, subject.config);
    let Some(first) = config.forbid.first() else { return };
    if elf.is_stripped() {
        let problem = Problem::new("`forbid` cannot be checked: the ELF has no symbol table");
        return results.problems.push(problem.at(first.excerpt()).help(STRIPPED_HELP));
    }

    // Symbols that `allow` accepts get a finding apart, so that the others still fail.
    let mut sets: BTreeMap<(usize, Vec<bool>), Vec<Match>> = BTreeMap::new();
    for found in candidates(subject) {
        if let Some(entry) = config.forbid.iter().position(|it| it.value.matches(&found.names)) {
            let alone = about(subject, &found, String::new());
            let accepted = config.allow.iter().map(|allow| alone.is_accepted_by(&allow.value));
            sets.entry((entry, accepted.collect())).or_default().push(found);
        }
    }
    let level = config.level_of(CODE, Level::Error);
    let fails = sets.keys().any(|(_, accepted)| !accepted.contains(&true));
    let unnamed =
        stripped_symbols::total(subject.image.stripped().iter().filter(|it| it.name.is_none()));
    if !unnamed.is_zero() && !fails && level.is_some_and(|level| level <= Level::Warning) {
        results.problems.push(stripped_symbols::refusal("`forbid`", unnamed).at(first.excerpt()));
    }
    if sets.is_empty() {
        return;
    }

    sets.values_mut().for_each(|set| set.sort_by_key(|found| Reverse(found.range.size())));
    let definitions = elf.definitions(&sets.values().map(|set| set[0].range.start).collect());
    let mut causes = causes(subject, &sets.values().collect::<Vec<_>>()).into_iter().flatten();
    for ((entry, _), set) in &sets {
        let defined = definitions.get(&set[0].range.start).map(|line| match set.len() {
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
        Some(Match { names, symbol: Some(symbol), section, range: symbol.range() })
    });
    named.chain(subject.image.stripped().iter().filter_map(|it| {
        Some(Match { names: it.names()?, symbol: None, section: Some(it.section), range: it.range })
    }))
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
        let total = AddressRange::covered_by(set.iter().map(|it| it.range)).exact();
        match set {
            _ if set.iter().all(|it| it.section.is_none()) => "imported".to_owned(),
            _ if set.iter().any(|it| it.symbol.is_none()) => format!("at most {total}"),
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
    let distinct = set.chunks(1).filter(|it| seen.insert(it[0].range.start)).take(MOST_NAMED);
    let listed: Vec<_> =
        distinct.map(|it| format!("`{}` ({})", it[0].names.shown(), size(it))).collect();

    let linked = largest.names.linked();
    let linked = linked.split('@').next().unwrap_or(linked);
    let (chain, places) = cause.map_or((None, Vec::new()), |it| (it.chain, it.places));
    let next_step = match &chain {
        _ if largest.symbol.is_none() => {
            "only DWARF names it; link without `-x` to see what refers to it".to_owned()
        }
        None => format!("to see what refers to it, link with `-Wl,--trace-symbol={linked}`"),
        Some(chain) if chain.steps.is_empty() => {
            "`size-check unused` says which flags would remove it".to_owned()
        }
        Some(_) => format!("`size-check why {linked}` shows what would go with it"),
    };
    let mut steps = chain.iter().flat_map(|chain| &chain.steps).map(|step| &step.name);
    let advice = match entry.value.advice {
        // libstdc++'s `__cxa_pure_virtual` calls `std::terminate`, even with -fno-exceptions.
        Some(_) if steps.any(|name| name == "__cxa_pure_virtual") => {
            Some("define your own `extern \"C\" void __cxa_pure_virtual()`")
        }
        usual => usual,
    };
    let advice = advice.map(|advice| format!("{advice}; ")).unwrap_or_default();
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
    let layout = subject.layout;
    let follow = |map_use| {
        subject.image.reach(map_use).map(|graph| {
            let explainer = Explainer::new(graph);
            let owners = subject.image.owners(Depth::Files, map_use).ok().map(|it| &it.attribution);
            let is_own = |symbol: &Symbol| owners.as_ref().is_none_or(|it| it.is_own(symbol));
            let cause = |set: &&Vec<Match>| {
                let symbols: Vec<_> = set.iter().filter_map(|it| it.symbol).collect();
                let mut places = explainer.referrers(&symbols, &is_own);
                if places.is_empty() {
                    places = explainer.referrers(&symbols, &|_| true);
                }
                Cause { chain: set[0].symbol.map(|it| explainer.chain(&it, MOST_STEPS)), places }
            };
            sets.iter().map(cause).collect::<Vec<_>>()
        })
    };
    let mut causes = follow(MapUse::With).or_else(|_| follow(MapUse::Without)).ok()?;
    add_lines(&mut causes, layout.elf);
    Some(causes)
}

fn add_lines(causes: &mut [Cause], elf: &Elf) {
    let sites = causes.iter().flat_map(|Cause { chain, places }| {
        let steps = chain.iter().flat_map(|chain| &chain.steps);
        steps.map(|step| step.site).chain(places.iter().map(|place| place.site))
    });
    let lines = elf.lines_at(sites.flatten());
    let line_at = |site: Option<Address>| lines.get(&site?);
    // Code inlined from a library has the library's lines, so use the caller's definition.
    let is_own = |line: &&SourceLine| {
        let folders = ["/rustc/", "/rustlib/", "/registry/src/", "/include/c++/"];
        !is_toolchain_file(&line.file) && !folders.iter().any(|it| line.file.contains(it))
    };
    let places = causes.iter().flat_map(|cause| &cause.places);
    let lineless = places.filter(|place| line_at(place.site).filter(is_own).is_none());
    let definitions = elf.definitions(&lineless.map(|place| place.address).collect());
    for Cause { chain, places } in causes {
        for step in chain.iter_mut().flat_map(|chain| &mut chain.steps) {
            step.referenced_at = line_at(step.site).map(SourceLine::to_string);
        }
        for place in places {
            let line = line_at(place.site).filter(is_own).or(definitions.get(&place.address));
            place.referenced_at = line.map(SourceLine::to_string);
        }
    }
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
