//! The errors of GNU ld and lld among a build's output.

use size_check_base::Size;
use size_check_linker::{Dialect, LinkFailure, Script};

fn overflows(failure: &LinkFailure) -> Vec<String> {
    failure.overflows.iter().map(ToString::to_string).collect()
}

#[test]
fn each_linker_s_figure_is_found_whatever_it_is_called() {
    let gnu = ["ld", "/opt/my tools/bin/ld.bfd", r"c:\gcc\bin\ld.exe", "[2/2] arm-none-eabi-ld"];
    for program in gnu {
        let failure = LinkFailure::read(&format!(
            "{program}: a.elf section `.bss' will not fit in region `RAM'\r\n\
             {program}: region `FLASH' overflowed by 1 byte\r\n"
        ));
        assert_eq!(overflows(&failure), ["RAM overflows", "FLASH overflows by 1 B"]);
        assert_eq!(failure.linker, Some((Dialect::Gnu, program.to_owned())));
    }
    for program in ["ld.lld", "ld.lld-19", "  = note: rust-lld", "ld"] {
        let line = |size| {
            format!(
                "{program}: error: section '.a' will not fit in region 'ROM': overflowed by {size} bytes\n"
            )
        };
        let failure = LinkFailure::read(&[line(8), line(1331), line(40)].concat());
        assert_eq!(overflows(&failure), ["ROM overflows by 1,331 B"]);
        assert_eq!(failure.linker.unwrap().0, Dialect::Lld);
    }
}

#[test]
fn a_move_of_the_location_counter_backwards_has_its_distance() {
    for line in [
        "ld:link.ld:12 cannot move location counter backwards (from 20010040 to 20010000)",
        "ld.lld: error: a.ld:9: unable to move location counter (0x20010040) backward to 0x20010000 for section '.heap'",
    ] {
        let passed = LinkFailure::read(line).passed_address.expect(line);
        assert_eq!((passed.address, passed.excess), (0x2001_0000, Size(0x40)));
    }
}

#[test]
fn other_output_is_not_about_room() {
    let overflow = "ld: region `FLASH' overflowed by 4 bytes\n";
    for output in [
        "main.c:3: error: region `FLASH' overflowed by 4 bytes",
        "link.ld: region `FLASH' overflowed by 4 bytes",
        "ld: warning: region `FLASH' overflowed by 4 bytes",
        "ld: main.o: additional relocation overflows omitted from the output",
        &format!(
            "ld: main.o: in function `main':\nmain.c:2: undefined reference to `f'\n{overflow}"
        ),
        &format!("ld.lld: error: duplicate symbol: f\n{overflow}"),
    ] {
        assert!(!LinkFailure::read(output).is_about_room(&Script::default()), "{output}");
    }
    let warned = format!("ld: warning: cannot find entry symbol start\n{overflow}");
    assert!(LinkFailure::read(&warned).is_about_room(&Script::default()));
}
