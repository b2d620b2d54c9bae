//! Advice on what the C and C++ libraries bring in.

use size_check_testkit::cli::assert_has;

use crate::support::*;

fn printing(format: &str, argument: &str) -> String {
    format!(
        "#include <stdio.h>\nvolatile int n;\nchar text[20];\n\
         int main(void) {{ return snprintf(text, 20, \"{format}\", {argument}); }}\n"
    )
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn float_printf_in_newlib_nano() {
    let link = format!("{NANO} -u _printf_float");
    let project = c_firmware(&[("main.c", &printing("%d%% full", "n"))], "", &link);
    let advised = Advised::of(&project, FILES, "float-printf");
    assert_eq!(advised.says("help"), "remove `-u _printf_float` from the link's flags");
    edit(&project, "Makefile", "-u _printf_float", "");
    make(&project);
    advised.holds("FLASH", 90);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_float_that_is_printed_must_be_changed_first() {
    let link = format!("{NANO} -u _printf_float");
    let project = c_firmware(&[("main.c", &printing("%.2f V", "n / 3.0"))], "", &link);
    let advised = Advised::of(&project, FILES, "float-printf");
    assert_has(advised.says("help"), &["scaled integers in the 1 place"]);
    assert_eq!(sites(&advised.advice), ["main main.c:4"]);
    assert_not_advised(&project, "soft-double");
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_format_inside_a_table_counts() {
    let table = r#"const struct { int id; char format[8]; } rows[] = {{1, "%d"}, {2, "% 6.2f"}};"#;
    let main = printing("F", "n / 3.0").replace("\"F\"", "rows[n].format");
    let link = format!("{NANO} -u _printf_float");
    let project = c_firmware(&[("main.c", &format!("{table}\n{main}"))], "", &link);
    assert_has(Advised::of(&project, FILES, "float-printf").says("help"), &["scaled integers"]);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and picolibc"]
fn float_printf_in_picolibc() {
    let project = c_firmware(&[("main.c", &printing("%d", "n"))], "--specs=picolibc.specs", "");
    let advised = Advised::of(&project, FILES, "float-printf");
    add_to_makefile(&project, &advised.advice);
    make(&project);
    advised.holds("FLASH", 90);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn full_libc() {
    let bodies = [
        ("", r#"printf("%d of %s", n, text)"#),
        ("-mcpu=cortex-m0", r#"snprintf(text, 20, "%d", n)"#),
        ("", r#"printf("%f", n / 3.0) + snprintf(text, 20, "%d", n)"#),
        ("", r#"sscanf(text, "%d", &n)"#),
        ("", r#"sscanf(text, "%f", (float *)&n)"#),
        ("", "(int)malloc(n)"),
    ];
    for (cpu, body) in bodies {
        let source = format!(
            "#include <stdio.h>\n#include <stdlib.h>\nint n;\nchar text[20];\n\
             int main(void) {{ return {body}; }}\n"
        );
        let project = c_firmware(&[("main.c", &source)], cpu, NEWLIB);
        let advised = Advised::of(&project, FILES, "full-libc");
        for family in ["printf", "scanf"] {
            let is_needed = body.contains("%f") && body.contains(family);
            assert_eq!(advised.says("help").contains(&format!("-u _{family}_float")), is_needed);
        }
        assert_eq!(sites(&advised.advice), ["main main.c:5"]);
        add_to_makefile(&project, &advised.advice);
        make(&project);
        advised.holds("FLASH", 85);
        advised.holds("RAM", 85);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_format_that_nano_lacks_must_be_changed_first() {
    let project = c_firmware(&[("main.c", &printing("%lld", "n * 5LL"))], "", NEWLIB);
    let advised = Advised::of(&project, FILES, "full-libc");
    assert_has(advised.says("help"), &["do without `%lld`", "1 place"]);
    assert_eq!(advised.advice["sites"][0]["detail"], r#"has "%lld""#);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn soft_double_constants() {
    let source = "volatile float x;\nint main(void) { x = x * 0.3 + 1.7 / x; return x > 2.1; }\n";
    let project = c_firmware(&[("main.c", source)], FPU, NANO);
    let advised = Advised::of(&project, FILES, "soft-double");
    assert_eq!(sites(&advised.advice), ["main main.c:2"]);
    add_to_makefile(&project, &advised.advice);
    make(&project);
    advised.holds("FLASH", 90);
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn soft_double_math() {
    for call in ["sin(x)", "pow(x, y)", "exp(x) + log(y)", "sqrt(x) * y", "atan2(x, y)"] {
        let source =
            format!("#include <math.h>\nvolatile float x, y;\nint main(void) {{ x = {call}; }}\n");
        let project = c_firmware(&[("main.c", &source)], FPU, NANO);
        let advised = Advised::of(&project, FILES, "soft-double");
        edit(&project, "main.c", call, &call.replace('(', "f("));
        add_to_makefile(&project, &advised.advice);
        make(&project);
        advised.holds("FLASH", 70);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn with_no_fpu_soft_double_has_no_figure() {
    let source = "volatile float x;\nint main(void) { x = x * 0.3 + 1.7 / x; }\n";
    let project = c_firmware(&[("main.c", source)], "-mcpu=cortex-m3", NANO);
    let advised = Advised::of(&project, FILES, "soft-double");
    assert_eq!(advised.advice["saves"], serde_json::json!({}));
    add_to_makefile(&project, &advised.advice);
    make(&project);
    assert!(advised.saved("FLASH") > 0);
}

#[test]
#[ignore = "needs arm-none-eabi-g++ and newlib"]
fn cpp_exceptions() {
    let steps =
        (0..20).map(|n| format!("void step{n}() {{ Lock lock; work({n}); work(port); }}\n"));
    let calls: String = (0..20).map(|n| format!("step{n}(); ")).collect();
    let main = format!(
        "volatile int port;\nvoid work(int);\nstruct Lock {{ Lock(); ~Lock(); }};\n{}int main() {{ {calls} }}\n",
        steps.collect::<String>()
    );
    let work = "extern volatile int port;\nstruct Lock { Lock(); ~Lock(); };\n\
                Lock::Lock() { port = 1; }\nLock::~Lock() { port = 0; }\nvoid work(int n) { port = n; }\n";
    for library in [NANO, NEWLIB] {
        let project = c_firmware(&[("main.cpp", &main), ("work.cpp", work)], "", library);
        let advised = Advised::of(&project, FILES, "without C++ exceptions");
        add_to_makefile(&project, &advised.advice);
        make(&project);
        advised.holds("FLASH", 70);
    }
}

#[test]
#[ignore = "needs arm-none-eabi-g++ and newlib"]
fn the_report_of_an_uncaught_exception() {
    let source = "#include <exception>\nvolatile int port;\nint main() {\n\
                  std::set_terminate(__gnu_cxx::__verbose_terminate_handler);\nif (port) throw 1; }\n";
    let project = c_firmware(&[("main.cpp", source)], "", NEWLIB);
    let off = Advised::of(&project, FILES, "without C++ exceptions");
    assert_has(off.says("help"), &["remove any `throw`"]);
    assert_eq!(sites(&off.advice), ["main main.cpp:5"]);

    let advised = Advised::of(&project, FILES, "uncaught");
    project.write("main.cpp", source.to_owned() + &lines(&advised.advice));
    make(&project);
    advised.holds("FLASH", 90);
}
