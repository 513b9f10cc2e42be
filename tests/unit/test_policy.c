/* Tests the cost model by simulating programs on made-up machines. */
#include "core/call/flop_count.h"
#include "policy/cpu_time.h"
#include "policy/route.h"
#include "shim/model/predict.h"
#include "tests/unit/planning.h"

struct world {
    struct cpu_rating rating;
    double cpu_flops;             /* what the library really does */
    double rated_gpu_flops, link; /* what we are told */
    double gpu_slowdown;          /* a factor that the ratings do not show */
    struct timing_history history;
};

static struct world *server(void) {
    static struct world world;
    memset(&world, 0, sizeof world);
    world.rating = (struct cpu_rating){1e12, 480e9};
    world.cpu_flops = 600e9;
    world.rated_gpu_flops = 57e12;
    world.link = 48e9;
    world.gpu_slowdown = 1.2;
    return &world;
}

static struct costs rated_in(const struct world *world, const struct call *call) {
    struct machine machine = {
        {{world->rated_gpu_flops, world->link, false}}, 1, 75e9, &hopper_profile};
    return (struct costs){
        {cpu_rated_seconds(call, world->rating), predict_seconds(call, &machine, ALL_STAGED)}};
}

static struct costs truth_in(const struct world *world, const struct call *call) {
    struct costs rated = rated_in(world, call);
    return (struct costs){
        {larger(call_flops(call) / world->cpu_flops, 2 * rated.of[PATH_CPU] * (call->k < 16)),
         rated.of[PATH_GPU] * world->gpu_slowdown}};
}

/* Makes the call, and returns the time that it took. */
static double make_call(struct world *world, const struct call *call) {
    struct costs rated = rated_in(world, call);
    struct decision decision = route_by_cost(history_predict(&world->history, call, rated),
                                             (struct start_up){.readiness = CUDA_READY});
    enum path path = decision.offload ? PATH_GPU : PATH_CPU;
    double seconds = truth_in(world, call).of[path];
    history_add(&world->history, call, rated, path, seconds);
    return seconds;
}

/* Returns the calls' time, as a multiple of what always choosing the better path would take. */
static double regret(struct world *world, const struct call *call, int calls) {
    struct costs truth = truth_in(world, call);
    double total = 0;
    for (int i = 0; i < calls; i++)
        total += make_call(world, call);
    return total / calls / smaller(truth.of[PATH_CPU], truth.of[PATH_GPU]);
}

static int64_t draw_size(void) {
    return (64 + draw(64)) << draw(7);
}

static void check_many_shapes(struct world *world) {
    for (int i = 0; i < 200; i++) {
        struct call call = call_of(draw(2) ? OP_GEMM : OP_TRSM, draw_size(), draw_size(),
                                   draw(4) ? draw_size() : 8, 0);
        regret(world, &call, 4);
        assert_true(make_call(world, &call) <= 1.1 * truth_in(world, &call).of[PATH_CPU]);
        assert_true(regret(world, &call, 20) < 1.5);
    }
}

TEST(it_is_right_on_a_server) {
    check_many_shapes(server());
}

TEST(it_is_right_on_a_laptop_with_weak_double_precision_and_a_slow_link) {
    struct world *world = server();
    world->rating = (struct cpu_rating){400e9, 240e9};
    world->cpu_flops = 200e9;
    world->rated_gpu_flops = 150e9;
    world->gpu_slowdown = 2;
    struct call call = call_of(OP_GEMM, 8192, 8192, 8192, 0);
    assert_true(regret(world, &call, 10) < 1.001);
    check_many_shapes(world);
}

TEST(a_single_threaded_library_is_found_out_by_one_call) {
    struct world *world = server();
    world->cpu_flops = 20e9;
    struct call first = call_of(OP_GEMM, 400, 400, 400, 0),
                second = call_of(OP_GEMM, 550, 300, 600, 0);
    assert_true(regret(world, &first, 1) > 5);
    assert_true(regret(world, &second, 1) < 1.001);
    check_many_shapes(world);
}

TEST(a_busy_gpu_is_left_alone_until_it_is_free_again) {
    struct world *world = server();
    struct call call = call_of(OP_GEMM, 2048, 2048, 2048, 0);
    assert_true(regret(world, &call, 10) < 1.001);
    world->gpu_slowdown = 60;
    regret(world, &call, 4);
    assert_true(regret(world, &call, 1000) < 1.03);
    world->gpu_slowdown = 1.2;
    regret(world, &call, 300);
    assert_true(regret(world, &call, 10) < 1.001);
}

TEST(a_cpu_that_gets_its_threads_back_gets_its_calls_back) {
    struct world *world = server();
    struct call call = call_of(OP_GEMM, 400, 400, 400, 0);
    world->cpu_flops = 20e9;
    regret(world, &call, 10);
    world->cpu_flops = 600e9;
    regret(world, &call, 1000);
    assert_true(regret(world, &call, 10) < 1.001);
}

static struct decision decision_for(double cpu, enum readiness readiness, double spent,
                                    double forgone) {
    return route_by_cost((struct costs){{cpu, 0.002}},
                         (struct start_up){readiness, spent, forgone, false, false});
}

