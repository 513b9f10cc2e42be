#include "policy/config_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/arith.h"
#include "core/warn.h"

#define LARGEST_FILE MIB
#define BLANKS " \t"

struct reader {
    struct settings *settings;
    enum layer layer;
    struct scope scope;
    bool in_unknown_section;
    char origin[512];
};

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    char *end = text + strlen(text);
    while (end > text && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return text;
}

/* '#' and ';' open a comment only at the start of a word, so that a path may hold them. */
static void cut_comment(char *line) {
    char quote = '\0';
    for (char *at = line; *at; at++) {
        bool starts_word = at == line || strchr(BLANKS "=:]", at[-1]);
        if (quote) {
            if (*at == quote)
                quote = '\0';
        } else if (starts_word && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else if (starts_word && (*at == '#' || *at == ';')) {
            *at = '\0';
            return;
        }
    }
}

static char *unquote(char *text) {
    size_t length = strlen(text);
    if (length < 2 || (*text != '"' && *text != '\'') || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static void read_section(struct reader *reader, char *name) {
    char *end = name + strlen(name) - 1;
    bool closed = *end == ']';
    if (closed)
        *end = '\0';
    name = trim(name + 1);
    reader->in_unknown_section = !closed || !scope_named(name, &reader->scope);
    if (reader->in_unknown_section)
        warn_user("%s: ignoring the section \"[%.64s%s\"; allowed: a routine in brackets, such as "
                  "[gemm] or [dtrsm]",
                  reader->origin, name, closed ? "]" : "");
}

static void read_line(struct reader *reader, char *line) {
    cut_comment(line);
    line = trim(line);
    if (*line == '[') {
        read_section(reader, line);
        return;
    }
    if (!*line || reader->in_unknown_section)
        return;
    char *separator = strpbrk(line, "=:");
    if (!separator) {
        warn_user("%s: ignoring \"%.200s\"; allowed: key = value, or [routine]", reader->origin,
                  line);
        return;
    }
    *separator = '\0';
    settings_assign(reader->settings, reader->layer, reader->scope, trim(line),
                    unquote(trim(separator + 1)), reader->origin);
}

void config_text_read(struct settings *settings, enum layer layer, const char *path, char *text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);

    struct reader reader = {.settings = settings, .layer = layer, .scope = SCOPE_ALL};
    for (int number = 1; *text; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        size_t ending = strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
        *text = '\0';
        text += ending;
        snprintf(reader.origin, sizeof reader.origin, "%s:%d", path, number);
        read_line(&reader, line);
    }
}

/* Returns what went wrong, or NULL. */
static const char *read_whole(int descriptor, char **text) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return "not a regular file";
    if (status.st_size > LARGEST_FILE)
        return "larger than 1 MiB";
    *text = calloc((size_t)status.st_size + 1, 1);
    ssize_t length = *text ? read(descriptor, *text, (size_t)status.st_size) : -1;
    if (length < 0)
        return strerror(errno);
    return memchr(*text, '\0', (size_t)length) ? "not UTF-8 text" : NULL;
}

void config_file_read(struct settings *settings, enum layer layer, const char *path,
                      const char *named_by) {
    /* Non-blocking, or a FIFO with no writer would hang the program. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0 && !named_by && (errno == ENOENT || errno == ENOTDIR))
        return;

    char *text = NULL;
    const char *problem = descriptor < 0 ? strerror(errno) : read_whole(descriptor, &text);
    if (problem)
        warn_user("%s: ignoring \"%s\": %s; allowed: a readable text file",
                  named_by ? named_by : "config file", path, problem);
    else if (text)
        config_text_read(settings, layer, path, text);
    free(text);
    if (descriptor >= 0)
        close(descriptor);
}
