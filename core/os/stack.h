/*
 * Keeps our deep work off the caller's stack, which may be small. A call that stays on the CPU
 * may use only 4 KiB of it, which is too little to search the loader's objects or predict a time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Runs the work on this thread, but on a temporary stack. That takes two system calls. Signals are
 * blocked meanwhile, since a handler such as a garbage collector's may depend on the thread's own
 * stack. If memory is short, the work runs on the caller's stack after all.
 */
void on_temporary_stack(void (*work)(void *), void *argument);

/* Returns whether this thread's stack is known to have too little left for calling CUDA. */
bool stack_is_short(void);

/* Whether `frame` is deeper in the stack than `outer`. No frame is inside NULL. */
static inline bool frame_is_inside(const void *frame, const void *outer) {
    return (uintptr_t)frame < (uintptr_t)outer;
}
