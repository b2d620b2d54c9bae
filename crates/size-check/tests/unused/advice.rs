//! Follows the printed advice, links again, and looks at the result.

use size_check_elf::Elf;
use size_check_testkit::{Linker, Object, Project, Run, SCRIPT, Section, Symbol, Target};

use crate::compiler::{CORTEX_M4, Compiler, SECTION_FLAGS, programs};
use crate::support::{WITH_MAP, function, linked, program, returns, size_check, unused, verdicts};

const THUMB: Target = Target::CortexM;
const INIT_ARRAY: u32 = 14;

pub fn with_statement(statement: &str) -> String {
    SCRIPT.replace("  .rodata :", &format!("  {statement}\n  .rodata :"))
}

pub fn entry(section: &str, name: &str) -> Section {
    Section::new(section, "a").aligned(4).symbol(Symbol::object(name)).address("handler")
}

/// `main` takes `bounds`, only `entries` refer to `handler`, and nothing refers to `dead`.
pub fn walker(bounds: &[&str], entries: impl IntoIterator<Item = Section>) -> Object {
    let main = bounds.iter().copied().fold(Section::function("main"), Section::load_address);
    let others = ["handler", "dead"].map(|name| function(THUMB, name, &[]));
    let code = [Section::new(".text", "ax"), main.instructions(returns(THUMB))];
    program(THUMB, code.into_iter().chain(others).chain(entries))
}

fn has(project: &Project, symbol: &str) -> bool {
    Elf::parse(&project.read("fw.elf")).unwrap().symbols().any(|it| it.is_named(symbol))
}

/// Makes the changes to the script that `unused` prints, and returns the linker options.
fn follow(project: &Project, inputs: &[&str]) -> Vec<String> {
    let text = size_check(project, &[&["unused"], inputs].concat()).expect_status(0).stdout;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (before, flags) = text.split_once("Add to a Makefile:").expect("a flag is advised");
    let mut lines: Vec<_> = project.read_text("link.ld").lines().map(str::to_owned).collect();
    for edit in before.split("At `link.ld:").skip(1) {
        let [line, _, old, _, new, ..] = edit.split('`').collect::<Vec<_>>()[..] else { panic!() };
        let line = &mut lines[line.parse::<usize>().unwrap() - 1];
        *line = line.replacen(old, new, 1);
    }
    project.write("link.ld", lines.join("\n"));
    let options = flags.split(' ').find_map(|word| word.strip_prefix("-Wl,"));
    options.into_iter().flat_map(|it| it.split(',')).map(str::to_owned).collect()
}

#[track_caller]
fn assert_survives(object: &Object, script: &str, inputs: &[&str], symbols: &[&str]) {
    for project in linked(object, script, &[]) {
        let options = follow(&project, inputs);
        project.link(&[object], &options.iter().map(String::as_str).collect::<Vec<_>>());
        let edited = project.read_text("link.ld");
        assert!(symbols.iter().all(|it| has(&project, it)), "{inputs:?} {options:?}\n{edited}");
        assert!(!has(&project, "dead"), "{inputs:?}\n{edited}");
    }
}

/// A statement, its entries' section, and the symbols that code takes.
pub const TABLES: [(&str, &str, &[&str]); 8] = [
    (".t : { t_start = .; *(.t) t_end = .; } >FLASH", ".t", &["t_start", "t_end"]),
    (".t : { first = .; *(SORT(.t.*)) last = .; } >FLASH", ".t.a", &["first", "last"]),
    (
        ".t : { _sdata_t = .; *(.rodata.t.*) _edata_t = .; } >FLASH",
        ".rodata.t.a",
        &["_sdata_t", "_edata_t"],
    ),
    (".t : { a_start = .; *(.a) level = .; *(.b) a_end = .; } >FLASH", ".b", &["a_start", "a_end"]),
    ("t_start = .; .t : { *(.t) } >FLASH t_end = .;", ".t", &["t_start", "t_end"]),
    (".t : { list = .; *(.t) LONG(0) } >FLASH", ".t", &["list"]),
    (".t : { *(.t) } >FLASH list = ADDR(.t); count = SIZEOF(.t) / 4;", ".t", &["list", "count"]),
    (
        ".t : { PROVIDE(t_start = .); *(.t) PROVIDE(t_end = .); } >FLASH",
        ".t",
        &["t_start", "t_end"],
    ),
];

