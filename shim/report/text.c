#include "shim/report/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/os/ranks.h"

enum { LONGEST_QUOTED = 400, MARK_BYTES = 16 };

void text_append(struct text *text, const char *format, ...) {
    if (text->length >= text->size)
        return;
    va_list arguments;
    va_start(arguments, format);
    text->length += (size_t)vsnprintf(text->buffer + text->length, text->size - text->length,
                                      format, arguments);
    va_end(arguments);
}

/* Returns the length of the UTF-8 character at `at`, or 0 if it is not valid. */
static int character_length(const unsigned char *at) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = __builtin_clz(~((uint32_t)*at << 24));
    if (length < 2 || length > 4)
        return length == 0;
    uint32_t code = *at & 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code < 0xE000;
    return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

void text_append_quoted(struct text *text, const char *string) {
    size_t total = strlen(string);
    text_append(text, "\"");
    for (const unsigned char *at =
             (const unsigned char *)string + (total > LONGEST_QUOTED ? total - LONGEST_QUOTED : 0);
         *at;) {
        int length = character_length(at);
        if (length == 0 || *at < ' ' || *at == 0x7F)
            text_append(text, "\\u%04x", length ? *at : 0xFFFDU);
        else
            text_append(text, "%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", length,
                        (const char *)at);
        at += length ? length : 1;
    }
    text_append(text, "\"");
}

static bool is_stream(const char *path) {
    static const char *const descriptors[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (strncmp(path, descriptors[i], strlen(descriptors[i])) == 0)
            return true;
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* The file is opened for each write, since programs fork, and close descriptors of ours. */
static int open_for_text(const char *pattern, int access) {
    char buffer[PATH_MAX];
    struct text path = {buffer, sizeof buffer, 0};
    int64_t rank = ranks_of_process().rank;
    bool needs_rank =
        rank != NO_RANK && !strstr(pattern, "%p") && !strstr(pattern, "%r") && !is_stream(pattern);
    for (; *pattern; pattern++) {
        if (pattern[0] == '%' && (pattern[1] == 'p' || pattern[1] == 'r'))
            text_append(&path, "%" PRId64, *++pattern == 'p' ? getpid() : max64(rank, 0));
        else if (path.length < path.size)
            path.buffer[path.length++] = *pattern;
    }
    /* Appending is not atomic on the file systems that nodes share. */
    if (needs_rank)
        text_append(&path, ".%" PRId64, rank);
    if (path.length >= path.size) {
        errno = ENAMETOOLONG;
        return -1;
    }
    path.buffer[path.length] = '\0';
    /* O_NONBLOCK is only for the open, which would otherwise wait for a FIFO's reader. */
    int descriptor =
        open(path.buffer, access | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, O_APPEND);
    return descriptor;
}

static int write_all(int descriptor, const struct text *text) {
    for (size_t done = 0; done < text->length;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(descriptor, text->buffer + done, text->length - done));
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

static bool starts_alike(int descriptor, const struct text *text) {
    char found[MARK_BYTES];
    ssize_t length = pread(descriptor, found, sizeof found, 0);
    return length >= 0 && memcmp(found, text->buffer, (size_t)length) == 0;
}

/* This never waits for the lock: its holder is writing text just as recent, and may be stopped. */
static int replace_contents(int descriptor, const struct text *text) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return 0;
    int error = !starts_alike(descriptor, text) ? EEXIST
                : ftruncate(descriptor, 0) != 0 ? errno
                                                : write_all(descriptor, text);
    flock(descriptor, LOCK_UN); /* a child forked meanwhile would keep it after our close */
    return error;
}

static int put(const struct text *text, const char *path, bool replaces) {
    if (text->length >= text->size)
        return EOVERFLOW;
    if (!path)
        return write_all(STDERR_FILENO, text);
    int descriptor = open_for_text(path, replaces ? O_RDWR : O_WRONLY);
    if (descriptor < 0)
        return errno;
    int error = (replaces ? replace_contents : write_all)(descriptor, text);
    close(descriptor);
    return error;
}

int text_write(const struct text *text, const char *path) {
    return put(text, path, false);
}

int text_replace(const struct text *text, const char *path) {
    return put(text, path, path && !is_stream(path));
}
