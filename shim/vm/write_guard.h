/*
 * A seal holds for as long as no byte of its range changes. Whole pages are armed. The bytes at
 * either end share their pages with neighbours, so they are compared with a copy. Not thread-safe.
 */
#pragma once

#include "shim/vm/monitor.h"

struct write_guard;

/* For bytes that the call in hand holds, with a whole page among them. NULL if they cannot be. */
struct write_guard *write_guard_new(struct span bytes);
void write_guard_free(struct write_guard *guard);

/* Only for a call that holds the bytes. */
bool write_guard_holds(struct write_guard *guard);

/* Reads none of the bytes, and may be behind the times. */
bool write_guard_seems_to_hold(struct write_guard *guard);

/* In a forked child, whose pages are not armed. */
void write_guards_forget(void);
