/* A boot ROM's serial console: reads a line from COM1 and echoes it. */

#include <stddef.h>
#include <stdint.h>

enum { LINE_STATUS = 5, DATA_READY = 0x01, TRANSMITTER_EMPTY = 0x20 };

uint16_t console_port = 0x3F8;

static char line[256];

static uint8_t read_port(uint16_t port)
{
    uint8_t value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    return value;
}

static void write_port(uint16_t port, uint8_t value)
{
    __asm__ volatile("outb %0, %1" : : "a"(value), "Nd"(port));
}

static void wait_for(uint8_t status)
{
    while (!(read_port(console_port + LINE_STATUS) & status)) {}
}

static void print(const char *text)
{
    for (; *text; text++) {
        wait_for(TRANSMITTER_EMPTY);
        write_port(console_port, *text);
    }
}

static void read_line(void)
{
    size_t length = 0;
    while (length < sizeof line - 1) {
        wait_for(DATA_READY);
        char character = read_port(console_port);
        if (character == '\r')
            break;
        line[length++] = character;
    }
    line[length] = '\0';
}

int main(void)
{
    for (;;) {
        print("\r\nrom> ");
        read_line();
        print(line);
    }
}
