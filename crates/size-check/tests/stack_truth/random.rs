//! No bound may be below what a random program takes in QEMU.
//!
//! `SIZE_CHECK_SEEDS=100..400` runs other seeds, and `SIZE_CHECK_KEEP=FOLDER` keeps what fails.

use std::path::Path;
use std::{env, fs};

use size_check_testkit::Project;
use size_check_testkit::cli::{list, run};

use crate::programs::{HANDLERS, Program, UNITS};
use crate::qemu;
use crate::toolchain::{self, CLANG, GCC, M0, M3, M4F};

/// Their number has no factor in common with that of the cores, so the seeds try every pair.
const BUILDS: [(&str, &str); 13] = [
    (GCC, "-O2 -g"),
    (GCC, "-Os -g -flto"),
    (CLANG, "-O2 -g"),
    (GCC, "-O0 -g"),
    (GCC, "-Os -g"),
    (CLANG, "-Oz -g -flto"),
    (GCC, "-O3 -g -flto"),
    (GCC, "-Og -g"),
    (GCC, "-O2"),
    (CLANG, "-O0 -g"),
    (GCC, "-O1 -g -fno-omit-frame-pointer"),
    (CLANG, "-Oz -g"),
    (CLANG, "-O2 -flto"),
];
const CORES: [&str; 3] = [M4F, M0, M3];
/// In 115, Clang folds a part of an index into a load. In 123 and 209, GCC merges functions of different
/// types, with and without their symbols.
const SEEDS: &str = "0..9,115..116,123..124,209..210";
const FIRST_IRQ: u64 = 16;

#[derive(Debug, Default)]
struct Tally {
    roots: usize,
    bounded: usize,
    exact: usize,
    whole_stacks_bounded: usize,
    too_low: Vec<String>,
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19, lld-19 and QEMU"]
fn no_bound_is_below_the_lowest_stack_pointer() {
    let seeds = env::var("SIZE_CHECK_SEEDS").unwrap_or(SEEDS.into());
    let mut tally = Tally::default();
    for range in seeds.split(',') {
        let (first, end) = range.split_once("..").expect("the seeds are ranges");
        (first.parse().unwrap()..end.parse().unwrap()).for_each(|seed| try_seed(seed, &mut tally));
    }
    println!("{tally:#?}");
    assert!(tally.too_low.is_empty(), "{:#?}", tally.too_low);
    assert!(tally.bounded * 2 > tally.roots, "too few bounds to show anything: {tally:?}");
}

fn try_seed(seed: usize, tally: &mut Tally) {
    let ((compiler, flags), core) = (BUILDS[seed % BUILDS.len()], CORES[seed % CORES.len()]);
    let label = format!("seed {seed}, {compiler} {core} {flags}");
    println!("{label}");
    let (program, project) = (Program::new(seed as u64), toolchain::project());
    for (unit, source) in UNITS.iter().zip(&program.sources) {
        project.write(&format!("{unit}.c"), source);
    }
    toolchain::build(&project, compiler, core, flags, &UNITS);
    let measured = qemu::measure(&project);
    let report = run(&project, "stack fw.elf -T link.ld --format json").json();
    let stack = &report["images"][0]["stack"];

    let known_faults = tally.too_low.len();
    let handlers = (0..HANDLERS)
        .map(|irq| (format!("irq{irq}"), FIRST_IRQ + irq as u64, program.chains[irq].as_slice()));
    for (name, exception, chain) in handlers.chain([("Reset_Handler".into(), 0, &[][..])]) {
        let root = list(&stack["roots"]).iter().find(|root| root["name"] == name);
        let root = root.unwrap_or_else(|| panic!("{label}: `{name}` is no root of\n{stack:#}"));
        let (bound, used) = (root["depth"].as_u64().unwrap(), measured.own[&exception]);
        tally.roots += 1;
        if root["bounded"] == true {
            tally.bounded += 1;
            tally.exact += usize::from(bound == used);
            if bound < used {
                tally.too_low.push(format!("{label}: {name} {chain:?}: {bound} B for {used} B"));
            }
        }
    }
    if let Some(worst) = stack["worst"].as_u64() {
        tally.whole_stacks_bounded += 1;
        if worst < measured.whole {
            tally.too_low.push(format!("{label}: in all, {worst} B for {} B", measured.whole));
        }
    }
    if tally.too_low.len() > known_faults {
        keep(&project, seed);
    }
}

fn keep(project: &Project, seed: usize) {
    let Some(folder) = env::var_os("SIZE_CHECK_KEEP") else { return };
    let folder = Path::new(&folder).join(seed.to_string());
    fs::create_dir_all(&folder).unwrap();
    for name in ["main.c", "other.c", "link.ld", "fw.elf"] {
        fs::write(folder.join(name), project.read(name)).unwrap();
    }
}
