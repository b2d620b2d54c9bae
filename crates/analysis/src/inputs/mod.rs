//! What went into the link: input sections, objects and compile units.
//!
//! Both `owners` and `reach` stand on this one model.

mod objects;
mod sections;
mod units;

use std::cmp::{Ordering, Reverse};

use size_check_elf::{Symbol, SymbolKind};

pub use objects::{NamedObject, Objects, Origin};
pub(crate) use objects::{is_item, place_of};
pub use sections::{Input, Inputs};
pub use units::{UnitRanges, Units};

/// Orders the symbols at one address: the longest, then a typed one, then a global one.
///
/// Among equals the plainest name wins, as `memcpy` does over `__aeabi_memcpy`. The order of the
/// symbol table must not decide, since a row keeps its name from build to build.
pub(crate) fn alias_order(a: &Symbol, b: &Symbol) -> Ordering {
    let rank = |it: &Symbol| (Reverse(it.size), it.kind == SymbolKind::Untyped, it.binding);
    let underscores = |name: &[u8]| name.iter().take_while(|&&byte| byte == b'_').count();
    rank(a).cmp(&rank(b)).then_with(|| {
        let (a, b) = (a.name_bytes(), b.name_bytes());
        (underscores(a), a).cmp(&(underscores(b), b))
    })
}
