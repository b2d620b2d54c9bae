//! One module for each code. Its `find` gives nothing where the advice is already followed.

pub mod asserts;
pub mod build_flags;
pub mod cpp_exceptions;
pub mod duplicate_data;
pub mod float_printf;
pub mod full_libc;
pub mod gc_sections;
pub mod identical_code;
pub mod mostly_zero;
pub mod padding;
pub mod panic_messages;
pub mod soft_double;
pub mod source_paths;
