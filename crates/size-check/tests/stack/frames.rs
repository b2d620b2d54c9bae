//! Each way in which code moves the stack pointer or branches. The encodings are an assembler's.

use size_check_testkit::{Section, Symbol, Target};

use crate::support::*;

#[rustfmt::skip]
const THUMB: &[(&str, &str, u64)] = &[
    // push {r4, lr}; sub sp, #16; bl leaf; add sp, #16; pop {r4, pc}
    ("a push and a subtraction", "b510 b084 @leaf b004 bd10", 24 + LEAF),
    // push {r4, lr}; sub sp, #16; add sp, #16; pop {r4, lr}; ldr r3, =leaf; bx r3
    ("a tail call after the frame is gone", "b510 b084 b004 e8bd 4010 4b01 4718 =0000 &leaf", LEAF),
    // push {r4, lr}; bl leaf; sub sp, #64; add sp, #64; pop {r4, pc}
    ("a call ahead of the frame", "b510 @leaf b090 b010 bd10", 8 + LEAF),
    // cbz r0, 1f; sub sp, #40; add sp, #40; bx lr; 1: sub sp, #48; add sp, #48; bx lr
    ("frames on two paths", "b110 b08a b00a 4770 b08c b00c 4770 bf00", 48),
    // vpush {d8-d9}; vpop {d8-d9}; bx lr
    ("floating-point registers", "ed2d 8b04 ecbd 8b04 4770 bf00", 16),
    // strd r0, r1, [sp, #-24]!; ldr r0, [sp], #24; bx lr
    ("a store that moves SP", "e96d 0106 f85d 0b18 4770 bf00", 24),
    // push {r4, lr}; sub sp, #8; cmp r0, #0; itt eq; addeq sp, #8; popeq {r4, pc}; bl leaf;
    // add sp, #8; pop {r4, pc}
    ("a conditional return", "b510 b082 2800 bf04 b002 bd10 @leaf b002 bd10", 16 + LEAF),
    // cmp r0, #0; ittt ne; pushne {r4, lr}; subne sp, #8; addne sp, #8; it ne; popne {r4, pc};
    // bx lr
    ("a conditional push", "2800 bf1e b510 b082 b002 bf18 bd10 4770", 16),
    // push {r4, lr}; cmp r0, #0; ite eq; ldreq r3, =leaf; ldrne r3, =small; blx r3; pop {r4, pc}
    ("a conditional choice of callee", "b510 2800 bf0c 4b02 4b02 4798 bd10 =0000 &leaf &small", 8 + LEAF),
    // push {r7, lr}; mov r7, sp; sub sp, #32; bl small; mov sp, r7; pop {r7, lr}; ldr r3, =leaf;
    // bx r3
    ("a frame pointer", "b580 466f b088 @small 46bd e8bd 4080 4b00 4718 &leaf", LEAF),
    // push {r4, lr}; ldr r4, =-4200; add sp, r4; bl leaf; ldr r3, =4200; add sp, r3; pop {r4, pc}
    ("Thumb-1's large frame", "b510 4c04 44a5 @leaf f241 0368 449d bd10 =0000 =ef98 =ffff", 4208 + LEAF),
    // movs r3, #129; lsls r3, #3; negs r3, r3; add sp, r3; negs r3, r3; add sp, r3; bx lr
    ("a size built by shifts", "2381 00db 425b 449d 425b 449d 4770 bf00", 1032),
    // push {r7, lr}; mov r7, sp; mov r3, sp; bic r3, #63; mov sp, r3; bl leaf; mov sp, r7;
    // pop {r7, pc}
    ("a realignment by a mask", "b580 466f 466b f023 033f 469d @leaf 46bd bd80", 8 + 60 + LEAF),
    // push {r7, lr}; mov r7, sp; mov r3, sp; lsrs r3, #4; lsls r3, #4; mov sp, r3; mov sp, r7;
    // pop {r7, pc}
    ("a realignment by shifts", "b580 466f 466b 091b 011b 469d 46bd bd80", 8 + 12),
    // push {r4, lr}; tbb [pc, r0]; .byte 1, 2; pop {r4, pc}; bl leaf; pop {r4, pc}
    ("a table of bytes", "b510 e8df f000 =0201 bd10 @leaf bd10", 8 + LEAF),
    // push {r4, lr}; tbh [pc, r0, lsl #1]; .short 2, 3; pop {r4, pc}; bl leaf; pop {r4, pc}
    ("a table of halfwords", "b510 e8df f010 =0002 =0003 bd10 @leaf bd10 bf00", 8 + LEAF),
    // push {r4, lr}; add r0, pc; ldrb r0, [r0, #4]; lsls r0, #1; add pc, r0; .byte 0, 1;
    // pop {r4, pc}; bl leaf; pop {r4, pc}
    ("clang's table for Thumb-1", "b510 4478 7900 0040 4487 =0100 bd10 @leaf bd10", 8 + LEAF),
    // push {r4, lr}; adr r1, 1f; add r0, r1, r0, lsl #2; mov pc, r0; nop; 1: b.w 2f; b.w 3f;
    // 2: pop {r4, pc}; 3: bl leaf; pop {r4, pc}
    ("a row of jumps", "b510 a102 eb01 0080 4687 bf00 f000 b802 f000 b801 bd10 @leaf bd10", 8 + LEAF),
    // push {r4, lr}; bl __gnu_thumb1_case_uqi; .byte 1, 2; pop {r4, pc}; bl leaf; pop {r4, pc}
    ("GCC's helper for a table", "b510 @__gnu_thumb1_case_uqi =0201 bd10 @leaf bd10", 8 + LEAF),
    // push {r4, lr}; bl 1f; pop {r4, pc}; 1: bl leaf; pop {r4, pc}
    ("a long jump by a call", "b510 f000 f801 bd10 @leaf bd10 bf00", 8 + LEAF),
    // push {r0-r3}; push {lr}; bl leaf; pop {r3}; add sp, #16; bx r3
    ("a return through another register", "b40f b500 @leaf bc08 b004 4718 bf00", 20 + LEAF),
    // push {r0, r1}; ldr r0, =leaf; str r0, [sp, #4]; pop {r0, pc}
    ("a veneer that pops its target", "b403 4801 9001 bd01 &leaf", LEAF),
    // cbz r0, 1f; push {r4, lr}; bl stop; 1: ldr r3, =leaf; bx r3
    ("code after a call that never returns", "b110 b510 @stop 4b00 4718 &leaf", LEAF),
    // cbz r0, 1f; push {r4, lr}; bl small; 1: ldr r3, =leaf; bx r3
    ("code after a call that only the compiler knows not to return", "b110 b510 @small 4b00 4718 &leaf", LEAF),
    // push {r4, lr}; ldr r4, =small; bl sets_r4; blx r4; pop {r4, pc}
    ("a register that an outlined callee sets", "b510 4c02 @sets_r4 47a0 bd10 &small", 8 + LEAF),
    // push {r4, lr}; ldr r2, =small; bl small; blx r2; pop {r4, pc}
    ("a scratch register that the callee keeps", "b510 4a02 @small 4790 bd10 &small", 8 + SMALL),
    // msr psp, r0; push {r4, lr}; bl leaf; pop {r4, pc}
    ("a switch of stacks", "f380 8809 b510 @leaf bd10", 8 + LEAF),
];

