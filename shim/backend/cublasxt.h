/* Hands the whole call to cuBLASXt, with `engine = cublasxt`. */
#pragma once

#include "shim/backend/backend.h"

/* If cuBLASXt fails, this restores C and declines. */
extern const struct backend cublasxt_backend;
