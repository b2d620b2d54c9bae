//! Images for Espressif's chips, laid out as ESP-IDF does it.
//!
//! Each size of a `.bin` here is that of the file which esptool 5.7 wrote for the same ELF. The
//! ignored test asks esptool itself.

use proptest::prelude::*;
use size_check_testkit::cli::*;
use size_check_testkit::firmware::Report;
use size_check_testkit::{Linker, Object, Project, Section, Symbol, Target};

/// The origins of the regions for code and for data, in RAM and then in flash.
#[derive(Clone, Copy, Debug)]
struct Chip {
    name: &'static str,
    origins: [u32; 4],
    /// Whether code and data are two views of one RAM, and of one range of cache pages.
    has_two_views: bool,
}

const ESP32: Chip = Chip {
    name: "esp32",
    origins: [0x4008_0000, 0x3ffb_0000, 0x400d_0020, 0x3f40_0020],
    has_two_views: false,
};
const C3: Chip = Chip {
    name: "esp32c3",
    origins: [0x4038_0000, 0x3fc8_0000, 0x4200_0020, 0x3c00_0020],
    has_two_views: true,
};
const C6: Chip = Chip {
    name: "esp32c6",
    origins: [0x4080_0000, 0x4080_0000, 0x4200_0020, 0x4200_0020],
    has_two_views: true,
};

const RAM: u64 = 128 << 10;
const DESCRIPTION: usize = 256;

#[derive(Clone, Copy, Debug)]
struct App {
    chip: Chip,
    ram_code: usize,
    data: usize,
    code: usize,
    constants: usize,
    page: usize,
    states_page: bool,
    names_chip: bool,
}

impl App {
    fn on(chip: Chip) -> Self {
        let (ram_code, data, code, constants) = (40_000, 4000, 70_000, 9000);
        Self {
            chip,
            ram_code,
            data,
            code,
            constants,
            page: 1 << 16,
            states_page: true,
            names_chip: true,
        }
    }

