//! 32-bit Arm. Only Thumb is decoded, which is all that a Cortex-M runs.

mod attributes;
mod decode;
mod effects;
mod instruction;
mod operands;
mod pairs;
mod references;
mod run;
mod steps;
#[cfg(test)]
mod tests;

use object::{Endianness, elf};
use size_check_base::{Address, AddressRange, Size};

use super::{Architecture, Boot, Offsets, Processor, Run, Undecoded, WordAt};
use crate::machine::{Core, Request, Reset};
use crate::{CallingConvention, CaseTable, Exceptions, Flow, StackChange, Steps};
use crate::{Code, Instruction, MarkKind, Reference, Section};
use attributes::Profile;
pub use run::stepper::{Stepped, Stepper};

const CORTEX_M_SRAM: AddressRange = range(0x2000_0000, 0x4000_0000);
/// The bit-band view of SRAM, the chip's peripherals, external devices and the core's own registers.
const CORTEX_M_DEVICES: &[AddressRange] = &[
    range(0x2200_0000, 0x2400_0000),
    range(0x4000_0000, 0x6000_0000),
    range(0xa000_0000, 0x1_0000_0000),
];
/// PENDSVSET in ICSR.
const PEND_SV: Request = Request { register: 0xe000_ed04, bit: 28 };
/// SYSRESETREQ in AIRCR.
const RESET: Request = Request { register: 0xe000_ed0c, bit: 2 };
const VTOR: Address = Address::new(0xe000_ed08);

const fn range(start: u64, end: u64) -> AddressRange {
    AddressRange { start: Address::new(start), end: Address::new(end) }
}

/// Eight words, or 26 with the floating-point state, and one to align them.
const EXCEPTIONS: Exceptions = Exceptions {
    frame: Size(36),
    frame_with_fpu: Size(108),
    first_configurable: 4,
    priorities: 128,
};

pub(super) fn describe(sections: &[Section], endian: Endianness) -> Architecture {
    let arm = Architecture {
        name: Some("Arm"),
        processor: Some(&Thumb),
        undecoded_name: Some("Arm code other than Cortex-M's"),
        mode_bit: 1,
        exceptions: EXCEPTIONS,
        presumed_sram: Some(&CORTEX_M_SRAM),
        devices: CORTEX_M_DEVICES,
        vector_register: Some(VTOR),
        task_switch: Some(PEND_SV),
        reset_request: Some(RESET),
        mirrors_memory: true,
        always_has_marks: true,
        has_unwind_index: true,
        has_section_anchors: true,
        counts_got_from_section: true,
        ..Architecture::default()
    };
    let attributes = sections.iter().find(|section| section.name == ".ARM.attributes");
    match attributes.and_then(|section| attributes::profile(endian, section.contents)) {
        Some(Profile::Microcontroller(name)) => Architecture {
            name: Some(name),
            undecoded: Undecoded::Nowhere,
            boot: Boot::VectorTable,
            may_lack_vtor: name.contains("Armv6-M"),
            exceptions: match name.contains("v6-M") || name.contains("Baseline") {
                true => Exceptions { priorities: 4, ..EXCEPTIONS },
                false => EXCEPTIONS,
            },
            has_fpu: attributes.is_some_and(|it| attributes::has_fpu(endian, it.contents)),
            faults_on_unaligned: name.contains("Armv6-M") || name.contains("Baseline"),
            unaligned_load_fault: Some(
                "an unaligned load faults on Cortex-M0, and with `ldm` on every Cortex-M",
            ),
            ..arm
        },
        Some(Profile::Other) => arm,
        // Many scripts discard the attributes.
        None => Architecture {
            undecoded: Undecoded::WhereMarked,
            boot: Boot::PerhapsVectorTable,
            ..arm
        },
    }
}

#[derive(Debug)]
struct Thumb;

impl Processor for Thumb {
    fn decode(&self, function: AddressRange, (start, bytes): Run) -> Vec<Instruction> {
        let decoded = decode::run(start.value() as u32, bytes).map(|it| Instruction {
            range: AddressRange::new(Address::new(it.address.into()), Size(it.length.into())),
            flow: it.instruction.flow().seen_from(function),
            is_conditional: it.is_conditional(),
            stack: it.instruction.stack_change(),
        });
        decoded.collect()
    }

    fn survey(&self, (start, bytes): Run, found: &mut dyn FnMut(Flow, StackChange)) {
        let mut run = decode::run(start.value() as u32, bytes);
        while let Some(it) = run.next_notable() {
            match (it.instruction.flow(), it.instruction.stack_change()) {
                (Flow::Next, StackChange::By(0..)) => {}
                (flow, stack) => found(flow, stack),
            }
        }
    }

    fn add_steps(&self, (start, bytes): Run, steps: &mut Steps) {
        steps::add(start.value() as u32, bytes, steps);
    }

    fn calls_supervisor(&self, code: &[u8]) -> bool {
        const SVC: u8 = 0xdf;
        code.get(1) == Some(&SVC)
    }

    fn convention(&self) -> &'static CallingConvention {
        &steps::CONVENTION
    }

    fn case_table(&self, helper: &[u8]) -> Option<CaseTable> {
        steps::case_table(helper)
    }

    fn may_reach(&self, run: Run, holds_data: &dyn Fn(AddressRange) -> bool) -> bool {
        references::may_reach(run, holds_data)
    }

    fn references(&self, runs: &[Run], word_at: WordAt) -> Code {
        references::find(runs, word_at)
    }

    fn operands_holding<'a>(&self, value: u32, run: Run<'a>, is_code: bool) -> Offsets<'a> {
        let (start, bytes) = run;
        let pairs = pairs::holding(if is_code { bytes } else { &[] }, value);
        Box::new(pairs.filter(move |&offset| (start + Size(offset as u64)).is_aligned(Size(2))))
    }

    fn each_operand(&self, (start, bytes): Run, is_code: bool, found: &mut dyn FnMut(u32)) {
        let offsets = (start.value() as usize % 2..bytes.len()).step_by(2).filter(|_| is_code);
        offsets.flat_map(|offset| pairs::values_at(bytes, offset)).for_each(found);
    }

    fn may_be_got_offset(&self, _: &Reference) -> bool {
        true
    }

    fn is_relocated_at(&self, reference: &Reference, offset: u64) -> bool {
        reference.site.value() == offset
    }

    fn relocation_distance(&self, kind: u32, addend: i64, _: &Section) -> Option<i64> {
        match elf::RelocationType(kind) {
            elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 | elf::R_ARM_TARGET2 => Some(addend),
            elf::R_ARM_PREL31 => Some(((addend as i32) << 1 >> 1).into()),
            _ => None,
        }
    }

    fn core(&self, reset: Reset) -> Option<Box<dyn Core>> {
        Some(Box::new(run::CortexM::new(reset)))
    }

    fn is_nop_fill(&self, bytes: &[u8]) -> bool {
        matches!(bytes, [0x00, 0xbf] | [0xc0, 0x46])
    }

    fn core_name(&self, sections: &[Section], endian: Endianness) -> Option<String> {
        let attributes = sections.iter().find(|section| section.name == ".ARM.attributes")?;
        attributes::core_name(endian, attributes.contents)
    }

    fn mark_kind(&self, name: &[u8]) -> Option<MarkKind> {
        match name {
            [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(MarkKind::Data),
            [b'$', b'a'] | [b'$', b'a', b'.', ..] => Some(MarkKind::UndecodedCode),
            [b'$', b't'] | [b'$', b't', b'.', ..] => Some(MarkKind::Code),
            _ => None,
        }
    }
}
