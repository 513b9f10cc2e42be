/* The tile engine is our own back end for BLAS. It runs each GPU's plan through the pipeline. */
#pragma once

#include "shim/backend/backend.h"
#include "shim/cuda/sparse.h"

extern const struct backend tiles_backend;

/*
 * Runs the plans of a prepared group. `sparse` is NULL unless an input is in CSR form. On a
 * concurrent channel this needs no lock. There the caller gets the group's pins beforehand, and
 * recovers a failed worker afterwards. The pins are put back here.
 */
enum status tiles_execute(struct attempt *attempt, struct device_group *group,
                          struct gpu_sparse *sparse);
