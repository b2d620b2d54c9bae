//! What the word at an offset of a type points to.

use size_check_base::hash_of;
use smallvec::SmallVec;

use super::kinds::{Kind, Role};
use super::{PointerTypes, Signature, TypeRef};

/// The most types that are opened to find one word.
const MOST_OPENED: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// The innermost member that holds it. Members of one name, offset and signature count as one,
    /// since C code reads a struct as another that starts alike.
    pub field: Option<u64>,
    pub points_to: Pointee,
    /// Whether it is, or lies in, an element of an array.
    pub is_in_array: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    Function(Option<Signature>),
    Data(TypeRef),
    /// Of a C++ object of this class, or of one that derives from it.
    VirtualTable(TypeRef),
    /// Of a Rust trait, by the hash of its name.
    TraitTable(u64),
    /// It is an integer or a `void *`.
    Anything,
}

/// A part of the type that is yet to be opened.
#[derive(Clone, Copy)]
struct Part {
    kind: TypeRef,
    offset: u64,
    /// The member that it is, and the offset of that.
    member: Option<(TypeRef, u64)>,
    /// The most derived class that starts where it does.
    class: Option<TypeRef>,
    is_in_array: bool,
}

impl PointerTypes<'_, '_> {
    /// There are several in a union or an enum, and none where the type has no whole word.
    pub fn words_at(&mut self, kind: TypeRef, offset: u64) -> &[Word] {
        let found = self.words.get(&(kind, offset)).cloned().unwrap_or_else(|| {
            let first = self.all_words.len();
            self.read_words(Part { kind, offset, member: None, class: None, is_in_array: false });
            self.words.insert((kind, offset), first..self.all_words.len());
            first..self.all_words.len()
        });
        &self.all_words[found]
    }

    fn read_words(&mut self, whole: Part) {
        let (first, mut waiting) = (self.all_words.len(), SmallVec::new());
        waiting.push(whole);
        for _ in 0..=MOST_OPENED {
            let Some(part) = waiting.pop() else { return };
            let Some(points_to) = self.open(part, &mut waiting) else { continue };
            let signature = match points_to {
                Pointee::Function(signature) => signature.map(|it| it.exact),
                _ => None,
            };
            let name = |member| self.entries.read(member)?.name().map(|name| name.slice());
            let word = Word {
                field: part.member.map(|(it, offset)| hash_of((name(it), offset, signature))),
                points_to,
                is_in_array: part.is_in_array,
            };
            if !self.all_words[first..].contains(&word) {
                self.all_words.push(word);
            }
        }
        self.all_words.truncate(first);
    }

    /// What `part` points to if it is the word itself. Else its own parts are added to `waiting`.
    fn open(&mut self, part: Part, waiting: &mut SmallVec<[Part; 8]>) -> Option<Pointee> {
        let record = match self.kind(part.kind) {
            Kind::Record(record) => self.whole(record),
            Kind::Array { element, .. } => {
                let offset = part.offset.checked_rem(self.size_of(element)?)?;
                waiting.push(Part {
                    kind: element,
                    offset,
                    class: None,
                    is_in_array: true,
                    ..part
                });
                return None;
            }
            _ if part.offset != 0 => return None,
            Kind::Number { size, is_float: false } if size == self.entries.word_size => {
                return Some(Pointee::Anything);
            }
            Kind::Pointer(target) => return Some(self.pointee(target)),
            _ => return None,
        };
        let class = part.class.unwrap_or(record.entry);
        let Some(size) = record.size else {
            // GCC leaves a class with virtual functions to the unit that has its table, if any has.
            return (record.is_cpp && part.offset == 0).then_some(Pointee::VirtualTable(class));
        };
        let members = self.members(record);
        let members = &self.all_members[members];
        let ahead = || members.iter().filter(|it| it.offset <= part.offset && part.offset < size);
        let nearest = ahead().filter(|it| it.role == Role::Field).map(|it| it.offset).max();
        for member in ahead() {
            let offset = part.offset - member.offset;
            let (kind, own) = (member.kind, Some((member.entry, member.offset)));
            match member.role {
                Role::VirtualTable if offset == 0 => return Some(Pointee::VirtualTable(class)),
                Role::TraitTable(name) if offset == 0 => return Some(Pointee::TraitTable(name)),
                Role::Base => {
                    let class = (member.offset == 0).then_some(class);
                    waiting.push(Part { kind, offset, member: None, class, ..part });
                }
                Role::Variant => {
                    waiting.push(Part { kind, offset, member: own, class: None, ..part })
                }
                Role::Field if Some(member.offset) == nearest => {
                    waiting.push(Part { kind, offset, member: own, class: None, ..part });
                }
                _ => {}
            }
        }
        None
    }

    fn pointee(&mut self, target: Option<TypeRef>) -> Pointee {
        match target.map(|it| (it, self.kind(it))) {
            Some((_, Kind::Function(function))) => Pointee::Function(self.signature(function)),
            Some((it, Kind::Record(_) | Kind::Array { .. } | Kind::Pointer(_))) => {
                Pointee::Data(it)
            }
            _ => Pointee::Anything,
        }
    }
}
