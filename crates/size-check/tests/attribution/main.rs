//! Who owns each byte: `top` and the budgets of groups, on real links.

mod compilers;
mod constants;
mod dwarf;
mod elf_numbering;
mod fields;
mod groups;
mod inlining;
mod mangling;
mod tasks;
mod top;
