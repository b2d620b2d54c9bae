//! `full-libc`: newlib where newlib-nano would do.
//!
//! Each of newlib's large parts gives way to nano's, which needs much less beside it. Nano's sizes
//! are those of newlib 3.3 for Cortex-M4.

use size_check_base::{Size, count};
use size_check_elf::SymbolPlace;

use super::cpp_exceptions::VERBOSE_TERMINATE;
use crate::advice::evidence::Evidence;
use crate::advice::formats;
use crate::advice::freed::Freed;
use crate::advice::proposal::{Change, Proposal, Site};
use crate::advice::removal::{Cut, PartId};
use crate::advice::toolchain::{BuildSystem, Compiler, kconfig};

struct Counterpart {
    /// Nano has one function for all of these.
    names: &'static [&'static str],
    size: u64,
    /// Counterparts of one family share some more code.
    family: Option<Family>,
    needs: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Printf,
    Scanf,
}

impl Family {
    /// What its counterparts share, and what floating point adds to that.
    fn sizes(self) -> [u64; 2] {
        if self == Self::Printf { [1030, 1900] } else { [780, 1250] }
    }

    /// The symbol that brings floating point in.
    fn float_symbol(self) -> &'static str {
        if self == Self::Printf { "_printf_float" } else { "_scanf_float" }
    }

    /// What that needs. An image that lacks the first converts no such number.
    fn float_needs(self) -> &'static [&'static str] {
        match self {
            Self::Printf => &["_dtoa_r", "_localeconv_r", "__aeabi_dcmpun", "strlen"],
            Self::Scanf => &["_strtod_r", "nan", "nanf", "__aeabi_d2f", "_strtol_r"],
        }
    }
}

#[rustfmt::skip]
const COUNTERPARTS: &[Counterpart] = &[
    Counterpart {
        names: &["_vfprintf_r", "_vfiprintf_r"], size: 800, family: Some(Family::Printf),
        needs: "__sinit __swsetup_r __sfvwrite_r __swbuf_r memchr",
    },
    Counterpart {
        names: &["_svfprintf_r", "_svfiprintf_r"], size: 1000, family: Some(Family::Printf),
        needs: "_malloc_r _realloc_r _free_r memcpy memmove memchr",
    },
    Counterpart {
        names: &["__ssvfscanf_r", "__ssvfiscanf_r"], size: 1300, family: Some(Family::Scanf),
        needs: "_strtol_r _strtoul_r _ctype_ __sccl __submore __sinit _fflush_r memcpy strlen",
    },
    Counterpart {
        names: &["__svfscanf_r", "__svfiscanf_r"], size: 950, family: Some(Family::Scanf),
        needs: "_strtol_r _strtoul_r _ctype_ __sccl __sinit __srefill_r _ungetc_r memchr",
    },
    Counterpart { names: &["_malloc_r"], size: 180, family: None, needs: "_sbrk_r __malloc_lock" },
    Counterpart { names: &["_free_r"], size: 188, family: None, needs: "__malloc_lock" },
    Counterpart { names: &["_realloc_r"], size: 96, family: None, needs: "_malloc_r _free_r memcpy" },
    Counterpart { names: &["impure_data"], size: 96, family: None, needs: "" },
];

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    if !is_full_newlib(evidence) {
        return Vec::new();
    }
    let with_floats = families_with_floats(evidence);
    let floats =
        with_floats.first().map(|_| "the figure leaves support for floating point in".to_owned());
    let unsupported = formats::using(evidence, formats::is_c99_integer);
    let step = unsupported.first().map(|_| {
        let places = count(unsupported.len(), "place");
        format!("do without `%lld`, `%zu` and their kin in the {places} listed")
    });
    let mut loss =
        "`%lld`, `%zu` and the other formats of C99; `%f` without its `-u`; a faster malloc"
            .to_owned();
    if evidence.named("__cxa_throw").is_some() {
        loss += "; and exceptions from libstdc++, as nano's aborts where it would throw";
    }
    let change = change(evidence, &with_floats).after(step);
    let proposal = Proposal::new("link newlib-nano in place of newlib", change)
        .frees(freed(evidence, &with_floats))
        .note(floats)
        .at(if unsupported.is_empty() { callers(evidence) } else { unsupported })
        .gives_up(loss);
    vec![proposal]
}