#[test]
fn a_table_survives_however_the_script_bounds_it() {
    for (statement, section, bounds) in TABLES {
        // Among objects, only a missing compiler flag leads to advice.
        let shared = ["a", "b"].into_iter().fold(Section::new(".rodata", "a"), |shared, name| {
            shared.symbol(Symbol::object(name)).word(1)
        });
        let object = walker(bounds, [entry(section, "entry"), shared]);
        for inputs in [WITH_MAP, &["fw.elf", "-T", "link.ld"], &["app.o", "-T", "link.ld"]] {
            assert_survives(&object, &with_statement(statement), inputs, &["entry", "handler"]);
        }
    }
}

#[test]
fn constructors_and_a_table_whose_bounds_the_linker_makes_survive() {
    let object = walker(&[], [entry(".init_array", "entry").of_type(INIT_ARRAY)]);
    let script = with_statement(".init_array : { *(.init_array) } >FLASH");
    assert_survives(&object, &script, WITH_MAP, &["handler"]);
    let object = walker(&["__start_drivers", "__stop_drivers"], [entry("drivers", "entry")]);
    assert_survives(
        &object,
        &with_statement("drivers : { *(drivers) } >FLASH"),
        WITH_MAP,
        &["handler"],
    );
}

#[test]
fn the_vector_table_survives_wherever_it_lies() {
    let own = "  .isr_vector : { KEEP(*(.isr_vector)) } >FLASH\n";
    for (section, statement) in [
        (".isr_vector", ".isr_vector : { *(.isr_vector) } >FLASH"),
        (".boot", ".start : { *(.boot) } >FLASH"),
        (".rodata.vectors", ".start : { *(.rodata*) } >FLASH"),
    ] {
        let vectors = Section::vector_table(section, "_estack", "Reset_Handler");
        let object = walker(&[], []).without(".isr_vector").with(vectors);
        let script = SCRIPT.replace(own, &format!("{statement}\n"));
        assert_survives(&object, &script, WITH_MAP, &["Default_Handler"]);
    }
}

#[test]
fn a_script_that_keeps_its_tables_needs_no_change() {
    let script = with_statement(
        ".t : { t_start = .; KEEP(*(.t)) t_end = .; } >FLASH
         .ccmram : { _sccmram = .; *(.ccmram) _eccmram = .; } >RAM AT>FLASH",
    );
    let bounds = ["t_start", "t_end", "_sccmram", "_eccmram", "_sdata", "_edata"];
    let object = walker(&bounds, [entry(".t", "entry"), entry(".ccmram", "spare")]);
    for project in linked(&object, &script, &[]) {
        assert_eq!(unused(&project, WITH_MAP)["script_edits"], serde_json::json!([]));
        let text = size_check(&project, &["unused", "fw.elf"]).stdout;
        assert!(text.contains("Unless it is there already, add `KEEP(*(.t))`"), "{text}");
    }
}

#[test]
fn variables_stay_between_the_bounds_of_data_once_each_has_a_section() {
    let shared = ["speed", "spare"]
        .into_iter()
        .fold(Section::new(".data", "aw"), |data, name| data.symbol(Symbol::object(name)).word(1));
    let script = SCRIPT.replace("*(.data .data.*)", "*(.data)");
    for project in linked(&walker(&["speed"], [shared]), &script, &[]) {
        follow(&project, WITH_MAP);
        let split = ["speed", "spare"].map(|name| Section::variable(name, 4));
        project.link(&[&walker(&["speed"], split)], &["--gc-sections"]);
        let bytes = project.read("fw.elf");
        assert_eq!(Elf::parse(&bytes).unwrap().section_named(".data").unwrap().size().0, 4);
    }
}

