//! Advice on the project's own C code, and on its flags.

use size_check_testkit::cli::{assert_has, image, list};

use crate::support::*;

/// Forty functions, each with `body` for its own `N`, and a `main` that calls them.
fn steps(head: &str, body: &str) -> String {
    let step = |n: u32| {
        let body = body.replace('N', &n.to_string());
        format!("__attribute__((noinline)) int step{n}(int x) {{ {body} }}\n")
    };
    let calls: Vec<_> = (0..40).map(|n| format!("step{n}(port)")).collect();
    let steps: String = (0..40).map(step).collect();
    format!(
        "{head}\nvolatile int port;\n{steps}int main(void) {{ return {}; }}\n",
        calls.join(" + ")
    )
}

fn with_asserts() -> String {
    steps("#include <assert.h>", "assert(x != N && port < N + 50); return x + port + N;")
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn asserts() {
    let without_map = "fw.elf -T link.ld";
    for (flags, files) in
        [("", FILES), ("-O2", FILES), ("-mcpu=cortex-m0", without_map), ("-O0", FILES)]
    {
        let project = c_firmware(&[("main.c", &with_asserts())], flags, NANO);
        let advised = Advised::of(&project, files, "asserts");
        assert_eq!(sites(&advised.advice).len(), 40);
        assert!(sites(&advised.advice).contains(&"step7 main.c:10".to_owned()));
        add_to_makefile(&project, &advised.advice);
        make(&project);
        advised.holds("FLASH", 80);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn the_librarys_own_asserts_cannot_be_turned_off() {
    let source = "#include <stdlib.h>\nint main(void) { return rand(); }\n";
    let project = c_firmware(&[("main.c", source)], "", NANO);
    assert_has(&project.read_text("fw.map"), &["__assert_func"]);
    assert_not_advised(&project, "asserts");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn freertos_asserts_that_halt() {
    let define = r#"#define configASSERT(x) if (!(x)) { __asm volatile("msr basepri, %0; isb; dsb" :: "r"(80)); for (;;); }"#;
    let head = format!("{define}\nvoid *volatile pxCurrentTCB;");
    let source = steps(&head, "configASSERT(x != N); return x + N + (int)pxCurrentTCB;");
    let project = c_firmware(&[("main.c", &source)], "", NANO);
    let advised = Advised::of(&project, FILES, "40 FreeRTOS asserts");
    edit(&project, "main.c", define, "#define configASSERT(x)");
    make(&project);
    advised.holds("FLASH", 80);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn source_paths_overlap_with_asserts() {
    let names: Vec<_> = (0..12).map(|n| format!("unit{n}.c")).collect();
    let unit =
        |n| format!("#include <assert.h>\nint unit{n}(int x) {{ assert(x > {n}); return x; }}\n");
    let units: Vec<_> = (0..12).map(unit).collect();
    let calls: String =
        (0..12).map(|n| format!("int unit{n}(int); port = unit{n}(port); ")).collect();
    let main = format!("volatile int port;\nint main(void) {{ {calls} }}\n");
    let sources = names.iter().zip(&units).map(|(name, text)| (&**name, &**text));
    let project = c_firmware(&sources.chain([("main.c", &*main)]).collect::<Vec<_>>(), "", NANO);

    let advised = Advised::of(&project, FILES, "source-paths");
    let [overlap] = list(&advised.advice["overlaps"]) else { panic!("{:#}", advised.advice) };
    assert_eq!(
        [&overlap["code"], &overlap["size"]],
        [&"asserts".into(), &advised.advice["saves"]["FLASH"]]
    );
    add_to_makefile(&project, &advised.advice);
    make(&project);
    advised.holds("FLASH", 90);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn mostly_zero() {
    let source = "struct { int size; char bytes[4096]; } volatile queue = {9};\n\
                  volatile char full[400] = {[0 ... 399] = 1};\n\
                  int main(void) { return queue.bytes[queue.size] + full[3]; }\n";
    let project = c_firmware(&[("main.c", source)], "", NANO);
    let advised = Advised::of(&project, FILES, "mostly-zero");
    assert_eq!(sites(&advised.advice), ["queue main.c:1"]);
    assert!(advised.advice["saves"].get("RAM").is_none());
    edit(&project, "main.c", " = {9}", "");
    edit(&project, "main.c", "{ return", "{ queue.size = 9; return");
    make(&project);
    advised.holds("FLASH", 98);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn duplicate_data() {
    let values: Vec<_> = (0..700).map(|n| (n * n % 251).to_string()).collect();
    let table = format!("const unsigned char font[700] = {{{}}};\n", values.join(","));
    let user =
        |name: &str| format!("#include \"font.h\"\nint {name}(int i) {{ return font[i]; }}\n");
    let main =
        "int a(int), b(int), c(int);\nint at;\nint main(void) { return a(at) + b(at) + c(at); }\n";
    let (header, users) = (format!("static {table}"), ["a", "b", "c"].map(user));
    let sources = [
        ("font.h", &*header),
        ("a.c", &users[0]),
        ("b.c", &users[1]),
        ("c.c", &users[2]),
        ("main.c", main),
    ];
    let project = c_firmware(&sources, "", NANO);
    let advised = Advised::of(&project, FILES, "duplicate-data");
    assert_eq!(sites(&advised.advice), ["font font.h:1"; 2]);
    project.write("font.h", "extern const unsigned char font[700];\n");
    project.write("main.c", main.to_owned() + &table);
    make(&project);
    advised.holds("FLASH", 98);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn identical_code_by_hand() {
    let sends = |callee: &str| (0..30).map(|n| format!("{callee}(x + {n}); ")).collect::<String>();
    let function = |name: &str, callee| {
        format!("void put(int), get(int);\nvoid {name}(int x) {{ {} }}\n", sends(callee))
    };
    let main = "void a(int), b(int), c(int);\nvolatile int port;\nvoid put(int x) { port = x; }\n\
                void get(int x) { port += x; }\nint main(void) { a(1); b(2); c(3); }\n";
    let [a, b, c] = [function("a", "put"), function("b", "put"), function("c", "get")];
    let project = c_firmware(&[("a.c", &a), ("b.c", &b), ("c.c", &c), ("main.c", main)], "", NANO);
    let advised = Advised::of(&project, FILES, "identical-code");
    assert_eq!(sites(&advised.advice), ["b b.c:2"]);
    assert_has(advised.says("gives_up"), &["compares pointers"]);
    edit(&project, "main.c", "b(2)", "a(2)");
    make(&project);
    advised.holds("FLASH", 95);

    project.write("main.c", main);
    edit(
        &project,
        "Makefile",
        "-Os",
        "-Os -flto -fno-inline -fno-ipa-icf -fno-ipa-cp -fno-ipa-sra",
    );
    make(&project);
    assert_not_advised(&project, "identical-code");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn gc_sections() {
    let source = steps("", "return x * N + port + \"text N\"[x];")
        .replace("return step0(port) +", "return step0(port); ");
    for missing in ["-Wl,--gc-sections", "-ffunction-sections -fdata-sections"] {
        let project = c_firmware(&[("main.c", &source)], "", NANO);
        edit(&project, "Makefile", missing, "");
        make(&project);
        let advised = Advised::of(&project, FILES, "gc-sections");
        assert_has(advised.says("help"), &[missing]);
        add_to_makefile(&project, &advised.advice);
        make(&project);
        advised.holds("FLASH", 70);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn padding_between_functions() {
    let source = steps("", "return x * (N + 300) + port;");
    let project = c_firmware(&[("main.c", &source)], "-O2 -falign-functions=32", NANO);
    let advised = Advised::of(&project, FILES, "padding");
    assert_has(advised.says("help"), &["remove `-falign-functions=32`"]);
    edit(&project, "Makefile", "-falign-functions=32", "");
    make(&project);
    advised.holds("FLASH", 85);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn build_flags_have_no_figure_and_save_bytes() {
    let source = steps("", "for (int i = 0; i < x; i++) port += i * N; return port;");
    let source = source.replace("__attribute__((noinline)) ", "");
    let project = c_firmware(&[("main.c", &source)], "-O0", NANO);
    for words in ["in place of -O0", "LTO"] {
        let advised = Advised::of(&project, FILES, words);
        assert_eq!(advised.advice["saves"], serde_json::json!({}));
        add_to_makefile(&project, &advised.advice);
        make(&project);
        assert!(advised.saved("FLASH") > 0, "{words}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn cmake_gets_its_own_lines() {
    let project = c_firmware(&[("main.c", &with_asserts())], "", NANO);
    let lists = "cmake_minimum_required(VERSION 3.13)\nset(CMAKE_SYSTEM_NAME Generic)\n\
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)\nset(CMAKE_C_COMPILER_WORKS 1)\nproject(fw C)\n\
        set(CMAKE_C_FLAGS \"-mcpu=cortex-m4 -Os -g --specs=nano.specs\")\n#HERE\n\
        add_executable(fw.elf boot.c main.c)\n\
        target_link_options(fw.elf PRIVATE --specs=nosys.specs -nostartfiles -T../link.ld -Wl,-Map=fw.map,--gc-sections)\n";
    let build = |lists: &str| {
        project.write("CMakeLists.txt", lists);
        project.run("cmake", &["-B", "out"]).expect_status(0);
        project.run("cmake", &["--build", "out"]).expect_status(0);
    };
    build(lists);
    let advised = Advised::of(&project, "out/fw.elf -T link.ld --map out/fw.map", "asserts");
    build(&lists.replace("#HERE", &lines(&advised.advice)));
    advised.holds("FLASH", 70);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn lean_firmware_gets_none() {
    let source = "volatile int port;\nint main(void) { for (;;) port ^= 1; }\n";
    let project = c_firmware(&[("main.c", source)], "", NEWLIB);
    assert!(list(&image(&project, &format!("advise {FILES}"), 0)["advice"]).is_empty());
}
