//! Linked ELF files as plain types.
//!
//! [`Elf::parse`] checks every header against the file's length, so later reads cannot fail.
//! Symbols and DWARF are read from the borrowed bytes only when asked for.

mod arch;
mod dwarf;
mod error;
mod file;
mod marks;
mod object_file;
mod relocation;
mod search;
mod section;
mod segment;
mod symbol;
mod tables;
mod unwind;

pub use arch::{
    Architecture, Boot, Code, Flow, IndexEntry, Instruction, Processor, Reference, StackChange,
    Unwinding, Usage, prel31,
};
pub use dwarf::{
    Compilation, DebugInfo, Definition, FileId, Function, FunctionId, Inlining, Instance,
    InstanceId, Position, SourceLine, Stretch, Unit,
};
pub use error::Error;
pub use file::{Elf, Linker};
pub use marks::{Mark, MarkKind};
pub use object_file::{ObjectFile, ObjectPlace, ObjectRelocation, ObjectSymbol, ObjectSymbolRole};
pub use relocation::{DynamicRelocations, DynamicSymbol, Relocation, RelocationTarget};
pub use section::{Section, SectionId, SectionType};
pub use segment::{Segment, SegmentType};
pub use symbol::{Binding, Symbol, SymbolKind, SymbolPlace, SymbolUnit};
pub use unwind::{FrameRecord, FrameRecordKind, caught_types};
