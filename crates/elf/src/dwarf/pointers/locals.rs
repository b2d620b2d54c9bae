//! Which variables a function keeps in which registers, and where in its frame.

use gimli::{Operation, OperationIter};

use super::super::attributes::{is_extent, is_origin};
use super::super::ranges::live_ranges;
use super::super::sections::Reader;
use super::TypeRef;
use super::entries::{Entries, Found};
use crate::Register;

const SCOPES: [gimli::DwTag; 2] = [gimli::DW_TAG_lexical_block, gimli::DW_TAG_inlined_subroutine];

#[derive(Debug, Default)]
pub struct Locals {
    /// Each with an address at which it holds, lowest first.
    pub in_registers: Vec<(u64, Register, Local)>,
    /// Each with the register that it is counted from once the frame is set up. None stands for the
    /// caller's stack pointer.
    pub in_frame: Vec<(Option<Register>, Local)>,
}

/// What a register says of a variable.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub variable: TypeRef,
    /// Whether the register holds the address of the byte at `offset`, and not the word there.
    pub is_address: bool,
    pub offset: i64,
    /// The first and the last offset of the part that lies there, if not all of it does.
    pub piece: Option<(i64, i64)>,
}

impl Entries<'_, '_> {
    /// Of the function at `address`, with those of the functions that were inlined into it.
    pub fn locals_at(&self, address: u64) -> Locals {
        let mut locals = Locals::default();
        let Some(function) = self.function_at(address).and_then(|it| self.read(it)) else {
            return locals;
        };
        let base = function.entry.attr_value(gimli::DW_AT_frame_base).and_then(|it| {
            // DWARF 2 cannot name the caller's stack pointer, so GCC lists where it is.
            let Some(expression) = it.exprloc_value() else { return Some(None) };
            match expression.operations(function.unit.encoding()).next().ok()?? {
                Operation::CallFrameCFA => Some(None),
                Operation::Register { register } => Some(Some(known(register)?)),
                _ => None,
            }
        });
        // The first address of each scope that the walk is in, where it has one range.
        let mut starts = vec![Some(address)];
        let tags = [gimli::DW_TAG_formal_parameter, gimli::DW_TAG_variable, SCOPES[0], SCOPES[1]];
        let is_wanted = |key| {
            matches!(key, gimli::DW_AT_low_pc | gimli::DW_AT_location | gimli::DW_AT_type)
                || is_origin(key)
        };
        function.descend(&tags, is_wanted, |child, depth| {
            starts.truncate(depth as usize);
            let is_scope = SCOPES.contains(&child.tag());
            if is_scope {
                let start = child.entry.attr_value(gimli::DW_AT_low_pc);
                starts.push(start.and_then(|it| child.unit.attr_address(it).ok()?));
            } else {
                locals.add(child, starts.last().copied().flatten(), base);
            }
            is_scope
        });
        locals.in_registers.sort_by_key(|&(address, ..)| address);
        locals
    }

    /// For each of the sorted `sites` in the function at `address`, the functions that were inlined
    /// there, the innermost last.
    pub fn inlined_at(&self, address: u64, sites: &[u64]) -> Vec<Vec<TypeRef>> {
        let mut origins = vec![Vec::new(); sites.len()];
        let Some(function) = self.function_at(address).and_then(|it| self.read(it)) else {
            return origins;
        };
        function.descend(
            &SCOPES,
            |key| is_extent(key) || is_origin(key),
            |scope, _| {
                let Some(origin) = scope.origin().filter(|_| scope.tag() == SCOPES[1]) else {
                    return true;
                };
                let mut holds_site = false;
                for range in live_ranges(scope.unit, &scope.entry, 0).unwrap_or_default() {
                    let [first, end] = [range.start, range.end]
                        .map(|bound| sites.partition_point(|&site| site < bound.value()));
                    for origins in origins.get_mut(first..end).unwrap_or_default() {
                        origins.push(origin);
                        holds_site = true;
                    }
                }
                holds_site
            },
        );
        origins
    }

    /// Or its plain name, where it has no other.
    pub fn linkage_name(&self, function: TypeRef) -> Option<String> {
        let mut plain = None;
        let linked = self.with_origins(function).find_map(|it| {
            plain = plain.or_else(|| it.name());
            it.text(gimli::DW_AT_linkage_name).or_else(|| it.text(gimli::DW_AT_MIPS_linkage_name))
        });
        linked.or(plain).map(|name| String::from_utf8_lossy(name).into_owned())
    }
}

/// The register of the frame's base, as in [`Locals::in_frame`], if it is known.
type FrameBase = Option<Option<Register>>;

struct Variable {
    kind: TypeRef,
    base: FrameBase,
    /// Whether it has one location, and not a list of them.
    never_moves: bool,
}

impl Locals {
    fn add(&mut self, found: &Found, scope: Option<u64>, base: FrameBase) -> Option<()> {
        let location = found.entry.attr_value(gimli::DW_AT_location)?;
        // Many variables share a type, and all copies of an inlined one their origin.
        let kind = found.reference(gimli::DW_AT_type).or_else(|| found.origin())?;
        let (encoding, whole) = (found.unit.encoding(), location.exprloc_value());
        let variable = Variable { kind, base, never_moves: whole.is_some() };
        if let Some(expression) = whole {
            // Only a parameter is sure to have its value where its scope starts.
            let at = scope.filter(|_| found.tag() == gimli::DW_TAG_formal_parameter);
            return self.add_pieces(&variable, expression.operations(encoding), at);
        }
        let mut list = found.unit.attr_locations(location).ok()??;
        while let Some(entry) = list.next().ok()? {
            // A third of them compute a value, and so give no place.
            if entry.data.0.last() != Some(&gimli::DW_OP_stack_value.0) {
                self.add_pieces(
                    &variable,
                    entry.data.operations(encoding),
                    Some(entry.range.begin),
                );
            }
        }
        Some(())
    }

    fn add_pieces(
        &mut self,
        &Variable { kind: variable, base, never_moves }: &Variable,
        mut operations: OperationIter<Reader>,
        at: Option<u64>,
    ) -> Option<()> {
        let mut start = 0i64;
        loop {
            let (mut first, mut count) = (None, 0);
            let bits = loop {
                match operations.next().ok()? {
                    None => break None,
                    Some(Operation::Piece { size_in_bits, .. }) => break Some(size_in_bits),
                    operation => (first, count) = (operation, count + 1),
                }
            };
            let end = bits.map(|bits| start.wrapping_add((bits / 8) as i64));
            let piece = end.map(|end| (start, end.wrapping_sub(1)));
            let local = Local { variable, is_address: false, offset: start, piece };
            let address =
                |offset| Local { is_address: true, offset: start.wrapping_sub(offset), ..local };
            match (first.filter(|_| count == 1), at) {
                (Some(Operation::Register { register }), Some(at)) => {
                    self.in_registers.extend(known(register).map(|it| (at, it, local)));
                }
                (Some(Operation::RegisterOffset { register, offset, .. }), _) => {
                    let (register, local) = (known(register)?, address(offset));
                    self.in_registers.extend(at.map(|at| (at, register, local)));
                    if never_moves {
                        self.in_frame.push((Some(register), local));
                    }
                }
                (Some(Operation::FrameOffset { offset }), _) => {
                    self.in_frame.push((base?, address(offset)));
                }
                _ => {}
            }
            start = end?;
        }
    }
}

fn known(register: gimli::Register) -> Option<Register> {
    (register.0 < 16).then_some(Register(register.0 as u8))
}
