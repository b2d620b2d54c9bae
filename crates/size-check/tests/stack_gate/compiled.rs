//! What needs a compiler: source lines, and pointers that DWARF describes.

use size_check_testkit::Project;
use size_check_testkit::cli::{assert_has, c_sources, codes, configure, image, list, run};

use crate::support::*;

const PRELUDE: &str = "#define FRAME(n) char frame[n]; __asm__ volatile(\"\" : : \"r\"(frame) : \"memory\")\n\
                       #define APART __attribute__((noipa))\n";

/// `source` starts on line 3 of `src/main.c`.
fn compiled(source: &str, keys: &str) -> Project {
    let project = c_sources();
    project.write("src/main.c", format!("{PRELUDE}{source}"));
    project.write("link.ld", project.read("ld/link.ld"));
    let words = "-mcpu=cortex-m4 -mthumb -g -O1 -nostdlib -ffreestanding -T link.ld \
                 src/startup.c src/main.c -o fw.elf";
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
