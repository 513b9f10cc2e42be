/*
 * A seal holds for as long as no byte of its range changes. Whole pages are armed. The bytes at
 * either end share their pages with neighbours, so they are compared with a copy. Not thread-safe.
 */
#pragma once

#include "shim/vm/monitor.h"

struct seal;

/* For bytes that the call in hand holds, with a whole page among them. NULL if they cannot be. */
struct seal *seal_new(struct span bytes);
void seal_free(struct seal *seal);

/* Only for a call that holds the bytes. */
bool seal_holds(struct seal *seal);

/* Reads none of the bytes, and may be behind the times. */
bool seal_seems_to_hold(struct seal *seal);

/* In a forked child, whose pages are not armed. */
void seals_forget(void);
