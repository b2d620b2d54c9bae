/* Stands in for Keil's RTX, whose CMSIS functions enter the kernel by a supervisor call. */
#include "prelude.h"

typedef void (*entry_t)(void *);
struct definition { entry_t entry; int priority; uint32_t instances, bytes; };
struct attributes { const char *name; uint32_t bits; void *control; uint32_t control_size; void *stack; uint32_t bytes; int priority; uint32_t more[2]; };

__attribute__((naked, noinline, used)) void osThreadCreate(const struct definition *it, void *argument) { __asm__("svc 0; bx lr"); }
__attribute__((naked, noinline, used)) void osThreadNew(entry_t entry, void *argument, const struct attributes *it) { __asm__("svc 1; bx lr"); }

TASK(first) TASK(first_by_default) TASK(second) TASK(second_by_default)

int main(void) {
    static const struct definition definitions[] = { { first, 0, 1, 800 }, { first_by_default, 0, 1, 0 } };
    static const struct attributes attributes = { .bytes = 1200 };
    osThreadCreate(&definitions[0], 0);
    osThreadCreate(&definitions[1], 0);
    osThreadNew(second, 0, &attributes);
    osThreadNew(second_by_default, 0, 0);
}
