//! The ways in which Rust's two manglings spell one item.
//!
//! | legacy | v0 |
//! |---|---|
//! | `fw::Ring<T,_>::push::{{closure}}` | `<fw::Ring<u8, 2>>::push::{closure#0}` |
//! | `fw::checksum` | `fw::checksum::<u8>` |
//! | `fw::dma::<impl fw::Uart>::start` | `<fw::Uart>::start` |
//! | `fw::Show::twice`, a default method | `<fw::Uart as fw::Show>::twice` |
//! | `<&T as fw::Show>::show` | `<&u8 as fw::Show>::show` |
//!
//! One image often has both, since the standard library comes compiled.

/// A demangled name, cut where its `impl` ends.
struct Path<'a> {
    /// The module of an `impl` that stands apart from its type and its trait.
    module: Option<&'a str>,
    own_type: &'a str,
    of_trait: Option<&'a str>,
    /// Starts with `::`.
    item: &'a str,
}

impl<'a> Path<'a> {
    /// None for a plain path.
    fn of(name: &'a str) -> Option<Self> {
        let is_plain = |(module, _): &(&str, &str)| !module.starts_with('<');
        let (module, rest) = match name.split_once("::<impl ").filter(is_plain) {
            Some((module, rest)) => (Some(module), rest),
            None => (None, name.strip_prefix('<')?),
        };
        let end = outermost(rest, ">")?;
        let (inner, item) = (&rest[..end], &rest[end + 1..]);
        let word = if module.is_some() { " for " } else { " as " };
        let (own_type, of_trait) = match outermost(inner, word) {
            Some(at) if module.is_some() => (&inner[at + word.len()..], Some(&inner[..at])),
            Some(at) => (&inner[..at], Some(&inner[at + word.len()..])),
            None => (inner, None),
        };
        Some(Self { module, own_type, of_trait, item })
    }
}

/// What a v0 symbol holds, and its demangled name leaves out.
enum Origin {
    Impl { module: String },
    DefaultMethod,
}

impl Origin {
    /// Reads `_R`, the nesting of the item, and the plain path that follows the tag of an `impl`.
    fn of(linked: &str) -> Option<Self> {
        fn after_nesting(mut rest: &str) -> Option<(usize, &str)> {
            let mut depth = 0;
            while let Some(inner) = rest.trim_start_matches('I').strip_prefix('N') {
                (depth, rest) = (depth + 1, inner.get(1..)?);
            }
            Some((depth, rest))
        }
        fn after_disambiguator(rest: &str) -> Option<&str> {
            rest.strip_prefix('s').map_or(Some(rest), |rest| Some(rest.split_once('_')?.1))
        }
        let (_, rest) = after_nesting(linked.strip_prefix("_R")?)?;
        if rest.starts_with('Y') {
            return Some(Self::DefaultMethod);
        }
        let (depth, rest) = after_nesting(after_disambiguator(rest.strip_prefix(['M', 'X'])?)?)?;
        let mut rest = rest.strip_prefix('C')?;
        let mut names = Vec::new();
        for _ in 0..=depth {
            rest = after_disambiguator(rest)?;
            let digits =
                if rest.starts_with('0') { 1 } else { rest.find(|c: char| !c.is_ascii_digit())? };
            let (length, text) = rest.split_at(digits);
            let text = text.strip_prefix('_').unwrap_or(text);
            let (name, after) = text.split_at_checked(length.parse().ok()?)?;
            names.push(name);
            rest = after;
        }
        Some(Self::Impl { module: names.join("::") })
    }
}

/// Every name that a Rust symbol answers to, beside its demangled one.
pub(super) struct Spellings {
    is_v0: bool,
    /// With the arguments of the function and the numbers of closures, which only v0 has.
    instances: Vec<String>,
    /// With the arguments of types and traits, and then with none at all.
    items: Vec<String>,
    /// Whether it names a parameter, such as `T`, and so stands for any instance.
    is_generic: bool,
}