/// Each with the annotation that it needs.
#[rustfmt::skip]
const UNBOUNDED: &[(&str, &str, &str)] = &[
    // push {r7, lr}; mov r7, sp; sub sp, sp, r0; mov sp, r7; pop {r7, pc}
    ("alloca", "b580 466f ebad 0d00 46bd bd80", "frame"),
    // push {r7, lr}; mov r7, sp; sub r0, sp, r0; bic r0, #7; mov sp, r0; mov sp, r7; pop {r7, pc}
    ("alloca through a register", "b580 466f ebad 0000 f020 0007 4685 46bd bd80 bf00", "frame"),
    // 1: push {r0}; subs r0, #1; bne 1b; bx lr
    ("a loop that pushes", "b401 3801 d1fc 4770", "frame"),
    // add pc, r0; nop; bx lr; bx lr
    ("a jump by a sum", "4487 bf00 4770 4770", "frame"),
    // push {r4, lr}; ldr r3, =0x1fff1ff1; blx r3; pop {r4, pc}
    ("a call into a ROM", "b510 4b01 4798 bd10 =1ff1 =1fff", "calls"),
    // ldr r3, =0x1fff0000; ldr r3, [r3, #4]; bx r3
    ("a call by a ROM's table", "4b01 685b 4718 =0000 =0000 =1fff", "calls"),
];

