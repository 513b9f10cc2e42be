#include "policy/keys.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/arith.h"
#include "core/precision.h"
#include "core/work.h"

enum { MOST_THREADS = 256, LARGEST_TILE = 65536 };

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool same_word(const char *a, const char *b) {
    for (; *a && lower(*a) == lower(*b); a++)
        b++;
    return !*a && !*b;
}

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool read_integer(const char **text, int64_t *number) {
    if (!is_digit(**text))
        return false;
    for (*number = 0; is_digit(**text); (*text)++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number))
            return false;
    return true;
}

/* The digits after a decimal point, if there is one, in millionths. */
static int64_t read_fraction(const char **text) {
    int64_t millionths = 0;
    if (**text != '.')
        return 0;
    for (int64_t weight = MILLION / 10; is_digit(*++*text); weight /= 10)
        millionths += (**text - '0') * weight;
    return millionths;
}

static bool parse_count(const char *text, struct value *value, int64_t low, int64_t high) {
    return read_integer(&text, &value->number) && !*text && value->number >= low &&
           value->number <= high;
}

static bool parse_mode(const char *text, struct value *value) {
    value->number = same_word(text, "cpu") ? MODE_CPU : MODE_GPU;
    return same_word(text, "cpu") || same_word(text, "gpu");
}

static bool parse_precision(const char *text, struct value *value) {
    value->number = same_word(text, "tf32") ? PRECISION_TF32 : PRECISION_EMULATED;
    return same_word(text, "tf32") || same_word(text, "emulated");
}

static bool parse_engine(const char *text, struct value *value) {
    value->number = ENGINE_CUBLASXT;
    return same_word(text, "cublasxt");
}

/* 0.25, .25 or 25%. */
static bool parse_share(const char *text, struct value *value) {
    int64_t whole = 0;
    if (!read_integer(&text, &whole) && !(text[0] == '.' && is_digit(text[1])))
        return false;
    value->millionths = min64(whole, MILLION) * MILLION + read_fraction(&text);
    text = skip_blanks(text);
    if (*text == '%') {
        value->millionths /= 100;
        text++;
    }
    return !*text && value->millionths <= MILLION;
}

static bool parse_min_size(const char *text, struct value *value) {
    return parse_count(text, value, 0, INT64_MAX);
}

static bool parse_tile(const char *text, struct value *value) {
    return parse_count(text, value, 1, LARGEST_TILE);
}

static bool parse_threads(const char *text, struct value *value) {
    return parse_count(text, value, 1, MOST_THREADS);
}

static bool parse_gpus(const char *text, struct value *value) {
    value->list = calloc(strlen(text) + 1, sizeof *value->list);
    int64_t index;
    while (value->list && read_integer(&text, &index) && index <= INT_MAX) {
        value->list[value->list_length++] = (int)index;
        text = skip_blanks(text);
        if (!*text)
            return true;
        if (*text == ',')
            text = skip_blanks(text + 1);
    }
    free(value->list);
    return false;
}

/* 0 for an unknown unit. */
static int64_t bytes_per_unit(const char *unit) {
    static const char prefixes[] = "kmgt";
    if (!*unit || same_word(unit, "B"))
        return 1;
    const char *prefix = strchr(prefixes, lower(*unit++));
    if (!prefix || (*unit && !same_word(unit, "B") && !same_word(unit, "iB")))
        return 0;
    return KIB << (10 * (prefix - prefixes));
}

static bool parse_device_memory(const char *text, struct value *value) {
    if (strchr(text, '%'))
        return parse_share(text, value) && value->millionths > 0;
    int64_t whole;
    if (!read_integer(&text, &whole))
        return false;
    int64_t fraction = read_fraction(&text);
    text = skip_blanks(text);
    int64_t unit = bytes_per_unit(text);
    if (unit == 0 || (unit == 1 && fraction) || whole >= INT64_MAX / unit)
        return false;
    value->number = whole * unit + fraction * unit / MILLION;
    return value->number > 0;
}

static bool parse_library(const char *text, struct value *value) {
    if (strchr(text, '/') && access(text, R_OK) != 0)
        return false;
    value->path = strdup(text);
    return value->path != NULL;
}

/* A relative path is fixed now, since the program may change directory between calls. */
static bool parse_output(const char *text, struct value *value) {
    if (same_word(text, "stderr"))
        return true;
    char *directory = *text == '/' ? NULL : getcwd(NULL, 0);
    int length =
        asprintf(&value->path, "%s%s%s", directory ? directory : "", directory ? "/" : "", text);
    free(directory);
    return length >= 0;
}

const struct key_info keys[KEY_COUNT] = {
    [KEY_MODE] = {"mode", "auto", "auto, cpu or gpu", parse_mode, false},
    [KEY_MIN_SIZE] = {"min_size", "auto", "auto or a whole number", parse_min_size, false},
    [KEY_GPUS] = {"gpus", "all", "all or a list of GPU indices such as 0,1", parse_gpus, false},
    [KEY_ENGINE] = {"engine", "tiles", "tiles or cublasxt", parse_engine, false},
    [KEY_TILE] = {"tile", "auto", "auto or a whole number from 1 to 65536", parse_tile, false},
    [KEY_THREADS] = {"threads", "auto", "auto or a whole number from 1 to 256", parse_threads,
                     true},
    [KEY_DEVICE_MEMORY] = {"device_memory", "auto",
                           "auto, a size such as 2G or a percentage such as 50%",
                           parse_device_memory, false},
    [KEY_CPU_SHARE] = {"cpu_share", "auto", "auto, a fraction from 0 to 1 or a percentage",
                       parse_share, false},
    [KEY_PRECISION] = {"precision", "native", "native, tf32 or emulated", parse_precision, false},
    [KEY_CPU_BLAS] = {"cpu_blas", "auto", "auto or the path of an existing BLAS library",
                      parse_library, false},
    [KEY_TRACE] = {"trace", "off", "off, stderr or the path of a writable file", parse_output,
                   false},
};

enum key key_named(const char *name) {
    enum key key = 0;
    while (key < KEY_COUNT && !same_word(name, keys[key].name))
        key++;
    return key;
}

bool key_parse(enum key key, const char *text, struct value *value) {
    *value = (struct value){.is_set = !same_word(text, keys[key].default_word)};
    return !value->is_set || (*text && keys[key].parse(text, value));
}
