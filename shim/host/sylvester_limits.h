/*
 * Recognises the equations that LAPACK's ?trsyl would perturb or scale. Its thresholds depend on
 * the whole of A and B, so calls on their diagonal blocks do not show this. Both tests err on the
 * side of returning false, and may raise floating-point flags.
 */
#pragma once

#include "shim/host/sylvester.h"

/*
 * Whether the input is finite, A and B are in Schur form, and no eigenvalue of op(A) is close to
 * one of -sign op(B). It also returns false if memory is short.
 */
bool sylvester_is_regular(const struct sylvester *equation);

/* Whether a solution is finite, and too small for LAPACK to have scaled it. */
bool sylvester_is_in_range(const struct view *x);
