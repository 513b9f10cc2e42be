#include "core/os/caller_state.h"

#include <errno.h>
#include <pthread.h>

/* <fenv.h> lives in libm, which we do not link, so this uses the registers themselves. */
#if defined(__x86_64__)

enum { MXCSR_DEFAULT = 0x1F80, MXCSR_ROUNDING = 0x6000, X87_ROUNDING = 0xC00 };

static void floating_point_save(struct caller_state *state) {
    const uint32_t defaults = MXCSR_DEFAULT;
    __asm__ volatile("stmxcsr %0" : "=m"(state->mxcsr)::"memory");
    __asm__ volatile("ldmxcsr %0" ::"m"(defaults) : "memory");
    __asm__ volatile("fnstenv %0" : "=m"(state->x87)::"memory"); /* also masks the x87 traps */
}

static void floating_point_restore(const struct caller_state *state) {
    __asm__ volatile("fldenv %0" ::"m"(state->x87) : "memory");
    __asm__ volatile("ldmxcsr %0" ::"m"(state->mxcsr) : "memory");
}

bool caller_rounds_to_nearest(const struct caller_state *state) {
    return !(state->mxcsr & MXCSR_ROUNDING) && !(state->x87[0] & X87_ROUNDING);
}

#else

enum { FPCR_ROUNDING = 3 << 22 };

static void floating_point_save(struct caller_state *state) {
    __asm__ volatile("mrs %0, fpcr" : "=r"(state->fpcr)::"memory");
    __asm__ volatile("mrs %0, fpsr" : "=r"(state->fpsr)::"memory");
    __asm__ volatile("msr fpcr, xzr" ::: "memory");
}

static void floating_point_restore(const struct caller_state *state) {
    __asm__ volatile("msr fpsr, %0" ::"r"(state->fpsr) : "memory");
    __asm__ volatile("msr fpcr, %0" ::"r"(state->fpcr) : "memory");
}

bool caller_rounds_to_nearest(const struct caller_state *state) {
    return !(state->fpcr & FPCR_ROUNDING);
}

#endif

void caller_state_save(struct caller_state *state) {
    state->error_number = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state->cancel_state);
    floating_point_save(state);
}

void caller_state_restore(const struct caller_state *state) {
    int disabled;
    floating_point_restore(state);
    pthread_setcancelstate(state->cancel_state, &disabled);
    errno = state->error_number;
}
