//! References that hold no plain address of their target. The linker shows that each one keeps it.

use size_check_elf::Elf;
use size_check_testkit::{Linker, Project};

use crate::compiler::{CORTEX_M4, Compiler, NO_PIE, PIE, Platform, SECTION_FLAGS, programs};
use crate::support::{image, list, text, unused, verdicts};

/// Far from any other variable, so that no neighbour's address keeps the ones under test.
const SPACER: &str = "int spacer_a[400] = {1}; int dead(int n) { return n * 77; }";

/// Calls `inspect` with each build of `source`, linked as `whole` and as `collected`.
fn each_build(platform: Platform, source: &str, flags: &[&str], inspect: impl Fn(&Project, &str)) {
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        let project = Project::new(Linker::Lld);
        project.write("main.c", format!("{SPACER}\n{source}\nint spacer_z[400] = {{1}};"));
        let mut sources = vec![project.path("main.c")];
        sources.extend(is_bare(platform).then(|| programs().join("startup.c")));
        let options = [&SECTION_FLAGS[..], &["-O2"], flags].concat();
        let compile = |source: &_| platform.compile(&project, compiler, source, &options);
        let objects: Vec<_> = sources.iter().map(|source| compile(source)).collect();
        let whole: Vec<_> = objects.iter().map(String::as_str).chain(flags.to_vec()).collect();
        for linker in [Linker::Gnu, Linker::Lld] {
            platform.link(&project, linker, "whole", &whole).expect_status(0);
            let collected = [&whole[..], &["-Wl,--gc-sections"]].concat();
            platform.link(&project, linker, "collected", &collected).expect_status(0);
            inspect(&project, &format!("{:?} {compiler:?} {linker:?}", platform.flags()));
        }
    }
}

fn is_bare(platform: Platform) -> bool {
    matches!(platform, Platform::CortexM(..))
}

