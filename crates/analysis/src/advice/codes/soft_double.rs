//! `soft-double`: arithmetic in `double`, which library routines carry out.

use size_check_base::{Size, count};

use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::{Cut, PartId};
use crate::advice::toolchain::Compiler;

/// The routines of the Arm run-time ABI, each without `__aeabi_`, and the one for `float`.
#[rustfmt::skip]
const ROUTINES: &[(&str, Option<&str>)] = &[
    ("dadd", Some("fadd")), ("dsub", Some("fsub")), ("drsub", Some("frsub")),
    ("dmul", Some("fmul")), ("ddiv", Some("fdiv")),
    ("dcmpeq", Some("fcmpeq")), ("dcmplt", Some("fcmplt")), ("dcmple", Some("fcmple")),
    ("dcmpge", Some("fcmpge")), ("dcmpgt", Some("fcmpgt")), ("dcmpun", Some("fcmpun")),
    ("d2iz", Some("f2iz")), ("d2uiz", Some("f2uiz")), ("i2d", Some("i2f")), ("ui2d", Some("ui2f")),
    ("f2d", None), ("d2f", None),
];

/// Each has a version for `float`, with an `f` at its end.
const MATH: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 expm1 log log2 log10 \
                    log1p pow sqrt cbrt hypot fmod remainder floor ceil round trunc lround rint \
                    nearbyint fabs fmin fmax";

/// With an FPU, newlib's functions for `float` take this share of those for `double`, in percent.
const FLOAT_MATH_SHARE: u64 = 76;

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let routine = |name: &str| evidence.named(&format!("__aeabi_{name}"));
    let routines: Vec<_> = ROUTINES.iter().filter_map(|&(name, _)| routine(name)).collect();
    let library_math = |name| evidence.named(name).filter(|&part| !evidence.is_own(part));
    let math: Vec<_> = MATH.split(' ').filter_map(library_math).collect();
    let mut calls = evidence.own_references(&[&routines[..], &math].concat());
    // Without a map, Rust's routines are not told from the project's code.
    calls.retain(|link| !evidence.name_of(link.from).contains("compiler_builtins"));
    if routines.is_empty() || calls.is_empty() {
        return Vec::new();
    }

    // Each call stands for the moves around it. An instruction or a call takes its own place.
    let cut = Cut { code: evidence.instructions(&calls), ..Cut::default() };
    let mut outcome = evidence.collector.after(cut);
    // Printing a floating-point number keeps them, for one.
    let arithmetic = ["dadd", "dmul", "ddiv"].into_iter().filter_map(routine);
    if arithmetic.into_iter().all(|part| outcome.keeps(part)) {
        return Vec::new();
    }

    let is_called = |part: PartId| calls.iter().any(|link| link.to == part);
    let lacks_math = MATH.split(' ').any(|name| {
        library_math(name).is_some_and(is_called) && evidence.named(&format!("{name}f")).is_none()
    });
    let lacks_routine = ROUTINES.iter().any(|&(name, single)| {
        routine(name).is_some_and(is_called) && single.is_some_and(|it| routine(it).is_none())
    });
    let has_fpu = evidence.elf.architecture.has_fpu
        || evidence.own_units().any(|unit| unit.producer.contains("-mfloat-abi=hard"));
    let gone: Vec<_> = outcome.gone().collect();
    let size_of = |part| evidence.parts().range(part).map_or(Size::ZERO, |range| range.size());
    if lacks_math {
        let mut is_routine = vec![false; evidence.parts().len()];
        for &routine in &routines {
            let reached = evidence.collector.reached_from(routine);
            is_routine.iter_mut().zip(reached).for_each(|(own, reached)| *own |= reached);
        }
        for &part in gone.iter().filter(|part| !is_routine[part.index()]) {
            outcome.shrink(part, Size(size_of(part).0 * FLOAT_MATH_SHARE / 100));
        }
    }
    let is_known = has_fpu || !(lacks_routine || lacks_math);
    let unknown = (!is_known).then(|| {
        let now = gone.iter().map(|&part| size_of(part)).sum::<Size>().exact();
        format!("they take {now}; with no FPU, smaller routines for `float` take their place")
    });

    let toolchain = &evidence.toolchain;
    let in_c = "write `float` for `double` and `sinf` for `sin` at these places";
    let change = match toolchain.compiler {
        Some(Compiler::Rustc) => Change::in_words("write `f32` for `f64` at these places"),
        Some(Compiler::Gcc) => toolchain
            .add_flags("-fsingle-precision-constant -Wdouble-promotion", "")
            .after(in_c.to_owned()),
        _ => toolchain
            .add_flags("-Wdouble-promotion", "")
            .after(format!("{in_c}, and `0.5f` for `0.5`")),
    };
    let functions = count(calls.chunk_by(|a, b| a.from == b.from).count(), "function");
    let proposal = Proposal::new(format!("compute in single precision in {functions}"), change)
        .frees(is_known.then(|| evidence.freed_in(&outcome)))
        .note(unknown)
        .at(calls.iter().map(|link| evidence.call_site(link)))
        .gives_up("precision: results have 7 digits in place of 16");
    vec![proposal]
}
