#include "policy/config/tuned_line.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The comment repeats the value, so that an edit to the value can be detected. */
void tuned_line_format(char *line, size_t size, struct scope scope, int64_t threshold) {
    snprintf(line, size, "%c%s_min_size = %" PRId64 " # blasx tune: %" PRId64,
             element_letter(scope.type), operation_name(scope.op), threshold, threshold);
}

bool tuned_line_is_intact(const char *line, struct scope *scope) {
    char routine[MAX_ROUTINE_NAME], expected[128];
    snprintf(routine, sizeof routine, "%.*s", (int)strcspn(line, "_"), line);
    const char *equals = strchr(line, '=');
    if (!equals || !scope_named(routine, scope) || scope->type == TYPE_COUNT)
        return false;
    tuned_line_format(expected, sizeof expected, *scope, strtoll(equals + 1, NULL, 10));
    return strcmp(line, expected) == 0;
}
