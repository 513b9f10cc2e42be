#include "core/os/permit.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A permit is a name in Linux's abstract socket namespace. Nothing can connect to it. */
static bool is_taken_by_another(int descriptor, const char *name, int index) {
    struct sockaddr_un address = {AF_UNIX, ""};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%.64s.%d.%d", name,
                          (int)getsid(0), index);
    socklen_t size = (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length;
    return bind(descriptor, (struct sockaddr *)&address, size) != 0 && errno == EADDRINUSE;
}

bool permit_try_take(const char *name, int count, struct descriptor *permit) {
    *permit = descriptor_of(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (int index = 0; index < count; index++)
        if (!permit->is_open || !is_taken_by_another(permit->number, name, index))
            return true;
    descriptor_close(permit);
    return false;
}
