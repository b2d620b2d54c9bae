/* Stands in for RIOT, which takes a thread's control block from the top of its stack. */
#include "prelude.h"

typedef void (*entry_t)(void *);
struct thread { uint32_t *saved; char *stack; const char *name; int priority, flags, more[5]; };
struct thread *volatile sched_threads[8];

void sched_task_exit(void) { for (;;) sink = 0; }

KERNEL int thread_create(char *stack, int size, uint8_t priority, int flags, entry_t entry, void *argument, const char *name) {
    struct thread *thread = (struct thread *)(stack + size) - 1;
    int id = 0;
    while (id < 7 && sched_threads[id]) id++;
    *thread = (struct thread){ (uint32_t *)thread - 17, stack, name, priority, flags };
    uint32_t *top = (uint32_t *)thread;
    top[-1] = 1 << 24;
    top[-2] = (uintptr_t)entry;
    top[-3] = (uintptr_t)sched_task_exit;
    top[-8] = (uintptr_t)argument;
    sched_threads[id] = thread;
    return id;
}

TASK(main_trampoline) TASK(radio)
static _Alignas(8) char main_stack[1536], radio_stack[640];

int main(void) {
    thread_create(main_stack, sizeof main_stack, 7, 12, main_trampoline, 0, "main");
    thread_create(radio_stack, sizeof radio_stack, 3, 12, radio, 0, "radio");
}
