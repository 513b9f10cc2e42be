#include "core/os/meminfo.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/os/procfs.h"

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

struct group_search {
    bool less_usage;
    int64_t least;
};

static void lower_to_group(const char *directory, bool is_version_1, void *context) {
    struct group_search *search = context;
    int64_t bytes =
        number_in(directory, is_version_1 ? "memory.limit_in_bytes" : "memory.max", "", INT64_MAX);
    if (search->less_usage && bytes < INT64_MAX / 2)
        bytes -=
            number_in(directory, is_version_1 ? "memory.usage_in_bytes" : "memory.current", "", 0) -
            number_in(directory, "memory.stat",
                      is_version_1 ? "total_inactive_file " : "inactive_file ", 0);
    search->least = min64(search->least, bytes);
}

static int64_t within_limits(struct group_search search) {
    static const unsigned resources[] = {RLIMIT_AS, RLIMIT_RSS};
    each_control_group("memory", lower_to_group, &search);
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
