/* The settings that exist, and what each accepts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum key {
    KEY_MODE,
    KEY_MIN_SIZE,
    KEY_REPRODUCIBLE,
    KEY_SPARSE_MAX_DENSITY,
    KEY_GPUS,
    KEY_ENGINE,
    KEY_TILE,
    KEY_THREADS,
    KEY_DEVICE_MEMORY,
    KEY_CPU_SHARE,
    KEY_PIN,
    KEY_RESIDENT,
    KEY_HUGE_PAGES,
    KEY_IDLE_RELEASE,
    KEY_PRECISION,
    KEY_CPU_BLAS,
    KEY_TRACE,
    KEY_REPORT,
    KEY_TIMELINE,
    KEY_COUNT
};

enum { MAX_THREADS = 256 };

enum mode { MODE_AUTO, MODE_CPU, MODE_GPU };

enum keep { KEEP_AUTO, KEEP_OFF };

/*
 * A parsed value. It is all zero for a key's default, such as `auto`, `all` or `off`. Otherwise
 * `is_set` is true, and the key's parser has filled in the field that suits it.
 */
struct value {
    bool is_set;
    int64_t number;     /* a choice, a count, bytes or nanoseconds */
    int64_t millionths; /* a fraction or a percentage, as a share of the whole */
    int *list;
    size_t list_length;
    char *path; /* NULL for stderr */
};

struct key_info {
    const char *name;
    const char *default_word;
    const char *allowed;
    bool (*parse)(const char *text, struct value *value);
    bool whole_process; /* it cannot differ between routines */
};

extern const struct key_info keys[KEY_COUNT];

/* Returns KEY_COUNT for an unknown name. */
enum key key_named(const char *name);

/* Returns false if `text` is not among the key's allowed values. */
bool key_parse(enum key key, const char *text, struct value *value);

/* Returns a message that says why key_parse refused the text. */
const char *key_fault(const char *text);
