//! Links small firmware images for tests, with nothing but stable Rust.
//!
//! Objects are written directly, so no assembler is needed, and the Rust toolchain's own lld links
//! them. With `SIZE_CHECK_TEST_GNU=1`, [`Project::per_linker`] adds GNU ld and objcopy.
//! [`firmware`] varies one sound firmware and checks it; [`cli`] runs any command in a project.
//! [`firmware::Firmware::running`] and [`Board`] are the exception: they need Arm's GCC and QEMU.
//! Every helper panics when it fails, since that fails the test.
//!
//! ```
//! use size_check_testkit::{Object, Project, SCRIPT, Section, Target};
//!
//! let firmware = Object::startup(Target::CortexM)
//!     .with(Section::function("main").call("helper").load_address("buffer"))
//!     .with(Section::function("helper").nops(20))
//!     .with(Section::zeroed("buffer", 1000));
//! for project in Project::per_linker() {
//!     project.write("link.ld", SCRIPT);
//!     let usage = project.link(&[&firmware], &[]);
//!     assert_eq!(usage["RAM"], 24 + 200 + 1000);
//!     assert_eq!(usage["FLASH"], project.flat_binary_size());
//! }
//! ```

mod board;
pub mod cli;
mod encode;
pub mod firmware;
mod object_file;
mod project;
mod run;
mod section;
mod startup;
mod symbol;
mod target;
mod toolchain;

pub use board::{Board, Ending};
pub use object_file::Object;
pub use project::{MemoryUsage, Project};
pub use run::Run;
pub use section::Section;
pub use startup::SCRIPT;
pub use symbol::Symbol;
pub use target::Target;
pub use toolchain::{Linker, RUST_TOOLS};
