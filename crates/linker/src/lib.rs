//! Linker scripts and map files as memory regions, with source spans.

mod source;
mod syntax;

pub use source::{Excerpt, FileId, SourceFile, Span};
pub use syntax::*;
