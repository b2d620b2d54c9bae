//! The files that the symbol table gives for statics. It has their names, but not their folders.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_base::join_source_path;
use size_check_elf::SymbolUnit;

use crate::names::has_temporary_name;

#[derive(Clone)]
pub(super) enum UnitName {
    /// The second `util.c` of a link is `util.c #2`.
    File(Arc<str>),
    /// A hash or a random name, which differs in the next build.
    Meaningless,
    /// A global has no unit, and LTO makes one unit of many.
    Unknown,
}

#[derive(Default)]
pub(super) struct Units {
    latest: Option<(usize, UnitName)>,
    uses: HashMap<String, usize>,
}

impl Units {
    /// To be called in the symbol table's order.
    pub fn name(&mut self, unit: Option<SymbolUnit>) -> UnitName {
        let Some(unit) = unit else { return UnitName::Unknown };
        if let Some((_, name)) = self.latest.as_ref().filter(|(index, _)| *index == unit.index) {
            return name.clone();
        }
        let name = match join_source_path(&[&unit.name()]) {
            path if ["", "<artificial>", "ld-temp.o"].contains(&&*path) => UnitName::Unknown,
            path if !is_file_name(&path) => UnitName::Meaningless,
            path => {
                let uses = self.uses.entry(path.clone()).and_modify(|uses| *uses += 1).or_insert(1);
                UnitName::File(if *uses > 1 { format!("{path} #{uses}") } else { path }.into())
            }
        };
        self.latest.insert((unit.index, name)).1.clone()
    }
}

/// For assembly with no `.file`, GNU ld gives the object's name. Rust names its units by hashes.
fn is_file_name(path: &str) -> bool {
    const EXTENSIONS: &[&str] = &["c", "cc", "cpp", "cxx", "c++", "s", "asm", "ino", "o", "obj"];
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
        && !has_temporary_name(path)
        && !path.contains(".ltrans")
}
