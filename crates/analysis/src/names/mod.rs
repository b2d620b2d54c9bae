//! Patterns, and the names under which a symbol answers to them.

mod files;
mod rust;
pub(crate) mod sections;
pub(crate) mod symbols;
mod tasks;
mod templates;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use cpp_demangle::DemangleOptions;
use size_check_elf::Symbol;
use wildmatch::WildMatch;

pub(crate) use files::{file_name, has_temporary_name, in_toolchain, is_language_crate};
pub use files::{
    is_crate, is_dependency_source, is_language_source, is_lto_output, is_temporary,
    is_toolchain_file,
};
pub use sections::{CONSTRUCTORS, is_any_of, is_ordinary_input, names_memory};
pub use symbols::{is_toolchain_symbol, is_veneer};
pub(crate) use tasks::with_plain_tasks;

/// A whole name, in which `*` is any text and `?` any character.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: String,
    glob: Glob,
    rust: Box<rust::RustPattern>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let rust = Box::new(rust::RustPattern::new(text));
        Self { text: text.to_owned(), glob: Glob::new(text), rust }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.glob.matches(name)
    }
}

/// Nearly every name fails on a pattern's plain text, which is much quicker to look for.
#[derive(Clone, Debug)]
struct Glob {
    start: String,
    longest_inner_text: String,
    matcher: WildMatch,
}

impl Glob {
    fn new(text: &str) -> Self {
        let mut parts = text.split(['*', '?']);
        Self {
            start: parts.next().unwrap_or_default().to_owned(),
            longest_inner_text: parts.max_by_key(|part| part.len()).unwrap_or_default().to_owned(),
            matcher: WildMatch::new(text),
        }
    }

    fn matches(&self, name: &str) -> bool {
        name.starts_with(&self.start)
            && name.contains(&self.longest_inner_text)
            && self.matcher.matches(name)
    }
}

/// A symbol's name as the linker has it, and as the source does.
pub struct Names<'a> {
    linked: Cow<'a, str>,
    /// The length of `linked` less a version (`@GLIBC_2.2.5`) or a compiler's suffix (`.isra.0`).
    stem: usize,
    /// Rust without the hash; C++ with its parameters, then without.
    demangled: Vec<String>,
    /// Only for a Rust symbol, and filled once a pattern is tried.
    rust: Option<OnceCell<rust::Spellings>>,
}

impl<'a> Names<'a> {
    pub fn of(symbol: &Symbol<'a>) -> Self {
        Self::new(symbol.name())
    }

    pub fn new(linked: Cow<'a, str>) -> Self {
        let stem = stem(&linked);
        let (demangled, rust) = match rust_name(stem) {
            Some(name) => (vec![name], Some(OnceCell::new())),
            // A `StableName` of Rust's is demangled already.
            None if stem.contains("::") => (Vec::new(), Some(OnceCell::new())),
            None => {
                let full = DemangleOptions::new();
                (cpp_names(stem, &[full, full.no_params().no_return_type()]), None)
            }
        };
        Self { stem: stem.len(), linked, demangled, rust }
    }

    pub fn linked(&self) -> &str {
        &self.linked
    }

    pub fn shown(&self) -> &str {
        self.demangled.first().map_or(&self.linked[..self.stem], String::as_str)
    }

    /// With the compiler's suffix, which tells `parse.part.0` from `parse`, and without a version.
    pub fn exact(&self) -> String {
        let suffix = self.linked[self.stem..].split('@').next().unwrap_or_default();
        format!("{}{suffix}", with_plain_tasks(self.shown()))
    }

    /// The demangled names, and the linked one.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.demangled.iter().map(String::as_str).chain([&self.linked[..self.stem]])
    }

    pub fn answer_to(&self, pattern: &Pattern) -> bool {
        let stem = &self.linked[..self.stem];
        let as_linked = || {
            pattern.matches(&self.linked)
                || (self.stem < self.linked.len() && pattern.matches(stem))
        };
        let Some(spellings) = &self.rust else {
            return as_linked() || self.demangled.iter().any(|name| pattern.matches(name));
        };
        let sees_all = pattern.rust.sees_instances || !stem.starts_with("_R");
        (sees_all && (as_linked() || pattern.matches(self.shown())))
            || spellings
                .get_or_init(|| rust::Spellings::of(stem, self.shown()))
                .answer_to(&pattern.rust)
    }
}

