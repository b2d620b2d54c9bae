//! Thumb firmware whose frames are known to the byte, with a main stack of 4,096 B.

use serde_json::Value;
use size_check_testkit::cli::{configure, list};
use size_check_testkit::{Linker, Object, Project, SCRIPT, Section, Symbol, Target};

pub const ROOM: u64 = 4096;
/// `Reset_Handler` holds this much while `main` runs.
pub const RESET: u64 = 8;
pub const EXCEPTION: u64 = 36;

const PUSH_R7_LR: u16 = 0xb580;
const POP_R7_PC: u16 = 0xbd80;
const SUBW_SP: u16 = 0xf2ad;
const ADDW_SP: u16 = 0xf20d;
/// `cbz r0` over the call behind it, so that a recursion can end.
const MAY_SKIP_CALL: u16 = 0xb108;

fn thumb(halfwords: &[u16]) -> Vec<u8> {
    halfwords.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn move_sp(operation: u16, bytes: u64) -> Vec<u8> {
    let parts = (0..bytes).step_by(2040).map(|done| (bytes - done).min(2040) as u16);
    parts.flat_map(|it| thumb(&[operation, (it >> 8) << 12 | 0x0d00 | (it & 0xff)])).collect()
}

fn with_frame(name: &str, frame: u64, body: impl FnOnce(Section) -> Section) -> Section {
    let start = Section::function(name).instructions(&thumb(&[PUSH_R7_LR]));
    let body = body(start.instructions(&move_sp(SUBW_SP, frame - 8)));
    body.instructions(&move_sp(ADDW_SP, frame - 8)).instructions(&thumb(&[POP_R7_PC]))
}

/// `frame` is at least the 8 bytes that it pushes.
pub fn function(name: &str, frame: u64, callees: &[&str]) -> Section {
    let call =
        |code: Section, callee: &&str| code.instructions(&thumb(&[MAY_SKIP_CALL])).call(callee);
    with_frame(name, frame, |code| callees.iter().fold(code, call))
}

/// It calls what its second argument points to, so that the target can only be guessed.
pub fn dispatcher(name: &str) -> Section {
    // ldr r0, [r1]; blx r0
    with_frame(name, 8, |code| code.instructions(&thumb(&[0x6808, 0x4780])))
}

/// It writes the addresses of `targets` to where its second argument points.
pub fn registrar(name: &str, targets: &[&str]) -> Section {
    // str r0, [r1]
    let store = |code: Section, it: &&str| code.load_address(it).instructions(&thumb(&[0x6008]));
    with_frame(name, 8, |code| targets.iter().fold(code, store))
}

/// It calls an address outside the image, as one does for a ROM.
pub fn rom_caller(name: &str) -> Section {
    // movs r0, #101; blx r0
    with_frame(name, 8, |code| code.instructions(&thumb(&[0x2065, 0x4780])))
}

/// It calls `printf`, then runs these instructions, and then calls `next`.
pub fn printer(name: &str, frame: u64, between: &[u16], next: &str) -> Section {
    with_frame(name, frame, |code| code.call("printf").instructions(&thumb(between)).call(next))
}

/// It allocates as many bytes as its argument says.
pub fn allocator(name: &str) -> Section {
    // mov r7, sp; sub.w sp, sp, r0; mov sp, r7
    with_frame(name, 8, |code| code.instructions(&thumb(&[0x466f, 0xebad, 0x0d00, 0x46bd])))
}

/// Links `NAME.elf`, in which reset calls `main` and each of `handlers` has an interrupt.
pub fn link(project: &Project, name: &str, functions: Vec<Section>, handlers: &[&str]) {
    project.write("link.ld", SCRIPT.replace("LENGTH = 64K", &format!("LENGTH = {ROOM}")));
    let table = Section::new(".isr_vector", "a").symbol(Symbol::object("vectors"));
    let table = table.address("_estack").address("Reset_Handler").zeros(4);
    let (table, handlers) = match handlers {
        [first @ "HardFault_Handler", rest @ ..] => (table.address(first).zeros(12 * 4), rest),
        _ => (table.zeros(13 * 4), handlers),
    };
    let table = handlers.iter().fold(table, |table, handler| table.address(handler));
    let start =
        Object::new(Target::CortexM).with(table).with(function("Reset_Handler", RESET, &["main"]));
    project
        .link(&[&functions.into_iter().fold(start, Object::with)], &["-o", &format!("{name}.elf")]);
}

/// `fw.elf`, and a budgets.toml whose image `app` has these `keys`.
pub fn firmware(functions: Vec<Section>, handlers: &[&str], keys: &str) -> Project {
    let project = Project::new(Linker::Lld);
    link(&project, "fw", functions, handlers);
    configure(&project, keys);
    project
}

/// `main` calls `parse`, which has `frame` bytes.
pub fn parser(frame: u64) -> Vec<Section> {
    vec![function("main", 16, &["parse"]), function("parse", frame, &[])]
}

/// The depth of [`parser`].
pub fn depth_with(frame: u64) -> u64 {
    RESET + 16 + frame
}

pub fn recursive(name: &str) -> Vec<Section> {
    vec![function("main", 16, &[name]), function(name, 104, &[name])]
}

#[track_caller]
pub fn root<'a>(image: &'a Value, name: &str) -> &'a Value {
    let found = list(&image["stack"]["roots"]).iter().find(|root| root["name"] == name);
    found.unwrap_or_else(|| panic!("no root `{name}` in {image:#}"))
}

pub fn names(all: &Value) -> Vec<&str> {
    list(all).iter().map(|it| it["name"].as_str().unwrap()).collect()
}

/// With each run of white space as one space, so that a test need not know the columns' widths.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
