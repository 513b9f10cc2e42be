#pragma once

/* Only the native arithmetic is promised to be IEEE's. */
enum precision { PRECISION_NATIVE, PRECISION_TF32, PRECISION_EMULATED };