/// `linked` without what differs between two builds of one source.
fn stem(linked: &str) -> &str {
    const SUFFIXES: &[&str] = &[
        "cold",
        "constprop",
        "isra",
        "llvm",
        "localalias",
        "lto_priv",
        "part",
        "specialized",
        "__uniq",
    ];
    let mut stem =
        linked.split_once('@').filter(|(name, _)| !name.is_empty()).map_or(linked, |s| s.0);
    while let Some((name, suffix)) = stem.rsplit_once('.').filter(|(name, _)| !name.is_empty())
        && (suffix.bytes().all(|byte| byte.is_ascii_digit()) || SUFFIXES.contains(&suffix))
    {
        stem = name;
    }
    match stem.strip_prefix("OUTLINED_FUNCTION_") {
        Some(_) => "OUTLINED_FUNCTION",
        None => stem,
    }
}

/// A veneer, a thunk or a switch table is named after a function: the stem of that one's name, and
/// what stands on each side of it.
fn derived(name: &str) -> Option<(&str, &str, &str)> {
    const TABLE: &str = "switch.table.";
    const THUNK: &str = "Thunk_";
    let (start, end) = if name.starts_with(TABLE) {
        (TABLE.len(), name.len())
    } else {
        let rest = name.strip_prefix("__")?;
        let endings = ["_veneer", "_from_thumb", "_from_arm"];
        match endings.iter().find_map(|ending| rest.strip_suffix(ending)) {
            Some(target) => (2, 2 + target.len()),
            None => (name.find(THUNK)? + THUNK.len(), name.len()),
        }
    };
    Some((&name[..start], stem(&name[start..end]), &name[end..]))
}

/// Without hashes.
fn rust_name(stem: &str) -> Option<String> {
    const HASH: usize = "17h0123456789abcdefE".len();
    let ending = stem.get(stem.len().saturating_sub(HASH)..)?;
    let is_rust = stem.starts_with("_R") || (stem.starts_with("_ZN") && ending.starts_with("17h"));
    let demangled = is_rust.then(|| rustc_demangle::try_demangle(stem).ok())??;
    Some(format!("{demangled:#}"))
}

fn cpp_name(stem: &str, options: &DemangleOptions) -> Option<String> {
    cpp_names(stem, std::slice::from_ref(options)).pop()
}

/// One for each of `options`, from one parse.
fn cpp_names(stem: &str, options: &[DemangleOptions]) -> Vec<String> {
    /// Back-references let a short symbol spell a name of any length.
    struct Bounded(String);
    impl fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > 16_384 { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let symbol = stem.starts_with("_Z").then(|| cpp_demangle::Symbol::new(stem).ok()).flatten();
    let names = options.iter().filter_map(|options| {
        let mut name = Bounded(String::new());
        symbol.as_ref()?.structured_demangle(&mut name, options).ok()?;
        Some(name.0)
    });
    names.collect()
}

/// A symbol's name as it stays from build to build. Rust names are demangled, to shed their hashes.
/// C++ names are demangled only when shown, since that takes longer than all the rest of `top`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StableName(pub Arc<str>);

impl StableName {
    /// Also the crate that defines a Rust symbol.
    pub(crate) fn of(linked: &str) -> (Self, Option<Arc<str>>) {
        let stem = stem(linked);
        if let Some((before, target, after)) = derived(stem) {
            let (Self(target), rust_crate) = Self::of_own(target);
            return (Self(format!("{before}{target}{after}").into()), rust_crate);
        }
        Self::of_own(stem)
    }

    fn of_own(stem: &str) -> (Self, Option<Arc<str>>) {
        let Some(name) = rust_name(stem) else { return (Self(stem.into()), None) };
        let rust_crate = rust::defining_crate(stem, &name).map(Arc::from);
        (Self(name.into()), rust_crate)
    }

    /// Whether it looks like a name of Rust's legacy mangling, and what it shares with the other's.
    pub(crate) fn likenesses(&self) -> (bool, [Option<String>; 4]) {
        let (before, own, after) = derived(&self.0).unwrap_or(("", &self.0, ""));
        let likenesses = rust::likenesses(own).map(|it| Some(format!("{before}{}{after}", it?)));
        (rust::looks_legacy(own), likenesses)
    }

    /// What all instances of its generic or template share: `Ring::push` of `Ring<u8, 2>::push`.
    /// None if it has no arguments.
    pub(crate) fn of_generic(&self) -> Option<String> {
        let names = self.names();
        match names.rust {
            Some(_) => rust::of_generic(&with_plain_tasks(&self.0)),
            None => {
                let name = names.demangled.last()?;
                Some(templates::without_arguments(name)).filter(|bare| bare != name)
            }
        }
    }

    pub fn names(&self) -> Names<'_> {
        Names::new(Cow::Borrowed(&self.0))
    }
}

