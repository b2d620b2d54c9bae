/* Reset code, a vector table and the system calls that newlib's stubs lack. */

#include <stddef.h>
#include <stdint.h>

extern uint32_t _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
extern void __libc_init_array(void);
extern int main(void);

static uint64_t stack[256];
static volatile unsigned ticks;
void *__dso_handle;

void Reset_Handler(void)
{
    const uint32_t *from = _sidata;
    for (volatile uint32_t *to = _sdata; to < _edata; to++)
        *to = *from++;
    for (volatile uint32_t *to = _sbss; to < _ebss; to++)
        *to = 0;
    __libc_init_array();
    main();
    for (;;) {}
}

void Default_Handler(void) { for (;;) {} }
void SysTick_Handler(void) { ticks++; }
void _init(void) {}
void _fini(void) {}
int getentropy(void *buffer, size_t length) { return buffer && length ? -1 : 0; }

__attribute__((section(".isr_vector"), used)) static const void *const vectors[16] = {
    stack + 256, Reset_Handler, Default_Handler, Default_Handler, [15] = SysTick_Handler,
};
