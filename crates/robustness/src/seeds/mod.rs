//! Sound inputs for mutations to start from, made from `examples/` and with the test kit.

mod words;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use size_check_budget::{Baseline, BaselineImage};
use size_check_report::{Format, Page, Report, read_report};
use size_check_testkit::{Linker, Object, Project, SCRIPT, Section, Target};

use crate::examples::{self, BASELINE, CORTEX_M4_ELF, CORTEX_M4_SCRIPT, X86_64_SCRIPT};
use crate::targets::script::FILE_SEPARATOR;

pub struct Seeds {
    /// The target accepts each of them.
    pub inputs: Vec<Vec<u8>>,
    /// What a mutation may put in.
    pub words: Vec<&'static str>,
}

pub fn script() -> Seeds {
    let including =
        |file| [read(file), read("examples/heap-stack/common.ld")].join(&FILE_SEPARATOR);
    let inputs = vec![
        CORTEX_M4_SCRIPT.into(),
        X86_64_SCRIPT.into(),
        SCRIPT.into(),
        including("examples/heap-stack/broken.ld"),
        including("examples/heap-stack/fixed.ld"),
        read("examples/rust-firmware/memory.x"),
        including("crates/linker/tests/linker/everything.ld"),
    ];
    Seeds { inputs, words: words::with_common(words::SCRIPT) }
}

pub fn config() -> Seeds {
    let inputs = vec![
        read("budgets.toml"),
        read("examples/rust-firmware/budgets.toml"),
        include_bytes!("every-key.toml").into(),
    ];
    Seeds { inputs, words: words::with_common(words::CONFIG) }
}

pub fn baseline() -> Seeds {
    let named =
        |name: &str| BaselineImage { name: Some(name.into()), ..BASELINE.images[0].clone() };
    let two_images = Baseline { images: vec![named("boot"), named("app")] };
    let inputs = [BASELINE.to_bytes(), two_images.to_bytes()].into_iter().flatten().collect();
    Seeds { inputs, words: words::with_common(words::BASELINE) }
}

pub fn report() -> Seeds {
    let recorded = |name| read(&format!("crates/size-check/tests/boards/fixtures/{name}.json"));
    let mut inputs: Vec<_> = ["first-release", "second-release"].map(recorded).into();
    // Today's report, with both of their images and with the text of each line.
    let reports = inputs.iter().flat_map(|input| read_report(Path::new("size.json"), input));
    let mut both = Report::of_images(reports.flat_map(|report| report.images).collect());
    let findings =
        both.images.iter_mut().flat_map(|it| &mut it.answer).flat_map(|it| &mut it.findings);
    for excerpt in findings.flat_map(|finding| &mut finding.excerpt) {
        (excerpt.text, excerpt.marked) = ("max = 'é'".into(), 6..10);
    }
    let page = Page { rows: 3, width: 80, folder: String::new() };
    inputs.push(Format::Json.render(&both.shown(), &page).into());
    Seeds { inputs, words: words::with_common(words::REPORT) }
}

pub fn stored() -> Seeds {
    let inputs = vec![include_bytes!("stored.jsonl").into()];
    Seeds { inputs, words: words::with_common(words::STORED) }
}

/// Each linker's map of the Cortex-M4 example. They are written here, since a map must agree with
/// its ELF, and linking that one takes a C compiler.
pub fn map() -> Seeds {
    let mut gnu = "Memory Configuration\n\nName Origin Length Attributes\n\
        FLASH 0x08000000 0x00020000 xr\nRAM 0x20000000 0x00010000 xrw\n\
        *default* 0x00000000 0xffffffff\n\nLinker script and memory map\n\n"
        .to_owned();
    let mut lld = "     VMA      LMA     Size Align Out     In      Symbol\n".to_owned();
    let elf = examples::parse(CORTEX_M4_ELF);
    for section in elf.sections.iter().filter(|section| section.run.start.value() != 0) {
        let (name, start, size) = (&section.name, section.run.start.value(), section.size().0);
        let _ = writeln!(gnu, "{name} {start:#010x} {size:#x}\n *({name}*)");
        let _ = writeln!(lld, "{start:x} {start:x} {size:x} 4 {name}");
        let half = size / 2;
        for (start, file) in [(start, "build/main.o"), (start + half, "lib/libc.a(memcpy.o)")] {
            let _ = writeln!(gnu, " {name}.str1.1\n    {start:#010x} {half:#x} {file}");
            let _ = writeln!(gnu, "    {start:#010x} a\n    {start:#010x} b = .");
            let _ = writeln!(lld, "{start:x} {start:x} {half:x} 4         {file}:({name}.part)");
            let _ = writeln!(lld, "{start:x} {start:x} {half:x} 1                 a");
        }
    }
    gnu += "OUTPUT(fw.elf elf32-littlearm)\n";
    Seeds { inputs: vec![gnu.into(), lld.into()], words: words::with_common(words::MAP) }
}

pub fn link_output() -> Seeds {
    let inputs = [
        "/bin/ld: region `FLASH' overflowed by 331 bytes\ncollect2: error: ld returned 1 exit status\n",
        "= note: rust-lld: error: section '.bss' will not fit in region 'RAM': overflowed by 8 bytes\n",
        "ld:link.ld:9 cannot move location counter backwards (from 20010040 to 20010000)\n",
        "ld: \nno stack\n",
    ];
    Seeds { inputs: inputs.map(Vec::from).into(), words: words::with_common(words::LINK_OUTPUT) }
}

