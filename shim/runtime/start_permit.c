#include "shim/runtime/start_permit.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/os/descriptor.h"
#include "core/os/fork.h"
#include "core/os/stack.h"
#include "core/util/clock.h"

enum { PERMIT_COUNT = 3 /* enough to keep the driver busy */, RETRY_NS = 10000000 };
#define MAX_DELAY_NS (10 * NS_PER_SECOND) /* in case the holders have been stopped */

/* Only the thread that set the state to CHANGING may use the variables below it. */
static _Atomic enum state { NOT_HELD, CHANGING, HELD } state;
static struct descriptor permit;
static int64_t first_refusal_ns, next_try_ns;

static void reset_in_child(void) {
    descriptor_close(&permit);
    first_refusal_ns = next_try_ns = 0;
    state = NOT_HELD;
}

static const struct fork_hooks fork_hooks = {.in_child = reset_in_child};

/* A permit is a name in Linux's abstract socket namespace. Nothing can connect to it. */
static bool is_held_by_another(int index) {
    struct sockaddr_un address = {AF_UNIX, ""};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "blasx-start.%d.%d",
                          (int)getsid(0), index);
    socklen_t size = (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length;
    return bind(permit.number, (struct sockaddr *)&address, size) != 0 && errno == EADDRINUSE;
}

static void take(void *result) {
    permit = descriptor_of(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    bool *may_start = result;
    for (int index = 0; index < PERMIT_COUNT && !*may_start; index++)
        *may_start = !permit.is_open || !is_held_by_another(index);
    if (!*may_start)
        descriptor_close(&permit);
}

bool start_permit_try_take(void) {
    fork_register(FORK_START_PERMIT, &fork_hooks);
    enum state found = NOT_HELD;
    if (!atomic_compare_exchange_strong(&state, &found, CHANGING))
        return found == HELD;
    int64_t now = policy_clock_ns();
    bool may_start = first_refusal_ns && now - first_refusal_ns > MAX_DELAY_NS;
    if (!may_start && now >= next_try_ns) {
        on_temporary_stack(take, &may_start);
        first_refusal_ns = may_start ? 0 : first_refusal_ns ? first_refusal_ns : now;
        next_try_ns = may_start ? 0 : now + RETRY_NS;
    }
    state = may_start ? HELD : NOT_HELD;
    return may_start;
}

void start_permit_return(void) {
    enum state held = HELD;
    if (!atomic_compare_exchange_strong(&state, &held, CHANGING))
        return;
    descriptor_close(&permit);
    state = NOT_HELD;
}
