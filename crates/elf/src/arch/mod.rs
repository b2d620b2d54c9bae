//! All that depends on the processor.
//!
//! [`Architecture`] states the facts about a processor, and [`Processor`] reads its machine code.
//! Other code asks these two, and never which processor it is. To add one, write a folder like
//! `x86`, and give it a row in `PROCESSORS`.

mod flow;
mod references;
mod steps;
mod thumb;
mod x86;

use std::fmt;

use object::{Endianness, elf};
use size_check_base::{Address, AddressRange, Size};

use crate::Section;
use crate::machine::{Core, Request, Reset};
pub use flow::{Flow, Instruction, StackChange};
pub use references::{Code, Reference, Usage};
pub use steps::{
    CallingConvention, CaseTable, Control, Effect, Exceptions, Register, Registers, Step, Steps,
};
pub use thumb::{Stepped, Stepper};

type Describe = fn(&[Section], Endianness) -> Architecture;

const PROCESSORS: &[(elf::Machine, Describe)] =
    &[(elf::EM_ARM, thumb::describe), (elf::EM_X86_64, x86::describe)];

/// How many bytes the instructions that build one address may be spread over.
pub(crate) const OPERAND_REACH: usize = 64;

/// What a mapping symbol says. An empty input section leaves a second mark at one address.
/// The later variant then counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MarkKind {
    Data,
    /// Instructions that [`Processor`] cannot read, such as Arm state beside Thumb.
    UndecodedCode,
    Code,
}

/// Reads the machine code of one family of processors.
pub trait Processor: fmt::Debug + Sync {
    /// The instructions of `run`, which is all or part of `function`.
    fn decode(&self, function: AddressRange, run: Run) -> Vec<Instruction>;

    /// A quicker [`Self::decode`] that tells no tail calls from jumps. It may leave out the
    /// instructions that neither branch nor grow the stack.
    fn survey(&self, run: Run, found: &mut dyn FnMut(Flow, StackChange));

    /// Adds a step for the first instruction of `run`, and for those that it makes conditional.
    fn add_steps(&self, run: Run, steps: &mut Steps);

    fn convention(&self) -> &'static CallingConvention;

    /// Whether `code` starts with an instruction that hands over to a kernel.
    fn calls_supervisor(&self, _code: &[u8]) -> bool {
        false
    }

    /// The table that follows each call of the function named `helper`, if one does.
    fn case_table(&self, _helper: &[u8]) -> Option<CaseTable> {
        None
    }

    /// What the `runs` of one function refer to. `word_at` reads a constant that lies among them.
    fn references(&self, runs: &[Run], word_at: WordAt) -> Code;

    /// A quick test ahead of [`Self::references`]. It is false only if `run` can reach no data that
    /// `holds_data` finds in a range of addresses.
    fn may_reach(&self, _run: Run, _holds_data: &dyn Fn(AddressRange) -> bool) -> bool {
        true
    }

    /// The offsets in `run` of the operands that may hold `value`. Every offset is tried, since it
    /// is not known where instructions start, so some match by chance.
    fn operands_holding<'a>(&self, value: u32, run: Run<'a>, is_code: bool) -> Offsets<'a>;

    /// Every value that [`Self::operands_holding`] would find in `run`.
    fn each_operand(&self, run: Run, is_code: bool, found: &mut dyn FnMut(u32));

    /// Whether position-independent code may add the value of `reference` to the GOT's address.
    fn may_be_got_offset(&self, reference: &Reference) -> bool;

    /// In an object file: whether the relocation at `offset` fills in the operand of `reference`.
    fn is_relocated_at(&self, reference: &Reference, offset: u64) -> bool;

    /// How far from its symbol a relocation in `section` points, if its type `kind` tells.
    fn relocation_distance(&self, kind: u32, addend: i64, section: &Section) -> Option<i64>;

    /// A core that runs its code. None if there is no interpreter for it.
    fn core(&self, _reset: Reset) -> Option<Box<dyn Core>> {
        None
    }

    /// Whether `bytes` look like the NOPs that align a function.
    fn is_nop_fill(&self, bytes: &[u8]) -> bool;

    /// The core that the file's headers name, as the compiler's `-mcpu` spells it.
    fn core_name(&self, _sections: &[Section], _endian: Endianness) -> Option<String> {
        None
    }

    /// What a symbol of this name marks, if it is a mapping symbol.
    fn mark_kind(&self, _name: &[u8]) -> Option<MarkKind> {
        None
    }
}

/// An address, and the bytes that start there.
type Run<'a> = (Address, &'a [u8]);
type Offsets<'a> = Box<dyn Iterator<Item = usize> + 'a>;
type WordAt<'a> = &'a dyn Fn(Address) -> Option<u32>;

