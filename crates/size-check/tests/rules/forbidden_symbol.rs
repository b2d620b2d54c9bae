use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Linker, Section, Symbol};

const ERROR: &str = "error[forbidden-symbol]";

fn with_functions(names: &str) -> Firmware {
    let add = |firmware: Firmware, name| firmware.with(Section::function(name).nops(4));
    names.split_whitespace().fold(Firmware::cortex_m(), add)
}

fn forbidden(build: &Build, pattern: &str) -> Vec<String> {
    let findings = build.check_stating(&format!("forbid = ['{pattern}']")).all(ERROR);
    assert!(findings.len() <= 1, "one entry has one finding");
    let symbols = findings.iter().flat_map(|finding| finding.0["symbols"].as_array().unwrap());
    symbols.map(|name| name.as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_pattern_matches_whole_plain_and_demangled_names() {
    let names = "malloc mallocator _ZN3dsp3firEPfi _ZN4core3fmt5write17h0123456789abcdefE";
    for build in with_functions(names).builds() {
        build.check_stating("forbid = ['malloc']").only(ERROR).assert_says("(4 B)");
        assert_eq!(forbidden(&build, "dsp::*"), ["dsp::fir(float*, int)"]);
        assert_eq!(forbidden(&build, "core::fmt::write"), ["core::fmt::write"]);
        build.check_stating("forbid = ['alloc']").assert_sound();
    }
}

#[test]
fn each_named_set_finds_its_symbols_and_not_their_neighbours() {
    let sets = [
        ("@heap", "malloc _calloc_r _Znwj __rust_alloc", "_sbrk_stub pool_alloc"),
        ("@float-printf", "_printf_float _dtoa_r __d_vfprintf", "printf _printf_i"),
        ("@soft-double", "__aeabi_dmul __aeabi_f2d __adddf3 __ltdf2", "__aeabi_fmul __addsf3"),
        ("@cpp-exceptions", "__cxa_throw __gxx_personality_v0", "__cxa_atexit __cxa_pure_virtual"),
        (
            "@rust-fmt",
            "_ZN4core3fmt5write17h0123456789abcdefE _RNvNtCs1234_4core3fmt3num",
            "_ZN5defmt3fmt5write17h0123456789abcdefE",
        ),
    ];
    for (set, members, neighbours) in sets {
        let build = with_functions(members).build(Linker::Lld);
        assert_eq!(forbidden(&build, set).len(), members.split(' ').count(), "{set}");
        assert_eq!(forbidden(&with_functions(neighbours).build(Linker::Lld), set), [""; 0]);
    }
}

#[test]
fn a_function_that_was_collected_or_lies_in_rom_is_sound() {
    let collected = with_functions("malloc").flag("--gc-sections");
    let in_rom = Firmware::cortex_m().assign("malloc = 0x1fff0101;");
    for build in collected.builds().chain(in_rom.builds()) {
        build.check_stating("forbid = ['@heap']").assert_sound();
    }
}

#[test]
fn a_stripped_elf_cannot_pass() {
    for build in Firmware::cortex_m().builds() {
        build.stripped().check_stating("forbid = ['@heap']").assert_unchecked("no symbol table");
    }
}

fn with_doubles() -> Firmware {
    let alias = Symbol::function("__muldf3").sized(40);
    let multiply = Section::new(".text.mul", "ax").symbol(alias);
    Firmware::cortex_m()
        .startup_reads("_sidata _sdata _edata _sbss _ebss filter scale")
        .with(multiply.symbol(Symbol::function("__aeabi_dmul").sized(40)).nops(40))
        .with(Section::function("__aeabi_dadd").nops(10).instructions(&[0x70, 0x47]))
        .with(Section::function("__kernel_sin").call("__aeabi_dadd").instructions(&[0x70, 0x47]))
        .with(Section::function("filter").call("__kernel_sin").instructions(&[0x70, 0x47]))
        .with(Section::function("scale").call("__aeabi_dadd").instructions(&[0x70, 0x47]))
}

#[test]
fn an_entry_is_one_finding_with_its_total_and_the_code_that_pulls_it_in() {
    for build in with_doubles().builds() {
        let finding = build.check_stating("forbid = ['@soft-double']").only(ERROR);
        finding.assert_says("3 symbols (52 B)");
        let places = "pulled in by:\nscale → __aeabi_dadd\nfilter → __kernel_sin";
        assert_eq!(finding.0["notes"][1], places);
    }
}

#[test]
fn an_allowed_symbol_excuses_no_other_of_its_entry() {
    let build = with_doubles().build(Linker::Lld);
    let allowing = |patterns: &[&str]| {
        let entry = |pattern| format!("{{ code = 'forbidden-symbol', symbol = '{pattern}' }}");
        let entries: Vec<_> = patterns.iter().map(entry).collect();
        build.check_stating(&format!("forbid = ['@soft-double']\nallow = [{}]", entries.join(",")))
    };
    assert_eq!(allowing(&["*mul*"]).only(ERROR).text("symbol"), "__aeabi_dadd");
    allowing(&["__aeabi_dadd"]).only(ERROR).assert_says("2 symbols (40 B)");
    allowing(&["__*", "__aeabi_dadd"]).assert_sound();
}

#[test]
fn what_a_pure_virtual_function_pulls_in_is_not_blamed_on_a_flag() {
    let build = Firmware::cortex_m()
        .startup_reads("_sidata _sdata _edata _sbss _ebss __cxa_pure_virtual")
        .with(Section::function("__cxa_pure_virtual").call("__cxa_throw"))
        .with(Section::function("__cxa_throw").nops(4))
        .build(Linker::Lld);
    let finding = build.check_stating("forbid = ['@cpp-exceptions']").only(ERROR);
    assert_eq!(finding.fix("pure"), "extern \"C\" void __cxa_pure_virtual()");
    assert!(!finding.text("help").contains("-fno-exceptions"));
}
