#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))
/* Keeps the call ahead of it from becoming a tail call. */
#define KEEP() __asm__ volatile("" : : : "memory")
/* Makes the compiler keep a buffer. */
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define FRAME(bytes) char frame[bytes]; USE(frame)
/* Raises an interrupt, which runs at once if its priority allows. */
#define PEND(irq) do { *(volatile uint32_t *)0xe000e200 = 1u << (irq); __asm__ volatile("dsb; isb"); } while (0)

/* The compiler cannot know these. */
extern volatile int zero, one, sink;

/* A task's entry, whose code is like no other's. */
#define TASK(name) static void name(void *unused) { for (;;) { FRAME(16); sink = __COUNTER__ + 100; } }
/* A test sets this to have the functions that create tasks inlined or cloned. */
#ifndef KERNEL
#define KERNEL
#endif
