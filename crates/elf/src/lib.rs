//! Linked ELF files as plain types.
//!
//! [`Elf::parse`] checks every header against the file's length, so later reads cannot fail.
//! Symbols and DWARF are read from the borrowed bytes only when asked for.

mod address;
mod architecture;
mod dwarf;
mod error;
mod file;
mod references;
mod section;
mod segment;
mod size;
mod symbol;

pub use address::{Address, AddressRange};
pub use architecture::{Architecture, ArmProfile};
pub use dwarf::SourceLine;
pub use error::Error;
pub use file::{Elf, Linker};
pub use section::{Section, SectionId, SectionType};
pub use segment::{Segment, SegmentType};
pub use size::Size;
pub use symbol::{Symbol, SymbolKind, SymbolPlace};
