//! Holds each function's frame against the figure of the compiler that made it.
//!
//! `SIZE_CHECK_FRAMES_OF=FILE` also tries an ELF of your own that has `.stack_sizes`, as one has that
//! is built with `-Z emit-stack-sizes` or `-fstack-size-section`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{env, fs};

use size_check_analysis::{Convention, Conventions, FoundFiles, Image, Link, SourceRoot};
use size_check_elf::{Elf, SymbolKind};
use size_check_linker::Script;
use size_check_testkit::Project;

use crate::programs::{Program, UNITS};
use crate::toolchain::{self, CLANG, GCC, M0, M3, M4F, run};

/// Bytes, by the address of the function.
type Frames = BTreeMap<u64, u64>;

#[test]
#[ignore = "needs arm-none-eabi-gcc with newlib and libstdc++"]
fn frames_match_the_call_frame_information_of_newlib_and_libstdcxx() {
    for (core, libraries) in [(M4F, "-lstdc++ -lc -lm"), (M0, "-lc -lm")] {
        let project = toolchain::project();
        let rest = "-Wl,--no-whole-archive -lgcc \
            -Wl,--unresolved-symbols=ignore-all,-z,muldefs,--defsym=__dso_handle=0,-e,malloc";
        let link = format!("{GCC} -mthumb {core} -nostdlib -o fw.elf -Wl,--whole-archive");
        run(&project, &format!("{link} {libraries} {rest}"));
        let stated = call_frame_information(&project);
        compare(&format!("{core} {libraries}"), &project.read("fw.elf"), &stated, 1000);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19 and lld-19"]
fn frames_match_the_stack_sizes_of_llvm() {
    for (seed, core, level) in [(1, M0, "-O2"), (2, M3, "-Oz"), (3, M4F, "-O1")] {
        let project = toolchain::project();
        for (unit, source) in UNITS.iter().zip(Program::new(seed).sources) {
            // LLVM leaves out the bytes that a realignment may skip, and a constant `alloca`.
            let source = source.replace("_Alignas(32)", "").replace("USE(__builtin_alloca", "(");
            project.write(&format!("{unit}.c"), source);
        }
        toolchain::build(&project, CLANG, core, &format!("{level} -fstack-size-section"), &UNITS);
        let file = project.read("fw.elf");
        compare(&format!("{CLANG} {core} {level}"), &file, &stack_sizes(&file), 50);
    }
    if let Ok(path) = env::var("SIZE_CHECK_FRAMES_OF") {
        let file = fs::read(&path).unwrap();
        compare(&path, &file, &stack_sizes(&file), 1);
    }
}

/// The largest distance of the frame's address from SP. A function is left out if it counts from
/// its frame pointer, since the table then no longer follows SP. So is assembly whose one table
/// covers several functions.
fn call_frame_information(project: &Project) -> Frames {
    let listing = run(project, "arm-none-eabi-readelf --debug-dump=frames-interp fw.elf");
    let file = project.read("fw.elf");
    let elf = Elf::parse(&file).unwrap();
    let functions = elf.symbols().filter(|symbol| symbol.kind == SymbolKind::Function);
    let starts: BTreeSet<_> = functions.map(|function| function.address.value()).collect();
    let frame = |table: &str| {
        let (start, end) = table.split_once(" pc=")?.1.lines().next()?.split_once("..")?;
        let [start, end] = [start, end].map(|it| u64::from_str_radix(it, 16).unwrap());
        let rules = table.lines().skip(2).filter_map(|row| row.split_whitespace().nth(1));
        let distances = rules.map(|rule| rule.strip_prefix("r13+")?.parse::<u64>().ok());
        let most = distances.collect::<Option<Vec<_>>>()?.into_iter().max().unwrap_or(0);
        starts.range(start..end.max(start)).eq([&start]).then_some((start, most))
    };
    listing.split("\n\n").filter_map(frame).filter(|&(start, _)| start != 0).collect()
}

/// Each entry of the section is an address, and a size in ULEB128.
fn stack_sizes(file: &[u8]) -> Frames {
    let elf = Elf::parse(file).unwrap();
    let mut bytes = elf.section_named(".stack_sizes").expect("it has the section").contents;
    let mut frames = Frames::new();
    while let Some((address, rest)) = bytes.split_first_chunk() {
        let size;
        (size, bytes) = rest.split_at(rest.iter().position(|&byte| byte < 0x80).unwrap() + 1);
        let size = size.iter().rev().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f));
        frames.insert(u64::from(u32::from_le_bytes(*address) & !1), size);
    }
    frames
}

#[track_caller]
fn compare(label: &str, file: &[u8], stated: &Frames, least_count: usize) {
    let elf = Elf::parse(file).unwrap();
    let (script, root, found) = (Script::default(), SourceRoot::default(), FoundFiles::default());
    let link = Link {
        elf_path: Path::new("fw.elf"),
        script: &script,
        map_regions: None,
        map_file: None,
        failure: None,
        is_preliminary: false,
        root: &root,
        objects: &[],
        find_file: &|_| None,
    };
    let image = Image::new(&elf, link, Vec::new(), Conventions::new(Convention::NONE), &found);

    let (mut equal, mut above, mut below) = (0, Vec::new(), Vec::new());
    for frame in image.calls().unwrap().frames() {
        let Some(&size) = stated.get(&frame.function.address.value()) else { continue };
        let difference = format!("{}: {} B for {size} B", frame.function.linked, frame.size.0);
        match frame.size.0.cmp(&size) {
            std::cmp::Ordering::Equal => equal += 1,
            std::cmp::Ordering::Greater => above.push(difference),
            std::cmp::Ordering::Less => below.push(difference),
        }
    }
    let count = equal + above.len() + below.len();
    println!("{label}: {equal} of {count} equal, of {} stated; above: {above:#?}", stated.len());
    assert!(below.is_empty(), "{label}: {below:#?}");
    assert!(count >= least_count && count * 100 >= stated.len() * 98, "{label}: only {count}");
    assert!(equal * 100 >= count * 98, "{label}: {equal} of {count} are equal");
}
