#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "shim/cli/commands.h"
#include "shim/cli/trace_reader.h"
#include "shim/report/summary.h"

struct process {
    int64_t pid, age_ns;
};

static int by_pid(const void *a, const void *b) {
    int64_t left = ((const struct process *)a)->pid, right = ((const struct process *)b)->pid;
    return (left > right) - (left < right);
}

/* A trace knows each process's age only up to its last call. */
static bool add_age(void **processes, const struct traced_call *traced, struct summary *summary) {
    struct process *fresh = calloc(1, sizeof *fresh);
    if (fresh)
        fresh->pid = traced->pid;
    struct process **known = fresh ? tsearch(fresh, processes, by_pid) : NULL;
    if (!known || *known != fresh)
        free(fresh);
    if (!known)
        return false; // NOLINT(clang-analyzer-unix.Malloc): the tree owns it
    int64_t age = max64(traced->record.process_ns, (*known)->age_ns);
    summary->process_seconds += seconds_of(age - (*known)->age_ns);
    (*known)->age_ns = age;
    return true;
}

/* A last line with no ending is still being written, or was cut short. */
static bool add_lines(FILE *file, const char *name, struct summary *summary) {
    void *processes = NULL;
    char *line = NULL;
    size_t size = 0;
    long number = 0, skipped = 0, first_skipped = 0;
    bool has_room = true;
    for (ssize_t length; has_room && (length = getline(&line, &size, file)) > 0;) {
        struct traced_call traced;
        bool is_finished = line[length - 1] == '\n',
             is_blank = strspn(line, " \t\r\n") == (size_t)length;
        number++;
        if (trace_read_line(line, &traced)) {
            summary_add(summary, &traced.call, &traced.record);
            has_room = add_age(&processes, &traced, summary);
        } else if (is_finished && !is_blank && skipped++ == 0) {
            first_skipped = number;
        }
    }
    bool failed = ferror(file) || !has_room;
    if (failed)
        fprintf(stderr, "blasx: cannot read %s: %s\n", name, strerror(errno));
    if (skipped)
        fprintf(stderr, "blasx: %s:%ld: not a line of a trace; %ld such lines are left out\n", name,
                first_skipped, skipped);
    free(line);
    tdestroy(processes, free);
    return !failed;
}

static bool add_file(const char *path, struct summary *summary) {
    if (strcmp(path, "-") == 0)
        return add_lines(stdin, "standard input", summary);
    FILE *file = fopen(path, "r");
    if (!file) {
        fprintf(stderr, "blasx: cannot read %s: %s\n", path, strerror(errno));
        return false;
    }
    bool done = add_lines(file, path, summary);
    fclose(file);
    return done;
}

int command_report(char **arguments) {
    static struct summary summary;
    static char buffer[SUMMARY_BYTES];
    if (!*arguments)
        return usage_error("report needs a trace; BLASX_TRACE=FILE writes one");
    for (; *arguments; arguments++)
        if (!add_file(*arguments, &summary))
            return EXIT_FAILURE;
    if (summary.all.calls == 0) {
        fputs("blasx: there are no calls to report\n", stderr);
        return EXIT_FAILURE;
    }
    summary_print(&summary, &(struct text){buffer, sizeof buffer, 0});
    fputs(buffer, stdout);
    return EXIT_SUCCESS;
}
