//! Patterns, and the names under which a symbol answers to them.

use std::borrow::Cow;

use cpp_demangle::DemangleOptions;
use size_check_elf::Symbol;
use wildmatch::WildMatch;

/// A whole name, in which `*` is any text and `?` any character.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: String,
    matcher: WildMatch,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), matcher: WildMatch::new(text) }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.matcher.matches(name)
    }
}

/// One entry of `forbid`: a pattern, or a named set of them.
#[derive(Clone, Debug)]
pub struct Forbidden {
    pub(crate) text: String,
    patterns: Vec<Pattern>,
    /// How the set's symbols usually get linked in.
    pub(crate) advice: Option<&'static str>,
}

/// Name, advice and patterns.
const SETS: &[(&str, &str, &[&str])] = &[
    (
        "@heap",
        "newlib's printf, strdup and C++ `new` call the allocator; use static buffers, or a printf that needs none",
        &[
            "malloc",
            "calloc",
            "realloc",
            "memalign",
            "aligned_alloc",
            "posix_memalign",
            "_malloc_r",
            "_calloc_r",
            "_realloc_r",
            "_memalign_r",
            "operator new*",
            "*__rust_alloc",
            "*__rust_alloc_zeroed",
            "*__rust_realloc",
            "alloc::raw_vec::*",
            "<alloc::raw_vec::*",
        ],
    ),
    (
        "@float-printf",
        "drop `-u _printf_float`, or link an integer-only printf such as newlib-nano's or iprintf",
        &[
            "_printf_float",
            "_dtoa_r",
            "_ldtoa_r",
            "__dtoa",
            "__dtoa_engine",
            "__ftoa_engine",
            "__d_vfprintf",
            "__f_vfprintf",
        ],
    ),
    (
        "@soft-double",
        "look for a constant without `f`, or for sin in place of sinf; -Wdouble-promotion finds them",
        &[
            "__aeabi_dadd",
            "__aeabi_dsub",
            "__aeabi_drsub",
            "__aeabi_dmul",
            "__aeabi_ddiv",
            "__aeabi_dcmp*",
            "__aeabi_cd*",
            "__aeabi_d2*",
            "__aeabi_*2d",
            "__adddf3",
            "__subdf3",
            "__muldf3",
            "__divdf3",
            "__??df2",
            "__extendsfdf2",
            "__truncdfsf2",
            "__fix*df?i",
            "__float*idf",
        ],
    ),
    (
        "@cpp-exceptions",
        "compile with -fno-exceptions; the standard library throws too, as in vector::at and `new`",
        &[
            "__cxa_throw",
            "__cxa_rethrow",
            "__cxa_allocate_exception",
            "__cxa_begin_catch",
            "__gxx_personality_*",
            "_Unwind_RaiseException",
        ],
    ),
    (
        "@rust-fmt",
        "look for write!, {:?}, and a panic handler that prints; defmt formats on the host instead",
        &["core::fmt::*", "<core::fmt::*", "<* as core::fmt::*"],
    ),
];

impl Forbidden {
    pub(crate) fn pattern(pattern: Pattern) -> Self {
        Self { text: pattern.text.clone(), patterns: vec![pattern], advice: None }
    }

    pub(crate) fn set(name: &str) -> Option<Self> {
        let (_, advice, patterns) = SETS.iter().find(|set| set.0 == name)?;
        let patterns = patterns.iter().map(|text| Pattern::new(text)).collect();
        Some(Self { text: name.to_owned(), patterns, advice: Some(advice) })
    }

    pub(crate) fn set_names() -> impl Iterator<Item = &'static str> {
        SETS.iter().map(|set| set.0)
    }

    pub(crate) fn matches(&self, names: &Names) -> bool {
        self.patterns.iter().any(|pattern| names.answer_to(pattern))
    }
}

/// A symbol's name as the linker has it, and as the source does.
pub(crate) struct Names<'a> {
    linked: Cow<'a, str>,
    /// The length of `linked` without a version (`@GLIBC_2.2.5`) or a compiler's suffix (`.isra.0`).
    stem: usize,
    /// Rust without the hash; C++ with its parameters, then without.
    demangled: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn of(symbol: &Symbol<'a>) -> Self {
        Self::new(symbol.name())
    }

    fn new(linked: Cow<'a, str>) -> Self {
        let stem = linked.find(['.', '@']).filter(|&at| at > 0).unwrap_or(linked.len());
        let demangled = if !linked.starts_with("_Z") && !linked.starts_with("_R") {
            Vec::new()
        } else if let Ok(rust) = rustc_demangle::try_demangle(&linked) {
            vec![format!("{rust:#}")]
        } else {
            let symbol = cpp_demangle::Symbol::new(&linked[..stem]).ok();
            let options =
                [DemangleOptions::new(), DemangleOptions::new().no_params().no_return_type()];
            options
                .iter()
                .filter_map(|options| symbol.as_ref()?.demangle_with_options(options).ok())
                .collect()
        };
        Self { linked, stem, demangled }
    }

    pub fn shown(&self) -> &str {
        self.demangled.first().map_or(&self.linked[..self.stem], String::as_str)
    }

    pub fn answer_to(&self, pattern: &Pattern) -> bool {
        pattern.matches(&self.linked)
            || (self.stem < self.linked.len() && pattern.matches(&self.linked[..self.stem]))
            || self.demangled.iter().any(|name| pattern.matches(name))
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
            ("mallocator", "malloc", false),
            ("_Znwj", "operator new", true),
            ("_ZN3dsp3firEPfi", "dsp::fir", true),
            ("_ZN3dsp3firEPfi", "dsp::fir(float*, int)", true),
            ("_ZN3dsp3firEPfi", "_ZN3dsp*", true),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", true),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write", true),
            ("_RNvNtCs1234_4core3fmt5write", "core::fmt::*", true),
            ("_RNvNtCs1234_4core3fmt5write", "core::fmt::float::*", false),
        ];
        for (linked, pattern, expected) in cases {
            assert_eq!(
                Names::new(linked.into()).answer_to(&Pattern::new(pattern)),
                expected,
                "{linked} {pattern}"
            );
        }
    }
}
