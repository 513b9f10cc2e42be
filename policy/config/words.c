#include "policy/config/words.h"

#include <stdio.h>
#include <string.h>

#include "core/util/arith.h"

enum { LONGEST_WORD = sizeof((struct nearest){0}.word) - 1 };

static const char *const blanks[] = {" ",      "\t",     "\f",     "\u00A0", "\u2009",
                                     "\u200B", "\u202F", "\u3000", "\uFEFF"};
static const char *const quotes[] = {"\"", "'", "\u2018", "\u2019", "\u201C", "\u201D", "\u201E"};

static int folded(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter == '-' ? '_' : letter;
}

bool same_word(const char *a, const char *b) {
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return !*a && !*b;
}

static size_t prefix_length(const char *text, const char *const *prefixes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return strlen(prefixes[i]);
    return 0;
}

size_t blank_length(const char *text) {
    return prefix_length(text, blanks, COUNT_OF(blanks));
}

const char *skip_blanks(const char *text) {
    while (blank_length(text))
        text += blank_length(text);
    return text;
}

char *trim(char *text) {
    text += skip_blanks(text) - text;
    char *end = text;
    for (const char *at = text; *at; at = skip_blanks(at + 1))
        end = text + (at - text) + 1;
    *end = '\0';
    return text;
}

static size_t quote_length(const char *text) {
    return prefix_length(text, quotes, COUNT_OF(quotes));
}

/* Returns the position after the closing quote, or NULL. Any curly quote can close another. */
static char *past_quoted(char *text) {
    size_t length = quote_length(text);
    for (char *at = text + length; length && *at; at++)
        if (length == 1 ? *at == *text : quote_length(at) == length)
            return at + length;
    return NULL;
}

char *unquote(char *text) {
    char *end = past_quoted(text);
    if (!end || *end)
        return text;
    size_t length = quote_length(text);
    *(end - length) = '\0';
    return text + length;
}

void cut_comment(char *line) {
    for (bool starts_word = true; *line;) {
        if (starts_word && (*line == '#' || *line == ';')) {
            *line = '\0';
            return;
        }
        char *past = starts_word ? past_quoted(line) : NULL;
        size_t blank = blank_length(line);
        starts_word = past || blank || strchr("=:]", *line);
        line = past ? past : line + (blank ? blank : 1);
    }
}

/* Returns the Levenshtein distance. */
static size_t edit_distance(const char *typed, const char *word) {
    size_t row[LONGEST_WORD + 1], length = strlen(word);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (folded(*typed) != folded(word[j - 1]));
            size_t skipped = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = changed < skipped ? changed : skipped;
        }
    }
    return row[length];
}

void nearest_consider(struct nearest *nearest, const char *word) {
    size_t typed = strlen(nearest->typed), length = strlen(word);
    if (typed > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(nearest->typed, word);
    bool is_near = 2 * distance <= (typed > length ? typed : length) ||
                   (typed > 3 && strcasestr(word, nearest->typed));
    if (is_near && (!*nearest->word || distance < nearest->distance)) {
        snprintf(nearest->word, sizeof nearest->word, "%s", word);
        nearest->distance = distance;
    }
}
