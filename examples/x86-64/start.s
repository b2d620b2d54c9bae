# Entry point. The previous boot stage jumps here in long mode, with memory identity-mapped.

    .section .text.start, "ax"
    .globl _start
    .type _start, @function
_start:
    mov $_stack_top, %esp
    cld

    mov $_sidata, %esi
    mov $_sdata, %edi
    mov $_edata, %ecx
    sub %edi, %ecx
    rep movsb

    mov $_sbss, %edi
    mov $_ebss, %ecx
    sub %edi, %ecx
    xor %eax, %eax
    rep stosb

    call main
1:  hlt
    jmp 1b
    .size _start, . - _start

    .section .note.GNU-stack, "", @progbits
