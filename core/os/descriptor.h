/* Uses file descriptors without disturbing the program. These functions are thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Programs close descriptors that they did not open, and reuse the numbers. */
struct descriptor {
    dev_t device;
    ino_t inode;
    int number;
    bool is_open;
};

/* `number` may be the -1 of an open that failed. */
struct descriptor descriptor_of(int number);

/* Returns whether the number still refers to the same file. */
bool descriptor_is_ours(struct descriptor descriptor);

/* Closes the descriptor, if it is still ours. */
void descriptor_close(struct descriptor *descriptor);

/*
 * Returns whether the descriptor is still the stream that the process was started with. If that was
 * closed, the number may now belong to one of the program's own files. A pipe or a terminal that
 * captures the stream counts too, as in Jupyter.
 */
bool descriptor_is_inherited(int descriptor);

/* Writes all the bytes, and raises no signal if that fails. Returns 0 or an errno value. */
int descriptor_write(int descriptor, const char *bytes, size_t count);
