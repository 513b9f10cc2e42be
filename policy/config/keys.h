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
    KEY_IDLE_RELEASE,
    KEY_PRECISION,
    KEY_CPU_BLAS,
    KEY_TRACE,
    KEY_REPORT,
    KEY_TIMELINE,
    KEY_COUNT
};

enum mode { MODE_AUTO, MODE_CPU, MODE_GPU };

enum keep { KEEP_AUTO, KEEP_OFF };

/* All zero for a key's default (`auto`, `all`, `off`); otherwise the key fills in its own field. */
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

/* KEY_COUNT for an unknown name. */
enum key key_named(const char *name);

/* False if `text` is not among the key's allowed values. */
bool key_parse(enum key key, const char *text, struct value *value);

/* Why key_parse refused the text. */
const char *key_fault(const char *text);
