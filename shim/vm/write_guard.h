/*
 * A write guard holds for as long as no byte of its range changes. The whole pages in the range are
 * write-protected. The bytes at either end share pages with other data, so they are compared with a
 * copy instead.
 *
 * This is not thread-safe. The reuse tracker's lock covers every use.
 */
#pragma once

#include "shim/vm/monitor.h"

struct write_guard;

/*
 * Guards bytes that belong to an operand of the current call and include a whole page. Returns NULL
 * if they cannot be guarded.
 */
struct write_guard *write_guard_new(struct span bytes);
void write_guard_free(struct write_guard *guard);

/* Returns whether no byte has changed. It reads the ends, so the current call must own them. */
bool write_guard_holds(struct write_guard *guard);

/* This is safe between calls, since it reads no bytes, but it may miss a change. */
bool write_guard_seems_to_hold(struct write_guard *guard);

/* Abandons every guard. It is for a forked child, whose pages are not protected. */
void write_guards_forget(void);
