/* A library whose ?copy counts its calls, and passes them to the reference BLAS. */
#pragma once

#include <stdatomic.h>

extern atomic_long copies_counted;

/* Calls the reference without counting. `type` is s, d, c or z. */
void reference_copy(char type, long n, const void *x, long incx, void *y, long incy);
