/* Tests the choice between direct and staged uploads, with made-up timings. */
#include "shim/pipeline/direct_tuner.h"
#include "tests/unit/unit.h"

enum { ROUND = 128, THREADS = 15 };

static struct direct_tuner tuner;

static const bool all[] = {true, true, true}, inputs[] = {true, true, false},
                  output[] = {false, false, true};

/* Returns how many calls were staged. Each order is a shape of its own. */
static int make_calls(int64_t order, int calls, int64_t direct_ns, int64_t staging_ns) {
    struct call call = {.op = OP_GEMM, .m = order, .n = order, .k = order};
    int staged = 0;
    for (int i = 0; i < calls; i++) {
        struct direct_trial *trial = direct_trial_for(&tuner, &call, all, MIB, THREADS);
        bool is_direct = direct_is_chosen(trial);
        staged += !is_direct;
        direct_trial_add(trial, is_direct ? direct_ns : staging_ns);
    }
    return staged;
}

TEST(the_faster_method_gets_all_but_three_calls_of_a_round) {
    assert_int_equal(make_calls(1, ROUND, 500, 700), 3);
    assert_int_equal(make_calls(1, ROUND, 900, 700), ROUND - 3);
    assert_int_equal(make_calls(1, ROUND, 710, 700), 3);
}

TEST(one_stalled_call_does_not_decide) {
    make_calls(2, 1, 90000, 0);
    assert_int_equal(make_calls(2, ROUND - 1, 500, 700), 3);
}

TEST(shapes_that_take_turns_are_judged_apart) {
    int staged[2] = {0, 0};
    for (int i = 0; i < ROUND; i++) {
        staged[0] += make_calls(3, 1, 500, 700);
        staged[1] += make_calls(4, 1, 90, 70);
    }
    assert_int_equal(staged[0], 3);
    assert_int_equal(staged[1], ROUND - 3);
}

TEST(no_trial_is_held_where_staging_cannot_win) {
    struct call call = {.op = OP_GEMM, .m = 5, .n = 5, .k = 5};
    assert_null(direct_trial_for(&tuner, &call, all, 65 * MIB, THREADS));
    assert_null(direct_trial_for(&tuner, &call, all, MIB, 3));
    assert_null(direct_trial_for(&tuner, &call, output, MIB, THREADS));
    assert_true(direct_is_chosen(NULL));
}

TEST(a_new_pin_or_a_transpose_starts_another_trial) {
    struct call call = {.op = OP_GEMM, .m = 6, .n = 6, .k = 6, .trans_a = 'N'};
    const struct direct_trial *first = direct_trial_for(&tuner, &call, all, MIB, THREADS);
    assert_ptr_not_equal(first, direct_trial_for(&tuner, &call, inputs, MIB, THREADS));
    call.trans_a = 'T';
    assert_ptr_not_equal(first, direct_trial_for(&tuner, &call, all, MIB, THREADS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_faster_method_gets_all_but_three_calls_of_a_round),
        cmocka_unit_test(one_stalled_call_does_not_decide),
        cmocka_unit_test(shapes_that_take_turns_are_judged_apart),
        cmocka_unit_test(no_trial_is_held_where_staging_cannot_win),
        cmocka_unit_test(a_new_pin_or_a_transpose_starts_another_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
