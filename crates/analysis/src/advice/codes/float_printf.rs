//! `float-printf`: the code that prints and scans floating-point numbers.

use size_check_base::{Size, count};

use crate::advice::evidence::Evidence;
use crate::advice::formats;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::{Cut, PartId};
use crate::advice::toolchain::{BuildSystem, kconfig};

/// picolibc 1.8's `__i_vfprintf` is this share of the size of its `__d_vfprintf`, in percent.
const INTEGER_ONLY_SHARE: u64 = 39;

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let in_c = [newlib_nano, picolibc, pico_sdk, zephyr].into_iter().filter_map(|it| it(evidence));
    let in_c = in_c.map(|proposal| match formats::using(evidence, formats::is_float) {
        sites if sites.is_empty() => {
            proposal.note("no format string in the image has `%f`, `%e` or `%g`".to_owned())
        }
        sites => {
            let places = count(sites.len(), "place");
            let step = format!("use scaled integers in the {places} with a floating-point format");
            Proposal { change: proposal.change.after(step), ..proposal }.at(sites)
        }
    });
    let in_c = in_c.map(|it| it.gives_up("`%f`, `%e` and `%g`, which then show no number"));
    in_c.chain(rust(evidence)).collect()
}

const MESSAGE: &str = "drop printf's support for floating point";

fn newlib_nano(evidence: &Evidence) -> Option<Proposal> {
    let names = ["_printf_float", "_scanf_float"].into_iter();
    let names: Vec<_> = names.filter(|name| evidence.named(name).is_some()).collect();
    // `_printf_float` prints, and `_scanf_float` scans.
    let verbs =
        names.first().map(|_| names.iter().map(|name| name[1..].trim_end_matches("_float")))?;
    let quoted = |all: Vec<String>| format!("`{}`", all.join("` and `"));
    let change = match evidence.toolchain.build {
        BuildSystem::Zephyr => {
            kconfig(verbs.map(|it| format!("CONFIG_NEWLIB_LIBC_FLOAT_{}=n", it.to_uppercase())))
        }
        BuildSystem::Riot => {
            let modules = quoted(verbs.map(|verb| format!("{verb}_float")).collect());
            Change::in_words(format!("remove {modules} from USEMODULE"))
        }
        _ => {
            let flags = quoted(names.iter().map(|name| format!("-u {name}")).collect());
            Change::in_words(format!("remove {flags} from the link's flags"))
        }
    };
    let removed = evidence.all_named(names);
    Some(Proposal::new(MESSAGE, change).frees(evidence.freed_by(Cut { removed, ..Cut::default() })))
}

fn picolibc(evidence: &Evidence) -> Option<Proposal> {
    let engines = ["__d_vfprintf", "__f_vfprintf", "__d_vfscanf", "__f_vfscanf"];
    let engines = evidence.all_named(engines);
    engines.first()?;
    let needs = evidence.all_named(["strnlen", "strlen"]);
    let replaced = engines.iter().map(|&engine| (engine, needs.clone())).collect();
    let mut outcome = evidence.collector.after(Cut { replaced, ..Cut::default() });
    for &engine in &engines {
        let size = evidence.parts().range(engine)?.size();
        outcome.shrink(engine, Size(size.0 * INTEGER_ONLY_SHARE / 100));
    }
    let change = match evidence.toolchain.build {
        BuildSystem::Zephyr => kconfig(["CONFIG_PICOLIBC_IO_FLOAT=n"]),
        _ => evidence.toolchain.add_flags("", "-DPICOLIBC_INTEGER_PRINTF_SCANF"),
    };
    let note = "picolibc's printf for integers cannot print a `long long` either".to_owned();
    Some(Proposal::new(MESSAGE, change).frees(evidence.freed_in(&outcome)).note(note))
}

fn pico_sdk(evidence: &Evidence) -> Option<Proposal> {
    let is_converter = |&function: &PartId| {
        let name = evidence.name_of(function);
        ["_ftoa", "_etoa"].contains(&name.split('.').next().unwrap_or_default())
    };
    let mut removed = evidence.functions_holding("toa");
    removed.retain(is_converter);
    removed.first().filter(|_| evidence.toolchain.build == BuildSystem::PicoSdk)?;
    let change = evidence.toolchain.add_flags("-DPICO_PRINTF_SUPPORT_FLOAT=0", "");
    Some(Proposal::new(MESSAGE, change).frees(evidence.freed_by(Cut { removed, ..Cut::default() })))
}

/// The conversion is inlined into `cbvprintf`, so it has no size of its own.
fn zephyr(evidence: &Evidence) -> Option<Proposal> {
    let is_on = evidence.has_kconfig("CONFIG_CBPRINTF_FP_SUPPORT")
        && !evidence.functions_holding("cbvprintf").is_empty();
    is_on.then(|| Proposal::new(MESSAGE, kconfig(["CONFIG_CBPRINTF_FP_SUPPORT=n"])))
}

fn rust(evidence: &Evidence) -> Option<Proposal> {
    let mut removed = evidence.functions_holding("4core3fmt5float");
    removed.extend(evidence.functions_holding("4core3num7flt2dec"));
    removed.first()?;
    let is_library = |part| evidence.name_of(part).trim_start_matches('<').starts_with("core::");
    let sites = evidence.own_ways_to(&removed, is_library);
    let help = "format scaled integers, as in `(volts * 1000.0) as i32`, and no `f32` or `f64`; \
                a derived `Debug` formats its fields too";
    let proposal = Proposal::new("format no floating-point numbers", Change::in_words(help))
        .frees(evidence.freed_by(Cut { removed, ..Cut::default() }))
        .at(sites.iter().map(|link| evidence.site(link)))
        .gives_up("the decimal point, and the range of a floating-point number");
    Some(proposal)
}
