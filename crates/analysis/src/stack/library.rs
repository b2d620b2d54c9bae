//! What is known of common libraries, and cannot be read from their code.

use crate::names::Names;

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
    Limit { names: &["rust_begin_unwind", "*::rust_begin_unwind"], most: 1, fact: NO_SECOND_PANIC },
    // LTO may inline the handler here.
    Limit { names: &["core::panicking::panic_fmt"], most: 1, fact: NO_SECOND_PANIC },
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
    Limit { names: &["_ZSt9terminatev"], most: 2, fact: SECOND_TERMINATE },
    Limit { names: &["_ZN10__cxxabiv111__terminateEPFvvE"], most: 2, fact: SECOND_TERMINATE },
    Limit {
        names: &[
            "__cxa_throw",
            "__cxa_rethrow",
            "__cxa_end_cleanup",
            "__cxa_call_unexpected",
            "_Unwind_Resume",
        ],
        most: 2,
        fact: "at most two C++ exceptions are being thrown at a time",
    },
    Limit {
        names: &["_ZSt20__throw_length_errorPKc", "_ZSt19__throw_logic_errorPKc"],
        most: 1,
        fact: "the message of a standard exception is not itself too long",
    },
    Limit {
        names: &[TYPE_INFO],
        most: 8,
        fact: "`dynamic_cast` and `catch` go through at most 8 levels of classes",
    },
];

const NO_SECOND_PANIC: &str = "the panic handler does not panic";
const SECOND_TERMINATE: &str = "`std::terminate` is active at most twice";
/// The methods of `std::type_info`'s subclasses.
const TYPE_INFO: &str = "_ZNK10__cxxabiv1*";

/// While one of `names` is active, none of `never` is called.
pub(super) struct Exclusion {
    names: &'static [&'static str],
    never: &'static [&'static str],
    pub fact: &'static str,
}

pub(super) const EXCLUSIONS: &[Exclusion] = &[Exclusion {
    names: &["__sbprintf"],
    never: &["__smakebuf_r"],
    fact: "newlib allocates no buffer for a stream that `__sbprintf` has given one",
}];

/// Functions whose pointers have no type, and all that those can lead to.
pub(super) struct Caller {
    names: &'static [&'static str],
    targets: &'static [&'static str],
    pub fact: &'static str,
}

pub(super) const CALLERS: &[Caller] = &[
    // The unwind tables hold these as offsets, so that their addresses are not seen.
    Caller {
        names: &[
            "unwind_phase2*",
            "__gnu_Unwind_*",
            "_Unwind_Raise*",
            "_Unwind_Forced*",
            "_Unwind_Backtrace",
        ],
        targets: &[
            "__aeabi_unwind_cpp_pr*",
            "*_personality_v0",
            "*rust_eh_personality",
            "__cxa_call_unexpected",
        ],
        fact: "the unwinder calls only personality routines through its tables",
    },
    Caller {
        names: &["_ZN10__cxxabiv111__terminateEPFvvE", "_ZN10__cxxabiv112__unexpectedEPFvvE"],
        targets: &[],
        fact: "`std::terminate` calls only the handler that is set",
    },
    Caller {
        names: &["__dynamic_cast", "__cxa_type_match", TYPE_INFO],
        targets: &[TYPE_INFO, "_ZNKSt9type_info*"],
        fact: "`dynamic_cast` and `catch` call only the methods of `std::type_info`",
    },
];

/// Each keeps the argument with this index for `exit` to call.
pub(super) const EXIT_HOOKS: &[(&str, usize)] =
    &[("atexit", 0), ("__cxa_atexit", 0), ("__aeabi_atexit", 1)];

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
    "panic",
    "core_panic",
    "_assert_panic",
    "assert_print",
    "chSysHalt",
    "z_fatal_error",
    // A full log of Zephyr. It drops messages by the function that would otherwise format them.
    "log_msg_no_space_handle",
    "rust_begin_unwind",
    "*::rust_begin_unwind",
    "core::panicking::*",
    "core::*_failed",
    "core::*_fail",
    "_defmt_panic",
];