#[test]
fn what_an_option_in_a_build_file_keeps_is_not_removable() {
    let object = walker(&[], []);
    for (file, written, option) in [
        ("Makefile", "LDFLAGS += -u handler", "--undefined=handler"),
        ("Makefile", "LDFLAGS += -Wl,-uhandler\n# -u dead", "--undefined=handler"),
        ("build.ninja", "LINK_FLAGS = -Wl,--require-defined=handler", "--require-defined=handler"),
        ("CMakeFiles/fw.dir/link.txt", "cc -Wl,--defsym,hook=handler", "--defsym=hook=handler"),
    ] {
        for project in linked(&object, SCRIPT, &[]) {
            project.write(file, written);
            let expected = ["dead removable", "handler probable"];
            assert_eq!(verdicts(&unused(&project, WITH_MAP)), expected, "{written}");
            // lld lacks `--require-defined`, and GNU ld follows `--defsym` only ahead of the objects.
            if option.starts_with("--undefined") {
                project.link(&[&object], &[option, "--gc-sections"]);
                assert!(has(&project, "handler") && !has(&project, "dead"));
            }
        }
    }
    for project in linked(&object, SCRIPT, &[]) {
        project.write("Makefile", "LDFLAGS += -Wl,--gc-keep-exported");
        assert_eq!(verdicts(&unused(&project, WITH_MAP)), ["dead probable", "handler probable"]);
    }
    for project in linked(&object, SCRIPT, &["--defsym=hook=handler"]) {
        if project.linker == Linker::Gnu {
            assert_eq!(verdicts(&unused(&project, WITH_MAP)), ["dead removable"]);
        }
    }
}

#[test]
fn the_gate_does_not_advise_the_flag_without_the_keep() {
    let (statement, section, bounds) = TABLES[0];
    let object = walker(bounds, [entry(section, "entry")]);
    for project in linked(&object, &with_statement(statement), &[]) {
        let image = "elf = 'fw.elf'\nlinker-script = 'link.ld'\nmap = 'fw.map'\nmax-unused = 0";
        project.write("budgets.toml", format!("[image.fw]\n{image}"));
        let report = size_check(&project, &["--format", "json"]).expect_status(1).stdout;
        assert!(report.contains("first make the changes that `unused` prints"), "{report}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn what_an_option_takes_from_a_library_is_not_removable() {
    for linker in [Linker::Gnu, Linker::Lld] {
        let project = Project::new(linker);
        project.write("main.c", "int main(void) { return 0; }");
        let objects = [project.path("main.c"), programs().join("startup.c")]
            .map(|source| CORTEX_M4.compile(&project, Compiler::Gcc, &source, &SECTION_FLAGS));
        let inputs = [&*objects[0], &objects[1], "-ustrpbrk"];
        CORTEX_M4.link(&project, linker, "fw", &inputs).expect_status(0);
        assert!(!verdicts(&unused(&project, WITH_MAP)).contains(&"strpbrk removable".into()));
        let collected = [&inputs[..], &["-Wl,--gc-sections"]].concat();
        CORTEX_M4.link(&project, linker, "fw", &collected).expect_status(0);
        assert!(has(&project, "strpbrk"));
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn under_lto_only_the_linker_flag_is_advised_and_it_costs_nothing() {
    for flags in [&["-g"][..], &[], &["-g", "-ffunction-sections", "-fdata-sections"]] {
        let project = Project::new(Linker::Gnu);
        project.write(
            "main.c",
            "volatile int a, b; __attribute__((used)) int spare(void) { return a * b; }
             int main(void) { return a + b; }",
        );
        let flags = [flags, &["-Os", "-flto"]].concat();
        let objects = [project.path("main.c"), programs().join("startup.c")]
            .map(|source| CORTEX_M4.compile(&project, Compiler::Gcc, &source, &flags));
        let link = |more: &[&str]| {
            let inputs = [&[&*objects[0], &objects[1], "-Os", "-flto"], more].concat();
            CORTEX_M4.link(&project, Linker::Gnu, "fw", &inputs).expect_status(0);
            let Run { stdout, .. } = size_check(&project, &[&["unused"], WITH_MAP].concat());
            assert!(!stdout.contains("CFLAGS") && !stdout.contains("ltrans"), "{stdout}");
            (stdout, project.flat_binary_size())
        };
        let (advice, before) = link(&[]);
        assert!(advice.contains("LDFLAGS += -Wl,--gc-sections\n"), "{advice}");
        let (advice, after) = link(&["-Wl,--gc-sections"]);
        assert!(after <= before && !advice.contains("LDFLAGS"), "{advice}");
    }
}