/// Those that a format may need it for, or that `-u` asks it for already, so far to no effect.
fn families_with_floats(evidence: &Evidence) -> Vec<Family> {
    let has_formats = !formats::using(evidence, formats::is_float).is_empty();
    let undefined = evidence.elf.symbols().filter(|it| it.place == SymbolPlace::Imported);
    let undefined: Vec<_> = undefined.collect();
    let has_floats = |family: &Family| {
        let is_asked_for = undefined.iter().any(|it| it.is_named(family.float_symbol()));
        let word = family.float_symbol().trim_matches('_').trim_end_matches("_float");
        let is_called = || !evidence.own_references(&library_functions(evidence, word)).is_empty();
        // libstdc++ prints a `double` by a format that it makes at run time.
        let is_streamed =
            *family == Family::Printf && !evidence.functions_holding("__convert_from_v").is_empty();
        (is_asked_for || is_streamed || (has_formats && is_called()))
            && evidence.named(family.float_needs()[0]).is_some()
    };
    [Family::Printf, Family::Scanf].into_iter().filter(has_floats).collect()
}

fn freed(evidence: &Evidence, with_floats: &[Family]) -> Freed {
    // A project may define a function of the library's itself. With no map, a variable seems its own.
    let parts_of = |counterpart: &Counterpart| {
        let mut parts = evidence.all_named(counterpart.names.iter().copied());
        parts.retain(|&part| !evidence.is_own(part) || counterpart.names == ["impure_data"]);
        parts
    };
    let mut cut = Cut { removed: evidence.all_named([VERBOSE_TERMINATE]), ..Cut::default() };
    cut.removed.retain(|&handler| !evidence.is_own(handler));
    for counterpart in COUNTERPARTS {
        let family = counterpart.family.filter(|family| with_floats.contains(family));
        let more = family.map_or(&[][..], Family::float_needs).iter().copied();
        let needs = evidence.all_named(counterpart.needs.split(' ').chain(more));
        cut.replaced.extend(parts_of(counterpart).into_iter().map(|part| (part, needs.clone())));
    }
    let mut outcome = evidence.collector.after(cut);
    let mut counted = Vec::new();
    for counterpart in COUNTERPARTS {
        let mut kept = parts_of(counterpart);
        kept.retain(|&part| outcome.keeps(part));
        let mut left = Size(counterpart.size);
        if let Some(family) =
            counterpart.family.filter(|it| !kept.is_empty() && !counted.contains(it))
        {
            counted.push(family);
            let [shared, for_floats] = family.sizes();
            left = left + Size(shared + if with_floats.contains(&family) { for_floats } else { 0 });
        }
        for part in kept {
            outcome.shrink(part, left);
            left = left - evidence.parts().range(part).map_or(left, |range| range.size());
        }
    }
    evidence.freed_in(&outcome)
}

fn change(evidence: &Evidence, with_floats: &[Family]) -> Change {
    let toolchain = &evidence.toolchain;
    let floats: String =
        with_floats.iter().map(|it| format!(" -u {}", it.float_symbol())).collect();
    match toolchain.build {
        BuildSystem::Zephyr => {
            let options = with_floats.iter().map(|family| match family {
                Family::Printf => "CONFIG_NEWLIB_LIBC_FLOAT_PRINTF=y",
                Family::Scanf => "CONFIG_NEWLIB_LIBC_FLOAT_SCANF=y",
            });
            kconfig(["CONFIG_NEWLIB_LIBC_NANO=y"].into_iter().chain(options))
        }
        // Clang reads no specs.
        _ if toolchain.compiler == Some(Compiler::Clang) => Change::in_words(format!(
            "link with `-lc_nano{floats}` in place of `-lc`, and put the folder of nano's newlib.h \
             first on the include path"
        )),
        // The headers differ too, in the layout of `struct _reent`.
        _ => toolchain.add_flags("--specs=nano.specs", &format!("--specs=nano.specs{floats}")),
    }
}

fn callers(evidence: &Evidence) -> Vec<Site> {
    let kinds = ["printf", "scanf", "alloc"].map(|word| library_functions(evidence, word));
    let calls = kinds.iter().flat_map(|functions| evidence.own_references(functions));
    calls.map(|link| evidence.call_site(&link)).collect()
}

fn library_functions(evidence: &Evidence, word: &str) -> Vec<PartId> {
    let mut functions = evidence.functions_holding(word);
    functions.retain(|&function| !evidence.is_own(function));
    functions
}

fn is_full_newlib(evidence: &Evidence) -> bool {
    const LEAST_FULL_REENT: Size = Size(1000);
    let has = |name| evidence.named(name).is_some();
    let reent = evidence.named("impure_data").and_then(|part| evidence.parts().range(part));
    let is_nano = has("_printf_i") || has("_scanf_i") || has("__malloc_free_list");
    let signs = ["__malloc_av_", "_vfprintf_r", "_svfprintf_r", "_vfiprintf_r", "_svfiprintf_r"];
    let is_full =
        signs.into_iter().any(has) || reent.is_some_and(|it| it.size() >= LEAST_FULL_REENT);
    is_full && !is_nano
}
