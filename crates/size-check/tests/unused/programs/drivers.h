#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct driver {
    const char *name;
    int (*open)(int);
    int (*write)(const void *, size_t);
};

/* Entries that only the linker's start and stop symbols lead to. */
struct command {
    const char *name;
    int (*run)(int);
};
#define COMMAND(run) \
    __attribute__((section("commands"), used)) static const struct command run##_entry = {#run, run}

extern const struct driver uart_driver, spi_driver;
extern volatile int input;

int run_commands(int argument);
int exercise_traps(int seed);
uint32_t crc32(const void *data, size_t length);
int format_reading(char *text, size_t size, int value);

#ifdef __cplusplus
}
#endif
