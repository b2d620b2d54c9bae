//! Strings and other constants with no name count for what refers to them.

use size_check_testkit::cli::*;
use size_check_testkit::{Object, Project, Section, Symbol, Target};

/// A constant as LLVM writes one.
fn anonymous(number: u32) -> Section {
    let name = format!(".Lanon.{number}");
    Section::new(&format!(".rodata.{name}"), "a").symbol(Symbol::object(&name))
}

/// `pump` has a panic location, which holds a path. It shares a message with `valve`.
fn plant(order: [&str; 2], keys: &str) -> Project {
    let mut object = Object::new(Target::CortexM)
        .named("app-1f.app.cgu.0.rcgu.o")
        .with(anonymous(1).address(".Lanon.2").word(12).word(7).word(9))
        .with(anonymous(2).bytes(b"src/pumps.rs"))
        .with(anonymous(3).bytes(b"it did not answer!!!"))
        .with(anonymous(4).fill(64, 0x99));
    for name in order {
        let own = if name == "pump" { ".Lanon.1" } else { ".Lanon.4" };
        object = object.with(Section::function(name).load_address(own).load_address(".Lanon.3"));
    }
    configured(&[object], keys)
}

#[test]
fn a_shared_constant_has_one_owner_whatever_the_order_of_the_link() {
    for order in [["pump", "valve"], ["valve", "pump"]] {
        for keys in ["", "map = 'fw.map'"] {
            let top = image(&plant(order, keys), "top", 0);
            assert_adds_up(&top, "used");
            let flash = sizes(&top, "FLASH");
            assert_eq!(flash["[constants of pump]"], 16 + 12 + 20);
            assert_eq!((flash["[constants of valve]"], flash["valve"]), (64, 16));
        }
    }
}

#[test]
fn a_group_has_the_constants_of_its_symbols() {
    let project = plant(["pump", "valve"], "groups.valve.symbols = ['valve']");
    assert_eq!(image(&project, "", 0)["groups"][0]["used"], 16 + 64);
}

#[test]
fn top_lists_strings_and_no_other_constants() {
    let project = plant(["pump", "valve"], "");
    let strings = [("it did not answer!!!", 20), ("src/pumps.rs", 12)];
    assert_eq!(rows(&image(&project, "top --by string", 0), "FLASH", "size"), strings);
    assert_has(&run(&project, "top --by string").stdout, &["32 B of", "\"src/pumps.rs\""]);
    assert_has(&run(&project, "top --by string --inside valve").stdout, &["No strings"]);
    assert_refused(run(&project, "top --inside valv"), "did you mean `valve`?");
}
