use size_check_testkit::{Linker, Section};

use crate::firmware::{Build, Firmware};

const ERROR: &str = "error[forbidden-symbol]";

fn with_functions(names: &str) -> Firmware {
    let add = |firmware: Firmware, name| firmware.with(Section::function(name).nops(4));
    names.split_whitespace().fold(Firmware::cortex_m(), add)
}

fn forbidden(build: &Build, pattern: &str) -> Vec<String> {
    let findings = build.check_stating(&format!("forbid = ['{pattern}']")).all(ERROR);
    findings.iter().map(|finding| finding.text("symbol").to_owned()).collect()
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
