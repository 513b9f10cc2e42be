/* Parses numbers such as 12, 0.5, 0,5 and 1e-3, without using the locale or floating point. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* digits * 10^exponent */
struct number {
    int64_t digits;
    int exponent;
};

/* Parses a number, and moves `text` past it and any blanks. Returns false if there is none. */
bool number_read(const char **text, struct number *number);

/* Multiplies the number by `unit`, and rounds up. Returns false if that overflows. */
bool number_scaled(struct number number, int64_t unit, int64_t *result);
bool number_is_whole(struct number number);

/* Whether `mark` could be either a thousands separator or a decimal point, as in 4,096. */
bool number_is_ambiguous(const char *text, char mark);
