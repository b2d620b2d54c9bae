//! `shadowed-handler`: a handler has another name than its vector, so the default one runs.

use std::collections::{BTreeMap, HashMap, HashSet};

use size_check_analysis::MapUse;
use size_check_base::Address;
use size_check_elf::{Binding, Symbol, SymbolKind};

use super::Subject;
use super::fixes::some_of;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("shadowed-handler", Level::Error);

/// The vectors that have a default handler, by their names in lower case.
type Defaults<'a> = HashMap<Vec<u8>, Symbol<'a>>;

/// A function that was meant to be the handler of `vector`.
struct Twin<'a> {
    vector: Symbol<'a>,
    linked_name: String,
    /// None if it was discarded.
    symbol: Option<Symbol<'a>>,
    /// The object that it was discarded from, if the map says.
    object: Option<String>,
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (layout, image) = (subject.layout, subject.image);
    let Some(table) = layout.vector_table() else { return Vec::new() };
    let elf = layout.elf;
    let entries = table.entries(elf).into_iter().skip(2).filter(|entry| entry.value() != 0);
    let mut targets: Vec<_> = entries.map(|entry| elf.architecture.code_address(entry)).collect();
    targets.sort_unstable();
    let is_target = |symbol: &Symbol| targets.binary_search(&symbol.address).is_ok();
    let functions = || elf.symbols().filter(|symbol| symbol.kind == SymbolKind::Function);
    let defaults = defaults(functions().filter(is_target).collect(), &targets);
    if defaults.is_empty() {
        return Vec::new();
    }

    let mut outlines: Vec<_> = defaults.keys().map(|name| outline(name)).collect();
    outlines.sort_unstable();
    let vector_of = |name: &[u8]| {
        let plain = plain_name(name).filter(|it| outlines.binary_search(&outline(it)).is_ok())?;
        let vector = defaults.get(&plain.to_ascii_lowercase())?;
        // Libraries have a `systick_handler`, for the real handler to call if there is one.
        let is_meant = plain == vector.name_bytes() || plain.iter().any(u8::is_ascii_uppercase);
        (is_meant && vector.name_bytes() != name).then_some(*vector)
    };
    let mut twins = BTreeMap::new();
    let mut add = |name: &[u8], symbol, object: Option<&str>| {
        if let Some(vector) = vector_of(name) {
            let linked_name = String::from_utf8_lossy(name).into_owned();
            let object = object.map(str::to_owned);
            twins.entry(vector.name()).or_insert(Twin { vector, linked_name, symbol, object });
        }
    };
    for symbol in functions().filter(|it| !it.name_starts_with("_ZN") && !is_target(it)) {
        add(symbol.name_bytes(), Some(symbol), None);
    }
    for input in image.discarded() {
        let Some(name) = input.name.strip_prefix(".text.") else { continue };
        add(name.as_bytes(), None, input.file.as_ref().map(|file| file.object()));
    }
    // lld's map lists nothing that was discarded, and LTO drops a function ahead of the link.
    elf.debug_strings("_Z", u8::is_ascii_digit).into_iter().for_each(|name| add(name, None, None));

    let mut twins: Vec<_> = twins.into_values().collect();
    if !twins.is_empty() {
        keep_unused(subject, &mut twins);
    }
    // Handlers that `allow` accepts get findings apart, so that the others still fail.
    let is_allowed = |twin: &Twin| {
        let alone = Finding::new(CODE, "").symbol(&twin.vector.name());
        subject.config.allow.iter().any(|allow| alone.is_accepted_by(&allow.value))
    };
    let (allowed, others): (Vec<_>, Vec<_>) = twins.into_iter().partition(is_allowed);
    let (mangled, misspelt): (Vec<_>, Vec<_>) = others.into_iter().partition(Twin::is_spelt_right);
    let sets = allowed.chunks(1).chain(misspelt.chunks(1)).chain([&mangled[..]]);
    sets.filter(|set| !set.is_empty()).map(|set| finding(subject, set)).collect()
}

