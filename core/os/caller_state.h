/* Saves and restores the thread state that the program must find unchanged after a call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct caller_state {
    int error_number;
    int cancel_state;
#if defined(__x86_64__)
    uint32_t mxcsr;
    uint32_t x87[7];
#elif defined(__aarch64__)
    uint64_t fpcr, fpsr;
#else
#error "blasx supports x86-64 and AArch64"
#endif
};

/* Saves errno and the floating-point environment, then turns off traps and cancellation. */
void caller_state_save(struct caller_state *state);
void caller_state_restore(const struct caller_state *state);

bool caller_rounds_to_nearest(const struct caller_state *state);
