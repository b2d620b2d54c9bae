//! Attribution of what GCC, Clang and rustc compile, under both linkers, on both architectures.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Run, Target};

const TARGETS: [Target; 2] = [Target::CortexM, Target::X86_64];
const LINKERS: [Linker; 2] = [Linker::Gnu, Linker::Lld];

/// Flash starts at 0, where linkers also put the DWARF of what they discard.
const SCRIPT: &str = "ENTRY(start)
MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 1M  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M }
SECTIONS {
  .text : { *(.text.start) *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.* .data.rel.ro*) *(.got*) } >FLASH
  .data : { *(.data .data.*) } >RAM AT>FLASH
  .bss : { *(.bss .bss.* COMMON) } >RAM
  /DISCARD/ : { *(.ARM.exidx* .eh_frame* .note.*) }
}";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Compiler {
    Gcc,
    Clang,
    Rustc,
}

#[derive(Clone, Copy, Debug)]
struct Toolchain {
    compiler: Compiler,
    target: Target,
    linker: Linker,
}

fn toolchains(compilers: &[Compiler]) -> impl Iterator<Item = Toolchain> {
    let pairs = compilers.iter().flat_map(|&compiler| TARGETS.map(|target| (compiler, target)));
    let all = pairs.flat_map(|(compiler, target)| {
        LINKERS.map(|linker| Toolchain { compiler, target, linker })
    });
    all.inspect(|toolchain| println!("{toolchain:?}"))
}

/// The sizes of the tables in `net` and in `usb`. Each has a static `state` and a dead function.
type Tables = [Vec<usize>; 2];

impl Toolchain {
    /// Builds `NAME.elf` and `NAME.map` from sources in the folder `NAME`.
    fn build(self, project: &Project, name: &str, tables: &Tables, flags: &str) {
        project.write("link.ld", SCRIPT);
        let link = format!("-T../link.ld,-Map=../{name}.map,--gc-sections");
        let commands = match self.compiler {
            Compiler::Rustc => self.rust(project, name, tables, flags, &link),
            _ => self.c(project, name, tables, flags, &link),
        };
        for command in commands {
            let mut words = command.split_whitespace();
            let mut program = project.command(words.next().unwrap());
            Run::of(program.args(words).current_dir(project.path(name))).expect_status(0);
        }
    }

