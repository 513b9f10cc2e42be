/* Compares and trims text that people have typed, independently of the program's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Compares two words, ignoring ASCII case and treating '-' as '_'. */
bool same_word(const char *a, const char *b);

/*
 * Returns the length in bytes of the blank at `text`, or 0. Unicode blanks count, since editors and
 * web pages leave them behind.
 */
size_t blank_length(const char *text);
const char *skip_blanks(const char *text);

/* These two modify the text in place. Quotes may be straight or curly. */
char *trim(char *text);
char *unquote(char *text);

/* Ends the line at a '#' or ';' that starts a word outside quotes, so that a path may hold them. */
void cut_comment(char *line);

/* Finds the word that `typed` was probably meant to be, among those given to nearest_consider. */
struct nearest {
    const char *typed;
    char word[48]; /* empty if none is near */
    size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *word);