#[track_caller]
fn assert_kept(platforms: &[Platform], source: &str, flags: &[&str], live: &str) {
    for &platform in platforms {
        let script: &[&str] = if is_bare(platform) { &["-T", "link.ld"] } else { &[] };
        each_build(platform, source, flags, |project, build| {
            let collected = project.read("collected.elf");
            let is_linked = Elf::parse(&collected).unwrap().symbols().any(|it| it.is_named(live));
            assert!(is_linked, "{build}: the linker drops `{live}`");
            let map = project.read_text("whole.map");
            project.write("moved.map", map.replace(".c.o", ".c.x"));
            // The second map names objects that do not exist.
            for map in ["whole.map", "moved.map"] {
                let report = unused(project, &[&["whole.elf", "--map", map], script].concat());
                let verdicts = verdicts(&report);
                assert!(verdicts.iter().any(|it| it.starts_with("dead ")), "{build}: {verdicts:?}");
                assert!(!verdicts.contains(&format!("{live} removable")), "{build} {map}");
            }
        });
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn an_offset_into_the_got() {
    let source = "volatile int v; int callback(int n) { return n + v; } int (*volatile hook)(int);
        int main(void) { hook = callback; return hook(1); }";
    assert_kept(&[CORTEX_M4], source, &["-fPIC"], "callback");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn a_packed_pointer_to_a_member() {
    let source = "struct { int baud, node; } settings = {9600, 5}; volatile int i;
        const struct __attribute__((packed)) { short index; int *at; }
            dictionary[] = {{0x2000, &settings.node}, {0, 0}};
        int main(void) { return *dictionary[i].at; }";
    assert_kept(&[CORTEX_M4, NO_PIE], source, &[], "settings");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn an_unaligned_pointer_behind_a_call() {
    let source = r#"int shim(int n) { return n * 9; } void helper(void) {}
        __attribute__((naked, aligned(4))) int main(void) {
            __asm__("bl helper\n.byte 1, 0xdf\n.word shim\nbx lr");
        }"#;
    assert_kept(&[CORTEX_M4], source, &[], "shim");
}

#[test]
#[ignore = "needs gcc and clang-19"]
fn a_table_of_offsets_from_its_start() {
    let source = r#"static const char idle[] = "idle", run[] = "run", stop[] = "stop", bad[] = "bad";
        __attribute__((noinline)) const char *name(int state) {
            switch (state) { case 0: return idle; case 1: return run; case 2: return stop;
                             case 3: return bad; }
            return 0;
        }
        int main(int count) { return name(count)[0]; }"#;
    assert_kept(&[PIE], source, &[], "stop");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn an_offset_from_the_word_itself() {
    let source = r#"int probe(int n) { return n * 5; } extern const volatile int entry;
        __asm__(".pushsection .rodata.entry, \"a\"\n.balign 4\n.globl entry\n"
                "entry: .long probe - .\n.popsection");
        int main(void) { return entry; }"#;
    assert_kept(&[CORTEX_M4, PIE, NO_PIE], source, &[], "probe");
}

#[test]
#[ignore = "needs gcc and clang-19"]
fn the_initial_value_of_a_thread_local_variable() {
    let source = "static int handler(int n) { return n + 1; } __thread int (*hook)(int) = handler;
        int main(int count) { return hook(count); }";
    assert_kept(&[PIE, NO_PIE], source, &[], "handler");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn a_pointer_ahead_of_its_array() {
    let source = "int *from_one; int spacer_b[400] = {1}; int storage[10] = {1, 2, 3};
        int spacer_c[400] = {1}; int *from_one = storage - 1; volatile int i;
        int main(void) { return from_one[i + 1]; }";
    assert_kept(&[CORTEX_M4, PIE, NO_PIE], source, &[], "storage");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn an_offset_that_leads_far_from_its_table() {
    for class in ["", "static volatile"] {
        let table = format!("{class} int table[10] = {{1, 2, 3, 4}}; volatile long year = 2003;");
        for main in [
            "int main(void) { return table[year - 2000]; }",
            "volatile int *volatile at; int main(void) { at = table - 2000; return at[year]; }",
            "volatile int *volatile at = table + 5000; int main(void) { return at[-year]; }",
        ] {
            assert_kept(&[CORTEX_M4, PIE, NO_PIE], &format!("{table} {main}"), &[], "table");
        }
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn an_address_in_a_second_view_of_memory() {
    let source = "char before[2000], dma[64], after[2000]; void *volatile uncached;
        int main(void) { uncached = (void *)((unsigned)dma + 0x10000000); return 0; }";
    assert_kept(&[CORTEX_M4], source, &[], "dma");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn a_kept_section_that_is_not_loaded() {
    let source = r#"int plugin(int n) { return n * 7; } int main(void) { return 0; }
        __attribute__((section(".for_host"))) int (*const entry)(int) = plugin;"#;
    assert_kept(&[CORTEX_M4], source, &[], "plugin");
}

#[test]
#[ignore = "needs gcc and clang-19"]
fn the_function_that_the_loader_calls_first() {
    let source = "int early(void) { return 3; } int main(void) { return 0; }";
    assert_kept(&[PIE], source, &["-Wl,-init=early"], "early");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc, newlib and clang-19"]
fn a_store_through_the_start_of_data_is_no_use_of_its_first_variable() {
    let project = Project::new(Linker::Gnu);
    let source = "extern unsigned _sdata, _edata, _sidata; volatile int first = 1;
        __attribute__((noinline)) int main(void) { return first; }
        void Reset_Handler(void) {
            unsigned *from = &_sidata;
            for (volatile unsigned *to = &_sdata; to < &_edata;) *to++ = *from++;
            main();
        }";
    project.write("main.c", source);
    let object = CORTEX_M4.compile(&project, Compiler::Gcc, &project.path("main.c"), &["-O2"]);
    CORTEX_M4.link(&project, Linker::Gnu, "fw", &[&object]).expect_status(0);
    let report = image(&project, &["why", "first"], &["fw.elf", "-T", "link.ld"]);
    let chain: Vec<_> = list(&report, "chain").iter().map(|step| text(step, "name")).collect();
    assert_eq!(chain, ["Reset_Handler", "main", "first"]);
}
