#include "core/util/clock.h"

static int64_t loaded_ns;

__attribute__((constructor)) static void note_load(void) {
    loaded_ns = clock_ns();
}

/* Another library's constructor may call before ours has run. */
int64_t process_age_ns(void) {
    return loaded_ns ? clock_ns() - loaded_ns : 0;
}
