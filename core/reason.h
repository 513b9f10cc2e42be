/* Why a call ran where it did. The names are the trace's `reason` field. */
#pragma once

#define REASONS(X)                         \
    X(REASON_LARGE, "large")               \
    X(REASON_MODE_GPU, "mode_gpu")         \
    X(REASON_MODE_CPU, "mode_cpu")         \
    X(REASON_SMALL, "small")               \
    X(REASON_THIN, "thin")                 \
    X(REASON_TRIVIAL, "no_arithmetic")     \
    X(REASON_INVALID, "invalid")           \
    X(REASON_ROUNDING, "rounding_mode")    \
    X(REASON_NO_GPU, "no_gpu")             \
    X(REASON_PROGRAM_CUDA, "program_cuda") \
    X(REASON_NO_MEMORY, "no_memory")       \
    X(REASON_GPU_FAILED, "gpu_failed")     \
    X(REASON_GPU_STALLED, "gpu_stalled")   \
    X(REASON_FORKED, "forked")             \
    X(REASON_EXITING, "exiting")

#define REASON_ENUMERATOR(id, name) id,
#define REASON_NAME(id, name) name,

enum reason { REASONS(REASON_ENUMERATOR) };

static inline const char *reason_name(enum reason reason) {
    static const char *const names[] = {REASONS(REASON_NAME)};
    return names[reason];
}