    fn linker(self) -> &'static str {
        match (self.linker, self.target) {
            (Linker::Lld, _) => "ld.lld-19",
            (Linker::Gnu, Target::CortexM) => "arm-none-eabi-ld",
            (Linker::Gnu, _) => "x86_64-linux-gnu-ld",
        }
    }

    fn c(
        self,
        project: &Project,
        name: &str,
        tables: &Tables,
        flags: &str,
        link: &str,
    ) -> Vec<String> {
        for (module, sizes) in ["net", "usb"].into_iter().zip(tables) {
            let tables = sizes.iter().enumerate().map(|(index, size)| {
                format!("const unsigned char {module}_table{index}[{size}] = {{1, 2, {index}}};\n")
            });
            let uses = (0..sizes.len()).map(|index| format!("sink = {module}_table{index};"));
            let source = format!(
                "static volatile char state[{}];\nextern const void *volatile sink;\n{}\
                 void {module}_dead(int n) {{ while (n--) state[n] = n * n; }}\n\
                 void {module}(void) {{ sink = (void *)state; sink = \"{module} is up\"; {} }}\n",
                if module == "net" { 32 } else { 64 },
                tables.collect::<String>(),
                uses.collect::<String>(),
            );
            project.write(&format!("{name}/src/{module}/driver.c"), source);
        }
        let main = "const void *volatile sink; void net(void), usb(void);
            __attribute__((section(\".text.start\"))) void start(void) { for (;;) { net(); usb(); } }";
        project.write(&format!("{name}/src/main.c"), main);

        let compiler = match (self.compiler, self.target) {
            (Compiler::Gcc, Target::CortexM) => "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb",
            (Compiler::Gcc, _) => "x86_64-linux-gnu-gcc -fno-pie -no-pie",
            (_, Target::CortexM) => "clang-19 --target=thumbv7em-none-eabi",
            _ => "clang-19 --target=x86_64-unknown-none -fno-pie",
        };
        let objects = [("main", "main"), ("net/driver", "net"), ("usb/driver", "usb")];
        let compile = objects
            .map(|(source, object)| format!("{compiler} {flags} -c src/{source}.c -o {object}.o"));
        let link = match self.compiler {
            Compiler::Gcc if flags.contains("-flto") => {
                format!("{compiler} {flags} -nostdlib -Wl,{link}")
            }
            _ => format!("{} {}", self.linker(), link.replace(',', " ")),
        };
        let archive = [
            "ar rcs libusb.a usb.o".into(),
            format!("{link} main.o net.o libusb.a -o ../{name}.elf"),
        ];
        compile.into_iter().chain(archive).collect()
    }

    fn rust(
        self,
        project: &Project,
        name: &str,
        tables: &Tables,
        flags: &str,
        link: &str,
    ) -> Vec<String> {
        for (module, sizes) in ["net", "usb"].into_iter().zip(tables) {
            let tables = sizes.iter().enumerate().map(|(index, size)| {
                let bytes: Vec<_> =
                    (0..*size).map(|at| (at * 7 + index + module.len() * size) as u8).collect();
                format!("pub static TABLE{index}: [u8; {size}] = {bytes:?};\n")
            });
            let uses =
                (0..sizes.len()).map(|index| format!("core::hint::black_box(&TABLE{index});"));
            let (tables, uses) = (tables.collect::<String>(), uses.collect::<String>());
            let source =
                format!("#![no_std]\n{tables}#[inline(never)] pub fn poll() {{ {uses} }}\n");
            project.write(&format!("{name}/src/{module}/lib.rs"), source);
        }
        let main = "#![no_std] #![no_main]
            #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
            #[no_mangle] extern \"C\" fn rust_eh_personality() {}
            #[no_mangle] #[link_section = \".text.start\"] extern \"C\" fn start() { net::poll(); usb::poll(); }";
        project.write(&format!("{name}/src/main.rs"), main);

        let target = match self.target {
            Target::CortexM => {
                let core =
                    std::env::var("SIZE_CHECK_THUMB_CORE").map(|folder| format!("-L {folder}"));
                format!("--target thumbv7em-none-eabihf {}", core.unwrap_or_default())
            }
            _ => "--target x86_64-unknown-linux-gnu -Crelocation-model=static".into(),
        };
        // Cargo's hashes differ from checkout to checkout.
        let rustc =
            format!("rustc --edition 2021 {target} -Cpanic=abort -Cmetadata={name} {flags}");
        let library =
            |name| format!("{rustc} --crate-type lib --crate-name {name} src/{name}/lib.rs");
        let link =
            link.split(',').map(|argument| format!("-Clink-arg={argument} ")).collect::<String>();
        let program = format!(
            "{rustc} src/main.rs --extern net=libnet.rlib --extern usb=libusb.rlib -o ../{name}.elf \
             -Clinker={} -Clinker-flavor=ld {link}",
            self.linker(),
        );
        vec![library("net"), library("usb"), program]
    }
}

fn any_flags(compiler: Compiler) -> impl Strategy<Value = String> {
    let choices: [&'static [&'static str]; 3] = match compiler {
        Compiler::Rustc => [
            &["-Copt-level=1", "-Copt-level=s", "-Copt-level=3"],
            &["", "-g", "-g -Cdwarf-version=5"],
            &["", "-Clto", "-Csymbol-mangling-version=v0"],
        ],
        _ => [
            &["-O0", "-Os", "-O2"],
            &["", "-gdwarf-4", "-gdwarf-5", "-g -gz"],
            &["", "-ffunction-sections -fdata-sections"],
        ],
    };
    choices.map(select).prop_map(|flags| flags.join(" "))
}

#[test]
#[ignore = "needs GCC, Clang, both linkers and Rust's thumb target"]
fn both_sums_hold() {
    let tables = || [(); 2].map(|()| prop::collection::vec(3..700usize, 0..5));
    for (seed, toolchain) in
        (0..).zip(toolchains(&[Compiler::Gcc, Compiler::Clang, Compiler::Rustc]))
    {
        let build = || (tables(), any_flags(toolchain.compiler));
        let rng_seed = RngSeed::Fixed(seed);
        let config = Config { cases: 2, rng_seed, failure_persistence: None, ..Config::default() };
        let result = TestRunner::new(config).run(&(build(), build()), |(old, new)| {
            let project = Project::new(toolchain.linker);
            toolchain.build(&project, "old", &old.0, &old.1);
            toolchain.build(&project, "new", &new.0, &new.1);
            for by in EVERY_KIND {
                for (map, old_map) in [("", ""), ("--map new.map", "--old-map old.map")] {
                    let new = format!("new.elf -T link.ld --by {by} {map}");
                    assert_adds_up(&image(&project, &format!("top {new}"), 0), "used");
                    assert_adds_up(
                        &image(&project, &format!("diff old.elf {new} {old_map}"), 0),
                        "delta",
                    );
                }
            }
            Ok(())
        });
        result.unwrap();
    }
}

#[test]
#[ignore = "needs GCC, Clang, both linkers and Rust's thumb target"]
fn a_new_table_tops_the_diff_and_another_checkout_changes_nothing() {
    for toolchain in toolchains(&[Compiler::Gcc, Compiler::Clang, Compiler::Rustc]) {
        let c = |lto| (lto, "usb_table1", "src/usb/driver.c");
        let (flags, symbol, file) = match (toolchain.compiler, toolchain.linker) {
            (Compiler::Rustc, _) => ("-g -Copt-level=s -Clto", "usb::TABLE1", "src/usb/lib.rs"),
            (Compiler::Gcc, Linker::Gnu) | (Compiler::Clang, Linker::Lld) => c("-g -Os -flto"),
            _ => c("-g -Os"),
        };
        let project = Project::new(toolchain.linker);
        for (name, usb) in [("old", vec![64]), ("same", vec![64]), ("new", vec![64, 1000])] {
            toolchain.build(&project, name, &[vec![128], usb], flags);
        }
        let diff = image(&project, "diff old.elf new.elf -T link.ld", 0);
        let first = &region(&diff, "FLASH")["rows"][0];
        assert_eq!((first["name"].as_str(), &first["delta"]), (Some(symbol), &1000.into()));
        assert_eq!(first["file"], format!("new/{file}"));
        for by in EVERY_KIND {
            for maps in ["", "--old-map old.map --map same.map"] {
                let diff = format!("diff old.elf same.elf -T link.ld --by {by} {maps}");
                assert_unchanged(&image(&project, &diff, 0));
            }
        }

        let top = image(&project, "top new.elf -T link.ld", 0);
        if toolchain.compiler == Compiler::Rustc {
            let crates = image(&project, "top new.elf -T link.ld --by library", 0);
            assert!((1064..1200).contains(&sizes(&crates, "FLASH")["usb"]), "{crates:#}");
        } else {
            assert_eq!(rows(&top, "RAM", "size")[..2], [("state", 64), ("state", 32)]);
        }
    }
}

#[test]
#[ignore = "needs GCC, Clang and both linkers"]
fn files_and_libraries_are_right_with_discarded_code_at_address_0_and_packed_dwarf() {
    for toolchain in toolchains(&[Compiler::Gcc, Compiler::Clang]) {
        for version in ["-gdwarf-4", "-gdwarf-5"] {
            let project = Project::new(toolchain.linker);
            let flags = format!("{version} -O1 -ffunction-sections -fdata-sections");
            toolchain.build(&project, "fw", &[vec![128], vec![1000]], &flags);
            // With main.c's unit last, a discarded function is the first to claim address 0.
            let objects = "fw/net.o fw/usb.o fw/main.o -T link.ld --gc-sections -o late.elf";
            for packing in ["none", "zlib", "zstd"] {
                let mut linker = project.command(toolchain.linker());
                linker.args(objects.split(' ')).arg(format!("--compress-debug-sections={packing}"));
                if packing == "zstd" && toolchain.linker == Linker::Gnu {
                    // Debian builds only the host's binutils with zstd.
                    continue;
                }
                Run::of(&mut linker).expect_status(0);
                let symbols = image(&project, "top late.elf -T link.ld", 0);
                let files = image(&project, "top late.elf -T link.ld --by file", 0);
                let (symbols, flash) = (sizes(&symbols, "FLASH"), sizes(&files, "FLASH"));
                assert_eq!(flash["fw/src/main.c"], symbols["start"], "{packing}");
                assert_eq!(
                    flash["fw/src/usb/driver.c"],
                    1000 + symbols["usb"] + symbols["[constants of usb]"],
                    "{packing}"
                );
                assert_eq!(sizes(&files, "RAM")["fw/src/net/driver.c"], 32, "{packing}");
            }
            let libraries = image(&project, "top fw.elf -T link.ld --map fw.map --by library", 0);
            assert_eq!(sizes(&libraries, "RAM")["libusb.a"], 64);
        }
    }
}

/// Two files `util.cpp`, each with a table that DWARF does not locate, and these flags.
fn namesakes(flags: [&str; 2], keys: &str) -> Project {
    let project = Project::new(Linker::Gnu);
    project.write("link.ld", SCRIPT);
    let gcc = |arguments: String| {
        let arguments = format!("-mthumb -mcpu=cortex-m4 -Os {arguments}");
        let words: Vec<_> = arguments.split_whitespace().collect();
        project.run("arm-none-eabi-gcc", &words).expect_status(0);
    };
    for ((name, size), flags) in [("net", 100), ("usb", 200)].into_iter().zip(flags) {
        let source = format!(
            "namespace {name} {{ extern const char table[{size}] = {{1, 2}};
             int get(int at) {{ return table[at]; }} }}"
        );
        project.write(&format!("{name}/util.cpp"), source);
        gcc(format!("-fno-exceptions {flags} -c {name}/util.cpp -o {name}.o"));
    }
    let main = "namespace net { int get(int); } namespace usb { int get(int); }
        extern \"C\" int start(int at) { return net::get(at) + usb::get(at); }";
    project.write("main.cpp", main);
    gcc("-g -fno-exceptions -nostdlib -Tlink.ld -Wl,-Map=fw.map main.cpp net.o usb.o -o fw.elf"
        .into());
    configure(&project, keys);
    project
}

