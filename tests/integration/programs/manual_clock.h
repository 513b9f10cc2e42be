/*
 * A clock for blasx's policy that moves only when a test moves it, apart from a microsecond for
 * each reading. The functions are weak, so that a program that uses them runs without the clock
 * too.
 */
#pragma once

#include <stdint.h>

__attribute__((weak)) void manual_clock_advance(int64_t ns);

/*
 * Advances the clock in steps, and lets blasx's reaper finish what is due at each. The process must
 * have offloaded a call, or there is no reaper and this never returns.
 */
__attribute__((weak)) void manual_clock_idle(int64_t ns);
