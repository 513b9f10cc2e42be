#include "policy/config/number.h"

#include <string.h>

#include "policy/config/words.h"

#define DIGITS "0123456789"

enum { LARGEST_EXPONENT = 99, GROUP = 3 };

static bool read_digits(const char **text, int64_t *value, int *count) {
    for (; **text >= '0' && **text <= '9'; (*text)++, (*count)++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, **text - '0', value) || *count > LARGEST_EXPONENT)
            return false;
    return true;
}

static bool read_exponent(const char **text, int *exponent) {
    if (**text != 'e' && **text != 'E')
        return true;
    bool negative = *++*text == '-';
    *text += negative || **text == '+';
    int64_t value = 0;
    int count = 0;
    if (!read_digits(text, &value, &count) || count == 0 || value > LARGEST_EXPONENT)
        return false;
    *exponent += (int)(negative ? -value : value);
    return true;
}

bool number_is_ambiguous(const char *text, char mark) {
    size_t whole = strspn(text, DIGITS);
    return whole >= 1 && whole <= GROUP && *text != '0' && text[whole] == mark &&
           strspn(text + whole + 1, DIGITS) == GROUP;
}

bool number_read(const char **text, struct number *number) {
    *number = (struct number){0};
    int whole = 0, decimals = 0;
    *text += **text == '+';
    if (number_is_ambiguous(*text, ',') || !read_digits(text, &number->digits, &whole))
        return false;
    if (**text == '.' || **text == ',') {
        (*text)++;
        if (!read_digits(text, &number->digits, &decimals))
            return false;
    }
    number->exponent = -decimals;
    if (whole + decimals == 0 || !read_exponent(text, &number->exponent))
        return false;
    *text = skip_blanks(*text);
    return true;
}

bool number_scaled(struct number number, int64_t unit, int64_t *result) {
    __int128 value = (__int128)number.digits * unit;
    for (; number.exponent < 0; number.exponent++)
        value = (value + 9) / 10;
    for (; number.exponent > 0 && value <= INT64_MAX; number.exponent--)
        value *= 10;
    *result = (int64_t)value;
    return value <= INT64_MAX;
}

bool number_is_whole(struct number number) {
    for (; number.exponent < 0; number.exponent++, number.digits /= 10)
        if (number.digits % 10)
            return false;
    return true;
}
