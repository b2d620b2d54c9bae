//! Which variables a function keeps in which registers, and where in its frame.

use std::num::NonZeroU32;

use gimli::{Expression, Operation};
use size_check_base::Address;
use smallvec::SmallVec;

use super::super::entry::{Entry, SCOPES};
use super::super::ranges::{each_range, indices_within, is_live};
use super::super::sections::Reader;
use super::TypeRef;
use super::entries::Entries;
use crate::Register;

#[derive(Debug, Default)]
pub struct Locals {
    /// Each with an address at which it holds.
    pub in_registers: Vec<(u64, Register, Local)>,
    /// Each with the register that it is counted from once the frame is set up. None stands for the
    /// caller's stack pointer.
    pub in_frame: Vec<(Option<Register>, Local)>,
    /// The instances of inlined functions, each ahead of those inside it, and with how many it is inside.
    inlined: Vec<(TypeRef, usize)>,
}

/// What a register says of a variable.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub variable: TypeRef,
    /// Whether the register holds the address of the byte at `offset`, and not the word there.
    pub is_address: bool,
    pub offset: i32,
    /// The part that lies there, if not all of it does.
    pub piece: Option<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub start: i32,
    pub size: NonZeroU32,
}

impl Piece {
    pub fn contains(self, offset: i64) -> bool {
        (0..self.size.get().into()).contains(&offset.saturating_sub(self.start.into()))
    }
}

impl Entries<'_, '_> {
    /// Makes `locals` those of the function at `address`, and of the functions inlined into it.
    pub fn read_locals(&self, address: u64, locals: &mut Locals) {
        locals.in_registers.clear();
        locals.in_frame.clear();
        locals.inlined.clear();
        let Some(function) = self.function_at(address).and_then(|it| self.read(it)) else { return };
        let base = function.value(gimli::DW_AT_frame_base).and_then(|it| {
            // DWARF 2 cannot name the caller's stack pointer, so GCC lists where it is.
            let Some(expression) = it.exprloc_value() else { return Some(None) };
            match expression.operations(function.unit().encoding()).next().ok()?? {
                Operation::CallFrameCFA => Some(None),
                Operation::Register { register } => Some(Some(known(register)?)),
                _ => None,
            }
        });
        // The scopes inside the function that the walk is in, and how many up to each are inlined.
        let mut scopes = SmallVec::<[(Entry, usize); 16]>::new();
        _ = function.descend(|child, depth| {
            scopes.truncate(depth - 1);
            let start = || match scopes.last() {
                Some((scope, _)) => Entry::address(scope, gimli::DW_AT_low_pc).ok()?,
                None => Some(address),
            };
            match child.tag() {
                // Only a parameter is sure to have its value where its scope starts.
                gimli::DW_TAG_formal_parameter => _ = locals.add(child, &start, base),
                gimli::DW_TAG_variable => _ = locals.add(child, &|| None, base),
                tag if SCOPES.contains(&tag) => {
                    let outer = scopes.last().map_or(0, |&(_, inlined)| inlined);
                    let is_inlined = tag == gimli::DW_TAG_inlined_subroutine;
                    locals.inlined.extend(is_inlined.then_some((TypeRef(child.offset), outer)));
                    scopes.push((*child, outer + usize::from(is_inlined)));
                }
                _ => {}
            }
            Ok(scopes.len() == depth)
        });
    }

    /// For each of the sorted `sites` in the function that has the `locals`, the functions that were
    /// inlined there, the innermost last.
    pub fn inlined_at(&self, locals: &Locals, sites: &[Address]) -> Vec<Vec<TypeRef>> {
        let (mut origins, mut deepest) = (vec![Vec::new(); sites.len()], 0);
        for &(instance, depth) in &locals.inlined {
            deepest = deepest.min(depth);
            let Some(instance) = (depth == deepest).then(|| self.read(instance)).flatten() else {
                continue;
            };
            _ = each_range(&instance, 0, |range| {
                for site in indices_within(sites, range).filter(|_| is_live(&range)) {
                    origins[site].extend(instance.origin().map(TypeRef));
                    deepest = depth + 1;
                }
            });
        }
        origins
    }

