/* A bare Cortex-M program that classifies whatever is put in `row`. Replace the loop with your own input and output. */
#include "net.h"

uint8_t row[net_INPUT_BYTES]; /* input i is bit i % 8 of byte i / 8 */
volatile int label;

extern uint32_t stack_top[], zeroed_start[], zeroed_end[];

void reset(void)
{
    for (volatile uint32_t *word = zeroed_start; word < zeroed_end; word++) *word = 0;
    for (;;) label = net_predict(row);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*start)(void);
} vectors = {stack_top, reset};
