/* Usage: memory_changes SCENARIO. Each has a matrix recur, and then does something to it. */
#include <dirent.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/integration/programs/exact.h"
#include "tests/integration/programs/manual_clock.h"

enum { REPEATS = 12, PAGE = 4096, SHORT_OF_A_PAGE = 100 };
enum { SHORT_IDLE_NS = 140000000, LONG_IDLE_NS = 160000000 };

static unsigned seed;

static double *fresh(double *data) {
    CHECK(data != NULL);
    return fill(data, COUNT, ++seed);
}

static void repeat(struct view view) {
    for (int i = 0; i < REPEATS; i++)
        use_matrix(view, USE_GEMV, ++seed);
}

static void once(struct view view) {
    use_matrix(view, USE_GEMV, ++seed);
}

static double *recurring(double *data) {
    repeat(whole(fresh(data)));
    return data;
}

static void by_free(void) {
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);
    free(recurring(malloc(BYTES)));
    once(whole(fresh(malloc(BYTES))));
}

static void by_heap_trim(void) {
    mallopt(M_MMAP_THRESHOLD, 4 * BYTES);
    free(recurring(malloc(BYTES)));
    malloc_trim(0);
    once(whole(fresh(malloc(BYTES))));
}

static void by_munmap(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    CHECK(munmap(data, BYTES) == 0);
    once(whole(fresh(map(data, BYTES, MAP_PRIVATE | MAP_FIXED))));
}

static void by_raw_system_call(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    CHECK(syscall(SYS_mmap, data, BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == (long)data);
    once(whole(data));
}

/* What lands there is write-protected and unwritten. */
static void by_mremap(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE)),
           *other = recurring(map(NULL, BYTES, MAP_PRIVATE));
    CHECK(mremap(other, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, data) == data);
    once(whole(data));
}

static void by_discarding(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    CHECK(madvise((char *)data + 3 * PAGE, PAGE, MADV_DONTNEED) == 0);
    once(whole(data));
}

static void sub_block_whole_realloc(void) {
    double *data = fresh(malloc(BYTES));
    repeat(part(data, 0, 20, ROWS, 80));
    repeat(whole(data));
    data = realloc(data, 40 * BYTES);
    repeat(whole(fresh(data)));
    free(data);
}

/* The number between them changes all the time. */
static void sharing_a_page(void) {
    double *first = map(NULL, 3 * BYTES, MAP_PRIVATE) + SHORT_OF_A_PAGE,
           *second = first + COUNT + 1;
    fresh(first);
    fresh(second);
    for (int i = 0; i < REPEATS; i++) {
        first[COUNT] = first[-1] = i;
        once(whole(first));
        once(whole(second));
    }
    first[COUNT - 1] += 1;
    second[0] += 1;
    once(whole(first));
    once(whole(second));
}

static void store_then_other_views(void) {
    double *data = recurring(malloc(BYTES));
    data[50 * ROWS + 50] += 1;
    repeat(part(data, 10, 10, 150, 120));
    repeat((struct view){data, COLS, ROWS, COLS});
    once(whole(data));
    free(data);
}

static void overwritten_by_us(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    for (int i = 0; i < REPEATS; i++)
        overwrite(whole(data), 0, ++seed);
    once(whole(data));
}

static void always_changing(void) {
    double *data = fresh(map(NULL, BYTES, MAP_PRIVATE));
    for (int i = 0; i < 20 * REPEATS; i++) {
        data[PAGE] += 1;
        once(whole(data));
    }
}

static int count_descriptors(const char *name) {
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(directory));) {
        char target[256] = "";
        count += readlinkat(dirfd(directory), entry->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, name);
    }
    closedir(directory);
    return count;
}

/* The child's calls must not erase what tells the parent of its store. */
static void forking(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    for (int stores = 0; stores < 2; stores++) {
        int status;
        if (stores)
            data[COUNT / 2] += 1;
        pid_t child = fork();
        if (child == 0) {
            CHECK(count_descriptors("userfaultfd") + count_descriptors("pagemap") == 0);
            recurring(data);
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        once(whole(data));
    }
}

/* The numbers go to a pipe, which must be neither read nor closed. */
static void closing_descriptors(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], "x", 1) == 1);
    for (int number = 3; number < ends[0]; number++) {
        char link[64], target[256] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", number);
        if (readlink(link, target, sizeof target - 1) > 0 &&
            (strstr(target, "userfaultfd") || strstr(target, "pagemap")))
            CHECK(dup2(ends[0], number) == number);
    }
    CHECK(munmap(data, BYTES) == 0);
    recurring(map(data, BYTES, MAP_PRIVATE | MAP_FIXED));
    CHECK(read(ends[0], &(char){0}, 1) == 1);
}

static void growing_the_mapping(void) {
    double *data = map(NULL, 3 * BYTES, MAP_PRIVATE);
    recurring(data + COUNT);
    CHECK(mremap(data, 3 * BYTES, 9 * BYTES, MREMAP_MAYMOVE) != MAP_FAILED);
}

static void shared_mapping(void) {
    recurring(map(NULL, BYTES, MAP_SHARED));
}

static void with_io_uring(void) {
    CHECK(syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0}) >= 0);
    recurring(map(NULL, BYTES, MAP_PRIVATE));
}

static void freeing_then_idling(void) {
    CHECK(munmap(recurring(map(NULL, BYTES, MAP_PRIVATE)), BYTES) == 0);
    manual_clock_idle(SHORT_IDLE_NS);
}

/* The test sets idle_release between the two pauses. */
static void idling(void) {
    double *data = recurring(map(NULL, BYTES, MAP_PRIVATE));
    manual_clock_idle(SHORT_IDLE_NS);
    once(whole(data));
    manual_clock_idle(LONG_IDLE_NS);
    repeat(whole(data));
}

static void many_matrices(void) {
    for (int i = 0; i < 8; i++)
        recurring(map(NULL, BYTES, MAP_PRIVATE));
}

/* Each is used just often enough to be made resident. */
static void many_brief_matrices(void) {
    for (int i = 0; i < 20; i++) {
        struct view view = whole(fresh(map(NULL, BYTES, MAP_PRIVATE)));
        for (int use = 0; use < 4; use++)
            once(view);
    }
}

#define SCENARIO(name) \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        SCENARIO(by_free),
        SCENARIO(by_heap_trim),
        SCENARIO(by_munmap),
        SCENARIO(by_raw_system_call),
        SCENARIO(by_mremap),
        SCENARIO(by_discarding),
        SCENARIO(sub_block_whole_realloc),
        SCENARIO(sharing_a_page),
        SCENARIO(store_then_other_views),
        SCENARIO(overwritten_by_us),
        SCENARIO(always_changing),
        SCENARIO(forking),
        SCENARIO(closing_descriptors),
        SCENARIO(growing_the_mapping),
        SCENARIO(shared_mapping),
        SCENARIO(with_io_uring),
        SCENARIO(freeing_then_idling),
        SCENARIO(idling),
        SCENARIO(many_matrices),
        SCENARIO(many_brief_matrices),
    };
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