#[test]
#[ignore = "needs GCC"]
fn files_of_one_name_keep_their_own_tables() {
    let group = "groups.net = { files = ['net/**'], max.FLASH = 99 }";
    let project = namesakes(["-g", "-g"], group);
    let top = image(&project, "top --by file", 0);
    assert_eq!(["net/util.cpp", "usb/util.cpp"].map(|it| sizes(&top, "FLASH")[it]), [112, 212]);
    assert!(list(&image(&project, "", 1)["caveats"]).is_empty());
}

#[test]
#[ignore = "needs GCC"]
fn a_group_says_how_many_bytes_its_patterns_cannot_find() {
    let project = namesakes(["-g", ""], "groups.drivers.files = ['net/**', 'usb/**']");
    let gate = image(&project, "", 0);
    assert_eq!(gate["groups"][0]["used"], 112);
    assert!(gate["caveats"][0].as_str().unwrap().contains("212 B that have no source path"));

    let keys = "map = 'fw.map'\ngroups.all = { symbols = ['start'], libraries = ['usb'] }";
    let gate = image(&namesakes(["-g", "-g -flto"], keys), "", 0);
    assert!(
        gate["caveats"][0].as_str().unwrap().contains("212 B that went through LTO"),
        "{gate:#}"
    );
}

#[test]
#[ignore = "needs GCC"]
fn the_members_of_an_overlay_keep_their_own_files() {
    let project = Project::new(Linker::Gnu);
    let overlay = "OVERLAY : { .one { *(.one) } .two { *(.two) } } >RAM AT>FLASH\n  .data :";
    project.write("link.ld", SCRIPT.replace(".data :", overlay));
    for (name, size) in [("one", 100), ("two", 300)] {
        let source = format!("__attribute__((section(\".{name}\"))) char {name}[{size}] = {{1}};");
        project.write(&format!("src/{name}.c"), source);
    }
    project.write("start.c", "void start(void) {}");
    let link = "-g -nostdlib -Tlink.ld -Wl,-Map=fw.map src/one.c src/two.c start.c -o fw.elf";
    project.run("arm-none-eabi-gcc", &link.split(' ').collect::<Vec<_>>()).expect_status(0);
    for map in ["", "--map fw.map"] {
        let top = image(&project, &format!("top fw.elf -T link.ld --by file {map}"), 0);
        assert_eq!(rows(&top, "FLASH", "size")[..2], [("src/two.c", 300), ("src/one.c", 100)]);
        assert_eq!(rows(&top, "RAM", "size"), [("src/two.c", 300)]);
    }
}