impl Spellings {
    pub fn of(linked: &str, demangled: &str) -> Self {
        let is_v0 = linked.starts_with("_R");
        let name = tidy(demangled);
        let mut forms = vec![name.clone()];
        if let Some(Path { module, own_type, of_trait, item }) = Path::of(&name) {
            match of_trait {
                Some(of_trait) => forms.push(format!("<{own_type} as {of_trait}>{item}")),
                None => forms.extend([format!("{own_type}{item}"), format!("<{own_type}>{item}")]),
            }
            match (Origin::of(linked), of_trait) {
                (Some(Origin::DefaultMethod), Some(of_trait)) => {
                    forms.push(format!("{of_trait}{item}"));
                }
                (Some(Origin::Impl { module: home }), _)
                    if module.is_none()
                        && !of_trait.into_iter().chain([own_type]).any(|it| parent(it) == home) =>
                {
                    let of_trait = of_trait.map(|it| format!("{it} for ")).unwrap_or_default();
                    forms.push(format!("{home}::<impl {of_trait}{own_type}>{item}"));
                }
                _ => {}
            }
        } else if let Some((own_type, item)) = split_at_type(&name) {
            forms.push(format!("<{own_type}>{item}"));
        }
        let plain = forms.iter().map(|form| super::with_plain_tasks(form).into_owned());
        forms.extend(plain.filter(|it| !forms.contains(it)).collect::<Vec<_>>());
        forms.dedup();
        let mut items: Vec<_> = forms.iter().map(|form| as_legacy(form)).collect();
        let bare: Vec<_> = items.iter().map(|item| without_arguments(item)).collect();
        if bare != items {
            items.extend(bare);
        }
        Self { is_v0, instances: forms, items, is_generic: !is_v0 && has_parameter(&name) }
    }

    pub fn answer_to(&self, pattern: &RustPattern) -> bool {
        let any = |names: &[String], glob: &super::Glob| names.iter().any(|it| glob.matches(it));
        match self.is_v0 {
            true => {
                any(&self.items, &pattern.for_v0)
                    || (pattern.sees_instances && any(&self.instances, &pattern.for_v0))
            }
            false => {
                pattern.for_legacy.iter().any(|glob| any(&self.items, glob))
                    || (self.is_generic && any(&self.items, &pattern.for_generic))
            }
        }
    }
}

/// A pattern as each mangling would spell it.
#[derive(Clone, Debug)]
pub(super) struct RustPattern {
    for_v0: super::Glob,
    for_legacy: Vec<super::Glob>,
    for_generic: super::Glob,
    /// `*Uart*` is not after `checksum::<Uart>`, which the legacy mangling calls `checksum`.
    pub sees_instances: bool,
}

impl RustPattern {
    pub fn new(text: &str) -> Self {
        let glob = |text: &str| super::Glob::new(text);
        let text = tidy(text);
        let legacy = as_legacy(&text);
        let any_impl = legacy.strip_prefix("<* as ").and_then(|it| it.split_once(">::"));
        let default_method = any_impl.map(|(of_trait, item)| format!("{of_trait}::{item}"));
        let any_type = |(word, is_parameter)| if is_parameter { "*" } else { word };
        Self {
            for_v0: glob(&words(&text).map(any_type).collect::<String>()),
            for_generic: glob(&without_arguments(&legacy)),
            for_legacy: default_method.iter().chain([&legacy]).map(|text| glob(text)).collect(),
            sees_instances: !text.starts_with('*') || text.contains(['<', '#']),
        }
    }
}

