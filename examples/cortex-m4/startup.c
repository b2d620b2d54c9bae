/* Vector table and reset code for any Cortex-M4, with STM32Cube's symbol names. */

#include <stdint.h>

/* Defined by the linker script. */
extern uint32_t _estack[], _sidata[], _sdata[], _edata[], _sbss[], _ebss[];

int main(void);

void Reset_Handler(void)
{
    const uint32_t *initial_value = _sidata;
    for (uint32_t *word = _sdata; word < _edata; word++)
        *word = *initial_value++;
    for (uint32_t *word = _sbss; word < _ebss; word++)
        *word = 0;

    main();
    for (;;) {}
}

void Default_Handler(void)
{
    for (;;) {}
}

#define OVERRIDABLE __attribute__((weak, alias("Default_Handler")))
void NMI_Handler(void) OVERRIDABLE;
void HardFault_Handler(void) OVERRIDABLE;
void MemManage_Handler(void) OVERRIDABLE;
void BusFault_Handler(void) OVERRIDABLE;
void UsageFault_Handler(void) OVERRIDABLE;
void SVC_Handler(void) OVERRIDABLE;
void DebugMon_Handler(void) OVERRIDABLE;
void PendSV_Handler(void) OVERRIDABLE;
void SysTick_Handler(void) OVERRIDABLE;

union vector {
    uint32_t *stack_top;
    void (*handler)(void);
};

__attribute__((section(".isr_vector"))) const union vector g_pfnVectors[] = {
    [0] = {.stack_top = _estack},
    [1] = {.handler = Reset_Handler},
    [2] = {.handler = NMI_Handler},
    [3] = {.handler = HardFault_Handler},
    [4] = {.handler = MemManage_Handler},
    [5] = {.handler = BusFault_Handler},
    [6] = {.handler = UsageFault_Handler},
    [11] = {.handler = SVC_Handler},
    [12] = {.handler = DebugMon_Handler},
    [14] = {.handler = PendSV_Handler},
    [15] = {.handler = SysTick_Handler},
};
