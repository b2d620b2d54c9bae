//! Tasks and the sizes of their stacks, with stand-ins for the kernels.

use std::collections::BTreeMap;

use serde_json::Value;
use size_check_testkit::Project;
use size_check_testkit::cli::{assert_has, list, run};

use crate::toolchain::{self, CLANG, GCC, M0, M3, M4F};

type Sizes = BTreeMap<String, Option<u64>>;

const INLINED: &str = "-Os -flto -fgnu89-inline -DKERNEL=__attribute__((always_inline))inline";
/// The last two leave the creators neither their names nor their arguments.
const BUILDS: [(&str, &str, &str); 6] = [
    (GCC, M3, "-O0"),
    (GCC, M0, "-Os"),
    (GCC, M4F, "-O2"),
    (CLANG, M3, "-Oz"),
    (GCC, M3, "-O2 -flto -fipa-cp-clone"),
    (GCC, M3, INLINED),
];

fn built(sources: &[&str], (compiler, core, flags): (&str, &str, &str)) -> Project {
    println!("{compiler} {core} {flags}");
    let project = toolchain::project();
    project.write("app.c", sources[0]);
    project.write("kernel.c", sources.get(1).unwrap_or(&""));
    toolchain::build(&project, compiler, core, flags, &["app", "kernel"]);
    project
}

fn stack(project: &Project) -> Value {
    run(project, "stack fw.elf -T link.ld --format json").json()["images"][0]["stack"].take()
}

fn tasks(stack: &Value) -> impl Iterator<Item = &Value> {
    list(&stack["roots"]).iter().filter(|root| root["kind"] == "task")
}

fn sizes(stack: &Value) -> Sizes {
    let size = |it: &Value| (it["name"].as_str().unwrap().to_owned(), it["stack_size"].as_u64());
    tasks(stack).map(size).collect()
}

/// A size of 0 stands for none.
fn expected(tasks: &[(&str, u64)]) -> Sizes {
    tasks.iter().map(|&(name, size)| (name.into(), (size > 0).then_some(size))).collect()
}

#[track_caller]
fn assert_finds(sources: &[&str], tasks: &[(&str, u64)]) {
    for build in BUILDS {
        let stack = stack(&built(sources, build));
        // An inlined creator writes the entry where the size says, so it cannot be read without one.
        let (mut expected, mut unknown) = (expected(tasks), 0);
        if build.2 == INLINED {
            let lost = ["unsized", "resized"].into_iter().filter_map(|name| expected.remove(name));
            unknown = lost.count();
        }
        let mut found = sizes(&stack);
        // Its first value in RAM still shows this one.
        found.retain(|name, size| (name.as_str(), *size, unknown > 0) != ("resized", None, true));
        assert_eq!(found, expected);
        assert_eq!(list(&stack["unknown_tasks"]).len(), unknown, "{:#}", stack["unknown_tasks"]);
    }
}