/// Zephyr's functions that queue a log message. They also process it, but only after a panic.
const LOG_QUEUERS: &[&str] = &[
    "msg_finalize",
    "z_log_msg_post_finalize",
    // The first may be inlined into these.
    "log_0",
    "log_1",
    "log_2",
    "log_3",
    "log_n",
    "log_hexdump",
    "log_printk",
];

/// The code of `core::fmt` itself. A value's own `fmt` may call anything.
const FORMATTING: &[&str] = &[
    "core::fmt::*",
    "<core::fmt::*",
    "<&T as core::fmt::*",
    "<&mut T as core::fmt::*",
    "<&mut W as core::fmt::*",
];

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

pub(super) const WAKER_FACT: &str =
    "a waker calls only the functions of a constant `RawWakerVTable`";

/// A function's name as the tables have it: demangled for Rust, and else as it is linked.
#[derive(Clone)]
pub(super) struct Name {
    text: String,
    pub is_rust: bool,
}

impl Name {
    pub fn new(linked: &str) -> Self {
        // Demangling C++ would take longer than all that is done with the name.
        let may_be_rust =
            linked.starts_with("_R") || (linked.starts_with("_ZN") && linked.contains("17h"));
        let text = match may_be_rust {
            true => Names::new(linked.into()).shown().to_owned(),
            false => linked.split('.').next().unwrap_or_default().to_owned(),
        };
        // libgcc's assembly has a second name for each entry of the unwinder.
        let text = text
            .strip_prefix("__")
            .filter(|it| it.starts_with("_Unwind"))
            .map(str::to_owned)
            .unwrap_or(text);
        Self { is_rust: text.contains("::"), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A pattern has at most one `*`.
    fn is_in(&self, patterns: &[&str]) -> bool {
        let text = self.text.as_bytes();
        patterns.iter().map(|it| it.as_bytes()).any(|pattern| {
            let alike =
                pattern.iter().zip(text).take_while(|&(&a, &b)| a == b && a != b'*').count();
            match &pattern[alike..] {
                [] => alike == text.len(),
                [first, end @ ..] => *first == b'*' && text[alike..].ends_with(end),
            }
        })
    }

    /// An index in [`LIMITS`].
    pub fn limit(&self) -> Option<usize> {
        LIMITS.iter().position(|limit| self.is_in(limit.names))
    }

    pub fn excludes(&self, exclusion: &Exclusion) -> bool {
        self.is_in(exclusion.names)
    }

    pub fn is_excluded_by(&self, exclusion: &Exclusion) -> bool {
        self.is_in(exclusion.never)
    }

    /// An index in [`CALLERS`].
    pub fn as_known_caller(&self) -> Option<usize> {
        CALLERS.iter().position(|caller| self.is_in(caller.names))
    }

    /// The indices of the [`CALLERS`] that can reach it.
    pub fn known_callers(&self) -> impl Iterator<Item = usize> {
        (0..CALLERS.len()).filter(|&row| self.is_in(CALLERS[row].targets))
    }

    pub fn is_print(&self) -> bool {
        self.is_in(&["printf", "iprintf", "fprintf", "fiprintf", "puts", "printk"])
    }

    pub fn is_failure(&self) -> bool {
        self.is_in(FAILURES) || (self.text.starts_with("_ZSt") && self.text.contains("__throw_"))
    }

    /// Whether it calls `callee` only once the program has failed.
    pub fn fails_by_calling(&self, callee: &Self) -> bool {
        callee.text == "z_impl_log_process" && self.is_in(LOG_QUEUERS)
    }

    pub fn is_formatting_code(&self) -> bool {
        self.is_in(FORMATTING)
    }

    pub fn is_waker_code(&self) -> bool {
        self.is_in(&["core::task::wake::*", "<core::task::wake::*"])
    }

    pub fn is_formatter(&self) -> bool {
        self.text.ends_with("::fmt")
    }

    pub fn is_writer(&self) -> bool {
        self.is_in(WRITERS)
    }
}
