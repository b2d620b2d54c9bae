//! Every function's frame and calls, before any annotation.

use std::sync::OnceLock;

use size_check_base::{Address, AddressRange, FastMap, FastSet, Size};
use size_check_elf::{PointerTypes, Processor, Registers};

use super::code::{Code, FunctionId};
use super::pointers::{self, Pointers};
use super::usage::{Frame, Function};
use super::vectors::Vectors;
use super::walk::{Body, Walks};
use crate::layout::Layout;

pub struct Program<'a> {
    pub(super) code: Code<'a>,
    pub(super) vectors: Vectors,
    pub(super) bodies: Vec<Body>,
    pub(super) pointers: Pointers,
    /// Every function, by each of its names up to a compiler's suffix.
    names: OnceLock<FastMap<&'a [u8], Vec<FunctionId>>>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(layout: &Layout<'a>, processor: &'static dyn Processor) -> Self {
        let read_symbols = || {
            let mut code = Code::new(layout, processor);
            let vectors = Vectors::read(layout, &mut code);
            (Walks::new(&code), code, vectors)
        };
        layout.elf.with_entries(read_symbols, |(mut walks, mut code, vectors), entries| {
            let types = &mut PointerTypes::new(entries);
            walks.walk_new(&mut code, entries);
            let literals: FastSet<_> =
                walks.bodies.iter().flat_map(|body| &body.literals).copied().collect();
            let words = pointers::find_words(&mut code, types, &vectors.range, &literals);
            walks.walk_new(&mut code, entries);

            let bodies = walks.bodies;
            let pointers = pointers::resolve(&code, &bodies, &words, types);
            Self { code, vectors, bodies, pointers, names: OnceLock::new() }
        })
    }

    /// The frame of every function.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        (0..self.bodies.len()).map(|id| Frame {
            function: self.code.function(id),
            size: Size(self.bodies[id].frame),
            is_dynamic: self.bodies[id].dynamic_at.is_some(),
        })
    }

    /// What the processor pushes when it takes an exception.
    pub fn exception_frame(&self) -> Size {
        let architecture = &self.code.elf.architecture;
        match architecture.has_fpu || self.bodies.iter().any(|body| body.uses_fpu) {
            true => architecture.exceptions.frame_with_fpu,
            false => architecture.exceptions.frame,
        }
    }

    /// The functions with this linked name, and the copies that a compiler has made of them.
    pub fn functions_named(&self, name: &str) -> Vec<Address> {
        self.named(name).iter().map(|&id| self.address_of(id)).collect()
    }

    /// The function with exactly this linked name.
    pub fn function_named(&self, name: &str) -> Option<Address> {
        let has_name =
            |&&id: &&FunctionId| self.code.aliases(id).iter().any(|it| it.is_named(name));
        self.named(name).iter().find(has_name).map(|&id| self.address_of(id))
    }

    fn named(&self, name: &str) -> &[FunctionId] {
        let stem = |name: &'a [u8]| name.split(|&byte| byte == b'.').next().unwrap_or_default();
        let names = self.names.get_or_init(|| {
            let mut names: FastMap<_, Vec<_>> = FastMap::default();
            for id in 0..self.bodies.len() {
                for alias in self.code.aliases(id) {
                    let known = names.entry(stem(alias.name_bytes())).or_default();
                    known.extend((known.last() != Some(&id)).then_some(id));
                }
            }
            names
        });
        names.get(name.as_bytes()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn address_of(&self, id: FunctionId) -> Address {
        Address::new(self.code.functions[id].range.start)
    }

    /// The function that a pointer with this value leads to.
    pub fn function_at(&self, pointer: u64) -> Option<Address> {
        self.code.pointed_to(pointer).map(|id| self.address_of(id))
    }

    pub fn name_of(&self, function: Address) -> Option<Function> {
        self.code.starting_at(function.value()).map(|id| self.code.function(id))
    }

    pub fn frame_of(&self, function: Address) -> Option<Size> {
        self.code.starting_at(function.value()).map(|id| Size(self.bodies[id].frame))
    }

    fn body_of(&self, function: Address) -> Option<&Body> {
        self.bodies.get(self.code.starting_at(function.value())?)
    }

    pub(super) fn range_of(&self, function: Address) -> AddressRange {
        let end =
            self.code.starting_at(function.value()).map(|id| self.code.functions[id].range.end);
        AddressRange { start: function, end: end.map_or(function, Address::new) }
    }

    pub(super) fn returns(&self, function: Address) -> bool {
        self.body_of(function).is_none_or(|body| body.summary.returns)
    }

    /// With `-fipa-ra`, a caller keeps values in the other registers.
    pub(super) fn registers_changed_by(&self, function: Option<Address>) -> Registers {
        let body = function.and_then(|function| self.body_of(function));
        body.map_or(self.code.convention.scratch, |body| body.summary.changes)
    }

    pub(super) fn is_address_taken(&self, function: Address) -> bool {
        self.code.starting_at(function.value()).is_some_and(|id| self.pointers.is_taken[id])
    }

    /// The functions whose code builds the address of `function`.
    pub(super) fn takers_of(&self, function: Address) -> impl Iterator<Item = Address> {
        let is_it = move |&pointer: &u64| self.code.code_address(pointer) == function.value();
        let ids =
            (0..self.bodies.len()).filter(move |&id| self.bodies[id].addresses.iter().any(is_it));
        ids.map(|id| self.address_of(id))
    }

    /// The places that a `switch` at `site` leads to.
    pub(super) fn cases(&self, function: Address, site: u64) -> impl Iterator<Item = u64> {
        let cases = self.body_of(function).map_or(&[][..], |body| &body.cases);
        let onward = cases[cases.partition_point(|&(from, _)| from < site)..].iter();
        onward.take_while(move |&&(from, _)| from == site).map(|&(_, to)| to)
    }

    /// What `function` calls directly.
    pub(super) fn callees_of(&self, function: Address) -> impl Iterator<Item = Address> {
        let calls = self.body_of(function).into_iter().flat_map(Body::direct_calls);
        calls.map(|(callee, _)| Address::new(callee))
    }

    /// Each direct call and tail call of `function`, as its caller and its address.
    pub fn calls_to(&self, function: Address) -> Vec<(Address, Address)> {
        let calls = self.bodies.iter().enumerate().flat_map(|(id, body)| {
            let own = body.direct_calls().filter(move |&(callee, _)| callee == function.value());
            own.map(move |(_, call)| (self.address_of(id), Address::new(call.site)))
        });
        calls.collect()
    }
}
