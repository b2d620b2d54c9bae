//! Where functions and variables are defined and what was inlined where, from DWARF 2 to 5.

mod declarations;
mod fields;
mod inlining;
mod pointers;
mod ranges;
mod sections;
mod types;
mod unit;
mod units;
mod walk;

use size_check_base::Size;

use crate::{DebugInfo, Definition, Elf, Error, Unit};
pub use fields::Field;
pub use inlining::{
    FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position, Stretch,
};
pub use pointers::{Lineage, Local, Locals, Pointee, PointerTypes, Signature, TypeRef, Word};
use types::Types;

impl Elf<'_> {
    pub fn has_dwarf(&self) -> bool {
        sections::find(self, ".debug_info").is_some()
    }

    /// Reads all of the DWARF on first use, in one pass that holds one unit at a time.
    pub fn debug_info(&self) -> Result<&DebugInfo, Error> {
        let info = self.debug_info.get_or_init(|| {
            let sections = sections::unpack(self)?;
            walk::read(self, &sections::borrow(self, &sections)).map_err(damaged)
        });
        info.as_ref().map_err(Error::clone)
    }

    /// The functions and lines of the code in those units that `is_wanted` accepts.
    pub fn inlining(&self, is_wanted: impl Fn(&Unit) -> bool) -> Result<Inlining, Error> {
        let info = self.debug_info()?;
        // A Rust unit with no code may still say which crate an inlined function is from.
        let matters = |unit: &Unit| unit.source.is_none() || !unit.ranges.is_empty();
        let wanted: Vec<_> = info.units.iter().map(|it| matters(it) && is_wanted(it)).collect();
        if !wanted.contains(&true) {
            return Ok(Inlining::default());
        }
        let sections = sections::unpack(self)?;
        inlining::read(self, &sections::borrow(self, &sections), &wanted).map_err(damaged)
    }

    fn with_types<T>(&self, read: impl FnOnce(&mut Types) -> gimli::Result<T>) -> Result<T, Error> {
        let sections = sections::unpack(self)?;
        read(&mut Types::new(&sections::borrow(self, &sections)).map_err(damaged)?).map_err(damaged)
    }

    /// Lends the types to `read`. Missing or damaged DWARF answers every question with nothing.
    pub fn with_pointer_types<T>(&self, read: impl FnOnce(&mut PointerTypes) -> T) -> T {
        let sections = sections::unpack_with_locations(self).unwrap_or_default();
        read(&mut PointerTypes::new(self, &sections::borrow(self, &sections)))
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