/// The facts about the processor that a file was built for. The default claims nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Architecture {
    machine: u16,
    name: Option<&'static str>,
    pub(crate) processor: Option<&'static dyn Processor>,
    pub(crate) undecoded: Undecoded,
    undecoded_name: Option<&'static str>,
    /// The bit that a function pointer has set and the function's address has not.
    pub(crate) mode_bit: u64,
    pub boot: Boot,
    pub exceptions: Exceptions,
    /// Where on-chip RAM lies, if the core is one that boots by a vector table.
    pub presumed_sram: Option<&'static AddressRange>,
    /// Where every chip of the family has its peripherals, lowest first.
    pub devices: &'static [AddressRange],
    /// The register that says where the vector table is.
    pub vector_register: Option<Address>,
    /// How an RTOS asks for a switch of tasks, and a program for a reset.
    pub task_switch: Option<Request>,
    pub reset_request: Option<Request>,
    /// Whether every unaligned load and store is known to fault.
    pub faults_on_unaligned: bool,
    /// Whether chips show one memory at several addresses that differ in their top byte.
    pub mirrors_memory: bool,
    /// Whether assemblers mark all code with mapping symbols.
    pub always_has_marks: bool,
    /// Whether the code is known to be built for instructions that compute with `float`.
    pub has_fpu: bool,
    pub loads_unaligned_words: bool,
    /// What an unaligned load leads to, as a note for a finding.
    pub unaligned_load_fault: Option<&'static str>,
    /// Whether functions unwind by `.ARM.exidx` and `.ARM.extab`, in place of `.eh_frame`.
    pub has_unwind_index: bool,
    /// Whether an instruction can hold a whole address or offset, at any alignment.
    pub has_address_operands: bool,
    /// Whether compilers reach all variables of a section from one address, the section anchor.
    pub has_section_anchors: bool,
    /// Whether GNU ld counts GOT offsets from the start of the output section that holds `.got`.
    pub counts_got_from_section: bool,
    /// Whether the entries of `.plt` have one size: 16 bytes, or 8 in a static link.
    pub has_uniform_plt: bool,
    /// Whether a loader such as GRUB may look for a Multiboot header in the file.
    pub has_multiboot: bool,
    /// Whether it is an Armv6-M core: a Cortex-M0, which has no VTOR, or an M0+, which may.
    pub may_lack_vtor: bool,
}

/// How a program comes to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boot {
    /// The core reads its stack pointer and its entry from a table at reset.
    VectorTable,
    /// Some cores of the family do so, and the file does not say which core it is for.
    PerhapsVectorTable,
    /// It is entered where it is stored, or an operating system loads it.
    Entry,
    /// A boot ROM or a loader may first put its sections into RAM.
    #[default]
    Unknown,
}

/// Where an image may hold code that [`Processor`] cannot read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Undecoded {
    Nowhere,
    /// Where a mapping symbol says so.
    WhereMarked,
    #[default]
    Anywhere,
}

impl Architecture {
    pub(crate) fn of(machine: elf::Machine, sections: &[Section], endian: Endianness) -> Self {
        if let Some((_, describe)) = PROCESSORS.iter().find(|(known, _)| *known == machine) {
            return describe(sections, endian);
        }
        let name = match machine {
            elf::EM_386 => Some("x86"),
            elf::EM_AARCH64 => Some("AArch64"),
            elf::EM_AVR => Some("AVR"),
            elf::EM_MIPS => Some("MIPS"),
            elf::EM_MSP430 => Some("MSP430"),
            elf::EM_PPC | elf::EM_PPC64 => Some("PowerPC"),
            elf::EM_RISCV => Some("RISC-V"),
            elf::EM_XTENSA => Some("Xtensa"),
            _ => None,
        };
        Self { machine: machine.0, name, has_multiboot: machine == elf::EM_386, ..Self::default() }
    }

    /// Where on-chip RAM is certain to lie.
    pub fn sram(&self) -> Option<AddressRange> {
        self.presumed_sram.copied().filter(|_| self.boot == Boot::VectorTable)
    }

    /// Where the code starts that a function pointer leads to.
    pub fn code_address(&self, pointer: Address) -> Address {
        Address::new(pointer.value() & !self.mode_bit)
    }

    /// What a pointer to the function at `code` holds.
    pub fn function_pointer(&self, code: Address) -> Address {
        code + Size(self.mode_bit)
    }

    /// A core that starts at `code` with `stack`, and reports when it comes to `goal`.
    pub fn core(&self, stack: u32, code: u32, goal: Option<u32>) -> Option<Box<dyn Core>> {
        let faults_on_unaligned = self.faults_on_unaligned;
        self.processor?.core(Reset { stack, code, goal, faults_on_unaligned })
    }

    /// What a refusal calls the code that cannot be decoded.
    pub fn undecoded_name(&self) -> String {
        self.undecoded_name.map_or_else(|| self.to_string(), str::to_owned)
    }
}

/// The other facts follow from these three.
impl PartialEq for Architecture {
    fn eq(&self, other: &Self) -> bool {
        (self.machine, self.name, self.boot) == (other.machine, other.name, other.boot)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => f.write_str(name),
            None => write!(f, "ELF machine {}", self.machine),
        }
    }
}
