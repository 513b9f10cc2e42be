/*
 * A schedule states its copies and kernels as if they ran one after another. The builder works out
 * what each must wait for, from the parts of device buffers that it reads and writes. A step
 * with nothing to do is left out.
 */
#pragma once

#include "shim/plan/plan.h"

struct buffer;

/* Once `failed` is set, by too many steps or too little host memory, nothing more is added. */
struct builder {
    struct plan *plan;
    enum element type;
    size_t steps_left;
    struct buffer *buffers;
    bool in_group, failed;
};

/* `count` equal device buffers that are used in turn. */
struct ring_shape {
    int64_t rows, cols, count;
};

struct ring {
    struct buffer *next;
};

/* A buffer that, for now, stands for the part of a host matrix that starts at (row, col). */
struct window {
    struct buffer *buffer;
    int64_t row, col;
};

static inline struct ring_shape ring_shape_for(struct rect largest, int64_t count) {
    return (struct ring_shape){largest.rows.count, largest.cols.count, count};
}

int64_t rings_bytes(enum element type, const struct ring_shape *shapes, size_t count);
void rings_create(struct builder *builder, const struct ring_shape *shapes, size_t count,
                  struct ring *rings);
struct window ring_take(struct ring *ring, struct rect rect);

/* Leaves out whatever has gone into the window since it was taken. */
void builder_upload(struct builder *builder, struct window window, struct region region);

/* The same, for what every GPU of the team asks for at this point. */
void builder_upload_shared(struct builder *builder, struct window window, struct region region);

void builder_download(struct builder *builder, struct window window, struct region region);
void builder_kernel(struct builder *builder, enum queue queue, const struct piece *piece,
                    const struct window windows[OPERAND_COUNT]);

/* Frees the builder's own notes, not the plan. */
void builder_free(struct builder *builder);
