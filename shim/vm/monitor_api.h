/* Declares what Linux 5.11 to 6.7 added for monitoring memory, since older headers lack it. */
#pragma once

#include <linux/userfaultfd.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

enum {
    LINUX_CLOSE_RANGE = 436, /* the system call, on every architecture */
    LINUX_CLOSE_RANGE_UNSHARE = 2,
    LINUX_USER_MODE_ONLY = 1,
    LINUX_FEATURE_WP_UNPOPULATED = 1 << 13,
    LINUX_FEATURE_WP_ASYNC = 1 << 15,
    LINUX_PROTECT = 1,
    LINUX_SCAN_CHECK_WPASYNC = 2,
};

enum {
    PAGE_MONITORED = 1 << 0,
    PAGE_WRITTEN = 1 << 1,
    PAGE_PRESENT = 1 << 3,
    PAGE_SWAPPED = 1 << 4,
    PAGE_HUGE = 1 << 6,
};

struct linux_protection {
    uint64_t start, bytes, mode;
};

struct linux_region {
    uint64_t start, end, kinds;
};

/* A page matches if, with `inverted` flipped, it has `all_of` and one of `any_of`. */
struct linux_scan {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, all_of, any_of, reported;
};

#define LINUX_WRITEPROTECT _IOWR(UFFDIO, 6, struct linux_protection)
#define LINUX_PAGEMAP_SCAN _IOWR('f', 16, struct linux_scan)
