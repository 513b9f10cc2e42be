/* Usage: copies SCENARIO. Each prints the share of its dcopy calls that the CPU library made. */
#include <cblas.h>
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "core/util/clock.h"
#include "tests/integration/programs/check.h"
#include "tests/integration/programs/counting_copy.h"
#include "tests/integration/programs/manual_clock.h"
#include "tests/integration/programs/scenarios.h"

#ifndef COLUMNS
#define COLUMNS 400
#endif

enum { ROWS = 2048, AREA = ROWS * COLUMNS, CALLERS = 4, LARGE = 64 << 20 };

static atomic_long calls;
static int64_t gap_ns;

static void copy(int n, const double *x, int incx, double *y, int incy) {
    calls++;
    errno = EDOM;
    cblas_dcopy(n, x, incx, y, incy);
    CHECK(errno == EDOM);
}

/* Copies a row-major matrix into column-major order, as NumPy does. */
static void transpose_into(double *to) {
    double *from = malloc(AREA * sizeof *from);
    for (int i = 0; i < AREA; i++)
        from[i] = i;
    for (long j = 0; j < COLUMNS; j++) {
        copy(ROWS, from + j, COLUMNS, to + j * ROWS, 1);
        manual_clock_advance(gap_ns);
    }
    for (int i = 0; i < AREA; i++)
        CHECK((int)to[i] == i % ROWS * COLUMNS + i / ROWS);
    free(from);
}

static void transpose(void) {
    double *to = malloc(AREA * sizeof *to);
    transpose_into(to);
    free(to);
}

static void with_gaps(void) {
    gap_ns = 100000;
    transpose();
}

static void irregular(void) {
    static double from[AREA], to[AREA];
    for (long j = 0; j < COLUMNS; j++)
        copy(ROWS, from + j, COLUMNS, to + j * j, 1);
}

static void lone_copy(bool is_fresh) {
    double *x = calloc(1, LARGE),
           *y = mmap(NULL, LARGE, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (is_fresh ? 0 : MAP_POPULATE), -1, 0);
    long step = LARGE / sizeof *y / ROWS;
    for (int i = 0; i < ROWS; i++)
        x[i] = i;
    copy(ROWS, x, 1, y, (int)step);
    for (int i = 0; i < ROWS; i++)
        CHECK(y[i * step] == i);
    free(x);
}

static void lone(void) {
    lone_copy(false);
}

static void lone_into_fresh_memory(void) {
    lone_copy(true);
}

static int thread_count(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));)
        count += *task->d_name != '.';
    CHECK(tasks && closedir(tasks) == 0);
    return count;
}

static void without_threads(void) {
    int before = thread_count();
    transpose();
    CHECK(thread_count() == before);
}

/* Each copy has enough cache lines for nine parts. */
static void few_threads(void) {
    int before = thread_count();
    transpose();
    CHECK(thread_count() == before + 8);
}

static void *stay_idle(void *unused) {
    pause();
    return unused;
}

static void threads_end_and_restart(void) {
    /* ThreadSanitizer starts a thread of its own with the first one, and that thread never ends. */
    pthread_t first;
    CHECK(pthread_create(&first, NULL, stay_idle, NULL) == 0);
    int before = thread_count();
    for (int round = 0; round < 2; round++) {
        transpose();
        CHECK(thread_count() > before);
        while (thread_count() > before)
            usleep(10000);
        manual_clock_advance(2 * NS_PER_SECOND);
    }
}

static void *transpose_often(void *unused) {
    for (int round = 0; round < 5; round++) {
        transpose();
        manual_clock_advance(2 * NS_PER_SECOND);
    }
    return unused;
}

static void *multiply_often(void *unused) {
    enum { N = 150 };
    static double a[N * N], c[N * N];
    for (int round = 1; round <= 20; round++) {
        for (int i = 0; i < N * N; i++)
            a[i] = round;
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, a, N, 0, c, N);
        CHECK(c[N * N - 1] == N * round * round);
    }
    return unused;
}