const FREERTOS: &str = include_str!("sources/freertos.c");

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19 and lld-19"]
fn freertos_and_cmsis_on_top_of_it() {
    #[rustfmt::skip]
    let tasks = [
        ("plain", 1024), ("fixed", 1200), ("wrapped", 2000), ("wrapped_too", 3000),
        ("row0", 440), ("row1", 480), ("row2", 520), ("twice", 600), ("unsized", 0), ("resized", 0),
        ("first_cmsis", 1400), ("second_cmsis", 1600), ("by_default", 512), ("local_attributes", 1800),
        ("prvIdleTask", 400), ("prvTimerTask", 800),
    ];
    assert_finds(&[include_str!("sources/freertos_app.c"), FREERTOS], &tasks);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19 and lld-19"]
fn cmsis_on_a_kernel_that_is_not_known() {
    let tasks =
        [("first", 800), ("first_by_default", 0), ("second", 1200), ("second_by_default", 0)];
    assert_finds(&[include_str!("sources/rtx.c")], &tasks);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19 and lld-19"]
fn zephyr() {
    let tasks = [("created", 768), ("idle", 320), ("defined", 1024), ("defined_too", 512)];
    assert_finds(&[include_str!("sources/zephyr.c")], &tasks);
}

/// Where the creator is inlined, the control block is taken from the size and not added to the
/// depth. What is left for the task's own frames must be the same.
#[track_caller]
fn assert_leaves(source: &str, tasks_and_room: &[(&str, u64)]) {
    for build in BUILDS.into_iter().filter(|&(_, core, _)| core != M4F) {
        let stack = stack(&built(&[source], build));
        let room = |it: &Value| Some(it["stack_size"].as_u64()? - it["overhead"].as_u64()?);
        let found = tasks(&stack).map(|it| (it["name"].as_str().unwrap().to_owned(), room(it)));
        assert_eq!(found.collect::<Sizes>(), expected(tasks_and_room));
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19 and lld-19"]
fn riot_has_its_control_block_and_context_on_the_stack() {
    let taken = 40 + 36 + 36;
    assert_leaves(
        include_str!("sources/riot.c"),
        &[("main_trampoline", 1536 - taken), ("radio", 640 - taken)],
    );
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib, clang-19 and lld-19"]
fn chibios_has_its_control_block_and_context_on_the_stack() {
    let taken = 64 + 36 + 36;
    let room = [("blinker", 416 - taken), ("described", 544 - taken), ("allocated", 480 - taken)];
    assert_leaves(include_str!("sources/chibios.c"), &room);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn the_trampoline_lies_under_the_entry() {
    let overhead = |frame: &str| {
        let source = include_str!("sources/zephyr.c").replace("FRAME(40)", frame);
        let stack = stack(&built(&[&source], (GCC, M3, "-O2")));
        tasks(&stack).next().unwrap()["overhead"].as_u64().unwrap()
    };
    assert_eq!(overhead("FRAME(440)") - overhead("FRAME(40)"), 400);
}

fn with_freertos(text: &str) -> Project {
    let declaration =
        "long xTaskCreate(void (*)(void *), const char *, uint16_t, void *, unsigned, void **);";
    let source =
        format!("#include \"prelude.h\"\n{declaration}\nTASK(a) TASK(b) TASK(c)\n{text}\n");
    built(&[&source, FREERTOS], (GCC, M3, "-Os -g"))
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_task_whose_entry_is_not_known_is_reported() {
    let project = with_freertos(
        "void (*volatile chosen)(void *);
         NOINLINE void launch(void) { xTaskCreate(chosen, 0, 100, 0, 1, 0); sink = 1; }
         NOINLINE void choose(void) { if (one) chosen = a; if (zero) chosen = b; }
         int main(void) { choose(); xTaskCreate(c, 0, 100, 0, 1, 0); launch(); }",
    );
    let stack = stack(&project);
    assert_eq!(sizes(&stack), expected(&[("c", 400)]));
    assert_eq!(list(&stack["unknown_tasks"]).len(), 1);
    assert_has(&run(&project, "stack fw.elf -T link.ld").stdout, &["launch", "app.c:5", "tasks"]);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_loop_of_unknown_length_invents_no_task() {
    let stack = stack(&with_freertos(
        "static const struct { void (*tasks[1])(void *), (*callback)(void *); } all = { { a }, b };
         int main(void) {
             void (*const *next)(void *) = all.tasks;
             USE(&all);
             __asm__(\"\" : \"+r\"(next));
             for (int i = 0; i < one; i++) xTaskCreate(*next++, 0, 100, 0, 1, 0);
         }",
    ));
    assert_eq!(sizes(&stack), expected(&[("a", 400)]));
    assert_eq!(list(&stack["unknown_tasks"]).len(), 1);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_table_in_ram_gives_entries_and_no_sizes() {
    let stack = stack(&with_freertos(
        "struct { void (*entry)(void *); int words; } rows[] = { { a, 100 }, { b, 200 }, { 0 } };
         int main(void) { for (int i = 0; rows[i].entry; i++) xTaskCreate(rows[i].entry, 0, rows[i].words, 0, 1, 0); }",
    ));
    assert_eq!(sizes(&stack), expected(&[("a", 0), ("b", 0)]));
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn tasks_are_found_in_a_switch_and_after_a_wait() {
    let stack = stack(&with_freertos(
        "volatile int is_ready;
         int main(void) {
             is_ready = 0;
             while (!is_ready) {}
             for (;;) switch (sink) {
                 case 0: sink = one * 3; break;
                 case 1: xTaskCreate(a, 0, 100, 0, 1, 0); sink = 2; break;
                 case 2: sink = zero + 9; break;
                 case 3: xTaskCreate(b, \"b\", 200, 0, 2, 0); break;
                 case 4: sink = one ^ 5; break;
                 case 5: xTaskCreate(c, \"c\", one ? 300 : 150, 0, 3, 0); is_ready = 2;
             }
         }",
    ));
    assert_eq!(sizes(&stack), expected(&[("a", 400), ("b", 800), ("c", 600)]));
}
