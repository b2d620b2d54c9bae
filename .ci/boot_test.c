/* Stands in for the Cortex-M4 example's main.c, and tells QEMU what its startup code achieved. */

#include <stdint.h>

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026, INITIAL_VALUE = 0x12345678 };

static volatile uint32_t initialised = INITIAL_VALUE;
static volatile uint32_t zeroed;

static void semihosting_call(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static _Noreturn void report_and_exit(const char *outcome)
{
    semihosting_call(SYS_WRITE0, (uintptr_t)outcome);
    semihosting_call(SYS_EXIT, APPLICATION_EXIT);
    for (;;) {}
}

void HardFault_Handler(void)
{
    report_and_exit("hard fault");
}

int main(void)
{
    if (initialised != INITIAL_VALUE)
        report_and_exit("wrong .data");
    if (zeroed != 0)
        report_and_exit("wrong .bss");
    report_and_exit("works");
}