impl fmt::Display for StableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, own, after) = derived(&self.0).unwrap_or(("", &self.0, ""));
        let demangled = cpp_name(own, &DemangleOptions::new());
        write!(f, "{before}{}{after}", demangled.map_or_else(|| with_plain_tasks(own), Cow::Owned))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_answers_to_its_linked_and_its_source_name() {
        let cases = [
            ("malloc@GLIBC_2.2.5", "malloc", true),
            ("filter.constprop.0", "filter", true),
            ("log.count", "log", false),
            ("mallocator", "malloc", false),
            ("_Znwj", "operator new", true),
            ("_ZN3dsp3firEPfi", "dsp::fir", true),
            ("_ZN3dsp3firEPfi", "dsp::fir(float*, int)", true),
            ("_ZN3dsp3firEPfi", "_ZN3dsp*", true),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", true),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write", true),
            ("_RNvNtCs1234_4core3fmt5write", "core::fmt::*", true),
            ("_RNvNtCs1234_4core3fmt5write", "core::fmt::float::*", false),
            ("_RNvNvCs1234_2fw14___embassy_main4POOL", "fw::main::POOL", true),
            ("_RNvNvCs1234_2fw14___embassy_main4POOL", "fw::__embassy_main::POOL", true),
        ];
        for (linked, pattern, expected) in cases {
            assert_eq!(
                Names::new(linked.into()).answer_to(&Pattern::new(pattern)),
                expected,
                "{linked} {pattern}"
            );
        }
    }

    #[test]
    fn the_instances_of_one_generic_or_template_share_a_name() {
        let cases = [
            ("<fw::Ring<u8, 2>>::push::<fn(u8) -> u8>", "fw::Ring::push"),
            ("fw::Ring<T,_>::push", "fw::Ring::push"),
            ("<fw::Ring<u8, 2> as dep::Conv<u8>>::conv", "<fw::Ring as dep::Conv>::conv"),
            ("core::ptr::drop_in_place<fw::Uart>", "core::ptr::drop_in_place"),
            ("core::ptr::drop_in_place::<[fw::Uart; 2]>", "core::ptr::drop_in_place"),
            ("_ZN4RingIhLi2EE4pushEh", "Ring::push"),
            ("_Z3maxIiET_S0_S0_", "max"),
            ("_ZlsI4RingIhLi2EEER6StreamS3_T_", "operator<<"),
            ("_ZNK3PtrIiEptEv", "Ptr::operator->"),
            ("_ZNK3PtrIiEltERKS0_", "Ptr::operator<"),
            ("fw::sort::<u8>::{closure#1}", "fw::sort::{closure#1}"),
            ("<fw::Uart as dep::Show>::show", ""),
            ("_ZN3dsp3firEPfi", ""),
        ];
        for (name, generic) in cases {
            assert_eq!(StableName(name.into()).of_generic().unwrap_or_default(), generic);
        }
    }

    #[test]
    fn a_stable_name_has_nothing_that_a_rebuild_changes() {
        let cases = [
            ("filter.constprop.0.isra.0", "filter", None),
            ("count.1234", "count", None),
            ("table.lto_priv.3", "table", None),
            ("parse.llvm.9182736455", "parse", None),
            ("main.count", "main.count", None),
            ("__erase.lto_priv.0_veneer", "__erase_veneer", None),
            ("___ZN3dsp3firEPfi_veneer", "__dsp::fir(float*, int)_veneer", None),
            (
                "__Thumbv7ABSLongThunk__ZN2nb3ram17h0123456789abcdefE",
                "__Thumbv7ABSLongThunk_nb::ram",
                Some("nb"),
            ),
            ("switch.table._RNvCs1234_2nb4poll.llvm.7", "switch.table.nb::poll", Some("nb")),
            ("OUTLINED_FUNCTION_12", "OUTLINED_FUNCTION", None),
            ("_ZN3dsp3firEPfi.cold", "dsp::fir(float*, int)", None),
            ("_ZN4core3fmt5write17h0123456789abcdefE.42", "core::fmt::write", Some("core")),
            ("_RNvNtCs1234_4core3fmt5write.llvm.7", "core::fmt::write", Some("core")),
            (
                "_ZN40_$LT$str$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
                "<str as core::fmt::Debug>::fmt",
                Some("core"),
            ),
        ];
        for (linked, shown, rust_crate) in cases {
            let (name, found) = StableName::of(linked);
            assert_eq!((&*name.to_string(), found.as_deref()), (shown, rust_crate));
        }
    }
}
