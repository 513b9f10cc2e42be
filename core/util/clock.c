#include "core/util/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const struct clock_source blasx_clock_source __attribute__((weak, visibility("default")));

static int64_t loaded_ns;

int64_t policy_clock_ns(void) {
    return &blasx_clock_source ? blasx_clock_source.now_ns() : clock_ns();
}

void policy_clock_wait(atomic_uint *word, unsigned seen, int64_t until_ns) {
    struct timespec deadline = {until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND};
    if (&blasx_clock_source)
        blasx_clock_source.wait(word, seen, until_ns);
    else
        syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, &deadline, NULL,
                FUTEX_BITSET_MATCH_ANY);
}

__attribute__((constructor)) static void note_load(void) {
    loaded_ns = policy_clock_ns();
}

/* Another library's constructor may call before ours has run. */
int64_t process_age_ns(void) {
    return loaded_ns ? policy_clock_ns() - loaded_ns : 0;
}
