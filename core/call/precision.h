/* The values of the `precision` setting, which chooses the arithmetic that cuBLAS may use. */
#pragma once

/* Only the native setting promises IEEE arithmetic. */
enum precision { PRECISION_NATIVE, PRECISION_TF32, PRECISION_EMULATED };
