#include "prelude.h"

extern uint32_t _estack[], _sdata[], _edata[], _sidata[], _sbss[], _ebss[];
volatile int zero, one = 1, sink;
int main(void);

/* Ends QEMU over semihosting. */
static inline __attribute__((always_inline, noreturn)) void finish(uint32_t code) {
    register uint32_t operation __asm__("r0") = 0x18;
    register uint32_t reason __asm__("r1") = code;
    for (;;) __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason) : "memory");
}

void Fault_Handler(void) { finish(0x20023); }

void Reset_Handler(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20;
    __asm__ volatile("dsb; isb");
#endif
    const uint32_t *from = _sidata;
    for (volatile uint32_t *to = _sdata; to < _edata;) *to++ = *from++;
    for (volatile uint32_t *to = _sbss; to < _ebss;) *to++ = 0;
    main();
    finish(0x20026);
}

#define EACH_IRQ(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define DECLARE(n) void irq##n(void) __attribute__((weak, alias("Fault_Handler")));
#define LIST(n) irq##n,
EACH_IRQ(DECLARE)

__attribute__((section(".isr_vector"), used)) void (*const vectors[])(void) = {
    (void (*)(void))_estack, Reset_Handler, Fault_Handler, Fault_Handler, [16] = EACH_IRQ(LIST)
};
