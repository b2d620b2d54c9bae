//! The flow and the change of SP of each kind of instruction. The encodings are an assembler's.

use super::*;
use Flow::*;
use StackChange::*;
use size_check_base::Address;

const FUNCTION: AddressRange =
    AddressRange { start: Address::new(0x0f00), end: Address::new(0x1100) };

fn decoded(bytes: &[u8]) -> Vec<Instruction> {
    X86_64.decode(FUNCTION, (Address::new(0x1000), bytes))
}

#[test]
fn each_instruction_has_its_flow_and_its_change_of_sp() {
    let at = Address::new;
    let cases: &[(&str, &[u8], Flow, StackChange)] = &[
        ("call .+0x2000", &[0xe8, 0xfb, 0x1f, 0x00, 0x00], Call(at(0x3000)), By(-8)),
        ("call *%rax", &[0xff, 0xd0], IndirectCall, By(-8)),
        ("call *8(%r12)", &[0x41, 0xff, 0x54, 0x24, 0x08], IndirectCall, By(-8)),
        ("jmp .+0x10", &[0xeb, 0x0e], Jump(at(0x1010)), By(0)),
        ("jne .-0x10", &[0x75, 0xee], Jump(at(0x0ff0)), By(0)),
        ("jmp .+0x100", &[0xe9, 0xfb, 0x00, 0x00, 0x00], TailCall(at(0x1100)), By(0)),
        ("je .-0x800", &[0x0f, 0x84, 0xfa, 0xf7, 0xff, 0xff], TailCall(at(0x0800)), By(0)),
        ("jmp *%rax", &[0xff, 0xe0], IndirectJump, By(0)),
        ("ret", &[0xc3], Return, By(8)),
        ("ret $16", &[0xc2, 0x10, 0x00], Return, By(24)),
        ("iretq", &[0x48, 0xcf], Return, Unknown),
        ("ud2", &[0x0f, 0x0b], Trap, By(0)),
        (".byte 6", &[0x06], Trap, Unknown),
        ("hlt", &[0xf4], Next, By(0)),
        ("push %rbp", &[0x55], Next, By(-8)),
        ("push $1", &[0x6a, 0x01], Next, By(-8)),
        ("pushq 8(%rax)", &[0xff, 0x70, 0x08], Next, By(-8)),
        ("pushw %ax", &[0x66, 0x50], Next, By(-2)),
        ("pop %r12", &[0x41, 0x5c], Next, By(8)),
        ("sub $0x1008, %rsp", &[0x48, 0x81, 0xec, 0x08, 0x10, 0x00, 0x00], Next, By(-0x1008)),
        ("add $-128, %rsp", &[0x48, 0x83, 0xc4, 0x80], Next, By(-128)),
        ("add $24, %rsp", &[0x48, 0x83, 0xc4, 0x18], Next, By(24)),
        ("lea -16(%rsp), %rsp", &[0x48, 0x8d, 0x64, 0x24, 0xf0], Next, By(-16)),
        ("sub $8, %r12", &[0x49, 0x83, 0xec, 0x08], Next, By(0)),
        ("subq $8, (%rsp)", &[0x48, 0x83, 0x2c, 0x24, 0x08], Next, By(0)),
        ("cmp $8, %rsp", &[0x48, 0x83, 0xfc, 0x08], Next, By(0)),
        ("mov %rsp, %rbp", &[0x48, 0x89, 0xe5], Next, By(0)),
        ("lea 8(%rsp), %r12", &[0x4c, 0x8d, 0x64, 0x24, 0x08], Next, By(0)),
        ("lea 8(%r12), %rsp", &[0x49, 0x8d, 0x64, 0x24, 0x08], Next, Unknown),
        ("lea -16(%rbp), %rsp", &[0x48, 0x8d, 0x65, 0xf0], Next, Unknown),
        ("and $-32, %rsp", &[0x48, 0x83, 0xe4, 0xe0], Next, Unknown),
        ("sub %rax, %rsp", &[0x48, 0x29, 0xc4], Next, Unknown),
        ("mov (%rdi), %rsp", &[0x48, 0x8b, 0x27], Next, Unknown),
        ("mov $0x8000, %esp", &[0xbc, 0x00, 0x80, 0x00, 0x00], Next, Unknown),
        ("pop %rsp", &[0x5c], Next, Unknown),
        ("leave", &[0xc9], Next, Unknown),
    ];
    for &(text, bytes, flow, stack) in cases {
        let [found] = decoded(bytes)[..] else { panic!("{text} is one instruction") };
        assert_eq!((found.flow, found.stack), (flow, stack), "{text}");
    }
}

#[test]
fn a_function_may_start_at_an_odd_address() {
    let (x86, odd) = (describe(&[], Endianness::Little), Address::new(0x1001));
    assert_eq!([x86.code_address(odd), x86.function_pointer(odd)], [odd; 2]);
}

#[test]
fn only_a_jump_on_a_condition_is_conditional() {
    // je; jrcxz; a near jne; jmp; ret
    let found = decoded(&[0x74, 0, 0xe3, 0, 0x0f, 0x85, 0, 0, 0, 0, 0xeb, 0, 0xc3]);
    let conditions: Vec<_> = found.iter().map(|it| it.is_conditional).collect();
    assert_eq!(conditions, [true, true, true, false, false]);
}
