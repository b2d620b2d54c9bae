//! Linked ELF files as plain types.
//!
//! [`Elf::parse`] checks every header against the file's length, so later reads cannot fail.
//! Symbols and DWARF are read from the borrowed bytes only when asked for.

mod arch;
mod debug_info;
mod dwarf;
mod error;
mod file;
pub mod machine;
mod marks;
mod object_file;
mod occurrences;
mod outline;
mod relocation;
mod search;
mod section;
mod segment;
mod symbol;
mod tables;
mod unwind;
mod unwind_index;

pub use arch::{
    Architecture, Boot, Code, Flow, Instruction, MarkKind, Processor, Reference, StackChange,
    Stepped, Stepper, Usage,
};
pub use arch::{
    CallingConvention, CaseTable, Control, Effect, Exceptions, Register, Registers, Step, Steps,
};
pub use debug_info::{DebugInfo, Definition, SourceLine, Unit};
pub use dwarf::{
    Entries, Lineage, Local, Locals, Piece, Pointee, PointerTypes, Signature, TypeRef, Word,
};
pub use dwarf::{
    Field, FileId, Function, FunctionId, Inlining, Instance, InstanceId, Position, Stretch,
};
pub use error::Error;
pub use file::{Elf, Linker};
pub use marks::Mark;
pub use object_file::{ObjectFile, ObjectPlace, ObjectRelocation, ObjectSymbol, ObjectSymbolRole};
pub use outline::{Outline, OutlineSection};
pub use relocation::{DynamicRelocations, DynamicSymbol, Relocation, RelocationTarget};
pub use section::{Section, SectionId, SectionType};
pub use segment::{Segment, SegmentType};
pub use symbol::{Binding, Symbol, SymbolKind, SymbolPlace, SymbolUnit};
pub use unwind::{FrameRecord, FrameRecordKind, caught_types};
pub use unwind_index::{IndexEntry, Unwinding, prel31};
