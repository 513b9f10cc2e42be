/* Shows the process the files under $OTHER_MACHINE in place of those that describe it. */
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FILE *fopen(const char *path, const char *mode) {
    char other[PATH_MAX];
    bool is_replaced = strncmp(path, "/sys/", strlen("/sys/")) == 0 ||
                       strstr(path, "self/cgroup") || strcmp(path, "/proc/loadavg") == 0;
    snprintf(other, sizeof other, "%s%s", is_replaced ? getenv("OTHER_MACHINE") : "", path);
    return ((__typeof__(&fopen))dlsym(RTLD_NEXT, "fopen"))(other, mode);
}
