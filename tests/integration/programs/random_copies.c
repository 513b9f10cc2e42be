/*
 * Usage: random_copies CASES. Makes seeded runs of copies in every type and spelling, and compares
 * all of the memory with what the reference leaves. It needs the manual clock and an idle machine.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "core/util/clock.h"
#include "tests/integration/programs/check.h"
#include "tests/integration/programs/counting_copy.h"
#include "tests/integration/programs/manual_clock.h"

enum { CALLS = 140, CALLS_PER_CHECK = 10, PAGE = 65536, MIN_LENGTH = 1024 };

static uint64_t state = 1;

static uint64_t random_bits(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static long between(long low, long high) {
    return low + (long)(random_bits() % (uint64_t)(high - low + 1));
}

struct buffer {
    char *mapping, *data;
    size_t mapped, bytes;
};

/* The data has random bits, so some are signalling NaNs. It touches an unreadable page at one end.
 */
static struct buffer new_buffer(size_t bytes, bool at_high_end) {
    size_t inner = (bytes + PAGE - 1) / PAGE * PAGE;
    struct buffer buffer = {.mapped = inner + 2 * (size_t)PAGE, .bytes = bytes};
    buffer.mapping = mmap(NULL, buffer.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(buffer.mapping + PAGE, inner, PROT_READ | PROT_WRITE) == 0);
    for (size_t i = 0; i < inner / sizeof state; i++)
        ((uint64_t *)(buffer.mapping + PAGE))[i] = random_bits();
    buffer.data = buffer.mapping + PAGE + (at_high_end ? inner - bytes : 0);
    return buffer;
}

struct run {
    char type;
    bool cblas, ilp64, rises, overlaps;
    long size, n, incx, incy;
    void *routine;
};

static struct run random_run(int index) {
    static const long lengths[][2] = {
        {-1, 3}, {4, MIN_LENGTH - 1}, {MIN_LENGTH, 2000}, {8192, 9000}};
    struct run run = {"sdcz"[index % 4], index / 4 % 2,  index / 8 % 2,
                      between(0, 1),     !between(0, 7), .size = (long[]){4, 8, 8, 16}[index % 4]};
    long kind = (long[]){0, 1, 2, 2, 2, 3, 3}[between(0, 6)], most = kind == 3 ? 2 : 20;
    run.n = between(lengths[kind][0], lengths[kind][1]);
    run.incx = between(0, 2) ? between(-most, most) : 1;
    run.incy = between(0, 2) ? between(-most, most) : 1;
    char name[64];
    snprintf(name, sizeof name, run.cblas ? "%scblas_%ccopy%s" : "%s%ccopy_%s",
             index / 16 % 2 ? "scipy_" : "", run.type, run.ilp64 ? "64_" : "");
    run.routine = dlsym(RTLD_DEFAULT, name);
    return run;
}

/* The upper half of a 32-bit argument may hold anything. */
static void call(const struct run *run, void *x, void *y) {
    int64_t integers[] = {run->n, run->incx, run->incy};
    for (int i = 0; i < 3 && !run->ilp64; i++)
        integers[i] ^= (int64_t)(random_bits() << 32);
    if (run->cblas)
        ((void (*)(int64_t, void *, int64_t, void *, int64_t))run->routine)(
            integers[0], x, integers[1], y, integers[2]);
    else
        ((void (*)(void *, void *, void *, void *, void *))run->routine)(
            &integers[0], x, &integers[1], y, &integers[2]);
}

static size_t bytes_for(const struct run *run, long increment) {
    return (size_t)(((run->n > 0 ? run->n - 1 : 0) * labs(increment) + CALLS) * run->size);
}

/* Each call moves by one element, and the last touches the unreadable page's edge. */
static long count_forwarded(const struct run *run) {
    size_t x_bytes = bytes_for(run, run->incx), y_bytes = bytes_for(run, run->incy);
    struct buffer x = new_buffer(x_bytes, run->rises),
                  y = new_buffer(run->overlaps && x_bytes > y_bytes ? x_bytes : y_bytes,
                                 run->rises);
    char *expected = memcpy(malloc(y.bytes), y.data, y.bytes);
    long counted = copies_counted;
    for (int i = 1; i <= CALLS; i++) {
        long offset = (run->rises ? i - 1 : CALLS - i) * run->size;
        reference_copy(run->type, run->n, (run->overlaps ? expected : x.data) + offset, run->incx,
                       expected + offset, run->incy);
        call(run, (run->overlaps ? y.data : x.data) + offset, y.data + offset);
        CHECK(i % CALLS_PER_CHECK || memcmp(y.data, expected, y.bytes) == 0);
    }
    free(expected);
    munmap(x.mapping, x.mapped);
    munmap(y.mapping, y.mapped);
    return copies_counted - counted;
}

int main(int argc, char **argv) {
    int shared = 0;
    for (int index = 0; index < strtol(argv[argc - 1], NULL, 10); index++) {
        struct run run = random_run(index);
        bool is_shared = count_forwarded(&run) < CALLS;
        if (run.n < MIN_LENGTH || run.overlaps || run.incy == 0)
            CHECK(!is_shared);
        else if (run.n * (labs(run.incx) + labs(run.incy)) * run.size >= PAGE)
            CHECK(is_shared);
        shared += is_shared;
        manual_clock_advance(2 * NS_PER_SECOND); /* ends any pause after late threads */
    }
    printf("%d\n", shared);
    return 0;
}