    /// Or its plain name, where it has no other.
    pub fn linkage_name(&self, function: TypeRef) -> Option<String> {
        let mut plain = None;
        let linked = self.with_origins(function).find_map(|it| {
            plain = plain.or_else(|| it.name());
            it.text(gimli::DW_AT_linkage_name).or_else(|| it.text(gimli::DW_AT_MIPS_linkage_name))
        });
        linked.or(plain).map(|name| name.to_string_lossy().into_owned())
    }
}

/// The register of the frame's base, as in [`Locals::in_frame`], if it is known.
type FrameBase = Option<Option<Register>>;

struct Variable {
    kind: TypeRef,
    base: FrameBase,
    /// Whether it has one location, and not a list of them.
    never_moves: bool,
    encoding: gimli::Encoding,
}

impl Locals {
    /// `start` gives the address at which a variable that never moves is known to have its value.
    #[inline(always)]
    fn add(
        &mut self,
        entry: &Entry,
        start: &dyn Fn() -> Option<u64>,
        base: FrameBase,
    ) -> Option<()> {
        let (location, unit) = (entry.value(gimli::DW_AT_location)?, entry.unit());
        // Many variables share a type, and all copies of an inlined one their origin.
        let (kind, whole) = (entry.declared_type()?, location.exprloc_value());
        let variable =
            Variable { kind, base, never_moves: whole.is_some(), encoding: unit.encoding() };
        if let Some(expression) = whole {
            return self.add_pieces(&variable, expression, start());
        }
        let mut list = unit.attr_locations(location).ok()??;
        while let Some(entry) = list.next().ok()? {
            match *entry.data.0.slice() {
                // It computes a value, and so gives no place.
                [.., last] if last == gimli::DW_OP_stack_value.0 => {}
                _ => _ = self.add_pieces(&variable, entry.data, Some(entry.range.begin)),
            }
        }
        Some(())
    }

    #[inline(always)]
    fn add_pieces(
        &mut self,
        variable: &Variable,
        expression: Expression<Reader>,
        at: Option<u64>,
    ) -> Option<()> {
        // Most are just one register, which is quicker to tell than to parse.
        let &[operation] = expression.0.slice() else {
            return self.parse_pieces(variable, expression, at);
        };
        let register = known(gimli::Register(operation.checked_sub(gimli::DW_OP_reg0.0)?.into()))?;
        let local = Local { variable: variable.kind, is_address: false, offset: 0, piece: None };
        self.in_registers.push((at?, register, local));
        Some(())
    }

    fn parse_pieces(
        &mut self,
        &Variable { kind: variable, base, never_moves, encoding }: &Variable,
        expression: Expression<Reader>,
        at: Option<u64>,
    ) -> Option<()> {
        let (mut operations, mut start) = (expression.operations(encoding), 0i32);
        loop {
            let (mut first, mut count) = (None, 0);
            let size = loop {
                match operations.next().ok()? {
                    None => break None,
                    Some(Operation::Piece { size_in_bits, .. }) => {
                        break Some(u32::try_from(size_in_bits / 8).ok()?);
                    }
                    operation => (first, count) = (operation, count + 1),
                }
            };
            let piece = match size.map(NonZeroU32::new) {
                // A few bits hold no pointer.
                Some(None) => continue,
                size => size.flatten().map(|size| Piece { start, size }),
            };
            let local = Local { variable, is_address: false, offset: start, piece };
            let address = |offset: i64| {
                let offset = start.checked_sub(offset.try_into().ok()?)?;
                Some(Local { is_address: true, offset, ..local })
            };
            match (first.filter(|_| count == 1), at) {
                (Some(Operation::Register { register }), Some(at)) => {
                    self.in_registers.extend(known(register).map(|it| (at, it, local)));
                }
                (Some(Operation::RegisterOffset { register, offset, .. }), _) => {
                    let (register, local) = (known(register)?, address(offset)?);
                    self.in_registers.extend(at.map(|at| (at, register, local)));
                    if never_moves {
                        self.in_frame.push((Some(register), local));
                    }
                }
                (Some(Operation::FrameOffset { offset }), _) => {
                    self.in_frame.push((base?, address(offset)?));
                }
                _ => {}
            }
            start = start.checked_add_unsigned(size?)?;
        }
    }
}

fn known(register: gimli::Register) -> Option<Register> {
    (register.0 < 16).then_some(Register(register.0 as u8))
}
