//! The entries of `forbid`, and the named sets.

use size_check_analysis::{Names, Pattern};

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

    /// Each named set, under its name.
    pub(crate) fn sets() -> impl Iterator<Item = (&'static str, Self)> {
        SETS.iter().map(|&(name, advice, patterns)| {
            let patterns = patterns.iter().map(|text| Pattern::new(text)).collect();
            (name, Self { text: name.to_owned(), patterns, advice: Some(advice) })
        })
    }

    /// Whether it spells the name out, with no wildcard.
    pub(crate) fn names(&self, names: &Names) -> bool {
        self.patterns.iter().any(|it| !it.text.contains(['*', '?']) && names.answer_to(it))
    }

    pub(crate) fn matches(&self, names: &Names) -> bool {
        self.patterns.iter().any(|pattern| names.answer_to(pattern))
    }
}
