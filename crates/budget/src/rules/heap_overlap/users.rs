//! Whether the program can come to use an allocator that is linked.

use size_check_analysis::reach::{Explainer, Root};
use size_check_elf::{Elf, Symbol};

use super::names_any;
use crate::rules::Subject;

/// `snprintf` shares these with `asprintf`, and only for that does newlib let them allocate.
const STRING_FORMATTERS: [&str; 4] = ["_svfprintf_r", "_svfiprintf_r", "__ssputs_r", "__ssprint_r"];

/// Each of the `readers` holds the address of the heap's start. True where references cannot be followed.
pub(super) fn may_allocate<'a>(
    subject: &Subject,
    mut readers: impl Iterator<Item = Symbol<'a>>,
) -> bool {
    let Some(explainer) = subject.explainer() else { return true };
    readers.any(|reader| is_used(subject.layout.elf, &explainer, reader))
}

fn is_used(elf: &Elf, explainer: &Explainer, reader: Symbol) -> bool {
    let is_part_of_it = |symbol: &Symbol| names_any(&symbol.name(), &["brk", "alloc", "_free_r"]);
    let users = explainer.referrers(&[reader], &|symbol| !is_part_of_it(symbol));
    let users = users.iter().filter_map(|user| elf.symbol_at(user.address));
    let users: Vec<_> = users.filter(|user| explainer.is_reached(user)).collect();
    if users.is_empty() {
        // It may be a root itself, as a handler is. `-u` only keeps it.
        let root = explainer.chain(&reader, 1).steps.first().and_then(|step| step.root);
        return root.is_some_and(|it| !matches!(it, Root::Requested | Root::PerhapsRequested));
    }
    let only_formats = |user: &Symbol| STRING_FORMATTERS.iter().any(|name| user.is_named(name));
    let grows_a_string = |symbol: Symbol| {
        names_any(&symbol.name(), &["asprintf", "asiprintf", "asnprintf", "asniprintf"])
    };
    !users.iter().all(only_formats) || elf.symbols().any(grows_a_string)
}
