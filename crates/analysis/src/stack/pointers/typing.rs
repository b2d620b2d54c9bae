//! Which field, variable or table an address leads to, by the types that DWARF gives to its parts.

use std::collections::hash_map::Entry;
use std::ops::Range;

use size_check_base::FastMap;
use size_check_elf::{Entries, Local, Pointee, PointerTypes, Signature, TypeRef};
use smallvec::SmallVec;

use super::super::code::{Code, FunctionId};
use super::super::values::{Origin, Origins, Term, TermId, Value};
use super::super::walk::{Body, MOST_VARIABLES};
use super::places::Place;

/// The most pointers that are followed to find a type.
const LONGEST_CHAIN: u32 = 8;

/// A word of memory that an address may lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cell {
    /// Its place is not known if it is reached by a plain pointer to it.
    Typed(Option<Place>, Pointee),
    /// Of the virtual table of a class.
    ClassSlot(TypeRef, u64),
    TraitSlot(u64, u64),
}

pub(super) type Cells = SmallVec<[Cell; 2]>;

pub(super) struct Typist<'t, 'd> {
    pub types: PointerTypes<'d, 'd>,
    pub code: &'t Code<'t>,
    pub bodies: &'t [Body],
    /// By function and term, a part of `pointees`.
    known: FastMap<(u32, TermId), Range<u32>>,
    /// What terms point to, and the offset in that.
    pointees: Vec<(Pointee, i64)>,
    /// The size of each of a function's `frame_variables`.
    frame_sizes: FastMap<FunctionId, Vec<u64>>,
}

impl<'t, 'd> Typist<'t, 'd> {
    pub fn new(entries: &'d Entries<'d, 'd>, code: &'t Code<'t>, bodies: &'t [Body]) -> Self {
        let (types, known) = (PointerTypes::new(entries), FastMap::default());
        Self { types, code, bodies, known, pointees: Vec::new(), frame_sizes: FastMap::default() }
    }

    /// Empty if the address has no type. There are several for a union, or if the address has several.
    pub fn cells(&mut self, function: FunctionId, address: Value) -> Cells {
        let mut cells = self.cells_within(function, address, LONGEST_CHAIN);
        let holds_function = |cell: &Cell| match cell {
            Cell::Typed(_, pointee) => matches!(pointee, Pointee::Function(_)),
            Cell::ClassSlot(..) | Cell::TraitSlot(..) => true,
        };
        if cells.iter().any(holds_function) {
            cells.retain(|cell| holds_function(cell));
        }
        // A pointer to the first member has the value of a pointer to the struct.
        if cells.iter().any(|cell| matches!(cell, Cell::Typed(Some(_), _))) {
            cells.retain(|cell| !matches!(cell, Cell::Typed(None, _)));
        }
        cells
    }

    fn cells_within(&mut self, function: FunctionId, address: Value, depth: u32) -> Cells {
        let body = &self.bodies[function];
        let fixed = body.terms.fixed_origins(address);
        let hinted = || body.terms.origins(address, |term| !body.hints.of(term).is_empty());
        match fixed.map(|origins| self.cells_of(function, origins, true, depth)) {
            Some(cells) if !cells.is_empty() || address.term <= Value::FRAME => cells,
            _ => self.cells_of(function, hinted().unwrap_or_default(), false, depth),
        }
    }