TEST(a_call_waits_for_start_up_only_where_that_is_faster) {
    assert_true(decision_for(1, CUDA_COLD, 0, 0).offload);
    assert_true(decision_for(0.01, CUDA_READY, 0, 0).offload);
    assert_int_equal(decision_for(0.3, CUDA_COLD, 0, 0).reason, REASON_START_UP);
    assert_int_equal(decision_for(0.3, CUDA_STARTING, 0.1, 9).reason, REASON_START_UP);
    assert_true(decision_for(0.3, CUDA_STARTING, 0.5, 0).offload);
    assert_int_equal(decision_for(0.1, CUDA_STARTING, 0.6, 9).reason, REASON_START_UP);
    assert_int_equal(decision_for(0.3, CUDA_STARTING, 1.2, 9).reason, REASON_START_UP);
    assert_int_equal(decision_for(0.001, CUDA_READY, 9, 9).reason, REASON_CPU_FASTER);
}

TEST(a_solver_also_counts_the_wait_for_cusolver) {
    struct start_up cold = {.readiness = CUDA_COLD, .needs_cusolver = true}, half_way = cold;
    half_way.has_cublas = true;
    assert_true(route_by_cost((struct costs){{1, 0.002}}, cold).offload);
    assert_false(route_by_cost((struct costs){{0.7, 0.002}}, cold).offload);
    assert_true(route_by_cost((struct costs){{0.4, 0.002}}, half_way).offload);
    assert_false(route_by_cost((struct costs){{0.1, 0.002}}, half_way).offload);
}

TEST(start_up_begins_once_a_gpu_would_clearly_gain) {
    assert_false(decision_for(0.3, CUDA_COLD, 0, 0).starts_cuda);
    assert_true(decision_for(0.3, CUDA_COLD, 0, 0.01).starts_cuda);
    assert_true(decision_for(0.01, CUDA_COLD, 0, 0.2).starts_cuda);
    assert_false(decision_for(0.1, CUDA_COLD, 0, 0.01).starts_cuda);
    assert_false(decision_for(0.01, CUDA_STARTING, 0, 4).starts_cuda);
    assert_false(decision_for(0.001, CUDA_COLD, 0, 4).starts_cuda);
}

static struct call solver_of(enum operation op, int64_t m, int64_t n, int64_t k) {
    return (struct call){op, TYPE_D, .m = m, .n = n, .k = k, .wants_vectors = true};
}

/* The times are OpenBLAS's, on the 16 cores of a Xeon. */
TEST(solvers_are_rated_near_what_a_real_library_takes) {
    const struct {
        struct call call;
        double seconds;
    } measured[] = {
        {solver_of(OP_gesdd, 1500, 1500, 1500), 0.918},
        {solver_of(OP_gesdd, 4000, 4000, 4000), 8.78},
        {solver_of(OP_gesdd, 128, 200000, 128), 2.74},
        {solver_of(OP_syevd, 2000, 2000, 2000), 0.694},
        {solver_of(OP_getrf, 8000, 8000, 8000), 0.927},
        {solver_of(OP_geqrf, 8000, 8000, 8000), 3.37},
        {solver_of(OP_getrs, 8000, 8000, 1), 0.0395},
    };
    for (size_t i = 0; i < COUNT_OF(measured); i++) {
        double ratio = cpu_rated_seconds(&measured[i].call, server()->rating) / measured[i].seconds;
        assert_true(ratio > 0.5 && ratio < 1.2);
    }
}

TEST(a_slow_library_is_expected_to_be_slow_at_other_routines) {
    struct world *world = server();
    struct call product = call_of(OP_GEMM, 1000, 1000, 1000, 0),
                lu = solver_of(OP_getrf, 4000, 4000, 4000);
    struct costs rated = rated_in(world, &lu);
    world->cpu_flops = 50e9;
    history_add(&world->history, &product, rated_in(world, &product), PATH_CPU,
                truth_in(world, &product).of[PATH_CPU]);
    assert_true(history_predict(&world->history, &lu, rated).of[PATH_CPU] > 5 * rated.of[PATH_CPU]);
}

static bool offloads_first_solve(struct world *world, enum operation op, int64_t n, int64_t sides) {
    struct call call = {.op = op, .type = TYPE_D, .m = n, .n = n, .k = sides};
    return route_by_cost(history_predict(&world->history, &call, rated_in(world, &call)),
                         (struct start_up){.readiness = CUDA_READY})
        .offload;
}

TEST(a_first_solve_is_offloaded_where_staging_beats_one_core) {
    const enum operation solves[] = {OP_getrs, OP_potrs, OP_trtrs};
    for (size_t i = 0; i < COUNT_OF(solves); i++) {
        struct world *world = server();
        assert_true(offloads_first_solve(world, solves[i], 12000, 1));
        assert_true(offloads_first_solve(world, solves[i], 12000, 20));
        assert_false(offloads_first_solve(world, solves[i], 1000, 1));
        world->link = 6e9;
        assert_false(offloads_first_solve(world, solves[i], 12000, 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_right_on_a_server),
        cmocka_unit_test(it_is_right_on_a_laptop_with_weak_double_precision_and_a_slow_link),
        cmocka_unit_test(a_single_threaded_library_is_found_out_by_one_call),
        cmocka_unit_test(a_busy_gpu_is_left_alone_until_it_is_free_again),
        cmocka_unit_test(a_cpu_that_gets_its_threads_back_gets_its_calls_back),
        cmocka_unit_test(a_call_waits_for_start_up_only_where_that_is_faster),
        cmocka_unit_test(a_solver_also_counts_the_wait_for_cusolver),
        cmocka_unit_test(start_up_begins_once_a_gpu_would_clearly_gain),
        cmocka_unit_test(solvers_are_rated_near_what_a_real_library_takes),
        cmocka_unit_test(a_slow_library_is_expected_to_be_slow_at_other_routines),
        cmocka_unit_test(a_first_solve_is_offloaded_where_staging_beats_one_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
