/* Stands in for FreeRTOS: its entry points, and the first context that it gives a task. */
#include "prelude.h"

typedef void (*entry_t)(void *);
struct control { uint32_t *saved, *stack; const char *name; unsigned priority; struct control *next; };
struct control *volatile ready;
static uint64_t pool[2048];
static volatile size_t taken;

__attribute__((noinline, used)) void *pvPortMalloc(size_t size) {
    if (taken + size > sizeof pool) return 0;
    taken += size;
    return (char *)pool + taken - size;
}

static void prvTaskExitError(void) { for (;;) sink = 1; }

static void prepare(struct control *task, entry_t entry, const char *name, uint32_t words, void *argument, unsigned priority) {
    uint32_t *top = (uint32_t *)((uintptr_t)(task->stack + words - 1) & ~7u);
    top[-1] = 1 << 24;
    top[-2] = (uintptr_t)entry & ~1u;
    top[-3] = (uintptr_t)prvTaskExitError;
    top[-8] = (uintptr_t)argument;
    task->saved = top - 16;
    task->name = name;
    task->priority = priority;
    task->next = ready;
    ready = task;
}

KERNEL long xTaskCreate(entry_t entry, const char *name, uint16_t words, void *argument, unsigned priority, void **handle) {
    uint32_t *stack = pvPortMalloc(words * 4);
    struct control *task = stack ? pvPortMalloc(sizeof *task) : 0;
    if (!task) return -1;
    task->stack = stack;
    prepare(task, entry, name, words, argument, priority);
    if (handle) *handle = task;
    return 1;
}

KERNEL void *xTaskCreateStatic(entry_t entry, const char *name, uint32_t words, void *argument, unsigned priority, uint32_t *stack, void *control) {
    ((struct control *)control)->stack = stack;
    prepare(control, entry, name, words, argument, priority);
    return control;
}

void vApplicationGetIdleTaskMemory(void **control, uint32_t **stack, uint32_t *words);
static void prvIdleTask(void *unused) { for (;;) sink = 2; }
static void prvTimerTask(void *unused) { for (;;) sink = 3; }

void vTaskStartScheduler(void) {
    void *control = 0;
    uint32_t *stack = 0, words = 0;
    vApplicationGetIdleTaskMemory(&control, &stack, &words);
    if (xTaskCreateStatic(prvIdleTask, "IDLE", words, 0, 0, stack, control))
        xTaskCreate(prvTimerTask, "Tmr Svc", 200, 0, 2, 0);
}

/* CMSIS-RTOS on top of it. The first version counts words, and the second bytes. */
struct definition { const char *name; entry_t entry; short priority; uint32_t instances, words; };

void *osThreadCreate(const struct definition *it, void *argument) {
    void *handle;
    return xTaskCreate(it->entry, it->name, it->words, argument, it->priority + 3, &handle) == 1 ? handle : 0;
}

struct attributes { const char *name; uint32_t bits; void *control; uint32_t control_size; void *stack; uint32_t bytes; int priority; uint32_t more[2]; };

void *osThreadNew(entry_t entry, void *argument, const struct attributes *it) {
    void *handle = 0;
    if (zero) return 0;
    uint32_t words = it && it->bytes ? it->bytes / 4 : 128;
    if (it && it->stack) return xTaskCreateStatic(entry, it->name, words, argument, 1, it->stack, it->control);
    xTaskCreate(entry, it ? it->name : 0, words, argument, 1, &handle);
    return handle;
}
