/* Sends a checksummed heartbeat to the debug probe once a second. It uses only the core's own
   peripherals, so it runs on any Cortex-M4. */

#include <stddef.h>
#include <stdint.h>

#define SYST_CSR (*(volatile uint32_t *)0xE000E010)
#define SYST_RVR (*(volatile uint32_t *)0xE000E014)
#define SYST_CVR (*(volatile uint32_t *)0xE000E018)
#define ITM_PORT0 (*(volatile uint32_t *)0xE0000000)

enum { CORE_CLOCK_HZ = 16000000, SYSTICK_RUN_WITH_INTERRUPT = 0x7, HISTORY_LENGTH = 64 };

struct heartbeat {
    uint32_t uptime_ms;
    uint32_t crc;
};

/* A debugger can change the period and read the history while the firmware runs. */
volatile uint32_t heartbeat_period_ms = 1000;
struct heartbeat heartbeat_history[HISTORY_LENGTH];

static volatile uint32_t uptime_ms;

static const uint32_t crc32_table[16] = {
    0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
    0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
};

static uint32_t crc32(const void *data, size_t length)
{
    const uint8_t *bytes = data;
    uint32_t crc = 0xFFFFFFFF;
    for (size_t i = 0; i < length; i++) {
        crc = (crc >> 4) ^ crc32_table[(crc ^ bytes[i]) & 0xF];
        crc = (crc >> 4) ^ crc32_table[(crc ^ (bytes[i] >> 4)) & 0xF];
    }
    return ~crc;
}

static void send_word(uint32_t word)
{
    /* The port reads as zero while its FIFO is full. */
    while (ITM_PORT0 == 0) {}
    ITM_PORT0 = word;
}

static void sleep_ms(uint32_t duration)
{
    uint32_t start = uptime_ms;
    while (uptime_ms - start < duration)
        __asm__ volatile("wfi");
}

void SysTick_Handler(void)
{
    uptime_ms++;
}

int main(void)
{
    SYST_RVR = CORE_CLOCK_HZ / 1000 - 1;
    SYST_CVR = 0;
    SYST_CSR = SYSTICK_RUN_WITH_INTERRUPT;

    for (size_t count = 0;; count++) {
        struct heartbeat *beat = &heartbeat_history[count % HISTORY_LENGTH];
        beat->uptime_ms = uptime_ms;
        beat->crc = crc32(&beat->uptime_ms, sizeof beat->uptime_ms);
        send_word(beat->uptime_ms);
        send_word(beat->crc);
        sleep_ms(heartbeat_period_ms);
    }
}
