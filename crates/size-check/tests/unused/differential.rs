//! Links the same objects with and without `--gc-sections`, and takes the linker as the truth.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use size_check_elf::{Elf, Symbol, SymbolKind, SymbolPlace};
use size_check_testkit::{Linker, Project, Run};

use crate::compiler::{CORTEX_M4, Compiler, NO_PIE, PIE, Platform, SECTION_FLAGS, programs};
use crate::support::{image, list, text, unused};

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn c_on_cortex_m4() {
    compare_every_build(CORTEX_M4, "main.c");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, libstdc++ for newlib and clang-19"]
fn cpp_on_cortex_m4() {
    compare_every_build(CORTEX_M4, "main.cpp");
}

/// With flash at 0, small numbers read like addresses.
#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn c_on_cortex_m0_with_flash_at_zero() {
    compare_every_build(Platform::CortexM(&["-mcpu=cortex-m0"], 0), "main.c");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn c_on_cortex_m33_with_no_literal_pools() {
    let flags = &["-mcpu=cortex-m33", "-mfloat-abi=soft", "-mpure-code"];
    compare_every_build(Platform::CortexM(flags, 0x1000_0000), "main.c");
}

#[test]
#[ignore = "needs gcc and clang-19"]
fn c_on_x86_64() {
    [PIE, NO_PIE].into_iter().for_each(|platform| compare_every_build(platform, "main.c"));
}

#[test]
#[ignore = "needs g++ and clang-19"]
fn cpp_on_x86_64() {
    [PIE, NO_PIE].into_iter().for_each(|platform| compare_every_build(platform, "main.cpp"));
}

#[test]
#[ignore = "needs gcc, to link for x86-64 Linux"]
fn nothing_is_left_in_rust_that_was_collected_after_lto() {
    let project = Project::new(Linker::Lld);
    let mut rustc = project.command("rustc");
    rustc.args(["-Copt-level=s", "-Clto", "-Clink-arg=-Wl,-Map=fw.map", "-o", "fw.elf"]);
    Run::of(rustc.arg(programs().join("shapes.rs"))).expect_status(0);
    for inputs in [&["fw.elf", "--map", "fw.map"][..], &["fw.elf"]] {
        let report = unused(&project, inputs);
        let loose = list(&report, "unused").iter().filter(|item| text(item, "verdict") != "stuck");
        assert_eq!(loose.map(describe).collect::<Vec<_>>(), [""; 0], "{inputs:?}");
        assert_eq!(report["savings"]["FLASH"], 0);
    }
}

fn compare_every_build(platform: Platform, main: &str) {
    let is_hosted = matches!(platform, Platform::X86_64(_));
    let sources = [main, "drivers.c", "traps.c", "startup.c"];
    let sources = &sources[..sources.len() - usize::from(is_hosted)];
    let mut faults = Vec::new();
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        for level in ["-Os", "-O2"] {
            let project = Project::new(Linker::Lld);
            let flags = [&SECTION_FLAGS[..], &[level]].concat();
            let compile =
                |source| platform.compile(&project, compiler, &programs().join(source), &flags);
            let objects: Vec<_> = sources.iter().map(compile).collect();
            let objects: Vec<_> = objects.iter().map(String::as_str).collect();
            for linker in [Linker::Gnu, Linker::Lld] {
                // With no DWARF, the ELF alone tells as little as it ever does.
                let whole = [&objects[..], &["-Wl,--strip-debug"]].concat();
                platform.link(&project, linker, "whole", &whole).expect_status(0);
                let collected = [&whole[..], &["-Wl,--gc-sections"]].concat();
                platform.link(&project, linker, "collected", &collected).expect_status(0);
                let build =
                    format!("{main} {} {compiler:?} {level} {linker:?}", platform.flags()[0]);
                let found = compare(&project, is_hosted, &build);
                faults.extend(found.into_iter().map(|fault| format!("{build}: {fault}")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Prints the build's figures, and returns what falls short.
fn compare(project: &Project, is_hosted: bool, build: &str) -> Vec<String> {
    let script: &[&str] = if is_hosted { &[] } else { &["-T", "link.ld"] };
    let with_map = |name: &str| {
        let (elf, map) = (format!("{name}.elf"), format!("{name}.map"));
        unused(project, &[&[&*elf, "--map", &map], script].concat())
    };
    let truth = Truth::of(&project.read("whole.elf"), &project.read("collected.elf"));
    let (mapped, alone) = (with_map("whole"), unused(project, &["whole.elf"]));
    let mut faults = Vec::new();
    let mut require = |holds: bool, fault: String| faults.extend((!holds).then_some(fault));

    let removable = |item: &&Value| text(item, "verdict") == "removable";
    let probable_function =
        |item: &&Value| text(item, "verdict") == "probable" && text(item, "kind") == "function";
    let wrong = (list(&mapped, "unused").iter().filter(removable)).chain(
        list(&alone, "unused").iter().filter(|item| removable(item) || probable_function(item)),
    );
    for item in wrong {
        require(truth.was_removed(item), format!("{} is live", describe(item)));
    }
    let collected = [with_map("collected"), unused(project, &["collected.elf"])];
    for item in collected.iter().flat_map(|report| list(report, "unused")) {
        let is_wrong = removable(&item) || probable_function(&item);
        require(!is_wrong, format!("the collected image has {}", describe(item)));
    }
    for (report, expected) in [(&mapped, "missing"), (&collected[0], "present")] {
        require(report["flags"]["gc_sections"] == expected, format!("--gc-sections is {expected}"));
    }

    let [found_with_map, found_alone] = [&mapped, &alone].map(|report| truth.share_found(report));
    require(found_with_map >= 95.0, format!("with the map {}", truth.missed(&mapped)));
    require(found_alone >= 90.0, format!("from the ELF alone {}", truth.missed(&alone)));
    let mut figures = format!("{build}: found {found_with_map:.1}%, alone {found_alone:.1}%");
    let [before, after] =
        ["whole.elf", "collected.elf"].map(|elf| image(project, &["top", elf], script));
    // lld fills up to a page boundary in a hosted program, whatever the program holds.
    let page_padding = |elf: &str| {
        let bytes = project.read(elf);
        let elf = Elf::parse(&bytes).expect("it is an ELF");
        elf.section_named(".relro_padding").map_or(0.0, |section| section.size().0 as f64)
    };
    for (before, after) in list(&before, "regions").iter().zip(list(&after, "regions")) {
        let region = text(before, "name");
        let padding = if region == "RAM" {
            page_padding("whole.elf") - page_padding("collected.elf")
        } else {
            0.0
        };
        let real = number(&before["used"]) - number(&after["used"]) - padding;
        let predicted = number(&mapped["savings"][region]);
        figures += &format!(", {region} {predicted} of {real} B");
        require(
            (predicted - real).abs() <= real / 10.0,
            format!("{region}: {predicted} for {real} B"),
        );
    }
    println!("{figures}");
    faults
}

fn describe(item: &Value) -> String {
    format!("`{}`, called {},", text(item, "symbol"), text(item, "verdict"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("it is a number")
}

/// The symbols that the linker removed: one name and size for each address.
struct Truth(HashMap<u64, (String, u64)>);

impl Truth {
    fn of(whole: &[u8], collected: &[u8]) -> Self {
        let [whole, collected] =
            [whole, collected].map(|bytes| Elf::parse(bytes).expect("it is an ELF"));
        // Linkers make hidden symbols local, and do not agree on the file that they then follow.
        let key = |symbol: &Symbol| (symbol.name().into_owned(), symbol.size);
        let kept: HashSet<_> = placed(&collected).map(|symbol| key(&symbol)).collect();
        let mut removed = HashMap::new();
        for symbol in placed(&whole).filter(|symbol| !kept.contains(&key(symbol))) {
            let entry = removed.entry(symbol.address.value()).or_insert((String::new(), 0));
            if symbol.size.0 >= entry.1 {
                *entry = (symbol.name().into_owned(), symbol.size.0);
            }
        }
        // Statics of one name and size cannot be told apart, so those that lost a twin count too.
        let mut twins: HashMap<_, (Vec<u64>, usize)> = HashMap::new();
        placed(&whole).for_each(|s| twins.entry(key(&s)).or_default().0.push(s.address.value()));
        placed(&collected).for_each(|symbol| twins.entry(key(&symbol)).or_default().1 += 1);
        for ((name, _), (addresses, _)) in twins.iter().filter(|(_, (all, kept))| all.len() > *kept)
        {
            for &address in addresses {
                removed.entry(address).or_insert((name.clone(), 0));
            }
        }
        Self(removed)
    }

    fn was_removed(&self, item: &Value) -> bool {
        self.0.contains_key(&address(item))
    }

    fn unfound(&self, report: &Value) -> impl Iterator<Item = &(String, u64)> {
        let loose = list(report, "unused").iter().filter(|item| text(item, "verdict") != "stuck");
        let found: HashSet<_> = loose.map(address).collect();
        self.0.iter().filter(move |(address, _)| !found.contains(address)).map(|(_, symbol)| symbol)
    }

    fn share_found(&self, report: &Value) -> f64 {
        let all: u64 = self.0.values().map(|(_, size)| size).sum();
        let missed: u64 = self.unfound(report).map(|(_, size)| size).sum();
        100.0 * (all - missed) as f64 / all as f64
    }

    fn missed(&self, report: &Value) -> String {
        let mut missed: Vec<_> = self.unfound(report).collect();
        missed.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        missed.truncate(8);
        format!("only {:.1}% are found, and not {missed:?}", self.share_found(report))
    }
}

fn placed<'a>(elf: &'a Elf) -> impl Iterator<Item = Symbol<'a>> {
    elf.symbols().filter(|symbol| {
        matches!(symbol.kind, SymbolKind::Function | SymbolKind::Object)
            && matches!(symbol.place, SymbolPlace::Section(_))
    })
}

fn address(item: &Value) -> u64 {
    item["address"].as_u64().expect("an item of an image has an address")
}