    /// `is_whole` if all `origins` are fixed addresses.
    fn cells_of(
        &mut self,
        function: FunctionId,
        origins: Origins,
        is_whole: bool,
        depth: u32,
    ) -> Cells {
        let (body, mut cells) = (&self.bodies[function], Cells::new());
        for Origin { value, stride } in origins {
            let known = cells.len();
            // An index may start from 1, which puts the address one element ahead of its array.
            for by in [0, stride as i64].into_iter().take(1 + usize::from(stride != 0)) {
                let value = body.terms.plus(value, by);
                if let Some(at) = value.as_constant() {
                    self.add_static(at, stride, is_whole, &mut cells);
                } else if let Some(offset) = value.in_frame() {
                    for (start, local) in self.variables_around(function, offset) {
                        let inside = offset.abs_diff(start);
                        self.add_words(local.variable, inside, stride != 0, None, &mut cells);
                    }
                }
                for index in self.find_pointees(function, value.term, depth) {
                    let (pointee, start) = self.pointees[index];
                    self.add_pointed_to(
                        pointee,
                        start.saturating_add(value.offset),
                        stride,
                        &mut cells,
                    );
                }
            }
            // All origins of a pointer have one type, but each variable is a place of its own.
            if cells.len() == known
                && cells.iter().any(|it| matches!(it, Cell::Typed(Some(Place::Variable(_)), _)))
            {
                return Cells::new();
            }
        }
        if cells.len() < 2 {
            return cells;
        }
        let mut distinct = Cells::new();
        for cell in cells.into_iter().take(4 * MOST_VARIABLES) {
            if !distinct.contains(&cell) {
                distinct.push(cell);
            }
        }
        distinct
    }

    /// `is_sure` unless the address may also be one that is not known.
    pub fn add_static(&mut self, address: u64, stride: u64, is_sure: bool, cells: &mut Cells) {
        if let Some((variable, start)) = self.types.variable_at(address) {
            // A linker script may gather variables of one type into a table.
            let is_row =
                self.types.size_of(variable).is_some_and(|size| stride.is_multiple_of(size));
            let own = (is_sure && (stride == 0 || !is_row)).then_some(Place::Variable(start));
            self.add_words(variable, address - start, !is_row, own, cells);
        }
    }

    fn add_pointed_to(&mut self, pointee: Pointee, offset: i64, stride: u64, cells: &mut Cells) {
        match (pointee, u64::try_from(offset)) {
            (Pointee::Data(kind), inside) => {
                // A pointer may move along an array of its own type.
                let size = (stride != 0).then(|| self.types.size_of(kind)).flatten();
                match size
                    .filter(|&size| (1..=stride).contains(&size) && stride.is_multiple_of(size))
                {
                    Some(size) => self.add_words(
                        kind,
                        offset.rem_euclid(size as i64) as u64,
                        false,
                        None,
                        cells,
                    ),
                    None => inside
                        .into_iter()
                        .for_each(|at| self.add_words(kind, at, stride != 0, None, cells)),
                }
            }
            (Pointee::VirtualTable(class), Ok(offset)) => {
                cells.push(Cell::ClassSlot(class, offset))
            }
            (Pointee::TraitTable(name), Ok(offset)) => cells.push(Cell::TraitSlot(name, offset)),
            _ => {}
        }
    }

    /// `own` is the place of a word that is in no struct.
    fn add_words(
        &mut self,
        kind: TypeRef,
        offset: u64,
        is_indexed: bool,
        own: Option<Place>,
        cells: &mut Cells,
    ) {
        let words = self.types.words_at(kind, offset);
        let words = words.iter().filter(|word| word.is_in_array || !is_indexed);
        for word in words {
            cells.push(Cell::Typed(word.field.map(Place::Field).or(own), word.points_to));
        }
    }

    /// The variables that hold this offset of the frame, with their starts.
    fn variables_around(
        &mut self,
        function: FunctionId,
        offset: i64,
    ) -> SmallVec<[(i64, Local); 4]> {
        let variables = &self.bodies[function].frame_variables;
        let sizes = self.frame_sizes.entry(function).or_insert_with(|| {
            variables.iter().map(|(_, it)| self.types.size_of(it.variable).unwrap_or(0)).collect()
        });
        let (below, mut around) = (variables.partition_point(|it| it.0 <= offset), SmallVec::new());
        for (&(start, local), &size) in
            variables[..below].iter().zip(&*sizes).rev().take(MOST_VARIABLES)
        {
            let inside = offset.saturating_sub(start);
            if (inside as u64) < size && local.piece.is_none_or(|piece| piece.contains(inside)) {
                around.push((start, local));
            }
        }
        around
    }

