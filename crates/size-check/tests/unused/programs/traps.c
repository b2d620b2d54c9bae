/* Used code and data that a careless search for addresses takes for dead. */

#include "drivers.h"

#define APART __attribute__((noinline))

/* One section anchor, or one block of merged globals, serves all three. */
static int first, second;
static int (*volatile hook)(int);
static int behind_anchor(int value) { return value * 3 + input; }

APART static int anchored(int value)
{
    first += value;
    second ^= first;
    hook = hook ? hook : behind_anchor;
    return hook(second);
}

/* Only its end is ever named. */
static int from_end_a(int value) { return value + input; }
static int from_end_b(int value) { return value - input; }
static int (*const walked_backwards[])(int) = {from_end_a, from_end_b, from_end_a};
int (*const *volatile cursor)(int) = walked_backwards + 3;

/* Compilers fold the offset into the address. */
const short letter_weights[26] = {1, 3, 3, 2, 1, 4, 2, 4, 1, 8, 5, 1, 3, 1, 1, 3, 10};
APART int weigh(long letter) { return letter_weights[letter - 'a']; }

/* A loop may start one element early, and step before it loads. */
int samples[40] = {1, 2, 3};
APART int sum_samples(void)
{
    int sum = 0;
    for (int index = 0; index < 40; index++)
        sum = sum * input + samples[index];
    return sum;
}

static int in_packed(int value) { return value ^ input; }
volatile struct __attribute__((packed)) {
    char tag;
    int (*run)(int);
} packed = {'p', in_packed};

/* Far from flash, so that a call takes a veneer. */
#ifdef __arm__
__attribute__((section(".ramfunc")))
#endif
APART int from_ram(int value) { return weigh(value) + 1; }

APART int tail_called(int value) { return value * input; }
APART int tail_caller(int value) { return tail_called(value + 1); }

__attribute__((constructor)) static void before_main(void) { first = input; }

static int version(int value) { return value + 2; }
COMMAND(version);

int exercise_traps(int seed)
{
    seed = anchored(seed) + cursor[-1 - (seed & 1)](seed) + sum_samples();
    return packed.run(seed) + from_ram(seed) + tail_caller(seed);
}
