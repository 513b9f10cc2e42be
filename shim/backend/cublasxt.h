/* Hands the whole call to cuBLASXt, with `engine = cublasxt`. */
#pragma once

#include "shim/backend/backend.h"

/* If cuBLASXt fails, this declines, after restoring C if C is an input. */
extern const struct backend cublasxt_backend;