#[rustfmt::skip]
const X86_64: &[(&str, &str, u64)] = &[
    // push %rbx; sub $32, %rsp; call leaf; add $32, %rsp; pop %rbx; ret
    ("a push and a subtraction", "534883ec20 @leaf 4883c4205bc3", 48 + LEAF),
    // sub $24, %rsp; add $24, %rsp; movabs $leaf, %rax; jmp *%rax
    ("a tail call", "4883ec184883c418 48b8 &leaf ffe0", LEAF),
    // mov %edi, -100(%rsp); ret
    ("the red zone", "897c249cc3", 108),
    // push $1; push $2; call leaf; add $16, %rsp; ret
    ("arguments that are pushed", "6a016a02 @leaf 4883c410c3", 24 + LEAF),
    // push %rbp; mov %rsp, %rbp; sub $64, %rsp; leave; movabs $leaf, %rax; jmp *%rax
    ("a frame pointer", "554889e54883ec40 c9 48b8 &leaf ffe0", LEAF),
    // push %rbp; mov %rsp, %rbp; and $-32, %rsp; call leaf; leave; ret
    ("a realignment", "554889e54883e4e0 @leaf c9c3", 16 + 24 + LEAF),
    // lea -0x8000(%rsp), %r11; 1: sub $0x1000, %rsp; orq $0, (%rsp); cmp %r11, %rsp; jne 1b;
    // add $0x8000, %rsp; ret
    ("a loop of probes", "4c8d9c240080ffff 4881ec0010000048 830c24004c39dc75 ef4881c400800000 c3", 8 + 0x8000),
    // push %rbp; mov %rsp, %rbp; vmovaps %ymm0, %ymm5; movq %xmm5, %rax; leave;
    // movabs $leaf, %rax; jmp *%rax
    ("a vector register with the number of RBP", "554889e5c5fc28e8 66480f7ee8c9 48b8 &leaf ffe0", LEAF),
    // movabs $small, %rax; movabs $leaf, %rdx; cmove %rdx, %rax; call *%rax; ret
    ("a choice of callee", "48b8 &small 48ba &leaf 480f44c2ffd0c3", 8 + LEAF),
    // cmp $1, %edi; ja 2f; lea 1f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax;
    // jmp *%rax; 2: ret; 3: call leaf; ret; 1: .long 2b-1b, 3b-1b
    ("a table of distances", "83ff017710488d15 10000000486304ba 4801d0ffe0c3 @leaf c3f9fffffffaffff ff", 8 + LEAF),
    // The same after `and $3, %edi; mov $0x50, %al`. The next table's entry leads to that 0x50, a push.
    ("a table that is shorter than its mask", "83e703b050488d15 10000000486304ba 4801d0ffe0c3 @leaf c3f9fffffffaffff ffe8ffffff", 8 + LEAF),
];

