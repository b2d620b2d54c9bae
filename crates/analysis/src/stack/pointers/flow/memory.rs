//! The places that a load reads and a store writes.

use size_check_elf::Pointee;

use super::super::places::{Doubt, HubId, Node, Place, Tables};
use super::super::typing::{Cell, Cells};
use super::Flow;
use crate::names::symbols::walks_function_array;
use crate::stack::code::{FunctionId, numbers};
use crate::stack::values::{Origin, Term, Value};

/// The most calls of a function that are asked what a parameter points to.
const MOST_CALLERS: usize = 64;

impl Flow<'_, '_> {
    /// Whether `address` comes from a pointer that merged functions may each declare in their own way.
    pub(super) fn may_have_other_type(&self, function: FunctionId, address: Value) -> bool {
        self.code.is_merged(function)
            && self.bodies[function].terms.fixed_origins(address).is_none()
    }

    /// GCC may merge functions and keep one symbol. So a function pointer behind a parameter is also
    /// in the fields that the callers take it for.
    pub(super) fn cells(&mut self, function: FunctionId, address: Value) -> Cells {
        let mut cells = self.typist.cells(function, address);
        let is_callback = |cell: &Cell| matches!(cell, Cell::Typed(Some(_), Pointee::Function(_)));
        if let Term::Parameter(index) = *self.bodies[function].terms.get(address.term)
            && cells.iter().any(is_callback)
        {
            for &(caller, call) in self.scene.callers[function].iter().take(MOST_CALLERS) {
                let Some(&argument) = self.bodies[caller].arguments_of(call).get(index) else {
                    continue;
                };
                let address = self.bodies[caller].terms.plus(argument, address.offset);
                for cell in self.typist.cells(caller, address) {
                    cells.extend((is_callback(&cell) && !cells.contains(&cell)).then_some(cell));
                }
            }
        }
        cells
    }

    /// The place of a cell that may hold a function.
    pub(super) fn place_of(&mut self, cell: Cell) -> Option<Place> {
        let Cell::Typed(place, pointee) = cell else { return None };
        let Pointee::Function(signature) = pointee else {
            return place.filter(|_| pointee == Pointee::Anything);
        };
        let own = place.unwrap_or(Place::Unnamed(signature.map(|it| it.exact)));
        let is_new = self.hubs.find(own).is_none();
        let hub = self.hubs.of(own);
        self.hubs.declare(hub, signature);
        if is_new && place.is_none() {
            self.hubs.put(Place::Loose, Node::Hub(hub));
        }
        Some(own)
    }

    /// Some if the load has no type, with its offset from a pointer if that is fixed.
    pub(super) fn add_load(
        &mut self,
        hub: HubId,
        function: FunctionId,
        address: Value,
    ) -> Option<Option<u64>> {
        let terms = &self.bodies[function].terms;
        let origins = terms.fixed_origins(address).unwrap_or_default();
        if let Some(row) = self.unfolded(function, address) {
            let places = match self.table(row) {
                Some(table) => table.into_iter().collect(),
                None => self.places_of_array(row),
            };
            for place in places {
                self.hubs.include(hub, place);
            }
        }
        let tables: Option<Vec<_>> = origins.iter().map(|&origin| self.table(origin)).collect();
        if let Some(tables) = tables.filter(|tables| !tables.is_empty()) {
            for table in tables.into_iter().flatten() {
                self.hubs.include(hub, table);
            }
            return None;
        }
        let is_outside = |it: &Origin| {
            it.value
                .as_constant()
                .is_some_and(|at| self.code.section_at(at).is_none() || self.code.is_imported(at))
        };
        if !origins.is_empty() && origins.iter().all(is_outside) {
            // newlib refers weakly to the bounds of its arrays of constructors. If the script defines
            // none, its loop starts and ends at address 0, and reads nothing.
            let mut names = self.code.aliases(function).iter();
            let is_absent = names.any(|it| walks_function_array(it.name_bytes()));
            self.hubs.all[hub].is_foreign |= !is_absent;
            return None;
        }

        let cells = self.cells(function, address);
        let is_merged = self.may_have_other_type(function, address);
        for &cell in &cells {
            match (cell, self.place_of(cell)) {
                (Cell::Typed(_, pointee), Some(place)) => {
                    let inner = self.hubs.include(hub, place);
                    if pointee == Pointee::Anything {
                        self.hubs.all[inner].is_opaque = true;
                        self.hubs.doubt(inner, Doubt::Taken);
                    }
                }
                (Cell::Typed(..), None) => self.hubs.doubt(hub, Doubt::Anything),
                (Cell::ClassSlot(class, offset), _) => {
                    let lineage = self.typist.types.lineage(class);
                    let own = lineage.classes.iter().map(|&(name, _)| Tables::Of(name));
                    let below = lineage.classes.first().map(|&(name, _)| Tables::Below(name));
                    let is_known = lineage.is_whole && !is_merged;
                    let rest = if is_known { Tables::Unknown } else { Tables::All };
                    for tables in own.chain(below).chain([rest]) {
                        self.hubs.include(hub, Place::Slot(tables, offset));
                    }
                }
                (Cell::TraitSlot(name, offset), _) => {
                    let rest = if is_merged { Tables::All } else { Tables::Unknown };
                    self.hubs.include(hub, Place::Slot(Tables::Below(name), offset));
                    self.hubs.include(hub, Place::Slot(rest, offset));
                }
            }
        }
        let origins = || terms.origins(address, |_| false).unwrap_or_default();
        let is_slot = |cell: &Cell| !matches!(cell, Cell::Typed(..));
        // A pointer to a virtual member function holds the offset of its slot.
        let is_untyped = cells.is_empty()
            || (is_merged && !cells.iter().any(is_slot))
            || (cells.iter().any(is_slot) && origins().iter().any(|it| it.stride != 0));
        is_untyped.then(|| {
            let (origins, offset) = (origins(), address.offset);
            let is_fixed = origins.iter().all(|it| it.stride == 0 && { it.value.offset } == offset);
            u64::try_from(offset).ok().filter(|_| is_fixed && !origins.is_empty())
        })
    }