pub fn elf() -> Seeds {
    let examples = ["cortex-m4/firmware", "heap-stack/broken", "x86-64/firmware"];
    let mut inputs: Vec<_> = examples.map(|name| read(&format!("examples/{name}.elf"))).into();

    let project = Project::new(Linker::Lld);
    for flag in ["--compress-debug-sections=zlib", "--strip-sections"] {
        project.write("fw.elf", CORTEX_M4_ELF);
        project.objcopy(&[flag, "fw.elf"]);
        inputs.push(project.read("fw.elf"));
    }
    project.write("link.ld", SCRIPT);
    for target in [Target::CortexM, Target::CortexA, Target::RiscV32, Target::PowerPc64] {
        let object = Object::new(target)
            .compiled_from("src/main.c")
            .with(Section::variable("_ZN4uart6Driver5stateE", 8))
            .with(Section::constant("_RNvCs1234_4core5TABLE", 40).address("_sidata"))
            .with(Section::zeroed("heartbeat_log", 64))
            .with(Section::new(".orphan", "aw").word(1));
        let startup =
            matches!(target, Target::CortexM | Target::CortexA).then(|| Object::startup(target));
        let objects: Vec<_> = startup.iter().chain([&object]).collect();
        project.link(&objects, &["--nmagic", "--emit-relocs"]);
        inputs.push(project.read("fw.elf"));
    }
    Seeds { inputs, words: words::ELF.split(' ').collect() }
}

/// The examples, and a program that asks each kind of kernel for a task, in a loop and by a wrapper.
pub fn stack() -> Seeds {
    let examples = ["cortex-m4/firmware", "x86-64/firmware"];
    let mut inputs: Vec<_> = examples.map(|name| read(&format!("examples/{name}.elf"))).into();

    const PUSH: [u8; 4] = [0x10, 0xb5, 0x86, 0xb0]; // push {r4, lr}; sub sp, #24
    const POP: [u8; 4] = [0x06, 0xb0, 0x10, 0xbd];
    // movs r2, #64; movs r1, #200; mov r3, r0; str r0, [sp]; str r0, [sp, #16]
    const ARGUMENTS: [u8; 10] = [0x40, 0x22, 0xc8, 0x21, 0x03, 0x46, 0x00, 0x90, 0x04, 0x90];
    const AGAIN: [u8; 4] = [0x01, 0x3c, 0xf6, 0xd1]; // subs r4, #1; bne to ARGUMENTS
    const STORE: [u8; 4] = [0x08, 0x60, 0x70, 0x47]; // str r0, [r1]; bx lr
    let function = |name| Section::function(name).instructions(&PUSH);
    let kernels = [
        ("xTaskCreate", "prvTaskExitError"),
        ("z_setup_new_thread", "z_thread_entry"),
        ("thread_create", "sched_task_exit"),
        ("chThdCreateStatic", "__port_thread_start"),
    ];
    let mut object = Object::startup(Target::CortexM).without(".text.Reset_Handler");
    let (mut main, mut entry) = (function("Reset_Handler"), function("entry"));
    for (creator, marker) in kernels {
        main =
            main.load_address("entry").instructions(&ARGUMENTS).call(creator).instructions(&AGAIN);
        entry = entry.instructions(&ARGUMENTS).call(creator).call("entry");
        object = object
            .with(Section::function(creator).load_address(marker).instructions(&STORE))
            .with(function(marker).instructions(&POP));
    }
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    project.link(&[&object.with(main.instructions(&POP)).with(entry.instructions(&POP))], &[]);
    inputs.push(project.read("fw.elf"));
    Seeds { inputs, words: words::ELF.split(' ').collect() }
}

pub fn object() -> Seeds {
    let compiled = ["cortex-m4", "x86-64"].map(|it| format!("examples/dead-code/{it}/undefined.o"));
    let mut inputs: Vec<_> = compiled.iter().map(|path| read(path)).collect();
    inputs.extend([Target::CortexM, Target::X86_64].map(|it| Object::startup(it).to_bytes()));
    let header = format!("!<arch>\n{:<48}{:<10}`\n", "main.o/", inputs[0].len());
    inputs.push([header.as_bytes(), &inputs[0]].concat());
    Seeds { inputs, words: words::ELF.split(' ').collect() }
}

/// Programs that never end, each in another way.
pub const ENDLESS_CODE: &[&[u16]] = &[
    // movs r0, #1; lsls r0, #29; movs r1, #0; 1: stm r0!, {r1}; b 1b
    &[0x2001, 0x0740, 0x2100, 0xc002, 0xe7fd],
    // movs r0, #1; lsls r0, #30; 1: ldr r1, [r0]; cmp r1, #0; beq 1b; b 1b
    &[0x2001, 0x0780, 0x6801, 0x2900, 0xd0fc, 0xe7fb],
    // 1: blx r4; b 1b
    &[0x47a0, 0xe7fd],
    // As the first, with `adds r1, #1` in the loop, so that no round can be skipped.
    &[0x2001, 0x0740, 0x2100, 0xc002, 0x3101, 0xe7fc],
];

pub fn thumb_bytes(halves: &[u16]) -> Vec<u8> {
    halves.iter().flat_map(|half| half.to_le_bytes()).collect()
}

pub fn startup() -> Seeds {
    let mut inputs = vec![crate::targets::startup::original().to_vec()];
    inputs.extend(ENDLESS_CODE[..3].iter().map(|halves| thumb_bytes(halves)));
    Seeds { inputs, words: words::ELF.split(' ').collect() }
}

fn read(file: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {file}: {error}"))
}
