#include "prelude.h"

typedef void (*entry_t)(void *);
struct definition { const char *name; entry_t entry; short priority; uint32_t instances, words; };
struct attributes { const char *name; uint32_t bits; void *control; uint32_t control_size; void *stack; uint32_t bytes; int priority; uint32_t more[2]; };
long xTaskCreate(entry_t, const char *, uint16_t, void *, unsigned, void **);
void *xTaskCreateStatic(entry_t, const char *, uint32_t, void *, unsigned, uint32_t *, void *);
void *osThreadCreate(const struct definition *, void *), *osThreadNew(entry_t, void *, const struct attributes *);
void vTaskStartScheduler(void);

TASK(plain) TASK(fixed) TASK(wrapped) TASK(wrapped_too) TASK(row0) TASK(row1) TASK(row2) TASK(twice)
TASK(unsized) TASK(resized) TASK(first_cmsis) TASK(second_cmsis) TASK(by_default) TASK(local_attributes)

static _Alignas(8) uint32_t idle_stack[100], fixed_stack[300], controls[2][8];
static const struct { entry_t entry; uint16_t words; } rows[] = { { row0, 110 }, { row1, 120 }, { row2, 130 } };
static const struct attributes attributes = { .name = "second", .bytes = 1600 };
uint16_t setting = 64;

void vApplicationGetIdleTaskMemory(void **control, uint32_t **stack, uint32_t *words) {
    *control = controls[0];
    *stack = idle_stack;
    *words = 100;
}

NOINLINE void spawn(const char *name, int a, int b, int c, entry_t entry, unsigned bytes) {
    if (xTaskCreate(entry, name, bytes / sizeof(uint32_t), 0, a + b + c, 0) != 1) sink = 0;
}

NOINLINE void read_settings(void) { setting = sink; }

int main(void) {
    xTaskCreate(plain, "plain", 256, 0, 1, 0);
    xTaskCreateStatic(fixed, "fixed", 300, 0, 1, fixed_stack, controls[1]);
    spawn("a", zero, one, 1, wrapped, 2000);
    spawn("b", one, 2, zero, wrapped_too, 3000);
    for (unsigned i = 0; i < sizeof rows / sizeof *rows; i++)
        if (xTaskCreate(rows[i].entry, "row", rows[i].words, 0, 1, 0) != 1) for (;;) sink = 0;
    xTaskCreate(twice, "large", 500, 0, 1, 0);
    if (one) xTaskCreate(twice, "small", 150, 0, 1, 0);
    xTaskCreate(unsized, "unsized", sink, 0, 1, 0);
    read_settings();
    xTaskCreate(resized, "resized", setting, 0, 1, 0);

    const struct definition definition = { "first", first_cmsis, 0, 0, 350 };
    osThreadCreate(&definition, 0);
    osThreadNew(second_cmsis, 0, &attributes);
    osThreadNew(by_default, 0, 0);
    struct attributes local = { 0 };
    local.bytes = 1800;
    osThreadNew(local_attributes, 0, &local);
    vTaskStartScheduler();
}
