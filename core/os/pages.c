#include "core/os/pages.h"

#include <errno.h>
#include <sys/mman.h>

/* This came with Linux 5.14. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

bool page_is_fresh(int64_t address) {
    unsigned char resident;
    int error_number = errno;
    bool is_mapped = mincore(pointer_at(address - address % getpagesize()), 1, &resident) == 0;
    errno = error_number;
    return is_mapped && !(resident & 1);
}

bool pages_populate(struct span bytes) {
    struct span pages = pages_around(bytes);
    return madvise(pointer_at(pages.start), (size_t)pages.count, MADV_POPULATE_WRITE) == 0;
}
