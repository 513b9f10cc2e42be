#include "shim/host/vector_copy.h"

#include <stdlib.h>
#include <string.h>

#include "shim/staging/team.h"

/* No address space is this large, and the bound keeps sums of addresses from overflowing. */
#define MAX_BYTES ((int64_t)1 << 60)

static int64_t step_of(struct strided vector) {
    return llabs(clamp64(vector.increment, -MAX_BYTES, MAX_BYTES));
}

struct span vector_copy_addresses(const struct vector_copy *copy, struct strided vector) {
    int64_t to_last = volume_of(copy->count - 1, step_of(vector), copy->element_size);
    return (struct span){(int64_t)vector.data, min64(to_last, MAX_BYTES) + copy->element_size};
}

static int64_t lines_of(const struct vector_copy *copy, struct strided vector) {
    return min64(copy->count, vector_copy_addresses(copy, vector).count / CACHE_LINE_BYTES);
}

int64_t vector_copy_lines(const struct vector_copy *copy) {
    return lines_of(copy, copy->from) + lines_of(copy, copy->to);
}

bool vector_copy_is_divisible(const struct vector_copy *copy) {
    struct span from = vector_copy_addresses(copy, copy->from),
                to = vector_copy_addresses(copy, copy->to);
    return copy->to.increment != 0 && max64(from.count, to.count) < MAX_BYTES &&
           !spans_meet(from, to);
}

static char *element_of(const struct vector_copy *copy, struct strided vector, int64_t index) {
    int64_t position = vector.increment < 0 ? index - (copy->count - 1) : index;
    return vector.data + position * vector.increment * copy->element_size;
}

/* With a constant size, memmove is one load and one store. */
__attribute__((always_inline)) static inline void copy_sized(const struct vector_copy *copy,
                                                             struct span indices, int64_t size) {
    const char *from = element_of(copy, copy->from, indices.start);
    char *to = element_of(copy, copy->to, indices.start);
    int64_t from_step = copy->from.increment * size, to_step = copy->to.increment * size;
#pragma GCC unroll 4
    for (int64_t i = 0; i < indices.count; i++)
        memmove(to + i * to_step, from + i * from_step, (size_t)size);
}

static void copy_elements(const struct vector_copy *copy, struct span indices) {
    if (indices.count <= 0)
        return;
    if (copy->element_size == sizeof(float))
        copy_sized(copy, indices, sizeof(float));
    else if (copy->element_size == sizeof(double))
        copy_sized(copy, indices, sizeof(double));
    else
        copy_sized(copy, indices, sizeof(double _Complex));
}

void vector_copy_in_order(const struct vector_copy *copy) {
    copy_elements(copy, (struct span){0, copy->count});
}

struct copy_parts {
    struct team_job job;
    struct vector_copy copy;
};

static void copy_part(const struct team_job *job, int part) {
    const struct vector_copy *copy = &((const struct copy_parts *)job)->copy;
    struct span indices = team_part_of(job, part, copy->count);
    if (copy->from.increment == 1 && copy->to.increment == 1)
        memcpy(element_of(copy, copy->to, indices.start),
               element_of(copy, copy->from, indices.start),
               (size_t)(indices.count * copy->element_size));
    else
        copy_elements(copy, indices);
}

int vector_copy_on_team(const struct vector_copy *copy, int threads) {
    struct copy_parts parts = {{copy_part, threads + 1}, *copy};
    return team_run(&parts.job);
}
