/* Stands in for ChibiOS, whose working area holds a stack with the control block on top. */
#include "prelude.h"

typedef void (*entry_t)(void *);
struct thread { uint32_t *saved; char *base; const char *name; int priority; struct thread *next; int more[11]; };
struct descriptor { const char *name; char *base, *end; int priority; entry_t entry; void *argument; };
struct thread *volatile ready;
static _Alignas(8) char heap[4096];

__attribute__((naked, used)) void __port_thread_start(void) { __asm__("mov r0, r5; blx r4; b ."); }
__attribute__((noinline, used)) void *chHeapAllocAligned(void *from, size_t size, unsigned alignment) { return heap + sink + size; }

static inline __attribute__((always_inline)) struct thread *prepare(char *base, char *end, int priority, entry_t entry, void *argument) {
    struct thread *thread = (struct thread *)end - 1;
    uint32_t *context = (uint32_t *)thread - 9;
    thread->base = base;
    thread->saved = context;
    thread->priority = priority;
    context[0] = (uintptr_t)entry;
    context[1] = (uintptr_t)argument;
    context[8] = (uintptr_t)__port_thread_start;
    thread->next = ready;
    return ready = thread;
}

KERNEL struct thread *chThdCreateStatic(void *area, size_t size, int priority, entry_t entry, void *argument) {
    return prepare(area, (char *)area + size, priority, entry, argument);
}

KERNEL struct thread *chThdCreateSuspendedI(const struct descriptor *it) {
    return prepare(it->base, it->end, it->priority, it->entry, it->argument);
}

struct thread *chThdCreateFromHeap(void *from, size_t size, const char *name, int priority, entry_t entry, void *argument) {
    char *area = chHeapAllocAligned(from, size, 8);
    struct descriptor descriptor = { name, area, area + size, priority, entry, argument };
    return area ? chThdCreateSuspendedI(&descriptor) : 0;
}

TASK(blinker) TASK(described) TASK(allocated)
static _Alignas(8) char blinker_area[416], described_area[544];
static const struct descriptor descriptor = { "described", described_area, described_area + 544, 1, described };

int main(void) {
    chThdCreateStatic(blinker_area, sizeof blinker_area, 1, blinker, 0);
    chThdCreateSuspendedI(&descriptor);
    chThdCreateFromHeap(0, 480, "allocated", 1, allocated, 0);
}
