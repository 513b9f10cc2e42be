/* What the driver says of a card, without the cost of a context. */
#pragma once

#include "core/os/cpus.h"
#include "shim/cuda/gpu.h"

/* Roughly what a large gemm reaches, in operations a second. */
struct card_rating {
    double f32, f64;
};

/* Also fills in the GPU's `card`. */
bool card_describe(struct gpu *gpu, struct card_rating *rating);

/* Whether a copy between the two beats one from the host. */
bool cards_are_peers(const struct gpu *a, const struct gpu *b);

bool card_name(struct gpu *gpu, char *name, int size);

/* Adds the CPUs of the card's NUMA node, if that can be told. */
void card_add_nearby_cpus(const struct gpu *gpu, cpu_set_t *cpus);