/// The crate that defines a symbol, as far as its name tells.
pub(super) fn defining_crate(linked: &str, demangled: &str) -> Option<String> {
    let first = |path: &str| {
        let name = path.split_once("::")?.0.rsplit(|c| !is_word(c)).next()?;
        (!name.is_empty()).then(|| name.to_owned())
    };
    let of_trait = || first(Path::of(demangled).filter(|it| it.module.is_none())?.of_trait?);
    match (Origin::of(linked), first(demangled)) {
        (Some(Origin::Impl { module }), _) => module.split("::").next().map(str::to_owned),
        (Some(Origin::DefaultMethod), own) => of_trait().or(own),
        // The standard library implements no other crate's trait.
        (None, Some(own)) if ["core", "alloc"].contains(&&*own) => of_trait().or(Some(own)),
        (None, own) => own,
    }
}

/// Whether the legacy mangling may have written `name`, and v0 would write that item in another way
/// if it is a method or generic.
pub(crate) fn looks_legacy(name: &str) -> bool {
    match Path::of(name) {
        Some(Path { module: Some(_), .. }) => true,
        Some(Path { of_trait: None, .. }) => name.starts_with("<dyn ") && has_parameter(name),
        Some(Path { item, .. }) => {
            // v0 writes `_` too, but only for an item inside a method.
            let is_method = item.matches("::").count() == 1;
            words(name).any(|(word, is_parameter)| is_parameter && (is_method || word != "_"))
                || name.contains("{{")
                || has_tight_comma(name)
                || tidy(name) != name.replace(", ", ",").replace("; ", ";")
        }
        None => !name.contains("::<") && !name.contains('#'),
    }
}

/// What `name` has in common with the other mangling's name for its item, from most to least: its
/// path with arguments; without them; its trait, its method and the shape of its type; its trait and its method.
/// The last two are only for a legacy name that does not tell the type.
pub(crate) fn likenesses(name: &str) -> [Option<String>; 4] {
    let is_legacy = looks_legacy(name);
    let name = as_legacy(&tidy(name));
    let path = Path::of(&name);
    let whole = without_impl(&name);
    let (shaped, any) = match &path {
        Some(Path { own_type, of_trait, item, .. }) => {
            let method = without_arguments(&format!("{}{item}", of_trait.unwrap_or_default()));
            let own_type = without_arguments(own_type);
            let is_open = !is_legacy || has_parameter(&format!("<{own_type}>"));
            let shapes = ["&mut ", "&", "*const ", "*mut ", "[", "(", "fn("];
            let shape = shapes.into_iter().find(|shape| own_type.starts_with(shape));
            let is_array = shape == Some("[") && own_type.contains(';');
            let is_any = is_open && of_trait.is_some() && (!is_legacy || shape.is_none());
            let shaped = shape.filter(|_| is_open).map(|it| format!("{it}{is_array}{method}"));
            (shaped, is_any.then_some(method))
        }
        None => (None, is_legacy.then(|| without_arguments(&name))),
    };
    [Some(whole.replace(['<', '>'], "")), Some(without_arguments(&whole)), shaped, any]
}

/// What all instances of a generic share, under either mangling.
pub(super) fn of_generic(name: &str) -> Option<String> {
    let name = without_impl(name);
    let bare = without_arguments(&without_function_arguments(&name));
    (bare != name).then_some(bare)
}

/// A method by its type and trait alone, wherever its `impl` block is.
fn without_impl(name: &str) -> String {
    Path::of(name).map_or(name.to_owned(), |Path { own_type, of_trait, item, .. }| {
        of_trait.map_or(format!("{own_type}{item}"), |it| format!("<{own_type} as {it}>{item}"))
    })
}

pub(super) fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `text` in words and single other characters, each with whether it is a generic parameter: a
/// word between angle brackets that is no part of a path, and no primitive type or number.
fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut at = 0;
    let first_bracket = text.find('<').unwrap_or(text.len());
    std::iter::from_fn(move || {
        let (before, rest) = text.split_at(at);
        let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length.max(rest.chars().next()?.len_utf8()));
        let is_parameter = at > first_bracket
            && (word == "_" || word.starts_with(char::is_uppercase))
            && before.ends_with(['<', ',', '&', '[', '(', ';', ' '])
            && after.starts_with(['>', ',', ']', ')', ';', ' '])
            && !after.starts_with(" =");
        at += word.len();
        Some((word, is_parameter))
    })
}

