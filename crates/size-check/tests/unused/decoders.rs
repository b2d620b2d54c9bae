//! Holds the decoders against objdump, on whole C libraries.

mod flow;

use std::collections::{BTreeSet, HashMap};

use size_check_base::{Address, AddressRange};
use size_check_elf::{Code, Elf, MarkKind, SymbolKind, SymbolPlace, Usage};
use size_check_testkit::{Linker, Project, Run};

use crate::compiler::{CORTEX_M4, NO_PIE, Platform};

/// An instruction's address, what it does, and the address that it names.
type Found = BTreeSet<(u64, &'static str, u64)>;

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn thumb_references_and_flow_match_objdump_on_all_of_newlib() {
    let cores: [&[&str]; 5] = [
        &["-mcpu=cortex-m0"],
        CORTEX_M4.flags(),
        &["-mcpu=cortex-m7", "-mfloat-abi=hard", "-mfpu=fpv5-d16"],
        &["-mcpu=cortex-m23"],
        &["-mcpu=cortex-m55", "-mfloat-abi=hard"],
    ];
    for flags in cores {
        let platform = Platform::CortexM(flags, 0);
        let (project, listing) = link_whole(platform, &["-lc", "-lm", "-lgcc"]);
        let expected = thumb_listing(&listing);
        let bytes = project.read("all.elf");
        let elf = Elf::parse(&bytes).expect("it is an ELF");
        flow::assert_matches(flags[0], &elf, &thumb_code(&elf), &listing, flow::of_thumb);
        let mut found = thumb_references(&elf);
        // The decoder also pairs halves that branches and copies part, which a listing cannot show.
        found.retain(|reference| reference.1 != "pair" || expected.contains(reference));
        assert_same(flags[0], &found, &expected);
    }
}

#[test]
#[ignore = "needs gcc and the static C library"]
fn x86_64_references_and_flow_match_objdump_on_all_of_glibc() {
    let (project, listing) = link_whole(
        NO_PIE,
        &[
            "-static",
            "-lc",
            "-Wl,--defsym=_init=0,--defsym=_fini=0,--defsym=_DYNAMIC=0,--defsym=_start=0",
        ],
    );
    let bytes = project.read("all.elf");
    let elf = Elf::parse(&bytes).expect("it is an ELF");
    let is_function = |symbol: &size_check_elf::Symbol| symbol.kind == SymbolKind::Function;
    let functions = elf.symbols().filter(is_function).filter(|s| s.place != SymbolPlace::Imported);
    let functions = AddressRange::joined(functions.map(|s| s.range()), size_check_base::Size::ZERO);
    flow::assert_matches("x86-64", &elf, &functions, &listing, flow::of_x86_64);

    let mut found = Found::new();
    for &range in functions.iter().filter(|range| !range.is_empty()) {
        let code = decode(&elf, range);
        assert!(!code.is_garbled, "{range}");
        found.extend(code.references.iter().filter_map(|reference| {
            let kind = match reference.usage {
                Usage::Branch => "branch",
                Usage::Access | Usage::Relative => "memory",
                _ => return None,
            };
            Some((reference.site.value(), kind, reference.target.value()))
        }));
    }
    let mut expected = Found::new();
    for (site, mnemonic, operands) in instructions(&listing) {
        let words =
            || mnemonic.split(' ').chain(operands.split(' ')).filter(|word| !word.is_empty());
        let is_branch = words().any(|w| w.starts_with('j') || w == "call" || w.starts_with("loop"));
        let after = functions.partition_point(|range| range.start <= Address::new(site));
        let absolute = || {
            let operand =
                operands.trim().split(',').find(|o| o.starts_with("0x") && !o.contains('('));
            operand.and_then(hex).filter(|_| !operands.contains('('))
        };
        if !functions[..after].last().is_some_and(|range| range.contains(Address::new(site))) {
            continue;
        } else if let Some((_, target)) = operands.split_once("# ") {
            expected.extend(hex(target).map(|target| (site, "memory", target)));
        } else if is_branch && operands.ends_with('>') {
            let target = words().rev().nth(1).and_then(hex);
            expected.extend(target.map(|target| (site, "branch", target)));
        } else {
            expected.extend(absolute().map(|target| (site, "memory", target)));
        }
    }
    assert_same("x86-64", &found, &expected);
}

/// Links every member of `libraries` into `all.elf`, and disassembles it.
fn link_whole(platform: Platform, libraries: &[&str]) -> (Project, String) {
    let project = Project::new(Linker::Gnu);
    let mut gcc = platform.tool(&project, "gcc");
    gcc.args(platform.flags()).args(["-nostdlib", "-o", "all.elf", "-Wl,--whole-archive"]);
    gcc.args(libraries).arg("-Wl,--unresolved-symbols=ignore-all,-z,muldefs,--strip-debug");
    Run::of(&mut gcc).expect_status(0);
    let mut objdump = platform.tool(&project, "objdump");
    let listing = Run::of(objdump.args(["-d", "--no-show-raw-insn", "all.elf"])).expect_status(0);
    (project, listing.stdout)
}

fn decode(elf: &Elf, range: AddressRange) -> Code {
    let section = elf.loaded_section_at(range.start).expect("code is loaded");
    let parts = [(range.start, section.contents_at(range))];
    // With no literals read, a value can only come from a MOVW/MOVT pair.
    elf.processor().expect("there is a decoder").references(&parts, &|_| None)
}

/// The runs of instructions between the mapping symbols.
fn thumb_code(elf: &Elf) -> Vec<AddressRange> {
    let marks = elf.marks();
    let code = marks.iter().enumerate().filter(|(_, mark)| mark.kind == MarkKind::Code);
    let ranges = code.map(|(index, mark)| {
        let next = marks.get(index + 1).filter(|next| next.section == mark.section);
        let end = next.map_or(elf.sections[mark.section.0].run.end, |next| next.address);
        AddressRange { start: mark.address, end }
    });
    ranges.filter(|range| !range.is_empty()).collect()
}

fn thumb_references(elf: &Elf) -> Found {
    let mut found = Found::new();
    for range in thumb_code(elf) {
        let references = decode(elf, range).references;
        found.extend(references.iter().filter_map(|reference| {
            let kind = match reference.usage {
                Usage::Branch => "branch",
                Usage::Literal => "literal",
                Usage::Relative => "adr",
                Usage::Value | Usage::Base => "pair",
                Usage::Access | Usage::Indexed => return None,
            };
            Some((reference.site.value(), kind, reference.target.value()))
        }));
    }
    found
}

fn thumb_listing(listing: &str) -> Found {
    const CONDITIONS: &str = " l eq ne cs cc mi pl vs vc hi ls ge lt gt le";
    let mut expected = Found::new();
    let mut low_halves = HashMap::new();
    for (site, mnemonic, operands) in instructions(listing) {
        let mnemonic = mnemonic.split('.').next().unwrap_or_default();
        let is_form_of = |stem: &str| {
            mnemonic.strip_prefix(stem).is_some_and(|rest| CONDITIONS.split(' ').any(|c| c == rest))
        };
        let register = operands.split(',').next().unwrap_or_default();
        let immediate =
            || operands.split_once('#')?.1.split(['\t', ']']).next()?.parse::<i64>().ok();
        let from_pc = || ((site + 4) & !3).checked_add_signed(immediate().unwrap_or(0));
        if mnemonic.is_empty() {
            // Data ends the stretch of code that is decoded as one.
            low_halves.clear();
        } else if !is_form_of("movt") {
            low_halves.remove(register);
        }
        let reference = if is_form_of("b") || is_form_of("bl") || mnemonic.starts_with("cb") {
            let target = operands.split(" <").next().and_then(|text| text.rsplit(' ').next());
            target.and_then(hex).map(|target| ("branch", target))
        } else if operands.contains("[pc, #") || operands.contains("[pc]") {
            from_pc().map(|address| ("literal", address))
        } else if operands.contains(", pc, #") {
            let offset = immediate()
                .map(|offset| if mnemonic.starts_with("sub") { -offset } else { offset });
            offset
                .and_then(|offset| ((site + 4) & !3).checked_add_signed(offset))
                .map(|at| ("adr", at))
        } else if is_form_of("movw") {
            low_halves.insert(register, immediate().expect("MOVW has one") as u64);
            None
        } else if is_form_of("movt") {
            let high = immediate().expect("MOVT has one") as u64;
            low_halves.remove(register).map(|low| ("pair", high << 16 | low))
        } else {
            None
        };
        expected.extend(reference.map(|(kind, target)| (site, kind, target)));
    }
    expected
}

/// The address, mnemonic and operands of each line of a listing.
fn instructions(listing: &str) -> impl Iterator<Item = (u64, &str, &str)> {
    listing.lines().filter_map(|line| {
        let (address, instruction) = line.split_once(":\t")?;
        let (mnemonic, operands) = instruction.split_once(['\t', ' '])?;
        Some((hex(address)?, mnemonic, operands))
    })
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.split_whitespace().next()?.trim_start_matches("0x"), 16).ok()
}

#[track_caller]
fn assert_same(what: &str, found: &Found, expected: &Found) {
    let sample = |a: &Found, b: &Found| {
        a.difference(b).take(10).map(|r| format!("{r:x?}")).collect::<Vec<_>>()
    };
    let (missed, invented) = (sample(expected, found), sample(found, expected));
    assert!(
        missed.is_empty() && invented.is_empty(),
        "{what}: missed {missed:?}, invented {invented:?}"
    );
    assert!(expected.len() > 10_000, "{what}: only {} references", expected.len());
    println!("{what}: {} references", expected.len());
}
