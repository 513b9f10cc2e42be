/* Tests how calls are divided among GPUs, and their predicted times, on made-up machines. */
#include <math.h>

#include "core/call/flop_count.h"
#include "shim/model/predict.h"
#include "shim/model/simulate.h"
#include "shim/plan/planner.h"
#include "tests/unit/planning.h"

static struct call square(enum operation op, int64_t n) {
    struct call call = call_of(op, n, n, n, 0);
    call.trans_a = call.trans_b = 'N';
    return call;
}

static struct division divided(struct call call, struct machine machine) {
    return division_choose(&call, &machine, 0, false);
}

static double predicted(struct call call, struct machine machine) {
    struct division division = divided(call, machine);
    machine.count = division.count;
    struct plan_target target = {65536 * MIB, 0, 400000, &machine, {0}};
    struct plan plans[MAX_GPUS];
    for (size_t i = 0; i < division.count; i++) {
        struct call part = division_call(&division, &call, i);
        assert_true(plan_make(&part, division_share(&division, &call, i), &target, &plans[i]));
    }
    double seconds = predict_seconds(&call, &machine, (struct method){.plans = plans});
    for (size_t i = 0; i < division.count; i++)
        plan_free(&plans[i]);
    return seconds;
}

TEST(only_gpus_that_pay_take_part) {
    assert_int_equal(divided(square(OP_GEMM, 512), hoppers(8)).count, 1);
    assert_int_equal(divided(square(OP_GEMM, 65536), hoppers(8)).count, 8);
    struct machine starved = hoppers(8);
    starved.host = 10e9;
    assert_int_equal(divided(square(OP_GEMM, 8192), starved).count, 1);
}

TEST(a_card_on_a_slow_link_is_left_out) {
    struct machine machine = hoppers(3);
    machine.cards[2] = (struct card){58e12, 1e9, false};
    assert_int_equal(divided(square(OP_GEMM, 32768), machine).count, 2);
}

TEST(shares_follow_speed) {
    const enum operation operations[] = {OP_GEMM, OP_SYRK, OP_TRSM};
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        struct machine machine = hoppers(2);
        machine.cards[0].flops = 3e12;
        machine.cards[1].flops = 1e12;
        struct call call = square(operations[i], 32768);
        assert_int_equal(divided(call, machine).parts[1].count, 8192);
        double together = predicted(call, machine);
        machine.count = 1;
        assert_true(together < 0.8 * predicted(call, machine));
    }
}

TEST(a_long_k_is_divided_where_links_are_the_limit) {
    struct machine machine = hoppers(4);
    machine.host = 400e9;
    struct division division = divided(call_of(OP_GEMM, 256, 256, 4000000, 0), machine);
    assert_true(division.over_k);
    assert_int_equal(division.count, 4);
    assert_int_equal(span_end(division.parts[3]), 4000000);
}

TEST(a_large_gemm_is_predicted_near_its_bound) {
    struct call call = square(OP_GEMM, 32768);
    for (size_t gpus = 1; gpus <= 8; gpus *= 2) {
        for (int host = 40; host <= 160; host += 10) {
            struct machine machine = hoppers(gpus);
            machine.host = host * 1e9;
            double bound = fmax(call_flops(&call) / machine.cards[0].flops / (double)gpus,
                                3 * (double)call_output_bytes(&call) / machine.host);
            double seconds = predicted(call, machine);
            assert_true(seconds > bound && seconds < 1.15 * bound);
        }
    }
}

TEST(one_tile_takes_its_copies_and_its_kernel_in_turn) {
    struct call call = square(OP_GEMM, 100);
    struct machine machine = {{{1e6, 1e5, false}}, 1, 1e9, &hopper_profile};
    double expected = 3 * 8e4 / 1e5 + simulate_kernel_work(&call, &hopper_profile) / 1e6;
    assert_true(fabs(predicted(call, machine) - expected) < 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_gpus_that_pay_take_part),
        cmocka_unit_test(a_card_on_a_slow_link_is_left_out),
        cmocka_unit_test(shares_follow_speed),
        cmocka_unit_test(a_long_k_is_divided_where_links_are_the_limit),
        cmocka_unit_test(a_large_gemm_is_predicted_near_its_bound),
        cmocka_unit_test(one_tile_takes_its_copies_and_its_kernel_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