fn has_parameter(name: &str) -> bool {
    words(name).any(|(_, is_parameter)| is_parameter)
}

fn has_tight_comma(name: &str) -> bool {
    name.split(',').skip(1).any(|rest| !rest.starts_with([' ', ')']))
}

/// Evens out the spaces, the arrow of a function type, and the `_u8` behind a constant.
fn tidy(name: &str) -> String {
    let name = name.replace(", ", ",").replace("; ", ";").replace(" .> ", " -> ");
    let plain = words(&name).map(|(word, _)| match word.split_once('_') {
        Some((number, kind)) if number.parse::<u128>().is_ok() && kind.starts_with(['u', 'i']) => {
            number
        }
        _ => word,
    });
    plain.collect()
}

/// Without what only v0 has. `drop_in_place` has its argument in both.
fn as_legacy(name: &str) -> String {
    let name = name.replace("drop_in_place::<", "drop_in_place<");
    let name = without_function_arguments(&name);
    let mut parts = name.split("::{");
    let mut legacy = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let numbered =
            part.split_once('}').and_then(|(it, rest)| Some((it.split_once('#')?.0, rest)));
        legacy += &match numbered {
            Some((kind, rest)) => match kind.strip_prefix("shim:") {
                Some(shim) => format!("{{{{{shim}.shim}}}}{rest}"),
                None => format!("::{{{{{kind}}}}}{rest}"),
            },
            None => format!("::{{{part}"),
        };
    }
    legacy
}

fn without_function_arguments(name: &str) -> String {
    without_brackets(name, |before, inner| {
        before.strip_suffix("::").filter(|path| !path.ends_with('*') && !inner.starts_with("impl "))
    })
}

fn without_arguments(name: &str) -> String {
    without_brackets(name, |before, _| before.ends_with(is_word).then_some(before))
}

/// Drops each `<…>` for which `keep`, given the text on both sides of the `<`, says what to keep of
/// the text before it.
fn without_brackets(name: &str, keep: for<'t> fn(&'t str, &str) -> Option<&'t str>) -> String {
    let (mut kept, mut rest) = (String::with_capacity(name.len()), name);
    while let Some((before, inner)) = rest.split_once('<') {
        let Some(shorter) = keep(before, inner) else {
            kept.extend([before, "<"]);
            rest = inner;
            continue;
        };
        let Some(end) = outermost(inner, ">") else { break };
        kept.push_str(shorter);
        rest = &inner[end + 1..];
    }
    kept + rest
}

/// Where `wanted` first stands outside all angle brackets.
fn outermost(text: &str, wanted: &str) -> Option<usize> {
    let (bytes, mut depth) = (text.as_bytes(), 0usize);
    (0..bytes.len()).find(|&at| {
        let is_arrow = bytes[at] == b'>' && at > 0 && matches!(bytes[at - 1], b'-' | b'.');
        let is_found = depth == 0 && !is_arrow && bytes[at..].starts_with(wanted.as_bytes());
        match bytes[at] {
            b'<' => depth += 1,
            b'>' if !is_arrow => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_found
    })
}

/// The module of the first path in a type.
fn parent(name: &str) -> &str {
    let mut paths = name.split(|c| !is_word(c) && c != ':');
    paths.find_map(|path| path.rsplit_once("::")).map_or("", |(module, _)| module)
}

/// `fw::Uart` and `::dump` of a legacy name, in which only its capital tells a type from a module.
fn split_at_type(name: &str) -> Option<(&str, &str)> {
    let mut starts = name.match_indices("::").map(|(at, _)| at + 2);
    let start = starts.find(|&at| name[at..].starts_with(char::is_uppercase))?;
    let end = start + outermost(&name[start..], "::")?;
    (!name[..start].contains('<')).then(|| name.split_at(end))
}
