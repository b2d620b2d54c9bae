/* Startup code for programs that run in QEMU. The status of main becomes QEMU's own. */

#include <stdint.h>

enum { SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026, FAULT = 99 };

typedef void (*function)(void);

extern uint32_t _estack[], _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
extern function __init_array_start[], __init_array_end[];
int main(void);

static _Noreturn void finish(int status)
{
    uint32_t block[2] = {APPLICATION_EXIT, (uint32_t)status};
    register uint32_t operation __asm__("r0") = SYS_EXIT_EXTENDED;
    register uint32_t *argument __asm__("r1") = block;
    __asm__ volatile("bkpt 0xAB" : "+r"(operation) : "r"(argument) : "memory");
    for (;;) {}
}

void Default_Handler(void)
{
    finish(FAULT);
}

void SysTick_Handler(void) __attribute__((weak, alias("Default_Handler")));

void Reset_Handler(void)
{
    for (volatile uint32_t *to = _sdata, *from = _sidata; to < _edata;) *to++ = *from++;
    for (volatile uint32_t *to = _sbss; to < _ebss;) *to++ = 0;
    for (function *next = __init_array_start; next < __init_array_end; next++) (*next)();
    finish(main());
}

__attribute__((section(".isr_vector"), used)) const function vectors[] = {
    (function)_estack, Reset_Handler,
    Default_Handler, Default_Handler, Default_Handler, Default_Handler, Default_Handler,
    0, 0, 0, 0,
    Default_Handler, Default_Handler, 0, Default_Handler, SysTick_Handler,
};
