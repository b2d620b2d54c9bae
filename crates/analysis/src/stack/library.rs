//! What is known of common libraries, and cannot be read from their code.

use std::sync::LazyLock;

use crate::names::{Names, Pattern};

/// Functions that are in a cycle of calls, and yet are only active a few times, all taken together.
pub(super) struct Limit {
    names: &'static [&'static str],
    pub most: u32,
    /// As it is printed among the assumptions.
    pub fact: &'static str,
}

pub(super) const LIMITS: &[Limit] = &[
    Limit {
        names: &["__sbprintf", "__sbwprintf"],
        most: 1,
        fact: "newlib's `__sbprintf`, which gives a stream a buffer, is active at most once",
    },
    Limit {
        names: &["__sinit"],
        most: 1,
        fact: "newlib's `__sinit`, which sets up the streams, is active at most once",
    },
    Limit {
        names: &["__assert_func"],
        most: 1,
        fact: "no assertion fails while `__assert_func` reports one",
    },
    Limit {
        names: &["rust_begin_unwind", "*::rust_begin_unwind", "core::panicking::panic_fmt"],
        most: 2,
        fact: "the panic handler does not panic",
    },
    Limit {
        names: &["*::fmt"],
        most: 8,
        fact: "the values that `core::fmt` formats nest at most 8 deep",
    },
    Limit {
        names: WRITERS,
        most: 8,
        fact: "the writers of `core::fmt`, such as those that indent, nest at most 8 deep",
    },
    Limit {
        names: &["_ZSt9terminatev", "_ZN10__cxxabiv111__terminateEPFvvE"],
        most: 4,
        fact: "`std::terminate` is active at most twice",
    },
    Limit {
        names: &["__cxa_throw", "__cxa_rethrow", "__cxa_end_cleanup", "_Unwind_Resume"],
        most: 2,
        fact: "at most two C++ exceptions are being thrown at a time",
    },
];

/// The methods of `core::fmt::Write`.
const WRITERS: &[&str] = &["*::write_str", "*::write_char", "*::write_fmt"];

/// Only a program that has failed calls these.
const FAILURES: &[&str] = &[
    "__assert",
    "__assert_func",
    "__assert_fail",
    "__aeabi_assert",
    "assert_failed",
    "abort",
    "__stack_chk_fail",
    "__chk_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "__cxa_pure_virtual",
    "__cxa_end_cleanup",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "_ZSt*__throw_*",
    "panic",
    "core_panic",
    "chSysHalt",
    "z_fatal_error",
    "rust_begin_unwind",
    "*::rust_begin_unwind",
    "core::panicking::*",
    "core::*_failed",
    "core::*_fail",
    "_defmt_panic",
];

/// The code of `core::fmt` itself. A value's own `fmt` may call anything.
const FORMATTING: &[&str] =
    &["core::fmt::*", "<core::fmt::*", "<&T as core::fmt::*", "<&mut ? as core::fmt::*"];

pub(super) const FORMATTING_FACT: &str =
    "`core::fmt` calls only `fmt` and the methods of `Write` through pointers";

/// An unwinder enters landing pads, which no branch leads to.
pub(super) const PERSONALITIES: &[&str] =
    &["__gxx_personality_v0", "__gcc_personality_v0", "rust_eh_personality"];

/// The labels around the arrays of functions that startup code and `exit` walk.
pub(super) const FUNCTION_ARRAYS: &[[&str; 2]] = &[
    ["__preinit_array_start", "__preinit_array_end"],
    ["__init_array_start", "__init_array_end"],
    ["__fini_array_start", "__fini_array_end"],
    ["__init_array_base__", "__init_array_end__"],
    ["__fini_array_base__", "__fini_array_end__"],
    ["__bothinit_array_start", "__bothinit_array_end"],
    ["__CTOR_LIST__", "__CTOR_END__"],
];

/// A function's name as the tables have it: demangled for Rust, and else as it is linked.
pub(super) struct Name {
    text: String,
    pub is_rust: bool,
}

struct Patterns {
    limits: Vec<Vec<Pattern>>,
    writers: Vec<Pattern>,
    failures: Vec<Pattern>,
    formatting: Vec<Pattern>,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let all = |names: &[&str]| names.iter().map(|name| Pattern::new(name)).collect();
    Patterns {
        limits: LIMITS.iter().map(|limit| all(limit.names)).collect(),
        writers: all(WRITERS),
        failures: all(FAILURES),
        formatting: all(FORMATTING),
    }
});

impl Name {
    pub fn new(linked: &str) -> Self {
        // Demangling C++ would take longer than all that is done with the name.
        let may_be_rust =
            linked.starts_with("_R") || (linked.starts_with("_ZN") && linked.contains("17h"));
        let text = match may_be_rust {
            true => Names::new(linked.into()).shown().to_owned(),
            false => linked.split('.').next().unwrap_or_default().to_owned(),
        };
        Self { is_rust: text.contains("::"), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn is_in(&self, patterns: &[Pattern]) -> bool {
        patterns.iter().any(|pattern| pattern.matches(&self.text))
    }

    /// An index in [`LIMITS`].
    pub fn limit(&self) -> Option<usize> {
        PATTERNS.limits.iter().position(|patterns| self.is_in(patterns))
    }

    pub fn is_failure(&self) -> bool {
        self.is_in(&PATTERNS.failures)
    }

    pub fn is_formatting_code(&self) -> bool {
        self.is_in(&PATTERNS.formatting)
    }

    pub fn is_formatter(&self) -> bool {
        self.text.ends_with("::fmt")
    }

    pub fn is_writer(&self) -> bool {
        self.is_in(&PATTERNS.writers)
    }
}
