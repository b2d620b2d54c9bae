//! The flow and the change of SP of each kind of instruction. The encodings are an assembler's.

use super::*;
use crate::Flow::{self, *};
use crate::StackChange::{self, *};

const FUNCTION: AddressRange =
    AddressRange { start: Address::new(0x0f00), end: Address::new(0x1100) };

fn decoded(halves: &[u16]) -> Vec<Instruction> {
    let bytes: Vec<u8> = halves.iter().flat_map(|half| half.to_le_bytes()).collect();
    Thumb.decode(FUNCTION, (Address::new(0x1000), &bytes))
}

#[test]
fn each_instruction_has_its_flow_and_its_change_of_sp() {
    let at = Address::new;
    let cases: &[(&str, &[u16], Flow, StackChange)] = &[
        ("bl .+0x2000", &[0xf001, 0xfffe], Call(at(0x3000)), By(0)),
        ("blx r3", &[0x4798], IndirectCall, By(0)),
        ("b .+0x10", &[0xe006], Jump(at(0x1010)), By(0)),
        ("bne .-0x10", &[0xd1f6], Jump(at(0x0ff0)), By(0)),
        ("cbz r0, .+8", &[0xb110], Jump(at(0x1008)), By(0)),
        ("wls lr, r0, .+0x12", &[0xf040, 0xc807], Jump(at(0x1012)), By(0)),
        ("le lr, .-0x12", &[0xf00f, 0xc80b], Jump(at(0x0fee)), By(0)),
        ("dls lr, r0", &[0xf040, 0xe001], Next, By(0)),
        ("b.w .+0x100", &[0xf000, 0xb87e], TailCall(at(0x1100)), By(0)),
        ("beq.w .-0x800", &[0xf43f, 0xabfe], TailCall(at(0x0800)), By(0)),
        ("bx r3", &[0x4718], IndirectJump, By(0)),
        ("mov pc, r2", &[0x4697], IndirectJump, By(0)),
        ("add pc, r2", &[0x4497], IndirectJump, By(0)),
        ("tbb [pc, r0]", &[0xe8df, 0xf000], IndirectJump, By(0)),
        ("ldr.w pc, [pc, #0]", &[0xf8df, 0xf000], IndirectJump, By(0)),
        ("ldr.w pc, [r2, r3, lsl #2]", &[0xf852, 0xf023], IndirectJump, By(0)),
        ("ldm.w r0, {r4, pc}", &[0xe890, 0x8010], IndirectJump, By(0)),
        ("bx lr", &[0x4770], Return, By(0)),
        ("mov pc, lr", &[0x46f7], Return, By(0)),
        ("pop {r4, pc}", &[0xbd10], Return, By(8)),
        ("pop {r4-r11, pc}", &[0xe8bd, 0x8ff0], Return, By(36)),
        ("ldr pc, [sp], #4", &[0xf85d, 0xfb04], Return, By(4)),
        ("udf #0", &[0xde00], Trap, By(0)),
        ("udf.w #0", &[0xf7f0, 0xa000], Trap, By(0)),
        ("svc #1", &[0xdf01], Next, By(0)),
        ("pld [r0]", &[0xf890, 0xf000], Next, By(0)),
        ("push {r4, r5, lr}", &[0xb530], Next, By(-12)),
        ("push {r4-r11, lr}", &[0xe92d, 0x4ff0], Next, By(-36)),
        ("pop {r0}", &[0xbc01], Next, By(4)),
        ("ldm.w sp, {r0, r1}", &[0xe89d, 0x0003], Next, By(0)),
        ("str lr, [sp, #-4]!", &[0xf84d, 0xed04], Next, By(-4)),
        ("strd r0, r1, [sp, #-16]!", &[0xe96d, 0x0104], Next, By(-16)),
        ("ldrd r0, r1, [sp], #8", &[0xe8fd, 0x0102], Next, By(8)),
        ("str r0, [sp, #8]", &[0x9002], Next, By(0)),
        ("sub sp, #508", &[0xb0ff], Next, By(-508)),
        ("add sp, #16", &[0xb004], Next, By(16)),
        ("sub.w sp, sp, #0x7b00", &[0xf5ad, 0x4df6], Next, By(-0x7b00)),
        ("subw sp, sp, #4092", &[0xf6ad, 0x7dfc], Next, By(-4092)),
        ("add r7, sp, #8", &[0xaf02], Next, By(0)),
        ("vpush {d8-d10}", &[0xed2d, 0x8b06], Next, By(-24)),
        ("vpop {s16}", &[0xecbd, 0x8a01], Next, By(4)),
        ("vstrw.32 q0, [sp, #-16]!", &[0xed2d, 0x1f04], Next, By(-16)),
        ("vstr fpcxtns, [sp, #-4]!", &[0xed6d, 0xcf81], Next, By(-4)),
        ("vlstm sp", &[0xec2d, 0x0a00], Next, By(0)),
        ("vadd.f32 s26, s0, s1", &[0xee30, 0xda20], Next, By(0)),
        ("strex r0, r1, [r2, #52]", &[0xe842, 0x100d], Next, By(0)),
        ("mov sp, r7", &[0x46bd], Next, Unknown),
        ("add sp, r3", &[0x449d], Next, Unknown),
        ("sub.w sp, sp, r3", &[0xebad, 0x0d03], Next, Unknown),
        ("ldr.w sp, [r0]", &[0xf8d0, 0xd000], Next, Unknown),
        ("msr msp, r0", &[0xf380, 0x8808], Next, Unknown),
        ("msr primask, r0", &[0xf380, 0x8810], Next, By(0)),
    ];
    for &(text, halves, flow, stack) in cases {
        let [found] = decoded(halves)[..] else { panic!("{text} is one instruction") };
        assert_eq!((found.flow, found.stack), (flow, stack), "{text}");
    }
}

#[test]
fn conditions_come_from_branches_and_from_it_blocks() {
    // beq; cbz r0; b; itt eq; nopeq; popeq {r4, pc}; bx lr
    let found = decoded(&[0xd000, 0xb100, 0xe000, 0xbf04, 0xbf00, 0xbd10, 0x4770]);
    let conditions: Vec<_> = found.iter().map(|it| it.is_conditional).collect();
    assert_eq!(conditions, [true, true, false, false, true, true, false]);
}

#[test]
fn a_literal_and_half_an_instruction_are_left_out() {
    // ldr r0, [pc, #0]; bx lr; a literal that reads as two pushes; the first half of a bl
    let found = decoded(&[0x4800, 0x4770, 0xb510, 0xb510, 0xf000]);
    assert_eq!(found.iter().map(|it| it.flow).collect::<Vec<_>>(), [Next, Return]);
}

#[test]
fn what_a_survey_steps_over_neither_branches_nor_moves_sp_nor_loads_a_literal() {
    let seconds = |first| if first < 0xe800 { 0..1 } else { 0..0x100u16 };
    let mut count = 0;
    for (first, second) in
        (0..=u16::MAX).flat_map(|it| seconds(it).map(move |high| (it, high << 8)))
    {
        let bytes = [first.to_le_bytes(), second.to_le_bytes()].concat();
        let Some(length) = decode::plain_length(&bytes) else { continue };
        let (it, true_length) = decode::one(0x1000, &bytes).unwrap();
        assert_eq!(
            (it.flow(), it.stack_change(), length),
            (Next, By(0), true_length),
            "{bytes:x?}"
        );
        assert!(!matches!(it, instruction::Instruction::LoadLiteral { .. }), "{bytes:x?}");
        count += 1;
    }
    assert!(count > 60_000, "{count}");
}
