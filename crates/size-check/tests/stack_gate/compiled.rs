//! What needs a compiler: source lines, and pointers that DWARF describes.

use size_check_testkit::Project;
use size_check_testkit::cli::{assert_has, c_sources, codes, configure, image, list, run};

use crate::support::*;

const PRELUDE: &str = "#define FRAME(n) char frame[n]; __asm__ volatile(\"\" : : \"r\"(frame) : \"memory\")\n\
                       #define APART __attribute__((noipa))\n";

/// `source` starts on line 3 of `src/main.c`.
fn compiled(source: &str, keys: &str) -> Project {
    compiled_with("-g -O1", source, keys)
}

fn compiled_with(flags: &str, source: &str, keys: &str) -> Project {
    let project = c_sources();
    project.write("src/main.c", format!("{PRELUDE}{source}"));
    project.write("link.ld", project.read("ld/link.ld"));
    let words = format!(
        "-mcpu=cortex-m4 -mthumb {flags} -nostdlib -ffreestanding -T link.ld \
         src/startup.c src/main.c -o fw.elf"
    );
    project.run("arm-none-eabi-gcc", &words.split(' ').collect::<Vec<_>>()).expect_status(0);
    configure(&project, keys);
    project
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_step_has_the_line_of_its_call_and_a_finding_shows_the_function() {
    let source =
        "APART void fill(void) { FRAME(200000); }\nint main(void) {\n  fill();\n  return 0;\n}\n";
    let project = compiled(source, "");
    let stack = image(&project, "stack", 0);
    let lines = list(&root(&stack, "Reset_Handler")["path"]).iter().map(|step| &step["at"]);
    assert_eq!(lines.skip(1).collect::<Vec<_>>(), ["src/main.c:5", "src/main.c:3"]);
    assert_has(
        &run(&project, "").expect_status(1).stdout,
        &["--> src/main.c:3:12", "APART void fill"],
    );

    project.write("src/main.c", "\n\nint edited_since;\n");
    let text = run(&project, "").expect_status(1).stdout;
    assert!(text.contains("defined at src/main.c:3") && !text.contains("edited_since"), "{text}");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn work_that_fits_one_of_two_queues_is_no_error() {
    let source = "struct queue { void (*work)(void); } slow, quick;\n\
                  APART void compress(void) { FRAME(2000); }\n\
                  APART void blink(void) { FRAME(8); }\n\
                  APART void serve(struct queue *queue) { for (;;) queue->work(); }\n\
                  APART void slow_task(void) { serve(&slow); }\n\
                  APART void quick_task(void) { serve(&quick); }\n\
                  int main(void) { slow.work = compress; quick.work = blink; return 0; }\n";
    let project = compiled(source, "stack.tasks = { slow_task = '4K', quick_task = 512 }");
    assert_eq!(codes(&image(&project, "", 0)), ["warning[stack-overflow]"]);
    configure(&project, "stack.tasks = { slow_task = '1K', quick_task = 512 }");
    assert_eq!(codes(&image(&project, "", 1)), ["error[stack-overflow]"]);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn the_gate_sees_the_frame_of_a_function_with_no_symbol() {
    let source = "static APART void fill(void) { FRAME(200000); }\n\
                  int main(void) { fill(); return 0; }\n";
    let project = compiled_with("-O1 -Wl,--discard-all", source, "");
    assert_eq!(codes(&image(&project, "", 1)), ["error[stack-overflow]"]);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_path_goes_on_past_an_instruction_that_is_written_as_a_number() {
    let source = "APART void fill(void) { FRAME(200000); }\n\
                  APART void hint(void) { __asm__ volatile(\"dsb; .short 0xbf00\"); }\n\
                  int main(void) { hint(); __asm__ volatile(\".word 0x8000f3af\"); fill(); return 0; }\n";
    assert_eq!(codes(&image(&compiled(source, ""), "", 1)), ["error[stack-overflow]"]);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_merged_function_may_read_a_field_of_another_type() {
    let source = "int data[4] = { 1 };\n\
                  struct a { void (*run)(int); } a;\n\
                  struct b { void (*run)(char *); } b;\n\
                  APART void shallow(int it) { FRAME(8); }\n\
                  APART void deep(char *it) { FRAME(2000); }\n\
                  APART void run_a(struct a *it) { it->run(0); }\n\
                  APART void claim(struct b *it) { it->run(\"\"); }\n\
                  int main(void) { a.run = shallow; b.run = deep; return 0; }\n";
    let with_two_names = "void run_b(struct b *it) __attribute__((alias(\"run_a\")));\n\
                          APART void root(void *it) { run_b(it); }";
    let with_one_name = "APART void root(void) { run_a((struct a *)&b); }";
    for caller in [with_two_names, with_one_name] {
        let project = compiled(&format!("{source}{caller}\n"), "stack.tasks.root = '4K'");
        let image = image(&project, "stack", 0);
        let root = root(&image, "root");
        assert!(root["bounded"] == true && root["depth"].as_u64() >= Some(2000), "{root:#}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn a_virtual_method_of_no_known_class_is_only_a_guess() {
    let project = c_sources();
    let sink = "struct Sink { virtual void put(); } sink;\n\
                void Sink::put() { FRAME(1000); }\n\
                extern \"C\" APART void root(Sink *it) { it->put(); }\n";
    let other = "struct Other { virtual void get(); } other;\n\
                 void Other::get() { FRAME(3000); }\n";
    project.write("sink.cpp", format!("{PRELUDE}{sink}"));
    project.write("other.cpp", format!("{PRELUDE}{other}"));
    project.write("src/main.c", "int main(void) { return 0; }\n");
    project.write("link.ld", project.read("ld/link.ld"));
    for words in [
        "-c other.cpp",
        "-g -nostdlib -ffreestanding -T link.ld src/startup.c src/main.c sink.cpp other.o -o fw.elf",
    ] {
        let words = format!("-mcpu=cortex-m4 -mthumb -O1 -fno-rtti -fno-exceptions {words}");
        project.run("arm-none-eabi-gcc", &words.split(' ').collect::<Vec<_>>()).expect_status(0);
    }
    configure(&project, "stack.tasks.root = '2K'");
    let image = image(&project, "stack", 0);
    let [depth, known] = ["depth", "known_depth"].map(|key| root(&image, "root")[key].as_u64());
    assert!(depth >= Some(3000) && (Some(1000)..Some(2000)).contains(&known), "{image:#}");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and clang-19"]
fn a_table_that_is_indexed_from_below_its_start_is_not_taken_for_the_one_ahead() {
    let source = "#define NOINLINE __attribute__((noinline))\n\
                  typedef void fn(void);\n\
                  NOINLINE void shallow(void) { FRAME(8); }\n\
                  NOINLINE void deep(void) { FRAME(2000); }\n\
                  fn *ahead[] = { shallow, shallow }, *slots[] = { shallow, shallow };\n\
                  const struct row { int key; fn *run; int flags; }\n\
                      first[] = { { 1, shallow }, { 2, shallow } }, rows[] = { { 1, deep }, { 2, shallow } };\n\
                  NOINLINE void install(int i, fn *it) { slots[i - 2] = it; }\n\
                  NOINLINE void root_store(int i) { slots[i](); }\n\
                  NOINLINE void root_load(int i) { rows[i - 2].run(); }\n\
                  void others(int i) { install(i, deep); ahead[i](); first[i].run(); rows[i].run(); }\n\
                  int main(void) { return 0; }\n";
    let project = compiled(source, "stack.tasks = { 'root_*' = '4K' }");
    for (program, words) in [
        ("clang-19", "--target=arm-none-eabi -g -O2 -fno-unwind-tables -c src/main.c"),
        ("arm-none-eabi-gcc", "-nostdlib -T link.ld src/startup.c main.o -o fw.elf"),
    ] {
        let words = format!("-mcpu=cortex-m4 -mthumb -ffreestanding -fno-exceptions {words}");
        project.run(program, &words.split(' ').collect::<Vec<_>>()).expect_status(0);
    }
    let image = image(&project, "stack", 0);
    for name in ["root_store", "root_load"] {
        assert!(root(&image, name)["depth"].as_u64() >= Some(2000), "{name}: {image:#}");
    }
}