    fn script(self) -> String {
        let ([iram, dram, irom, drom], page) = (self.chip.origins, self.page);
        let [ram_spacer, flash_spacer] = [
            ".dram0.dummy (NOLOAD) : { . += SIZEOF(.iram0.text); } >dram0_0_seg".to_owned(),
            format!(
                ".flash_rodata_dummy (NOLOAD) : {{ . += SIZEOF(.flash.text); \
                 . = ALIGN({page}) + 0x20; }} >drom0_0_seg"
            ),
        ]
        .map(|spacer| if self.chip.has_two_views { spacer } else { String::new() });
        format!(
            "MEMORY {{
  iram0_0_seg (RX) : org = {iram:#x}, len = {RAM}
  iram0_2_seg (RX) : org = {irom:#x}, len = 3M
  dram0_0_seg (RW) : org = {dram:#x}, len = {RAM}
  drom0_0_seg (R) : org = {drom:#x}, len = 3M
  rtc_slow_seg (RW) : org = 0x50000000, len = 4K
}}
ENTRY(call_start_cpu0)
SECTIONS {{
  .rtc.data : {{ *(.rtc.data) }} >rtc_slow_seg
  .iram0.text : {{ *(.iram1) }} >iram0_0_seg
  {ram_spacer}
  .dram0.data : {{ *(.data .data.*) }} >dram0_0_seg
  .dram0.bss (NOLOAD) : {{ *(.bss .bss.*) }} >dram0_0_seg
  .flash.text : {{ *(.text .text.*) }} >iram0_2_seg
  {flash_spacer}
  .flash.appdesc : {{ *(.rodata_desc) }} >drom0_0_seg
  .flash.rodata : {{ *(.rodata .rodata.*) }} >drom0_0_seg
  .flash.rodata_noload (NOLOAD) : {{ *(.for_the_debugger) }} >drom0_0_seg
}}
"
        )
    }

    fn link(self) -> Project {
        self.link_with(&self.script(), [])
    }

    fn link_with<const N: usize>(self, script: &str, more: [Section; N]) -> Project {
        let power = if self.states_page { self.page.ilog2() as u8 } else { 0 };
        let description = Section::new(".rodata_desc", "a").word(0xabcd_5432).zeros(176);
        let entry = Section::new(".iram1", "ax").symbol(Symbol::function("call_start_cpu0"));
        let sections = [
            Section::new(".rtc.data", "aw").zeros(32),
            entry.fill(self.ram_code, 1),
            Section::variable("settings", self.data),
            Section::zeroed("buffer", 3000),
            Section::function("app_main").fill(self.code, 1),
            description.bytes(&[power]).zeros(DESCRIPTION - 181),
            Section::constant("table", self.constants),
            Section::new(".for_the_debugger", "a").nobits().zeros(500),
        ];
        let object =
            sections.into_iter().chain(more).fold(Object::new(Target::RiscV32), Object::with);
        let target = format!("--defsym=IDF_TARGET_{}=0", self.chip.name.to_uppercase());
        // A spacer shares its addresses with the code where both buses have the same ones.
        let mut flags = vec!["--no-check-sections"];
        flags.extend(self.names_chip.then_some(&*target));
        let project = Project::new(Linker::Lld);
        project.write("link.ld", script);
        project.link(&[&object], &flags);
        project
    }
}

fn check(project: &Project, arguments: &str) -> Report {
    Report::new(run(project, &format!("{arguments} --format json")))
}

fn check_stating(project: &Project, keys: &str) -> Report {
    project.write(
        "budgets.toml",
        format!("[image.app]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n{keys}"),
    );
    check(project, "--no-build")
}

fn by_esptool(project: &Project, chip: Chip) -> u64 {
    project.run("esptool", &["--chip", chip.name, "elf2image", "fw.elf"]).expect_status(0);
    project.read("fw.bin").len() as u64
}

#[test]
fn each_byte_counts_once_and_in_its_kind_of_memory() {
    for (chip, names_chip) in [ESP32, C3, C6].into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let project = App { names_chip, ..App::on(chip) }.link();
        let expected = [
            ("iram0_0_seg", "ram", 40_000),
            ("dram0_0_seg", "ram", 7000),
            ("iram0_2_seg", "flash", 70_000),
            ("drom0_0_seg", "flash", 9256),
            ("rtc_slow_seg", "ram", 32),
        ];
        // With MEMORY alone, as from a map, the names of the sections must tell the regions apart.
        project.write("memory.ld", project.read_text("link.ld").split("ENTRY").next().unwrap());
        for script in ["link.ld", "memory.ld"] {
            let report = check(&project, &format!("fw.elf -T {script}"));
            assert_eq!(report.image["findings"], serde_json::json!([]), "{chip:?}");
            for (name, kind, used) in expected {
                let found = (report.region(name)["kind"].as_str(), report.used(name));
                assert_eq!(found, (Some(kind), used), "{name} of {chip:?} by {script}");
            }
        }
        assert_adds_up(&image(&project, "top fw.elf -T link.ld -n 0", 0), "used");

        let alone = check(&project, "fw.elf");
        alone.assert_sound();
        assert_eq!((alone.used("FLASH"), alone.used("RAM")), (123_288, 47_032), "{chip:?}");
    }
}

#[test]
fn the_script_alone_tells_that_mapped_code_is_in_flash() {
    let regions = image(&App::on(ESP32).link(), "regions -T link.ld", 0);
    assert_eq!(region(&regions, "iram0_2_seg")["kind"], "flash");
    assert_eq!(region(&regions, "iram0_0_seg")["kind"], "ram");
}

#[test]
fn what_one_view_of_a_memory_uses_is_not_free_in_the_other() {
    for (chip, free) in
        [(ESP32, [RAM - 40_000, RAM - 7000]), (C3, [RAM - 47_000; 2]), (C6, [RAM - 47_000; 2])]
    {
        let project = App::on(chip).link();
        for (name, free) in ["iram0_0_seg", "dram0_0_seg"].into_iter().zip(free) {
            let keeping =
                |least| check_stating(&project, &format!("regions.{name}.min-free = {least}"));
            let report = keeping(free);
            report.assert_sound();
            assert_eq!(report.region(name)["free"], free);
            keeping(free + 1).only("error[over-budget]").assert_says("save 1 B");
        }
        check_stating(&project, "regions.dram0_0_seg.max = 7000\nregions.drom0_0_seg.max = 9256")
            .assert_sound();
    }
    let table = run(&App::on(C3).link(), "fw.elf -T link.ld").stdout;
    assert_has(&table, &["shares its memory: 40,000 B go to iram0_0_seg"]);
}

#[test]
fn an_overflow_of_a_shared_memory_is_one_error() {
    let project = App::on(C3).link();
    let smaller = project.read_text("link.ld").replace(&format!("len = {RAM}"), "len = 45000");
    project.write("link.ld", smaller);
    let report = check(&project, "fw.elf -T link.ld");
    report.only("error[region-overflow]").assert_says("dram0_0_seg overflows by 2,000 B");
    assert_eq!(report.region("dram0_0_seg")["over"], 2000);
    assert_eq!(report.region("iram0_0_seg")["free"], 0);
}

#[test]
fn a_stack_that_may_take_the_rest_behind_a_spacer_leaves_a_budget_undecided() {
    let app = App::on(C3);
    let stack = ".stack (NOLOAD) : { . = ORIGIN(dram0_0_seg) + LENGTH(dram0_0_seg); } >dram0_0_seg";
    let script = app.script().replace("  .flash.text :", &format!("{stack}\n.flash.text :"));
    let project = app.link_with(&script, []);
    let budget = "regions.dram0_0_seg.max = 7000";
    check_stating(&project, budget).assert_sound();
    project.write("link.ld", script.split("ENTRY").next().unwrap());
    check_stating(&project, budget).assert_unchecked("may take whatever is left");
}

#[test]
fn a_region_that_is_full_by_design_is_not_the_tightest() {
    let project = App::on(C3).link();
    project.write("link.ld", project.read_text("link.ld").replace("len = 4K", "len = 32"));
    check_stating(&project, "regions.rtc_slow_seg.max = 32").assert_sound();
    assert_has(&run(&project, "--format markdown").stdout, &["Tightest: `iram0_0_seg`"]);
}

fn recorded_sizes() -> Vec<(App, u64)> {
    let small_pages = App { page: 1 << 15, code: 60_000, ..App::on(C6) };
    vec![
        (App::on(ESP32), 135_616),
        (App { names_chip: false, ..App::on(ESP32) }, 135_616),
        // RAM is split to fill the gap ahead of the code.
        (App { constants: 50_001, ..App::on(ESP32) }, 164_400),
        // The code ends just past the start of a page.
        (App { code: 65_508, ..App::on(ESP32) }, 131_152),
        (App { code: 65_508, ..App::on(C3) }, 131_120),
        // The constants end so near the end of a page that the filler takes the next one too.
        (App { constants: 65_260, ..App::on(C3) }, 201_152),
        (App { constants: 65_276, ..App::on(C3) }, 201_152),
        (App::on(C6), 135_616),
        (App { ram_code: 1000, ..small_pages }, 92_848),
    ]
}

#[test]
fn the_binary_has_the_size_that_esptool_writes() {
    for (app, size) in recorded_sizes() {
        let project = app.link();
        assert_eq!(check(&project, "fw.elf").bin_size(), size, "{app:?}");
        check_stating(&project, &format!("max-bin = {size}")).assert_sound();
        let over = check_stating(&project, &format!("max-bin = {}", size - 1));
        over.only("error[over-budget]").assert_says("esptool");
    }
}

#[test]
fn the_page_size_is_found_where_the_description_does_not_state_it() {
    let app = App { page: 1 << 15, code: 60_000, ram_code: 1000, ..App::on(C6) };
    let stated = check(&app.link(), "fw.elf").bin_size();
    let app = App { states_page: false, ..app };
    assert_eq!(check(&app.link(), "fw.elf -T link.ld").bin_size(), stated);
    let with_symbol = app.link_with(&format!("_esp_mmu_block_size = 32K;\n{}", app.script()), []);
    assert_eq!(check(&with_symbol, "fw.elf").bin_size(), stated);
}

#[test]
#[ignore = "needs esptool"]
fn esptool_agrees_on_the_recorded_sizes_and_on_others() {
    for (app, size) in recorded_sizes() {
        assert_eq!(by_esptool(&app.link(), app.chip), size, "{app:?}");
    }
    let chips = prop::sample::select(vec![ESP32, C3, C6]);
    let sizes = (1..90_000usize, 1..30_000usize, 1..200_000usize, 1..200_000usize);
    proptest!(crate::seeded(8), |(chip in chips, (ram_code, data, code, constants) in sizes)| {
        let project = App { ram_code, data, code, constants, ..App::on(chip) }.link();
        prop_assert_eq!(check(&project, "fw.elf").bin_size(), by_esptool(&project, chip));
    });
}

#[test]
fn a_size_that_the_elf_does_not_tell_is_not_given() {
    let app = App::on(C3);
    let script = app.script();
    let unknown_chip = Chip {
        name: "esp32z9",
        origins: [0x7000_0000, 0x7100_0000, 0x7200_0020, 0x7300_0020],
        ..ESP32
    };
    let cases = [
        (
            app.link_with(&script, [Section::function("esp_secure_boot_init_checks").fill(4, 1)]),
            "secure boot",
        ),
        (
            app.link_with(&script.replace(".flash.rodata :", ".flash.rodata : ALIGN(1K)"), []),
            "refuses",
        ),
        (
            app.link_with(&script.replace(">rtc_slow_seg", ">rtc_slow_seg AT>iram0_2_seg"), []),
            "lays out",
        ),
        (App::on(unknown_chip).link(), "not known"),
    ];
    for (project, reason) in cases {
        let report = check(&project, "fw.elf -T link.ld");
        report.assert_sound();
        assert!(report.image["bin_size"].is_null(), "{reason}");
        assert!(!run(&project, "fw.elf -T link.ld").stdout.contains(".bin"));
        run(&project, "fw.elf -T link.ld --save-baseline old.json").expect_status(0);
        check(&project, "fw.elf -T link.ld --baseline old.json").assert_sound();
        check_stating(&project, "max-bin = '1M'").assert_unchecked(reason);
    }
}

#[test]
fn init_takes_the_application_of_an_esp_idf_build_and_budgets_its_binary() {
    let project = App::on(C3).link();
    let script = project.read_text("link.ld");
    let (memory, sections) = script.split_at(script.find("ENTRY").unwrap());
    project.write("build/ld/memory.ld", memory);
    project.write("build/ld/sections.ld", sections);
    project.write("build/bootloader/bootloader.elf", project.read("fw.elf"));
    move_file(&project, "fw.elf", "build/blink.elf");
    move_file(&project, "fw.map", "build/blink.map");
    for (folder, elf) in [("build", "blink.elf"), ("build/bootloader", "bootloader.elf")] {
        let description = serde_json::json!({ "app_elf": elf, "target": "esp32c3", "project_path": "/in/docker" });
        project.write(&format!("{folder}/project_description.json"), description.to_string());
    }
    let cache = "CMAKE_HOME_DIRECTORY:INTERNAL=/in/docker\nPYTHON:UNINITIALIZED=/opt/python\n\
                 SDKCONFIG_DEFAULTS:UNINITIALIZED=release.defaults\n";
    project.write("build/CMakeCache.txt", cache);
    let link = "build blink.elf: CXX_EXECUTABLE_LINKER a.obj\n  LINK_FLAGS = -Wl,--Map=blink.map\n  \
                LINK_LIBRARIES = -L /sdk/rom -T esp32c3.rom.ld -L ld -T memory.ld -T sections.ld\n";
    project.write("build/build.ninja", link);

    run(&project, "init").expect_status(0);
    let budgets = project.read_text("budgets.toml");
    let keys = r#"[image.blink]
build = ["idf.py", "-DIDF_TARGET=esp32c3", "-DSDKCONFIG_DEFAULTS=release.defaults", "build"]
elf = "build/blink.elf"
linker-script = ["build/ld/memory.ld", "build/ld/sections.ld"]
map = "build/blink.map"
max-bin = ""#;
    assert_has(&budgets, &[keys, "dram0_0_seg = { max = 7424 }"]);
    assert!(!budgets.contains("bootloader"), "{budgets}");
    check(&project, "--no-build").assert_sound();
}

#[test]
fn a_telltale_name_on_another_chip_changes_nothing() {
    let script = "MEMORY { FLASH : org = 0x8000000, len = 64K }\n\
                  SECTIONS { .iram0.text : { *(.text.*) } >FLASH }";
    let project = Project::new(Linker::Lld);
    project.write("link.ld", script);
    let object = Object::new(Target::RiscV32).with(Section::function("_start").fill(100, 1));
    project.link(&[&object], &["--nmagic"]);
    assert_eq!(check(&project, "fw.elf -T link.ld").bin_size(), project.flat_binary_size());
}