    /// Whether no pointer can lead to this word of the frame.
    pub fn is_private(&mut self, function: FunctionId, offset: i64) -> bool {
        let exposed = &self.bodies[function].exposed;
        let Some(&nearest) = exposed[..exposed.partition_point(|&it| it <= offset)].last() else {
            return true;
        };
        let variables = self.variables_around(function, offset);
        let word = u64::from(self.code.word);
        let is_apart = |&(start, local): &(i64, Local)| {
            nearest < start && self.types.size_of(local.variable) == Some(word)
        };
        !variables.is_empty() && variables.iter().all(is_apart)
    }

    fn pointees_of(&mut self, function: FunctionId, value: Value) -> &[(Pointee, i64)] {
        let found = self.find_pointees(function, value.term, LONGEST_CHAIN);
        &self.pointees[found]
    }

    fn find_pointees(&mut self, function: FunctionId, term: TermId, depth: u32) -> Range<usize> {
        if term <= Value::LOST.term || depth == 0 {
            return 0..0;
        }
        match self.known.entry((function as u32, term)) {
            Entry::Occupied(known) => return known.get().start as usize..known.get().end as usize,
            // A walk along a list comes back to its own pointer, which adds nothing.
            Entry::Vacant(unknown) => unknown.insert(0..0),
        };
        let body = &self.bodies[function];
        let mut pointees = SmallVec::<[_; 8]>::new();
        let mut add = |pointee: Pointee, offset: i64| {
            if pointee != Pointee::Anything
                && pointees.len() < MOST_VARIABLES
                && !pointees.contains(&(pointee, offset))
            {
                pointees.push((pointee, offset));
            }
        };
        for &(value, local) in body.hints.of(term).iter().take(4 * MOST_VARIABLES) {
            if local.is_address {
                add(
                    Pointee::Data(local.variable),
                    i64::from(local.offset).wrapping_sub(value.offset),
                );
            } else {
                let words = self.types.words_at(local.variable, local.offset as u64);
                words.iter().for_each(|word| add(word.points_to, value.offset.wrapping_neg()));
            }
        }
        let cells = match *body.terms.get(term) {
            Term::Load { address, bytes, .. } if bytes == self.code.word => {
                self.cells_within(function, address, depth - 1)
            }
            Term::Stale { at, .. } => self.cells_within(function, Value::frame(at), depth - 1),
            Term::Parameter(index) if index >= self.code.convention.arguments.len() => {
                let offset =
                    (index - self.code.convention.arguments.len()) * usize::from(self.code.word);
                self.cells_within(function, Value::frame(offset as i64), depth - 1)
            }
            Term::Result(Some(callee)) => {
                let mut cells = Cells::new();
                if let Some(result) = self.types.result_of(callee) {
                    self.add_words(result, 0, false, None, &mut cells);
                }
                cells
            }
            _ => Cells::new(),
        };
        for cell in cells {
            if let Cell::Typed(_, pointee) = cell {
                add(pointee, 0);
            }
        }
        if pointees.is_empty() {
            return 0..0;
        }
        let found = self.pointees.len()..self.pointees.len() + pointees.len();
        self.pointees.extend_from_slice(&pointees);
        self.known.insert((function as u32, term), found.start as u32..found.end as u32);
        found
    }

    /// Those that the value is declared with. A cast or a union gives it several.
    pub fn signatures(&mut self, function: FunctionId, value: Value) -> SmallVec<[Signature; 2]> {
        let pointees = self.pointees_of(function, value);
        let signatures = pointees.iter().filter_map(|&(pointee, _)| match pointee {
            Pointee::Function(signature) => signature,
            _ => None,
        });
        signatures.collect()
    }

    /// False if its result is declared as something else.
    pub fn may_return_function(&mut self, function: FunctionId) -> bool {
        let start = self.code.functions[function].range.start;
        let declared = self.types.signature_at(start).and(self.types.result_of(start));
        declared.is_none_or(|result| {
            let words = self.types.words_at(result, 0);
            words.iter().any(|word| matches!(word.points_to, Pointee::Function(_)))
        })
    }

    /// Whether the value is declared to point to a struct, and nowhere to a function.
    pub fn is_data(&mut self, function: FunctionId, value: Value) -> bool {
        let pointees = self.pointees_of(function, value);
        !pointees.is_empty() && !pointees.iter().any(|(it, _)| matches!(it, Pointee::Function(_)))
    }
}