static void at_once(void) {
    pthread_t threads[CALLERS];
    transpose();
    for (int i = 0; i < CALLERS; i++)
        CHECK(pthread_create(&threads[i], NULL, i ? transpose_often : multiply_often, NULL) == 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
}

static atomic_bool has_forked;

static void *transpose_until_forked(void *unused) {
    while (!has_forked)
        transpose_often(NULL);
    return unused;
}

static void forks(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, transpose_until_forked, NULL) == 0);
    for (int i = 0, status; i < 30; i++) {
        if (fork() == 0) {
            manual_clock_advance(2 * NS_PER_SECOND);
            long counted = copies_counted;
            transpose();
            _exit(copies_counted - counted == COLUMNS || thread_count() == 1);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    has_forked = true;
    pthread_join(thread, NULL);
}

static sigjmp_buf recovery;

static void jump_out(int signal_number) {
    siglongjmp(recovery, signal_number);
}

/* A thread that went on with an abandoned copy would fault on the unmapped destination. */
static void interrupted(void) {
    static double from[AREA];
    size_t bytes = sizeof from;
    signal(SIGALRM, jump_out);
    transpose();
    for (volatile int round = 0; round < 100; round++) {
        double *volatile to =
            mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        manual_clock_advance(2 * NS_PER_SECOND);
        if (!sigsetjmp(recovery, true)) {
            for (long j = 0; j < COLUMNS; j++) {
                if (j == COLUMNS / 4)
                    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100 + round},
                              NULL);
                copy(ROWS, from + j, COLUMNS, to + j * ROWS, 1);
            }
            pause();
        }
        munmap(to, bytes);
    }
    manual_clock_advance(2 * NS_PER_SECOND);
    calls = copies_counted = 0;
    transpose();
}

static bool has_huge_page_advice(const void *address) {
    FILE *file = fopen("/proc/self/smaps", "r");
    char line[512];
    bool is_inside = false, has_advice = false;
    for (void *start, *end; fgets(line, sizeof line, file);) {
        if (sscanf(line, "%p-%p ", &start, &end) == 2)
            is_inside = start <= address && address < end;
        has_advice |= is_inside && strstr(line, "VmFlags") && strstr(line, " hg");
    }
    fclose(file);
    return has_advice;
}

static long bytes_in_memory(char *address, size_t bytes) {
    static unsigned char pages[LARGE / 4096];
    long page = getpagesize(), count = 0;
    CHECK(mincore(address - (long)address % page, bytes, pages) == 0);
    for (size_t i = 0; i < bytes / (size_t)page; i++)
        count += pages[i] & 1;
    return count * page;
}

/* The block has a mark just past the run, on a page that is faulted in ahead. */
static void fill_block(bool expects_advice) {
    double *block = calloc(1, LARGE), *neighbour = calloc(1, LARGE);
    block[AREA + 1000] = 7;
    transpose_into(block);
    CHECK(has_huge_page_advice(block) == expects_advice && !has_huge_page_advice(neighbour));
    CHECK(bytes_in_memory((char *)block, LARGE) <
          (expects_advice ? 3 : 1.1) * AREA * sizeof *block);
    for (int i = AREA; i < 2 * AREA; i++)
        CHECK(block[i] == (i == AREA + 1000 ? 7 : 0));
    char *mapping = (char *)block - (long)block % getpagesize();
    size_t size = LARGE + (size_t)getpagesize();
    CHECK(mremap(mapping, size, 2 * size, MREMAP_MAYMOVE) != MAP_FAILED);
    free(neighbour);
} // NOLINT(clang-analyzer-unix.Malloc): the block has been moved

static void advised_block(void) {
    fill_block(true);
}

static void plain_block(void) {
    fill_block(false);
}

static void own_mapping(void) {
    char *mapping = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    transpose_into((double *)mapping + 2); /* where malloc's bytes would start */
    CHECK(!has_huge_page_advice(mapping));
    CHECK(mremap(mapping, LARGE, 2 * (size_t)LARGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

/* Read as 32 bits, the length would be ROWS. */
static void negative_wide_length(void) {
    void dcopy_(const int64_t *, const double *, const int64_t *, double *, const int64_t *);
    static double from[AREA] = {1}, to[AREA];
    for (long j = 0; j < COLUMNS; j++, calls++)
        dcopy_(&(int64_t){ROWS - (1L << 32)}, from, &(int64_t){COLUMNS}, to + j * ROWS,
               &(int64_t){1});
    CHECK(to[AREA - ROWS] == 0);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(transpose),
                                                SCENARIO(with_gaps),
                                                SCENARIO(irregular),
                                                SCENARIO(lone),
                                                SCENARIO(lone_into_fresh_memory),
                                                SCENARIO(without_threads),
                                                SCENARIO(threads_end_and_restart),
                                                SCENARIO(at_once),
                                                SCENARIO(forks),
                                                SCENARIO(interrupted),
                                                SCENARIO(few_threads),
                                                SCENARIO(advised_block),
                                                SCENARIO(plain_block),
                                                SCENARIO(own_mapping),
                                                SCENARIO(negative_wide_length),
                                                {0}};
    int status = run_scenario(scenarios, argv[argc - 1]);
    printf("%.3f\n", (double)copies_counted / (double)calls);
    return status;
}
