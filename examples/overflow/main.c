/* Shows a temperature on a display of 128 by 64 pixels. Only the sizes of its tables matter here. */

#include <stdint.h>

#define SENSOR  (*(volatile uint32_t *)0x40012440)
#define DISPLAY (*(volatile uint32_t *)0x4001300c)

enum { WIDTH = 128, PAGES = 8, GLYPHS = 95 };

const uint8_t font_small[GLYPHS][1][6] = {{{1}}};
const uint8_t font_large[GLYPHS][4][24] = {{{1}}};
const uint8_t boot_animation[5][PAGES][WIDTH] = {{{1}}};
const int16_t thermistor_table[1024] = {1};

static uint8_t frame[PAGES][WIDTH];

void draw(const uint8_t *pixels, int left, int top, int width, int pages)
{
    for (int page = top; page < top + pages; page++)
        for (int column = left; column < left + width; column++)
            frame[page][column] = *pixels++;
}

void flush(void)
{
    for (int page = 0; page < PAGES; page++)
        for (int column = 0; column < WIDTH; column++)
            DISPLAY = frame[page][column];
}

int main(void)
{
    for (int picture = 0; picture < 5; picture++) {
        draw(boot_animation[picture][0], 0, 0, WIDTH, PAGES);
        flush();
    }
    for (;;) {
        unsigned degrees = (unsigned)thermistor_table[SENSOR % 1024] % 100;
        draw(font_large['0' - ' ' + degrees / 10][0], 32, 2, 24, 4);
        draw(font_large['0' - ' ' + degrees % 10][0], 56, 2, 24, 4);
        draw(font_small['C' - ' '][0], 84, 2, 6, 1);
        flush();
    }
}
