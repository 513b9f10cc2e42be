/* Tests the sparse route's predicted time against what was measured on an H200. */
#include <math.h>

#include "shim/model/predict.h"
#include "shim/model/resident_time.h"
#include "tests/unit/planning.h"

static double predicted_ms(double host, double density, double clustered) {
    struct call call = call_of(OP_GEMM, 8192, 8192, 8192, 0);
    call.trans_a = call.trans_b = 'N';
    struct machine machine = hoppers(1);
    machine.host = host;
    struct sparsity sparsity = {.operand = OPERAND_A, .density = density, .clustered = clustered};
    struct method method = {.cached.form = CACHED_CSR,
                            .sparsity = &sparsity,
                            .needs_conversion = true,
                            .rated_f32 = hopper_profile.flops};
    return 1e3 * predict_seconds(&call, &machine, method);
}

static double conversion_seconds(char trans_a, double clustered) {
    struct call call = call_of(OP_GEMM, 8192, 8192, 8192, 0);
    call.trans_a = trans_a;
    struct machine machine = hoppers(1);
    struct sparsity sparsity = {.operand = OPERAND_A, .density = 1e-3, .clustered = clustered};
    return csr_conversion_seconds(&call, &sparsity, &machine);
}

/* These are random and banded operands on two hosts, whose rates fit their sparsest calls. */
TEST(dgemm_is_predicted_within_a_tenth) {
    const struct {
        double host, density, clustered, ms;
    } measured[] = {
        {75e9, 1e-5, 0, 21.6}, {75e9, 1e-3, 0, 24.3}, {75e9, 3e-3, 0, 31.0}, {75e9, 3e-3, 1, 27.6},
        {53e9, 1e-5, 0, 28.6}, {53e9, 1e-3, 0, 33.7}, {53e9, 3e-3, 0, 39.6}, {53e9, 3e-3, 1, 35.8},
        {53e9, 1e-2, 0, 78.6}, {53e9, 1e-2, 1, 48.1},
    };
    for (size_t i = 0; i < COUNT_OF(measured); i++) {
        double ms = predicted_ms(measured[i].host, measured[i].density, measured[i].clustered);
        assert_true(fabs(ms / measured[i].ms - 1) < 0.1);
    }
}

TEST(scattered_nonzeros_cost_more_only_when_they_are_transposed) {
    assert_true(conversion_seconds('N', 0) > conversion_seconds('N', 1));
    assert_true(conversion_seconds('T', 0) == conversion_seconds('N', 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dgemm_is_predicted_within_a_tenth),
        cmocka_unit_test(scattered_nonzeros_cost_more_only_when_they_are_transposed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
