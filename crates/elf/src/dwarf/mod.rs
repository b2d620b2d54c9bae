//! Where functions and variables are defined and what was inlined where, from DWARF 2 to 5.

mod abbreviations;
mod declarations;
mod entry;
mod fields;
mod index;
mod inlining;
mod pointers;
mod ranges;
mod sections;
mod types;
mod unit;
mod units;
mod walk;

use size_check_base::{Address, AddressRange, Size, parallel};

use crate::{DebugInfo, Definition, Elf, Error, Unit};
pub use fields::Field;
use index::Index;
pub use inlining::{
    FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position, Stretch,
};
pub use pointers::{
    Entries, Lineage, Local, Locals, Piece, Pointee, PointerTypes, Signature, TypeRef, Word,
};
use types::Types;

impl Elf<'_> {
    pub fn has_dwarf(&self) -> bool {
        sections::find(self, ".debug_info").is_some()
    }

    /// Reads all of the DWARF on first use, in one pass.
    pub fn debug_info(&self) -> Result<&DebugInfo, Error> {
        let info = self.debug_info.get_or_init(|| {
            let sections = sections::unpack(self)?;
            walk::read(self, &Index::new(&sections::borrow(self, &sections))).map_err(damaged)
        });
        info.as_ref().map_err(Error::clone)
    }

    /// The functions and lines of the code in those units that `is_wanted` accepts.
    pub fn inlining(&self, is_wanted: impl Fn(&Unit) -> bool) -> Result<Inlining, Error> {
        self.read_inlining(&is_wanted, None)
    }

    /// Only the functions and lines of the instructions at `sites`, which is much quicker.
    pub fn inlining_at(&self, mut sites: Vec<Address>) -> Result<Inlining, Error> {
        sites.sort_unstable();
        let holds_one = |&range: &AddressRange| !ranges::within(&sites, range).is_empty();
        // The ranges of a unit leave out code at address 0, so it may have none.
        let is_wanted = |unit: &Unit| unit.ranges.is_empty() || unit.ranges.iter().any(holds_one);
        self.read_inlining(&is_wanted, Some(&sites))
    }

    fn read_inlining(
        &self,
        is_wanted: &dyn Fn(&Unit) -> bool,
        sites: Option<&[Address]>,
    ) -> Result<Inlining, Error> {
        let info = self.debug_info()?;
        let may_have_code = |unit: &Unit| unit.source.is_none() || !unit.ranges.is_empty();
        let wanted: Vec<_> =
            info.units.iter().map(|it| may_have_code(it) && is_wanted(it)).collect();
        if !wanted.contains(&true) {
            return Ok(Inlining::default());
        }
        let sections = sections::unpack(self)?;
        let dwarf = sections::borrow(self, &sections);
        inlining::read(self, &Index::new(&dwarf), info, &wanted, sites).map_err(damaged)
    }

    fn with_types<T>(&self, read: impl FnOnce(&mut Types) -> gimli::Result<T>) -> Result<T, Error> {
        let sections = sections::unpack(self)?;
        let dwarf = sections::borrow(self, &sections);
        let index = Index::new(&dwarf);
        index.damage.and_then(|()| read(&mut Types::new(&index))).map_err(damaged)
    }

    /// Lends the entries to `read`, with the result of `meanwhile`, which runs while they are indexed.
    /// Missing or damaged DWARF answers every question with nothing.
    pub fn with_entries<M, T>(
        &self,
        meanwhile: impl FnOnce() -> M,
        read: impl for<'d> FnOnce(M, &'d Entries<'d, 'd>) -> T,
    ) -> T {
        let sections = sections::unpack_with_locations(self);
        let is_due = sections.is_ok() && self.has_dwarf() && self.debug_info.get().is_none();
        let sections = sections.unwrap_or_default();
        let dwarf = sections::borrow(self, &sections);
        let index = Index::new(&dwarf);
        // The units that this pass opens then stay open.
        let first_pass =
            || _ = self.debug_info.get_or_init(|| walk::read(self, &index).map_err(damaged));
        let result = if is_due { parallel::beside(meanwhile, &first_pass) } else { meanwhile() };
        read(result, &Entries::new(self, &index))
    }

    /// The name of each in the source, with its generic arguments.
    pub fn plain_names(&self, definitions: &[&Definition]) -> Result<Vec<Option<String>>, Error> {
        self.with_types(|types| definitions.iter().map(|it| types.name_of(it.entry)).collect())
    }

    /// The fields of each variable, which has the given size. One whose own type hides what it
    /// holds is read as an array of the struct that `stand_in` accepts for its index, if any.
    pub fn fields(
        &self,
        variables: &[(&Definition, Size)],
        stand_in: impl Fn(usize, &str) -> bool,
    ) -> Result<Vec<Vec<Field>>, Error> {
        self.with_types(|types| {
            let of_variable = |(index, &(variable, size)): (usize, &(&Definition, Size))| {
                fields::of_variable(types, variable.entry, size, &|name| stand_in(index, name))
            };
            variables.iter().enumerate().map(of_variable).collect()
        })
    }
}

fn damaged(cause: gimli::Error) -> Error {
    Error::Damaged { place: "its DWARF", cause: cause.to_string() }
}
