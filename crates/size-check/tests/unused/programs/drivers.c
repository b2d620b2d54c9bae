/* A library of which the programs use about a third. The rest pulls in much of the C library. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "drivers.h"

volatile int input;
static unsigned char uart_ring[128], spi_ring[512];
static unsigned uart_head, spi_head;
int calibration[24] = {3, 1, 4, 1, 5, 9, 2, 6};

static int uart_open(int baud) { return uart_head = baud % 7; }
static int spi_open(int mode) { return spi_head = mode + calibration[mode & 15]; }

static int uart_write(const void *data, size_t length)
{
    memcpy(uart_ring + uart_head, data, length & 63);
    return uart_ring[input & 127];
}

static int spi_write(const void *data, size_t length)
{
    memmove(spi_ring + spi_head, data, length & 255);
    return spi_ring[input & 511];
}

const struct driver uart_driver = {"uart", uart_open, uart_write};
const struct driver spi_driver = {"serial peripheral interface", spi_open, spi_write};

uint32_t crc32(const void *data, size_t length)
{
    static const uint32_t nibbles[16] = {
        0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
        0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
        0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
    };
    uint32_t crc = ~0u;
    for (const unsigned char *byte = data; length--; byte++) {
        crc = crc >> 4 ^ nibbles[(crc ^ *byte) & 15];
        crc = crc >> 4 ^ nibbles[(crc ^ *byte >> 4) & 15];
    }
    return ~crc;
}

int format_reading(char *text, size_t size, int value)
{
    return snprintf(text, size, "%d.%02d degrees", value / 100, value % 100);
}

static int ascending(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int median(int *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, ascending);
    return samples[count / 2];
}

double parse_setting(const char *line)
{
    char name[16];
    int offset;
    return sscanf(line, "%15s %n", name, &offset) == 1 ? strtod(line + offset, NULL) : NAN;
}

double dew_point(double celsius, double humidity)
{
    double gamma = log(humidity) + 17.62 * celsius / (243.12 + celsius);
    return 243.12 * gamma / (17.62 - gamma) + sin(celsius) * pow(humidity, gamma);
}

size_t format_time(char *text, size_t size, time_t when)
{
    return strftime(text, size, "%Y-%m-%d %H:%M:%S", gmtime(&when));
}

const char *describe(int error)
{
    switch (error) {
    case 0: return "all is well";
    case 1: return "the sensor does not answer";
    case 2: return "the checksum is wrong";
    case 3: return "the buffer ran over";
    case 5: return "the supply is too low";
    default: return strerror(error);
    }
}

int step_motor(int phase, int *position)
{
    switch (phase) {
    case 0: return *position += input;
    case 1: return *position -= 3 * input;
    case 2: return *position ^= crc32(position, 4);
    case 3: return median(position, 5);
    case 4: return *position <<= input;
    case 5: return *position /= input;
    case 6: return spi_open(*position);
    default: abort();
    }
}

static int reboot(int delay) { return uart_open(delay) + input; }
COMMAND(reboot);

int run_commands(int argument)
{
    extern const struct command __start_commands[], __stop_commands[];
    for (const struct command *entry = __start_commands; entry < __stop_commands; entry++)
        argument = entry->run(argument);
    return argument;
}
