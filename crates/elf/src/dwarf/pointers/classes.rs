//! Which C++ class and which Rust trait a virtual table belongs to.

use size_check_base::hash_of;

use super::kinds::{Kind, Record, Role};
use super::{PointerTypes, TypeRef, signatures};

const MOST_BASES: usize = 64;

/// A class and all its bases, by the hashes of their names.
#[derive(Debug, Default)]
pub struct Lineage {
    /// The class itself is first.
    /// Each has its offset in the class, unless it lies in a virtual base.
    pub classes: Vec<(u64, Option<u64>)>,
    /// False if one of them is only declared, so that it may have more bases.
    pub is_whole: bool,
}

impl PointerTypes<'_, '_> {
    /// The class of the member function at `address`.
    pub fn class_at(&mut self, address: u64) -> Option<TypeRef> {
        let declaration = self.declaration_at(address)?;
        let declaration = self.entries.read(declaration)?;
        let this = *signatures::parameters(&declaration)?.0.first()?;
        let is_this = self.entries.read(this)?.has(gimli::DW_AT_artificial);
        match self.kind(this) {
            Kind::Pointer(class) if is_this => class,
            _ => None,
        }
    }

    pub fn lineage(&mut self, class: TypeRef) -> &Lineage {
        if !self.lineages.contains_key(&class) {
            let lineage = self.read_lineage(class);
            self.lineages.insert(class, lineage);
        }
        &self.lineages[&class]
    }

    fn read_lineage(&mut self, class: TypeRef) -> Lineage {
        let mut lineage = Lineage { classes: Vec::new(), is_whole: true };
        let mut waiting = vec![(class, Some(0u64))];
        while let Some((next, offset)) = waiting.pop() {
            match self.kind(next) {
                Kind::Record(record) if lineage.classes.contains(&(record.name, offset)) => {}
                Kind::Record(record) if lineage.classes.len() < MOST_BASES => {
                    let record = self.whole(record);
                    lineage.classes.push((record.name, offset));
                    lineage.is_whole &= record.size.is_some();
                    let members = self.members(record);
                    waiting.extend(self.all_members[members].iter().filter_map(
                        |it| match it.role {
                            Role::Base => {
                                Some((it.kind, offset.map(|at| at.saturating_add(it.offset))))
                            }
                            Role::VirtualBase => Some((it.kind, None)),
                            _ => None,
                        },
                    ));
                }
                _ => lineage.is_whole = false,
            }
        }
        lineage
    }

    /// A class with virtual functions is described only in the unit that has its virtual table.
    pub(super) fn whole(&mut self, record: Record) -> Record {
        if record.size.is_some() || !record.is_cpp {
            return record;
        }
        let whole = self.entries.info.and_then(|info| info.classes.get(&record.name));
        match whole.map(|&whole| self.kind(TypeRef(whole))) {
            Some(Kind::Record(whole)) => whole,
            _ => record,
        }
    }

    /// Where each of Rust's virtual tables starts, and its trait. Equal tables share an address.
    pub fn trait_tables(&self) -> Vec<(u64, u64)> {
        let tables = self.entries.definitions.iter().filter_map(|(_, it)| {
            let implementation = it.name.as_deref()?.strip_suffix(">::{vtable}")?;
            Some((it.address.value(), implemented_trait(implementation.as_bytes())?))
        });
        tables.collect()
    }

    /// The trait of a method, by its demangled name.
    pub fn trait_of_method(name: &str) -> Option<u64> {
        let provided = || Some(path_hash(name.rsplit_once("::")?.0.as_bytes()));
        implemented_trait(name.as_bytes()).or_else(provided)
    }
}

/// The trait in the name of a type such as `&mut dyn core::fmt::Write`, without its arguments.
pub(super) fn dyn_trait(name: &[u8]) -> Option<u64> {
    Some(path_hash(&name[memchr::memmem::find(name, b"dyn ")? + 4..]))
}

/// The trait in `<Type as Trait`.
fn implemented_trait(name: &[u8]) -> Option<u64> {
    let mut depth = 0;
    let at = (0..name.len()).find(|&at| {
        depth += i32::from(name[at] == b'<');
        depth -= i32::from(name[at] == b'>' && !name[..at].ends_with(b"-"));
        depth == 1 && name[at..].starts_with(b" as ")
    })?;
    Some(path_hash(&name[at + 4..]))
}

fn path_hash(text: &[u8]) -> u64 {
    hash_of(text.split(|byte| b"<>(), ".contains(byte)).next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_and_a_table_name_the_same_trait() {
        for (pointer, table, is_same) in [
            ("&mut dyn core::fmt::Write", "<app::Uart as core::fmt::Write", true),
            ("&(dyn app::Bus<u8> + Send)", "<app::Spi<8> as app::Bus<u8>", true),
            ("Box<dyn app::Bus, Global>", "<<A as app::Other>::Port as app::Bus", true),
            ("&dyn app::Bus", "<fn() -> u8 as app::Bus", true),
            ("&dyn app::Bus", "<&dyn app::Bus as app::BusLike", false),
        ] {
            let found = [dyn_trait(pointer.as_bytes()), implemented_trait(table.as_bytes())];
            assert!(found[1].is_some() && (found[0] == found[1]) == is_same, "{table}");
        }
    }
}
