//! `top --inside` on a variable.

use std::collections::BTreeMap;

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project};

use crate::inlining::{CLANG, SCRIPT, execute};

const SOURCE: &str = "
typedef struct { char kind; int length; char data[100]; } Packet;
struct State {
    char mode;
    volatile Packet rx[2][2];
    union { char small[10]; int large[50]; } scratch;
    struct { short x, y; } position;
    char *next;
};
struct State state;
char plain[300];
void start(void) { state.next = plain; state.rx[0][0].kind = *(char *volatile)(char *)&state; }
";

#[test]
#[ignore = "needs GCC for Arm and Clang"]
fn a_variable_s_fields_add_up_to_it() {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    project.write("main.c", SOURCE);
    configure(&project, "");
    let expected = BTreeMap::from([
        ("mode", 1),
        ("rx[].kind", 4),
        ("rx[].length", 16),
        ("rx[].data", 400),
        ("scratch", 200),
        ("position", 4),
        ("next", 4),
        ("[padding]", 3 + 4 * 3),
    ]);
    let gcc = "arm-none-eabi-gcc";
    let builds =
        [(gcc, "-gdwarf-2"), (gcc, "-g -flto"), (gcc, "-g -xc++ -e_Z5startv"), (CLANG, "-g")];
    for (compiler, flags) in builds {
        let link = "-nostdlib -Tlink.ld -o fw.elf";
        execute(
            &project,
            &format!("{compiler} -mcpu=cortex-m4 -fno-exceptions {flags} main.c {link}"),
        );
        assert_eq!(sizes(&image(&project, "top --inside state", 0), "RAM"), expected, "{flags}");
        let plain = image(&project, "top --inside plain", 0);
        assert_eq!(sizes(&plain, "RAM"), BTreeMap::from([("plain", 300)]));
    }
}

#[test]
#[ignore = "needs GCC for Arm"]
fn a_class_that_another_unit_describes_is_opened_too() {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    let class = "struct Axis { virtual void step(); char log[60]; };";
    project.write("axis.cpp", format!("{class} void Axis::step() {{}}"));
    project.write("main.cpp", format!("{class} Axis axes[2]; extern \"C\" void start() {{}}"));
    configure(&project, "");
    let flags = "-mcpu=cortex-m4 -g -fno-rtti -fno-exceptions -nostdlib -Tlink.ld -o fw.elf";
    execute(&project, &format!("arm-none-eabi-g++ main.cpp axis.cpp {flags}"));
    assert_eq!(sizes(&image(&project, "top --inside axes", 0), "RAM")["[].log"], 120);
}
