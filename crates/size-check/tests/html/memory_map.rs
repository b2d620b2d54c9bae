//! The stretches of each region, and its budget line.

use crate::{WITH_SCRIPT, data, html};
use serde_json::Value;
use size_check_testkit::firmware::{Build, Firmware};
use size_check_testkit::{Linker, Section};

const PINNED_STACK: &str = ".stack 0x2000f000 (NOLOAD) : { . += 4K; } >RAM";

fn region(build: &Build, status: i32, arguments: &[&str], name: &str) -> Value {
    let data = data(&html(build, status, arguments));
    let regions = data["images"][0]["regions"].as_array().unwrap();
    regions.iter().find(|region| region["name"] == name).unwrap().clone()
}

fn stretches(region: &Value) -> &[Value] {
    region["stretches"].as_array().unwrap()
}

fn fillings(region: &Value) -> Vec<&str> {
    stretches(region).iter().map(|stretch| stretch["filling"].as_str().unwrap()).collect()
}

fn counted(region: &Value) -> u64 {
    let counted = stretches(region).iter().filter(|stretch| stretch["isOpen"] == false);
    counted.map(|stretch| stretch["size"]["bytes"].as_u64().unwrap()).sum()
}

fn ram_budget_line(build: &Build, status: i32, max: u64) -> Value {
    let budget = format!("RAM={max}");
    let arguments = [&WITH_SCRIPT[..], &["--max", &budget]].concat();
    region(build, status, &arguments, "RAM")["budgetLine"].clone()
}

#[test]
fn stretches_cover_a_region_and_those_in_use_add_up_to_used() {
    let statements = [
        PINNED_STACK,
        ".heap (NOLOAD) : { . += 1K; . = ABSOLUTE(ORIGIN(RAM) + LENGTH(RAM)); } >RAM",
        ".fill : { FILL(0xff) . = ORIGIN(FLASH) + LENGTH(FLASH) - 4; LONG(1) } >FLASH",
        ".table : ALIGN(256) { LONG(1) } >FLASH",
        "OVERLAY 0x20008000 : AT(0x08010000) { .one { LONG(1) } .two { LONG(2) LONG(3) } }",
    ];
    for build in statements.iter().flat_map(|it| Firmware::cortex_m().append(it).builds()) {
        for name in ["FLASH", "RAM"] {
            let region = region(&build, 0, &[&["top"], &WITH_SCRIPT[..]].concat(), name);
            let mut reached = &region["origin"];
            for stretch in stretches(&region) {
                assert_eq!(&stretch["start"], reached, "{region}");
                reached = &stretch["end"];
            }
            assert_eq!(reached, &region["end"]);
            assert_eq!(counted(&region), build.check().used(name));
        }
    }
}

#[test]
fn each_stretch_says_what_it_holds() {
    for build in Firmware::cortex_m().append(PINNED_STACK).builds() {
        let [flash, ram] = ["FLASH", "RAM"].map(|name| region(&build, 0, &WITH_SCRIPT, name));
        let mut in_flash = fillings(&flash);
        in_flash.retain(|&filling| filling != "gap");
        assert_eq!(in_flash, ["constants", "code", "constants", "load-image", "free"]);
        assert_eq!(fillings(&ram), ["data", "zeroed", "room", "stack-or-heap"]);
        assert_eq!(ram["budgetLine"], Value::Null);
    }
}

#[test]
fn the_budget_line_is_where_the_statics_may_reach() {
    for build in Firmware::cortex_m().builds() {
        assert_eq!(ram_budget_line(&build, 0, 10_000), 10_000);
        assert_eq!(ram_budget_line(&build, 1, 100), 100);
    }
    for build in Firmware::cortex_m().append(PINNED_STACK).builds() {
        assert_eq!(ram_budget_line(&build, 0, 10_000), 10_000 - 4096);
        assert_eq!(ram_budget_line(&build, 1, 4096 + 100), 100);
    }
}

#[test]
fn statics_above_the_stack_grow_down_to_their_budget_line() {
    let top = 0x2001_0000 - 224;
    let firmware = Firmware::cortex_m()
        .line("_estack", &format!("_estack = {top};"))
        .edit(".data :", &format!(".data {top} :"));
    for build in firmware.builds() {
        assert_eq!(ram_budget_line(&build, 0, 10_000), 0x10000 - 10_000);
        assert_eq!(ram_budget_line(&build, 1, 100), 0x10000 - 100);
    }
}

#[test]
fn an_overflow_is_drawn_past_the_end_of_its_region() {
    for build in Firmware::cortex_m().with(Section::constant("big", 2000)).builds() {
        let build = build.without_relinking(|it| it.edit("LENGTH = 256K", "LENGTH = 1K"));
        let flash = region(&build, 1, &WITH_SCRIPT, "FLASH");
        assert_eq!(counted(&flash), build.linker_table["FLASH"]);
        assert!(!fillings(&flash).contains(&"free"));
    }
}

#[test]
fn a_stand_in_has_only_its_sections() {
    for build in Firmware::cortex_m().builds() {
        let [flash, ram] = ["FLASH", "RAM"].map(|name| region(&build, 0, &["fw.elf"], name));
        assert_eq!(fillings(&flash), ["constants", "code", "constants", "load-image"]);
        assert_eq!(counted(&flash), build.check_elf_alone().used("FLASH"));
        assert_eq!((fillings(&ram), counted(&ram)), (vec!["data", "zeroed"], 224));
    }
}

#[test]
fn a_reserved_range_takes_the_place_of_free_room() {
    let far = ".far 0x08020000 : { LONG(1) } >FLASH";
    for build in Firmware::cortex_m().append(far).builds() {
        let reserved = "[{ origin = 0x08010000, length = 16 }, { name = 'keys', origin = \
                        0x0803f000, length = '8K' }]";
        let image = "[image.app]\nelf = 'fw.elf'\nlinker-script = 'link.ld'";
        build.project.write("budgets.toml", format!("{image}\nreserved = {reserved}"));
        let flash = region(&build, 0, &["top"], "FLASH");
        let open = stretches(&flash).iter().filter(|it| it["isOpen"] == true);
        let open: Vec<_> = open.map(|it| it["filling"].as_str().unwrap()).collect();
        assert_eq!(open, ["room", "reserved", "room", "free", "reserved"]);
        let keys = stretches(&flash).last().unwrap();
        assert_eq!((&keys["reservedFor"], &keys["size"]["bytes"]), (&"keys".into(), &4096.into()));
        assert_eq!(counted(&flash), build.check().used("FLASH"));
    }
}

#[test]
fn the_flash_of_a_reserved_image_is_drawn() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    let later = Firmware::cortex_m().edit("0x08000000", "0x08010000").build(Linker::Lld);
    let (elf, script) = (later.project.path("fw.elf"), later.project.path("link.ld"));
    let boot = "[image.boot]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n";
    let app = format!("[image.app]\nelf = {elf:?}\nlinker-script = {script:?}\n");
    build.project.write("budgets.toml", format!("{boot}reserved = [{{ image = 'app' }}]\n{app}"));
    let flash = region(&build, 0, &["--image", "boot"], "FLASH");
    let taken = stretches(&flash).iter().find(|it| it["reservedFor"] == "image app").unwrap();
    assert_eq!(taken["start"], "0x08010000");
}