/// The handlers that are weak. PROVIDE makes an alias instead, and LTO a plain function that several
/// of the sorted `targets` share.
fn defaults<'a>(mut handlers: Vec<Symbol<'a>>, targets: &[Address]) -> Defaults<'a> {
    handlers.sort_by_key(|handler| handler.address);
    let aliases = handlers.chunk_by(|left, right| left.address == right.address);
    let defaults = aliases.flat_map(|aliases| {
        let vectors = targets.iter().filter(|&&target| target == aliases[0].address).count();
        // Where weak names stand for it, `Default_Handler` itself names no vector.
        let is_shared = (aliases.len() > 1 || vectors > 1)
            && aliases.iter().all(|it| it.binding != Binding::Weak);
        aliases.iter().filter(move |it| is_shared || it.binding == Binding::Weak)
    });
    defaults.map(|&it| (it.name_bytes().to_ascii_lowercase(), it)).collect()
}

/// Enough of a name to rule out nearly all others, in any letter case.
fn outline(name: &[u8]) -> (usize, Option<u8>) {
    (name.len(), name.first().map(u8::to_ascii_lowercase))
}

/// The name of a C function, or of a C++ function that has no parameters and is no member.
fn plain_name(linked: &[u8]) -> Option<&[u8]> {
    let Some(mangled) = linked.strip_prefix(b"_Z") else { return Some(linked) };
    let digits = mangled.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let length: usize = str::from_utf8(&mangled[..digits]).ok()?.parse().ok()?;
    mangled[digits..].strip_suffix(b"v").filter(|name| name.len() == length)
}

/// Drops those that the program calls, or installs as a handler while it runs.
fn keep_unused(subject: &Subject, twins: &mut Vec<Twin>) {
    let image = subject.image;
    let Some(explainer) = subject.explainer() else { return twins.clear() };
    let is_wanted = |name: &str| twins.iter().any(|twin| twin.linked_name == name);
    let copies = image.inlines().map(|it| it.copies(is_wanted)).unwrap_or_default();
    let inlined: HashSet<_> = copies.into_iter().map(|copy| copy.name).collect();
    let is_of_this_link = image.inputs(MapUse::With).is_ok();
    twins.retain(|twin| {
        let is_used = |symbol| !explainer.referrers(&[symbol], &|_| true).is_empty();
        !twin.symbol.is_some_and(is_used)
            && !inlined.contains(&*twin.linked_name)
            && (twin.object.is_none() || is_of_this_link)
    });
}

impl Twin<'_> {
    fn written_name(&self) -> String {
        String::from_utf8_lossy(plain_name(self.linked_name.as_bytes()).unwrap_or_default()).into()
    }

    fn is_spelt_right(&self) -> bool {
        self.written_name() == self.vector.name()
    }
}

fn finding(subject: &Subject, set: &[Twin]) -> Finding {
    let (first, name) = (&set[0], set[0].vector.name());
    let linked = &first.linked_name;
    let message = match set {
        _ if !first.is_spelt_right() => {
            format!("`{}` never runs, as the vector is spelt `{name}`", first.written_name())
        }
        [_] => format!("`{name}` is a C++ function, so the vector keeps its default handler"),
        _ => format!(
            "{} are C++ functions, so their vectors keep the default handler",
            some_of(set, |twin| format!("`{}`", twin.vector.name()))
        ),
    };
    let line = first.symbol.and_then(|symbol| {
        subject.image.lines().of_definitions(&[symbol.address].into()).remove(&symbol.address)
    });
    let fate = match (line, &first.object, first.symbol) {
        (Some(line), ..) => format!("nothing calls `{linked}`, which is defined at {line}"),
        (_, Some(object), _) => format!("the linker discarded `{linked}` of {object}"),
        (.., Some(_)) => format!("nothing calls `{linked}`"),
        _ => format!("the DWARF names `{linked}`, which the link discarded"),
    };
    let linkage = if linked.starts_with("_Z") { "extern \"C\" " } else { "" };
    let others = if set.len() > 1 { ", and the others likewise" } else { "" };
    let symbols = set.iter().map(|twin| twin.vector.name().into_owned()).collect();
    Finding { symbols, ..Finding::new(CODE, message) }
        .symbol(&name)
        .note(fate)
        .help(format!("define it as `{linkage}void {name}(void)`{others}"))
}
