//! What is not a linked ELF gets exit 2 and one message with the file and the cause.

use size_check_testkit::Section;
use size_check_testkit::cli::*;

#[test]
fn each_kind_of_wrong_file_is_named() {
    let project = configured(&[], "");
    let elf = project.read("fw.elf");
    project.write("empty.elf", "");
    project.write("header.elf", &elf[..20]);
    project.write("cut.elf", &elf[..elf.len() - 1]);
    project.write("folder.elf/x", "");
    project.objcopy(&["-O", "binary", "fw.elf", "fw.bin"]);
    project.objcopy(&["-O", "ihex", "fw.elf", "fw.hex"]);
    let cases = [
        ("missing.elf", "cannot read"),
        ("folder.elf", "not a regular file"),
        ("empty.elf", "is empty"),
        ("header.elf", "is truncated"),
        ("cut.elf", "is truncated"),
        ("link.ld", "not an ELF file"),
        ("startup.o", "has not been linked"),
        ("fw.bin", "raw binary"),
        ("fw.hex", "Intel HEX"),
    ];
    for (file, cause) in cases {
        for command in ["", "sections", "top"] {
            let run = run(&project, &format!("{command} {file} -T link.ld")).expect_status(2);
            let first = run.stderr.lines().next().unwrap();
            assert!(first.contains(&format!("`{file}`")) && first.contains(cause), "{first}");
            assert_eq!((run.stderr.matches("error:").count(), &*run.stdout), (1, ""));
        }
    }
}

#[test]
fn half_a_script_or_the_wrong_file_in_its_place_never_passes() {
    let project = configured(&[], "");
    let script = project.read_text("link.ld");
    project.write("sections.ld", &script[script.find("SECTIONS").unwrap()..]);
    project.write("nothing.ld", "/* to do */");
    let cases = [
        ("fw.elf -T sections.ld", "region `FLASH`, which is not declared"),
        ("fw.elf -T nothing.ld", "declares no memory region"),
        ("fw.elf -T fw.elf", "is an ELF file"),
        ("fw.elf --map fw.map", "map file of lld"),
        ("fw.elf --map link.ld", "not a map file"),
        ("tpo fw.elf", "did you mean `top`?"),
        ("-T link.ld", "there is no ELF"),
    ];
    for (arguments, cause) in cases {
        assert_refused(run(&project, arguments), cause);
    }
}

#[test]
fn one_unreadable_image_does_not_stop_the_others() {
    let others = "[image.lost]\nelf = 'lost.elf'\nlinker-script = []\n\
        [image.large]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nmax-bin = 1";
    let project = configured(&[object("a.c", [Section::constant("crc", 8)])], others);
    let report = run(&project, "--format json").expect_status(2).json();
    let statuses: Vec<_> = list(&report["images"]).iter().map(|image| &image["status"]).collect();
    assert_eq!(statuses, ["passed", "unchecked", "failed"]);
}
