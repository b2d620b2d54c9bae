//! `full-libc`: newlib where newlib-nano would do.
//!
//! Each of newlib's large parts gives way to nano's, which needs much less beside it. Nano's sizes
//! are those of newlib 3.3 for Cortex-M4.

use size_check_base::Size;

use super::cpp_exceptions::VERBOSE_TERMINATE;
use super::float_printf::float_formats;
use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Proposal, count};
use crate::advice::removal::Cut;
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

const PRINTF_SHARED: u64 = 1030;
const SCANF_SHARED: u64 = 780;
const PRINTF_FLOAT: u64 = 1900;
const FLOAT_NEEDS: &str = "_dtoa_r _localeconv_r __aeabi_dcmpun strlen";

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
    let float_formats = float_formats(evidence);
    let prints_floats = !float_formats.is_empty() && evidence.named("_dtoa_r").is_some();
    // A project may define a function of the library's itself.
    let parts_of = |counterpart: &Counterpart| {
        let mut parts = evidence.all_named(counterpart.names.iter().copied());
        parts.retain(|&part| !evidence.is_own(part) || counterpart.names == ["impure_data"]);
        parts
    };
    let mut cut = Cut { removed: evidence.all_named([VERBOSE_TERMINATE]), ..Cut::default() };
    cut.removed.retain(|&handler| !evidence.is_own(handler));
    let has_cpp_library = evidence.named("__cxa_throw").is_some();
    for counterpart in COUNTERPARTS {
        let is_for_floats = prints_floats && counterpart.family == Some(Family::Printf);
        let more = FLOAT_NEEDS.split(' ').filter(|_| is_for_floats);
        let needs = evidence.all_named(counterpart.needs.split(' ').chain(more));
        cut.replaced.extend(parts_of(counterpart).into_iter().map(|part| (part, needs.clone())));
    }
    let mut outcome = evidence.collector.after(cut);
    let mut families = Vec::new();
    for counterpart in COUNTERPARTS {
        let mut kept = parts_of(counterpart);
        kept.retain(|&part| outcome.keeps(part));
        let is_new = |family: &Family| !kept.is_empty() && !families.contains(family);
        let new_family = counterpart.family.filter(is_new);
        families.extend(new_family);
        let mut left = Size(counterpart.size)
            + Size(match new_family {
                Some(Family::Printf) if prints_floats => PRINTF_SHARED + PRINTF_FLOAT,
                Some(Family::Printf) => PRINTF_SHARED,
                Some(Family::Scanf) => SCANF_SHARED,
                None => 0,
            });
        for part in kept {
            outcome.shrink(part, left);
            left = left - evidence.parts().range(part).map_or(left, |range| range.size().min(left));
        }
    }

    let mut flags = "--specs=nano.specs".to_owned();
    let mut settings = vec!["CONFIG_NEWLIB_LIBC_NANO=y"];
    if prints_floats {
        flags += " -u _printf_float";
        settings.push("CONFIG_NEWLIB_LIBC_FLOAT_PRINTF=y");
    }
    let toolchain = &evidence.toolchain;
    let change = match toolchain.build {
        BuildSystem::Zephyr => kconfig(settings),
        _ if toolchain.compiler == Some(Compiler::Clang) => {
            let step = "link `-lc_nano` in place of `-lc`".to_owned();
            let link = if prints_floats { "-u _printf_float" } else { "" };
            toolchain.add_flags("-isystem NEWLIB/include/newlib-nano", link).after(step)
        }
        // The headers differ too, in the layout of `struct _reent`.
        _ => toolchain.add_flags("--specs=nano.specs", &flags),
    };
    let mut loss =
        "`%lld`, `%zu` and the other formats of C99, and `%f` in scanf; a faster malloc".to_owned();
    if has_cpp_library {
        loss += "; and C++ exceptions, as nano's libstdc++ aborts where it would throw";
    }
    let floats = prints_floats.then(|| {
        let places = count(float_formats.len(), "place");
        format!("floating point is printed in {places}, so the figure keeps that")
    });
    let entries = ["printf", "scanf", "alloc"].into_iter();
    let callers = entries.flat_map(|word| {
        let mut functions = evidence.functions_holding(word);
        functions.retain(|&function| !evidence.is_own(function));
        evidence.own_references(&functions)
    });
    let proposal = Proposal::new("link newlib-nano in place of newlib", change)
        .frees(evidence.freed_in(&outcome))
        .note(floats)
        .at(callers.map(|link| evidence.call_site(&link)))
        .gives_up(loss);
    vec![proposal]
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
