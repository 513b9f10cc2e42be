#include "policy/route.h"

#include "core/arith.h"

/* What `min_size = auto` stands for; docs/performance.md has the measurements behind both. */
enum { AUTO_MIN_SIZE = 1024, AUTO_MIN_DIMENSION = 128 };

int64_t route_least_volume(const struct settings *settings, const struct call *call) {
    int64_t mode = settings_value(settings, KEY_MODE, call)->number;
    if (mode != MODE_AUTO)
        return mode == MODE_GPU ? 0 : INT64_MAX;
    const struct value *min_size = settings_value(settings, KEY_MIN_SIZE, call);
    int64_t size = min_size->is_set ? min_size->number : AUTO_MIN_SIZE;
    return volume_of(size, size, size);
}

/* With one short dimension, copying the operands takes longer than the CPU's arithmetic. */
static bool is_thin(const struct settings *settings, const struct call *call) {
    return !settings_value(settings, KEY_MIN_SIZE, call)->is_set &&
           min64(call->m, min64(call->n, call->k)) < AUTO_MIN_DIMENSION;
}

struct decision route_decide(const struct settings *settings, const struct call *call,
                             bool rounds_to_nearest) {
    int64_t mode = settings_value(settings, KEY_MODE, call)->number;
    if (call_invalid_argument(call))
        return (struct decision){false, REASON_INVALID};
    if (mode == MODE_CPU)
        return (struct decision){false, REASON_MODE_CPU};
    if (!call_has_arithmetic(call))
        return (struct decision){false, REASON_TRIVIAL};
    if (volume_of(call->m, call->n, call->k) < route_least_volume(settings, call))
        return (struct decision){false, REASON_SMALL};
    if (mode == MODE_AUTO && is_thin(settings, call))
        return (struct decision){false, REASON_THIN};
    if (!rounds_to_nearest)
        return (struct decision){false, REASON_ROUNDING};
    return (struct decision){true, mode == MODE_GPU ? REASON_MODE_GPU : REASON_LARGE};
}
