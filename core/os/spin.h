/* Pauses between the polls of a spin loop, which leaves the core to its other hardware thread. */
#pragma once

enum { PAUSES_PER_POLL = 16 };

static inline void spin_pause_once(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

/* This is for a word that several threads poll. */
static inline void spin_pause(void) {
    for (int i = 0; i < PAUSES_PER_POLL; i++)
        spin_pause_once();
}
