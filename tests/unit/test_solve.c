/* Tests a recipe's two passes over device memory. No step here reaches CUDA. */
#include "shim/backend/lapack/solve.h"
#include "tests/unit/unit.h"

enum { ARENA = 1 << 20, ORDER = 100 };

/* Measures two square matrices, then takes one such and one with so many columns. */
static struct solve live_pass_with(int64_t columns) {
    static struct channel channel;
    static struct worker worker = {.channel = &channel};
    static const struct call call = {.op = OP_getrf, .type = TYPE_D};
    struct solve solve = solve_new(&call, &worker, NULL);
    solve_allocate(&solve, TYPE_D, ORDER, ORDER);
    solve_allocate(&solve, TYPE_D, ORDER, ORDER);
    assert_true(solve_begin(&solve, ARENA));
    solve_allocate(&solve, TYPE_D, ORDER, ORDER);
    solve_allocate(&solve, TYPE_D, ORDER, columns);
    solve_end(&solve);
    return solve;
}

TEST(the_live_pass_may_take_what_was_measured_or_less) {
    assert_false(live_pass_with(ORDER).has_failed);
    assert_false(live_pass_with(1).has_failed);
}

TEST(the_live_pass_fails_if_it_takes_more) {
    struct solve solve = live_pass_with(ORDER + 1);
    assert_true(solve.has_failed);
    assert_int_equal(solve.failure, REASON_UNSUPPORTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_live_pass_may_take_what_was_measured_or_less),
        cmocka_unit_test(the_live_pass_fails_if_it_takes_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
