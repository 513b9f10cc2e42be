#include "shim/memory/process.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Not /proc/self, which is empty once the main thread has ended. */
#define SELF "/proc/thread-self/"

/* Visits lines until one is answered with true, and returns whether one was. */
static bool any_line(const char *path, bool (*visit)(char *line, void *context), void *context,
                     bool if_unreadable) {
    FILE *file = fopen(path, "re");
    if (!file)
        return if_unreadable;
    char *line = NULL;
    size_t room = 0;
    bool found = false;
    while (!found && getline(&line, &room, file) > 0)
        found = visit(line, context);
    found |= if_unreadable && !feof(file);
    free(line);
    fclose(file);
    return found;
}

struct search {
    struct span pages, mappings;
};

static bool ends_search(char *line, void *context) {
    struct search *search = context;
    uint64_t start, end, inode;
    char rights[5];
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64, &start, &end, rights,
               &inode) != 4)
        return true;
    struct span mapping = span_between((int64_t)start, (int64_t)end), so_far = search->mappings;
    if (span_end(mapping) <= max64(search->pages.start, span_end(so_far)))
        return false;
    if (rights[0] != 'r' || rights[3] != 'p' || inode != 0 ||
        (so_far.count && mapping.start > span_end(so_far)))
        return true;
    search->mappings = so_far.count ? span_around(so_far, mapping) : mapping;
    return span_end(mapping) >= span_end(search->pages);
}

struct span process_private_mappings(struct span pages) {
    struct search search = {.pages = pages};
    any_line(SELF "maps", ends_search, &search, false);
    return span_covers(search.mappings, pages) ? search.mappings : (struct span){0, 0};
}

static bool names_dma_device(char *text, void *unused) {
    static const char *const signs[] = {"[io_uring]", "/dev/infiniband/", "/dev/hfi1",
                                        "/dev/cxi",   "/dev/vfio/",       "/dev/iommu",
                                        "/dev/xpmem", "/dev/knem"};
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(text, signs[i]))
            return true;
    return false;
}

static bool has_dma_descriptor(void) {
    DIR *directory = opendir(SELF "fd");
    if (!directory)
        return true;
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(directory));) {
        char target[64] = "";
        found = readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) > 0 &&
                names_dma_device(target, NULL);
    }
    closedir(directory);
    return found;
}

/* NVIDIA's driver does not count its pins here, but RDMA and io_uring do. */
static bool counts_pinned_pages(char *line, void *unused) {
    int64_t kilobytes;
    (void)unused;
    return sscanf(line, "VmPin: %" SCNd64, &kilobytes) == 1 && kilobytes > 0;
}

bool process_has_foreign_dma(void) {
    return any_line(SELF "status", counts_pinned_pages, NULL, true) || has_dma_descriptor() ||
           any_line(SELF "maps", names_dma_device, NULL, true);
}

static bool lower_to_number(char *line, void *limit) {
    int64_t number;
    if (sscanf(line, "%" SCNd64, &number) == 1)
        *(int64_t *)limit = min64(*(int64_t *)limit, number);
    return true;
}

/* A line is ID:CONTROLLERS:PATH, with no controllers in version 2. Every ancestor limits too. */
static bool lower_to_group(char *line, void *limit) {
    bool is_version_1 = strstr(line, ":memory:/");
    char *group = strchr(line, '/');
    if (!group || (!is_version_1 && !strstr(line, "::/")))
        return false;
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s%s/memory.%s", is_version_1 ? "/memory" : "",
                 group, is_version_1 ? "limit_in_bytes" : "max");
        any_line(path, lower_to_number, limit, false);
    }
    return false;
}

int64_t process_memory_limit(void) {
    static const int resources[] = {RLIMIT_AS, RLIMIT_RSS};
    int64_t limit = sysconf(_SC_PHYS_PAGES) * getpagesize();
    any_line(SELF "cgroup", lower_to_group, &limit, false);
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit found;
        if (getrlimit(resources[i], &found) == 0 && found.rlim_cur < (rlim_t)limit)
            limit = (int64_t)found.rlim_cur;
    }
    return limit;
}

struct amount {
    const char *label;
    int64_t bytes;
};

static bool read_amount(char *line, void *context) {
    struct amount *amount = context;
    if (strncmp(line, amount->label, strlen(amount->label)) != 0)
        return false;
    amount->bytes = KIB * strtoll(line + strlen(amount->label), NULL, 10);
    return true;
}

int64_t process_spare_memory(void) {
    static int64_t limit;
    limit = limit ? limit : process_memory_limit();
    struct amount available = {"MemAvailable:", limit}, own = {"RssAnon:", 0};
    any_line("/proc/meminfo", read_amount, &available, false);
    any_line(SELF "status", read_amount, &own, false);
    return min64(available.bytes, limit - own.bytes);
}
