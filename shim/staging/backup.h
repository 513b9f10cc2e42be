/*
 * What a solver is about to overwrite, kept until all its results have arrived. The staging threads
 * copy it while the GPU computes.
 */
#pragma once

#include "shim/staging/copy_threads.h"

enum { MAX_BACKED_UP = 2 };

/* The memory for backups. It is kept between calls, since faulting it in takes longer than the
 * copy. */
struct backup_store {
    char *memory;
    int64_t bytes;
};

struct backup {
    struct job job;
    struct backup_store *store;
    int64_t bytes; /* of the store that it uses */
    struct copy copies[MAX_BACKED_UP];
    size_t count, pieces_each;
    bool has_begun;
};

/* Adds a matrix to be saved. Returns false if there are too many. */
bool backup_add(struct backup *backup, struct view view);

/* False if the host has no room for it. */
bool backup_reserve(struct backup *backup);

/* Each does nothing a second time. backup_finish also begins. */
void backup_begin(struct backup *backup);
void backup_finish(struct backup *backup);

/* After every backup that was reserved. */
void backup_end(struct backup *backup, bool restores);

void backup_store_release(struct backup_store *store);
