#include "shim/engine/start_up.h"

#include <stdatomic.h>

#include "core/clock.h"
#include "shim/engine/gate.h"
#include "shim/engine/helper.h"

static _Atomic enum readiness readiness;
static int64_t began_ns, spent_ns;

/* A forked child has nothing to wait for: it is refused at once. */
enum readiness start_up_readiness(void) {
    enum readiness now = readiness;
    return now == CUDA_STARTING && gate_is_forked() ? CUDA_READY : now;
}

bool start_up_claim(void) {
    enum readiness cold = CUDA_COLD;
    return atomic_compare_exchange_strong(&readiness, &cold, CUDA_STARTING);
}

void start_up_set(enum readiness next) {
    if (readiness != CUDA_READY)
        readiness = next;
}

sigset_t start_up_begin(void) {
    began_ns = clock_ns();
    gate_close_first_at_exit();
    return block_signals();
}

void start_up_end(const sigset_t *original) {
    gate_close_first_at_exit();
    gate_report_progress();
    pthread_sigmask(SIG_SETMASK, original, NULL);
    start_up_count(clock_ns() - began_ns);
}

void start_up_count(int64_t ns) {
    spent_ns += ns;
}

int64_t start_up_take_ns(void) {
    int64_t ns = spent_ns;
    spent_ns = 0;
    return ns;
}