    /// An offset from a literal may select a variable beside a section's anchor, or be a part of the
    /// index, as in `table[i - 2]`. This is what `address` leads to in the second case.
    pub(super) fn unfolded(&self, function: FunctionId, address: Value) -> Option<Origin> {
        let terms = &self.bodies[function].terms;
        let Term::Sum(start @ Value { term: Value::ADDRESS, .. }, _) = *terms.get(address.term)
        else {
            return None;
        };
        let [Origin { stride: stride @ 1.., value }] = terms.origins(address, |_| false)?[..]
        else {
            return None;
        };
        let offset = value.offset.wrapping_sub(start.offset);
        let column = offset.checked_rem_euclid(i64::try_from(stride).ok()?)?;
        (column != offset).then(|| Origin { value: terms.plus(start, column), stride })
    }

    /// The places of the function pointers at a fixed address, plus a multiple of the stride.
    pub(super) fn places_of_array(&mut self, Origin { value, stride }: Origin) -> Vec<Place> {
        let mut cells = Cells::new();
        self.typist.add_static(value.offset as u64, stride, true, &mut cells);
        cells.retain(|it| matches!(it, Cell::Typed(Some(_), Pointee::Function(_))));
        cells.into_iter().filter_map(|cell| self.place_of(cell)).collect()
    }

    /// The constant table of functions that a load reads. The inner None is an empty one.
    fn table(&mut self, Origin { value, stride }: Origin) -> Option<Option<Place>> {
        let (code, first) = (self.code, value.as_constant()?);
        let word = u64::from(code.word);
        let holding = self.scene.taken.arrays.iter().filter(|array| array.contains(&first));
        let array = holding.max_by_key(|array| array.end - array.start).cloned();
        let is_empty = || {
            self.scene
                .taken
                .arrays
                .iter()
                .any(|it| it.is_empty() && it.start.abs_diff(first) <= word)
        };
        let (range, stride) = match (array, code.object_at(first)) {
            (Some(array), _) => (array, word),
            // The loop over an empty array reads nothing, whatever lies there.
            _ if stride == word
                && is_empty()
                && code
                    .object_at(first)
                    .is_none_or(|it| it.size.0 <= word || !self.holds_function(first)) =>
            {
                return Some(None);
            }
            _ if stride == 0 => (first..first.saturating_add(1), word),
            // A label shows that a loop may go on through the objects that follow.
            (_, Some(object)) if code.labels_at(object.address.value()).is_empty() => {
                let range = numbers(object.range());
                let is_first = first - range.start < stride && stride < object.size.0;
                is_first.then_some((first..range.end, stride))?
            }
            _ => return None,
        };
        let place = Place::Table(range.start, range.end, stride);
        if let Some(&is_table) = self.tables.get(&place) {
            return is_table.then_some(Some(place));
        }
        let entries = range.clone().step_by(stride as usize).map(|address| {
            match code.read(address, code.word, false)? {
                (0, true) => Some(None),
                (pointer, true) => code.pointed_to(pointer).map(Some),
                _ => None,
            }
        });
        let functions: Option<Vec<_>> = entries.collect();
        self.tables.insert(place, functions.is_some());
        functions?.into_iter().flatten().for_each(|id| self.hubs.put(place, Node::Function(id)));
        Some(Some(place))
    }

    fn holds_function(&self, address: u64) -> bool {
        self.code
            .initial_word(address)
            .is_some_and(|pointer| self.code.pointed_to(pointer).is_some())
    }
}
