#include "drivers.h"

const struct driver *volatile console = &uart_driver;

int main(void)
{
    char text[32];
    int length = format_reading(text, sizeof text, exercise_traps(input));
    console->open(run_commands(115200));
    return console->write(text, length) + crc32(text, length);
}
