/*
 * Usage: call_server SLACK_BYTES
 *
 * Makes Fortran calls for clients/remote.py, which describes the protocol. Each session runs in a
 * forked child, and so starts with a library that has never run. Forking this small program costs
 * far less than forking Python.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/integration/programs/check.h"

enum { MAX_ARGUMENTS = 32, MAX_TEXT = 64 };

static size_t slack;
static char *arguments[MAX_ARGUMENTS];
static size_t sizes[MAX_ARGUMENTS];

static void receive(void *data, size_t bytes) {
    CHECK(fread(data, 1, bytes, stdin) == bytes);
}

static size_t receive_number(void) {
    uint64_t number;
    receive(&number, sizeof number);
    return number;
}

/* Returns false for the empty text. */
static int receive_text(char text[MAX_TEXT]) {
    size_t length = receive_number();
    CHECK(length < MAX_TEXT);
    receive(text, length);
    text[length] = '\0';
    return length > 0;
}

/* A page that may not be touched begins `slack` bytes after the end. */
static char *map_with_guard_page(size_t bytes) {
    size_t page = (size_t)getpagesize(), usable = (bytes + slack + page - 1) / page * page;
    char *start =
        mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start + usable, page, PROT_NONE) == 0);
    return start + usable - slack - bytes;
}

static void receive_argument(size_t i) {
    size_t bytes = receive_number();
    if (!arguments[i] || bytes != sizes[i])
        arguments[i] = map_with_guard_page(bytes);
    sizes[i] = bytes;
    /* An operand that recurs must not be written again, or blasx could not keep it. */
    static char block[1 << 18];
    for (size_t at = 0; at < bytes; at += sizeof block) {
        size_t length = bytes - at < sizeof block ? bytes - at : sizeof block;
        receive(block, length);
        if (memcmp(arguments[i] + at, block, length) != 0)
            memcpy(arguments[i] + at, block, length);
    }
}

static double cut;

static int is_beyond_cut(const double *real, const double *imaginary) {
    return *real > cut && *imaginary <= 0;
}

static uintptr_t address_of_argument(size_t i) {
    size_t length = strlen("select");
    if (sizes[i] != length + sizeof cut || memcmp(arguments[i], "select", length) != 0)
        return (uintptr_t)arguments[i];
    memcpy(&cut, arguments[i] + length, sizeof cut);
    return (uintptr_t)is_beyond_cut;
}

#define EIGHT(a, i)                                                                             \
    (a)[i], (a)[(i) + 1], (a)[(i) + 2], (a)[(i) + 3], (a)[(i) + 4], (a)[(i) + 5], (a)[(i) + 6], \
        (a)[(i) + 7]

static void serve_call(const char *symbol) {
    size_t count = receive_number();
    CHECK(count <= MAX_ARGUMENTS);
    uintptr_t passed[MAX_ARGUMENTS];
    for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
        if (i < count)
            receive_argument(i);
        passed[i] = i < count ? address_of_argument(i) : 1; /* the length of an option */
    }
    void (*routine)() = dlsym(RTLD_DEFAULT, symbol);
    CHECK(routine != NULL);
    routine(EIGHT(passed, 0), EIGHT(passed, 8), EIGHT(passed, 16), EIGHT(passed, 24));
    for (size_t i = 0; i < count; i++)
        CHECK(fwrite(arguments[i], 1, sizes[i], stdout) == sizes[i]);
    CHECK(fflush(stdout) == 0);
}

/* The child reads the whole session, so the parent's buffer stays empty. */
static void serve_session(void) {
    char variable[MAX_TEXT], symbol[MAX_TEXT];
    receive_text(variable);
    CHECK(putenv(variable) == 0);
    while (receive_text(symbol))
        serve_call(symbol);
    _exit(0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    slack = strtoul(argv[1], NULL, 10);
    /* Otherwise each child would clear a huge page for every staging slot that it touches. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (char start; read(STDIN_FILENO, &start, 1) == 1;) {
        int status;
        pid_t child = fork();
        if (child == 0)
            serve_session();
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        CHECK(write(STDOUT_FILENO, &start, 1) == 1);
    }
    return 0;
}
