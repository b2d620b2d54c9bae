//! Links functions that are written as machine code.

use serde_json::Value;
use size_check_testkit::cli::{configure, image, list};
use size_check_testkit::{Linker, Object, Project, SCRIPT, Section, Symbol, Target};

/// The frames of the functions `leaf` and `small`, which every image has.
pub const LEAF: u64 = 104;
pub const SMALL: u64 = 16;

/// `code` has instructions in hex: halfwords for Thumb, and bytes for x86-64. Among them, `@name` is a
/// call, `&name` an address, and `=` starts a halfword of data.
pub fn function(target: Target, name: &str, code: &str) -> Section {
    let bytes = |hex: &str| {
        let pairs = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16));
        let bytes = pairs.map(Result::unwrap);
        if target == Target::CortexM { bytes.rev().collect() } else { bytes.collect::<Vec<_>>() }
    };
    code.split(' ').fold(Section::function(name), |section, word| match word.split_at(1) {
        ("@", callee) => section.call(callee),
        ("&", symbol) => section.address(symbol),
        ("=", data) => section.bytes(&bytes(data)),
        _ => section.instructions(&bytes(word)),
    })
}

pub fn thumb(name: &str, code: &str) -> Section {
    function(Target::CortexM, name, code)
}

/// It holds `frame` bytes, and may call each of `callees`.
pub fn calling(name: &str, frame: u64, callees: &[&str]) -> Section {
    // push {r4, lr}; sub sp, #n; then `cbz r0` over each call; add sp, #n; pop {r4, pc}
    let calls: String = callees.iter().map(|callee| format!("b108 @{callee} ")).collect();
    let words = (frame - 8) / 4;
    thumb(name, &format!("b510 {:04x} {calls}{:04x} bd10", 0xb080 + words, 0xb000 + words))
}

/// A constant of words, each a number or the address of a symbol.
pub fn table(name: &str, words: &[&str]) -> Section {
    let start = Section::new(&format!(".rodata.{name}"), "a").symbol(Symbol::object(name));
    words.iter().fold(start, |table, word| match word.parse::<i32>() {
        Ok(number) => table.word(number as u32),
        Err(_) => table.address(word),
    })
}

/// The stack of a Cortex-M image in which reset is `start`. `vectors` follow the reset vector.
pub fn measure(sections: Vec<Section>, vectors: &[&str], annotations: &str) -> Value {
    let start = Section::new(".isr_vector", "a").symbol(Symbol::object("vectors"));
    let start = start.address("_estack").address("start");
    let vectors = vectors.iter().fold(start, |table, &handler| match handler {
        "0" => table.word(0),
        _ => table.address(handler),
    });
    let common = [vectors, calling("leaf", LEAF, &[]), calling("small", SMALL, &[])];
    measure_for(Target::CortexM, common.into_iter().chain(sections), annotations)
}

pub fn measure_for(
    target: Target,
    sections: impl IntoIterator<Item = Section>,
    annotations: &str,
) -> Value {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT.replace("ENTRY(Reset_Handler)", "ENTRY(start)"));
    let object = sections.into_iter().fold(Object::new(target), Object::with);
    project.link(&[&object], &["--no-gc-sections"]);
    configure(&project, &format!("[image.app.stack]\n{annotations}"));
    image(&project, "stack", 0)["stack"].take()
}

pub fn root<'s>(stack: &'s Value, name: &str) -> &'s Value {
    let is_it = |root: &&Value| root["name"] == name;
    list(&stack["roots"]).iter().find(is_it).unwrap_or_else(|| panic!("no `{name}` in {stack:#}"))
}

/// None if it has no bound. Its path must add up to its depth.
pub fn bound(root: &Value) -> Option<u64> {
    let steps = list(&root["path"]).iter().map(|step| &step["bytes"]);
    let sum = steps.chain([&root["overhead"]]).filter_map(Value::as_u64).sum::<u64>();
    assert_eq!(root["depth"], sum, "{root:#}");
    (root["bounded"] == true).then_some(sum)
}

/// The keys of the annotations that its obstacles ask for.
pub fn obstacles(root: &Value) -> Vec<&str> {
    list(&root["obstacles"]).iter().filter_map(|it| it["annotation"].as_str()).collect()
}

pub fn assumes(root: &Value, words: &str) -> bool {
    list(&root["assumptions"]).iter().any(|it| it.to_string().contains(words))
}
