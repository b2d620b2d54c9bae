//! Names embassy's async tasks as their source does.
//!
//! Its `#[task]` macro moves the body of `blink` to `__blink_task::__blink_task_inner_function`,
//! and `#[main]` renames its function to `__embassy_main`.

use std::borrow::Cow;

/// What rustc calls the body of an async function: under each mangling, and in DWARF.
const BODIES: &[&str] = &["::{closure#0}", "::{{closure}}", "::{async_fn_env#0}", "::{async_fn#0}"];

pub(crate) fn with_plain_tasks(name: &str) -> Cow<'_, str> {
    if !name.contains("::__") {
        return name.into();
    }
    let (mut plain, mut rest) = (String::new(), name);
    while let Some(at) = rest.find("::__") {
        let (before, from_word) = rest.split_at(at + "::".len());
        let after = from_word.trim_start_matches(super::rust::is_word);
        let word = &from_word[..from_word.len() - after.len()];
        let inner = after.strip_prefix(&format!("::{word}_inner_function")).unwrap_or(after);
        let task = word[2..].strip_suffix("_task");
        let task = task.zip(BODIES.iter().find_map(|body| inner.strip_prefix(body)));
        let (word, after) = task.unwrap_or((word, after));
        plain.extend([before, if word == "__embassy_main" { "main" } else { word }]);
        rest = after;
    }
    (plain + rest).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_task_has_the_name_of_its_function() {
        let cases = [
            (
                "<Storage<fw::__net_task::__net_task_inner_function::{closure#0}>>::poll",
                "<Storage<fw::net>>::poll",
            ),
            ("fw::____embassy_main_task::{{closure}}::STATE", "fw::main::STATE"),
            ("fw::__embassy_main::POOL", "fw::main::POOL"),
            ("Storage<fw::__a_task_task::{async_fn_env#0}, 2>", "Storage<fw::a_task, 2>"),
            ("fw::__idle_task::COUNT", "fw::__idle_task::COUNT"),
            ("std::__cxx11::string::__", "std::__cxx11::string::__"),
        ];
        for (name, plain) in cases {
            assert_eq!(super::with_plain_tasks(name), plain);
        }
    }
}
