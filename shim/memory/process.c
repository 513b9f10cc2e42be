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

struct number {
    const char *label;
    int64_t value;
};

static bool read_number(char *line, void *context) {
    struct number *number = context;
    size_t length = strlen(number->label);
    return strncmp(line, number->label, length) == 0 &&
           sscanf(line + length, "%" SCNd64, &number->value) == 1;
}

static int64_t number_in(const char *directory, const char *name, const char *label,
                         int64_t if_none) {
    char path[PATH_MAX + 64];
    struct number number = {label, if_none};
    snprintf(path, sizeof path, "%s/%s", directory, name);
    any_line(path, read_number, &number, false);
    return number.value;
}

struct group_search {
    bool less_usage;
    int64_t least;
};

/* A line is ID:CONTROLLERS:PATH, with no controllers in version 2. Every ancestor limits too. */
static bool lower_to_group(char *line, void *context) {
    static const struct {
        const char *root, *limit, *usage, *reclaimable;
    } versions[] = {
        {"", "memory.max", "memory.current", "inactive_file "},
        {"/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "}};
    struct group_search *search = context;
    bool is_version_1 = strstr(line, ":memory:/");
    __typeof__(*versions) names = versions[is_version_1];
    char *group = strchr(line, '/');
    if (!group || (!is_version_1 && !strstr(line, "::/")))
        return false;
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        char directory[PATH_MAX];
        *end = '\0';
        snprintf(directory, sizeof directory, "/sys/fs/cgroup%s%s", names.root, group);
        int64_t bytes = number_in(directory, names.limit, "", INT64_MAX);
        if (search->less_usage && bytes < INT64_MAX / 2)
            bytes -= number_in(directory, names.usage, "", 0) -
                     number_in(directory, "memory.stat", names.reclaimable, 0);
        search->least = min64(search->least, bytes);
    }
    return false;
}

static int64_t within_limits(struct group_search search) {
    static const int resources[] = {RLIMIT_AS, RLIMIT_RSS};
    any_line(SELF "cgroup", lower_to_group, &search, false);
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit found;
        if (getrlimit(resources[i], &found) == 0 && found.rlim_cur < (rlim_t)max64(search.least, 0))
            search.least = (int64_t)found.rlim_cur;
    }
    return search.least;
}

int64_t process_memory_limit(void) {
    return within_limits((struct group_search){false, sysconf(_SC_PHYS_PAGES) * getpagesize()});
}

int64_t process_spare_memory(void) {
    return within_limits((struct group_search){
        true, KIB * number_in("/proc", "meminfo", "MemAvailable:", INT64_MAX / KIB)});
}
