/* Lists why a reused matrix was not pinned or made resident. The names appear in the trace. */
#pragma once

/* X(enumerator, name, meaning, fix) */
#define OBSTACLES(X)                                                                         \
    X(OBSTACLE_NONE, "none", "", "")                                                         \
    X(OBSTACLE_DENIED, "watch_denied",                                                       \
      "userfaultfd is not allowed, so nothing is pinned or resident",                        \
      "allow the userfaultfd and close_range system calls; in a container, in its seccomp "  \
      "profile "                                                                             \
      "(docker run --security-opt seccomp=FILE).")                                           \
    X(OBSTACLE_NO_EVENTS, "watch_missing",                                                   \
      "the kernel's userfaultfd is missing or too old, so nothing is pinned or resident",    \
      "use Linux 6.7 or later, built with CONFIG_USERFAULTFD.")                              \
    X(OBSTACLE_NO_SCAN, "scan_missing",                                                      \
      "the kernel does not report writes, so nothing is resident",                           \
      "use Linux 6.7 or later, with /proc/self/pagemap readable.")                           \
    X(OBSTACLE_CLOSED, "watch_closed",                                                       \
      "the program closed a descriptor of ours, so nothing is pinned or resident",           \
      "have it close only its own.")                                                         \
    X(OBSTACLE_MEMORY, "foreign_memory",                                                     \
      "an operand is in a file, shared, pinned by the program or under another userfaultfd", \
      "copy it to ordinary memory.")                                                         \
    X(OBSTACLE_DMA, "foreign_dma",                                                           \
      "RDMA, io_uring, VFIO or xpmem could write unseen, so nothing is resident",            \
      "keep them out of this process, if it can do without.")                                \
    X(OBSTACLE_CLIENT, "other_cuda", "the program uses CUDA itself, so nothing is pinned",   \
      "have it pin its operands; they are then used as they are.")

#define OBSTACLE_ENUMERATOR(id, ...) id,
#define OBSTACLE_WORDS(id, ...) {__VA_ARGS__},

enum obstacle { OBSTACLES(OBSTACLE_ENUMERATOR) OBSTACLE_COUNT };

struct obstacle_words {
    const char *name, *meaning, *fix;
};

static inline struct obstacle_words obstacle_words(enum obstacle obstacle) {
    static const struct obstacle_words words[] = {OBSTACLES(OBSTACLE_WORDS)};
    return words[obstacle];
}