fn helpers() -> Vec<Section> {
    vec![
        // b .
        thumb("stop", "e7fe"),
        // ldr r4, =leaf; bx lr
        thumb("sets_r4", "4c00 4770 &leaf"),
        thumb("__gnu_thumb1_case_uqi", "b402 4671 0849 0049 5c09 0049 448e bc02 4770"),
    ]
}

#[test]
fn thumb_code_has_its_exact_depth() {
    for &(what, code, depth) in THUMB {
        let stack = measure([helpers(), vec![thumb("start", code)]].concat(), &[], "");
        assert_eq!(bound(root(&stack, "start")), Some(depth), "{what}: {stack:#}");
    }
}

#[test]
fn what_cannot_be_measured_has_no_bound_until_it_is_stated() {
    for &(what, code, key) in UNBOUNDED {
        let stack = measure(vec![thumb("start", code)], &[], "");
        assert_eq!(obstacles(root(&stack, "start")), [key], "{what}");
        let value = if key == "frame" { "500" } else { "['leaf']" };
        let stack = measure(vec![thumb("start", code)], &[], &format!("{key}.start = {value}"));
        assert!(bound(root(&stack, "start")) >= Some(LEAF), "{what}: {stack:#}");
    }
}

#[test]
fn x86_64_code_has_its_exact_depth() {
    let x86 = |name, code| function(Target::X86_64, name, code);
    for &(what, code, depth) in X86_64 {
        // sub $n, %rsp; add $n, %rsp; ret
        let leaves = [x86("leaf", "4883ec60 4883c460 c3"), x86("small", "4883ec08 4883c408 c3")];
        let stack = measure_for(Target::X86_64, leaves.into_iter().chain([x86("start", code)]), "");
        assert_eq!(bound(root(&stack, "start")), Some(depth), "{what}: {stack:#}");
    }
}

#[test]
fn a_callee_lies_below_a_stated_frame() {
    // push {r7, lr}; mov r7, sp; sub sp, sp, r0; bl leaf; mov sp, r7; pop {r7, pc}
    let start = thumb("start", "b580 466f ebad 0d00 @leaf 46bd bd80");
    assert_eq!(
        bound(root(&measure(vec![start], &[], "frame.start = 512"), "start")),
        Some(512 + LEAF)
    );
}

#[test]
fn code_that_runs_on_into_the_next_symbol_takes_its_frame() {
    // push {r4, lr}, and then: sub sp, #32; add sp, #32; pop {r4, pc}
    let start = thumb("start", "b510").symbol(Symbol::function("rest"));
    let start = start.instructions(&[0x88, 0xb0, 0x08, 0xb0, 0x10, 0xbd]);
    assert_eq!(bound(root(&measure(vec![start], &[], ""), "start")), Some(8 + 32));
}

#[test]
fn a_landing_pad_counts_where_there_is_an_unwinder() {
    // push {r4, lr}; bl small; pop {r4, pc}; bl leaf; bl stop
    let code = [helpers(), vec![thumb("start", "b510 @small bd10 @leaf @stop")]].concat();
    assert_eq!(bound(root(&measure(code.clone(), &[], ""), "start")), Some(8 + SMALL));
    let code = [code, vec![calling("__gxx_personality_v0", 8, &[])]].concat();
    assert_eq!(bound(root(&measure(code, &[], ""), "start")), Some(8 + LEAF));
}

#[test]
fn a_function_with_no_symbol_and_one_in_a_constant_are_read() {
    // sub sp, #32; add sp, #32; bx lr
    let code = [0x88, 0xb0, 0x08, 0xb0, 0x70, 0x47];
    let label =
        Section::new(".text.other", "ax").symbol(Symbol::label("other")).instructions(&code);
    let constant = table("other", &[]).bytes(&code);
    for other in [label, constant] {
        // ldr r3, =other; orr r3, #1; bx r3
        let start = thumb("start", "4b01 f043 0301 4718 &other");
        assert_eq!(bound(root(&measure(vec![start, other], &[], ""), "start")), Some(32));
    }
}
