/* Text as people type it, whatever the program's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Ignores ASCII letter case, and takes '-' for '_'. */
bool same_word(const char *a, const char *b);

/* The bytes of the blank at `text`, or 0. Editors and web pages leave Unicode ones behind. */
size_t blank_length(const char *text);
const char *skip_blanks(const char *text);

/* These two cut the text in place. Quotes may be straight or curly. */
char *trim(char *text);
char *unquote(char *text);

/* Ends the line at a '#' or ';' that starts a word outside quotes, so that a path may hold them. */
void cut_comment(char *line);

/* Finds, among the words that it is shown, the one that `typed` was probably meant to be. */
struct nearest {
    const char *typed;
    char word[48]; /* empty if none is near */
    size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *word);
