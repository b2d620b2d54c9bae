/* Stands in for Zephyr: threads from calls and from a table, each entered through a trampoline. */
#include "prelude.h"

typedef void (*entry_t)(void *);
struct thread { uint32_t *saved; char *stack; size_t size; struct thread *next; };
struct thread *volatile ready;

void z_thread_entry(entry_t entry, void *argument) { FRAME(40); entry(argument); for (;;) sink = 0; }

KERNEL void z_setup_new_thread(struct thread *thread, char *stack, size_t size, entry_t entry, void *argument) {
    uint32_t *context = (uint32_t *)(stack + size) - 8;
    thread->stack = stack;
    thread->size = size;
    context[0] = (uintptr_t)entry;
    context[1] = (uintptr_t)argument;
    context[6] = (uintptr_t)z_thread_entry & ~1u;
    context[7] = 1 << 24;
    thread->saved = context;
    thread->next = ready;
    ready = thread;
}

void z_impl_k_thread_create(struct thread *thread, char *stack, size_t size, entry_t entry, void *argument) {
    z_setup_new_thread(thread, stack, size, entry, argument);
    sink = 1;
}

struct static_thread { struct thread *thread; char *stack; size_t size; entry_t entry; void *argument; int more[7]; };
extern struct static_thread __static_thread_data_list_start[], __static_thread_data_list_end[];

void z_init_static_threads(void) {
    for (struct static_thread *it = __static_thread_data_list_start; it < __static_thread_data_list_end; it++)
        z_setup_new_thread(it->thread, it->stack, it->size, it->entry, it->argument);
}

#define THREAD(name, size) TASK(name) static struct thread name##_thread; static _Alignas(8) char name##_stack[size];
#define DEFINE(name, size) THREAD(name, size) __attribute__((section(".threads"), used)) \
    struct static_thread _k_thread_data_##name = { &name##_thread, name##_stack, size, name };

THREAD(created, 768) THREAD(idle, 320) DEFINE(defined, 1024) DEFINE(defined_too, 512)

int main(void) {
    z_setup_new_thread(&idle_thread, idle_stack, 320, idle, 0);
    z_impl_k_thread_create(&created_thread, created_stack, 768, created, 0);
    z_init_static_threads();
}
