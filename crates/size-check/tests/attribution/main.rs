//! Who owns each byte: `top` and the budgets of groups, on real links.

mod compilers;
mod dwarf;
mod elf_numbering;
mod groups;
mod mangling;
mod top;
