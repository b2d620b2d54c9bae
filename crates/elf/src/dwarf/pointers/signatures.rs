//! The signatures of functions and of pointers to them.

use size_check_base::hash_of;
use smallvec::SmallVec;

use super::super::entry::Entry;
use super::kinds::Kind;
use super::{PointerTypes, TypeRef};

/// Typedefs, qualifiers and signedness do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub exact: u64,
    /// The same for signatures that differ only in what their pointers point to.
    pub shape: u64,
    /// Whether it takes a `void *`, so that a function with any pointer there may be cast to it.
    pub is_generic: bool,
    pub parameters: u16,
    /// The most words that its arguments take, unless it is variadic.
    pub words: Option<u16>,
}

impl PointerTypes<'_, '_> {
    /// Of the function at `address`.
    pub fn signature_at(&mut self, address: u64) -> Option<Signature> {
        let declaration = self.declaration_at(address)?;
        self.signature(declaration)
    }

    /// The last origin of the function at `address`: an instance may have lost some parameters.
    pub(super) fn declaration_at(&mut self, address: u64) -> Option<TypeRef> {
        *self.declarations.entry(address).or_insert_with(|| {
            let declaration =
                self.entries.with_origins(self.entries.function_at(address)?).last()?;
            let is_function = declaration.tag() == gimli::DW_TAG_subprogram;
            (is_function && declaration.owner.has_types()).then_some(TypeRef(declaration.offset))
        })
    }

    pub(super) fn signature(&mut self, function: TypeRef) -> Option<Signature> {
        if let Some(&known) = self.signatures.get(&function) {
            return known;
        }
        let signature = self.read_signature(function);
        *self.signatures.entry(function).or_insert(signature)
    }

    fn read_signature(&mut self, function: TypeRef) -> Option<Signature> {
        let found = self.entries.read(function)?;
        let (result, (parameters, is_variadic)) =
            (found.type_ref(gimli::DW_AT_type), parameters(&found)?);
        // In C, `void (*)()` says nothing of the parameters.
        if is_variadic && parameters.is_empty() {
            return None;
        }
        let (exact, shape) = self.hashes(result)?;
        let mut signature = Signature {
            exact,
            shape,
            is_generic: false,
            parameters: parameters.len().try_into().ok()?,
            words: None,
        };
        // A struct may be returned through an address that the caller passes.
        let mut words =
            u64::from(result.is_some_and(|it| matches!(self.kind(it), Kind::Record(_))));
        for &parameter in &parameters {
            let (exact, shape) = self.hashes(Some(parameter))?;
            signature.exact = hash_of((signature.exact, exact));
            signature.shape = hash_of((signature.shape, shape));
            signature.is_generic |= match self.kind(parameter) {
                Kind::Pointer(target) => target.is_none(),
                _ => false,
            };
            // A wide argument may skip a register to be aligned.
            let size = self.size_of(parameter).unwrap_or(u32::MAX.into());
            let own =
                size.div_ceil(self.entries.word_size) + u64::from(size > self.entries.word_size);
            words = words.saturating_add(own);
        }
        Some(Signature {
            words: (!is_variadic).then_some(words.try_into().unwrap_or(u16::MAX)),
            ..signature
        })
    }

    /// One for the type, and one that all pointers share.
    fn hashes(&mut self, mut kind: Option<TypeRef>) -> Option<(u64, u64)> {
        const MOST_POINTERS: u64 = 4;
        let mut pointers = 0;
        let inner = loop {
            match kind.map_or(Kind::Void, |it| self.kind(it)) {
                Kind::Pointer(target) if pointers < MOST_POINTERS => kind = target,
                Kind::Unknown => return None,
                Kind::Void => break 0,
                Kind::Number { size, is_float } => break hash_of((size, is_float)),
                Kind::Record(record) if record.name == 0 => break hash_of(record.size),
                Kind::Record(record) => break record.name,
                Kind::Pointer(_) | Kind::Function(_) | Kind::Array { .. } => break 1,
            }
            pointers += 1;
        };
        Some((hash_of((inner, pointers)), if pointers > 0 { 2 } else { inner }))
    }
}

/// And whether more may follow.
pub(super) fn parameters(function: &Entry) -> Option<(SmallVec<[TypeRef; 8]>, bool)> {
    let (mut parameters, mut is_variadic) = (SmallVec::new(), false);
    let read = function.descend(|child, _| {
        match child.tag() {
            gimli::DW_TAG_formal_parameter => parameters.push(TypeRef(child.offset)),
            tag => is_variadic |= tag == gimli::DW_TAG_unspecified_parameters,
        }
        Ok(child.tag() == gimli::DW_TAG_GNU_formal_parameter_pack)
    });
    read.ok().map(|()| (parameters, is_variadic))
}
