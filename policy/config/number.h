/* Numbers such as 12, 0.5, 0,5 and 1e-3, read without the locale or floating point. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* digits * 10^exponent */
struct number {
    int64_t digits;
    int exponent;
};

/* Moves `text` past the number, and any blanks after it. */
bool number_read(const char **text, struct number *number);

/* Times `unit`, rounded up. False if that overflows. */
bool number_scaled(struct number number, int64_t unit, int64_t *result);
bool number_is_whole(struct number number);

/* As in 4,096: the `mark` could part thousands, or be a decimal point. */
bool number_is_ambiguous(const char *text, char mark);
