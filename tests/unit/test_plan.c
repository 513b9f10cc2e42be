/* Plays plans out on the CPU, in any order that their dependencies allow. */
#include <math.h>

#include "shim/cpu/builtin.h"
#include "shim/plan/plan.h"
#include "tests/unit/unit.h"

enum { LARGEST = 40, ELEMENTS = LARGEST * LARGEST };

struct machine {
    const struct call *call;
    char *arena;
    int64_t arena_bytes;
    int downloads[ELEMENTS];
};

static double *on_device(const struct machine *machine, struct place place, int64_t rows,
                         int64_t cols) {
    int64_t bytes = ((cols - 1) * place.ld + rows) * (int64_t)sizeof(double);
    assert_true(place.offset >= 0 && place.offset + bytes <= machine->arena_bytes);
    return (double *)(machine->arena + place.offset);
}

static bool is_referenced(const struct call *call, enum operand operand, int64_t row, int64_t col) {
    char uplo = call_operand_triangle(call, operand);
    return !uplo || (uplo == 'L' ? row >= col : row <= col);
}

static void play_transfer(struct machine *machine, const struct transfer *transfer, bool up) {
    struct rect rect = transfer->region.rect;
    double *device = on_device(machine, transfer->place, rect.rows.count, rect.cols.count);
    for (int64_t j = 0; j < rect.cols.count; j++) {
        for (int64_t i = 0; i < rect.rows.count; i++) {
            int64_t row = rect.rows.start + i, col = rect.cols.start + j;
            double *host =
                matrix_at(machine->call->matrices[transfer->region.operand], TYPE_D, row, col);
            double *there = &device[j * transfer->place.ld + i];
            if (!is_referenced(machine->call, transfer->region.operand, row, col))
                continue;
            *(up ? there : host) = *(up ? host : there);
            machine->downloads[col * LARGEST + row] += !up;
        }
    }
}

static void play_kernel(const struct machine *machine, const struct kernel *kernel) {
    struct call call = kernel->call;
    for (enum operand role = 0; role < OPERAND_COUNT; role++)
        call.matrices[role] =
            (struct matrix){machine->arena + kernel->places[role].offset, kernel->places[role].ld};
    assert_int_equal(call_invalid_argument(&call), 0);
    builtin_run(&call);
}

static bool can_start(const struct plan *plan, const size_t done[QUEUE_COUNT], size_t queue) {
    if (done[queue] == plan->queues[queue].count)
        return false;
    for (size_t other = 0; other < QUEUE_COUNT; other++)
        if (done[other] < plan->queues[queue].list[done[queue]].after[other])
            return false;
    return true;
}

/* One queue runs as far ahead as it can, which is when a missing dependency shows. */
static void play(struct machine *machine, const struct plan *plan) {
    machine->arena_bytes = plan->device_bytes;
    machine->arena =
        memset(test_malloc((size_t)plan->device_bytes), 0xFF, (size_t)plan->device_bytes);
    size_t done[QUEUE_COUNT] = {0};
    size_t favourite = (size_t)draw(QUEUE_COUNT), stride = draw(2) ? 1 : QUEUE_COUNT - 1;
    for (size_t tried = 0; tried < QUEUE_COUNT;) {
        size_t queue = (favourite + stride * tried++) % QUEUE_COUNT;
        if (!can_start(plan, done, queue))
            continue;
        const struct step *step = &plan->queues[queue].list[done[queue]++];
        if (queue < COMPUTE_QUEUE_COUNT)
            play_kernel(machine, &step->kernel);
        else
            play_transfer(machine, &step->transfer, queue == QUEUE_UPLOAD);
        tried = 0;
    }
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        assert_int_equal(done[queue], plan->queues[queue].count);
    test_free(machine->arena);
}

static struct call call_of(enum operation op, int64_t m, int64_t n, int64_t k, int beta) {
    struct call call = {
        .op = op,
        .type = TYPE_D,
        .trans_a = draw_letter("NT"),
        .trans_b = draw_letter("NT"),
        .side = draw_letter("LR"),
        .uplo = draw_letter("LU"),
        .diag = draw_letter("NU"),
        .m = m,
        .n = n,
        .k = k,
        .alpha = scalar_of(TYPE_D, 3),
        .beta = scalar_of(TYPE_D, beta),
    };
    static char nowhere[OPERAND_COUNT];
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        call.matrices[operand] = (struct matrix){&nowhere[operand], 0};
    call_complete_sizes(&call);
    return call;
}

static const enum operation real_operations[] = {OP_GEMM,  OP_GEMM, OP_GEMMT, OP_SYRK,
                                                 OP_SYR2K, OP_SYMM, OP_TRMM,  OP_TRSM};

static void check_random_plan(void) {
    static double data[OPERAND_COUNT][ELEMENTS], expected[ELEMENTS];
    struct call call = call_of(real_operations[draw(COUNT_OF(real_operations))], 1 + draw(LARGEST),
                               1 + draw(LARGEST), 1 + draw(LARGEST), (int)draw(3));
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        for (int i = 0; i < ELEMENTS; i++)
            data[operand][i] = (double)draw(1000) / 1000 / LARGEST + (i % (LARGEST + 1) == 0);
        call.matrices[operand] = (struct matrix){data[operand], LARGEST};
    }
    if (draw(3) == 0)
        call.matrices[OPERAND_B] = call.matrices[OPERAND_A];
    struct call whole = call;
    whole.matrices[OPERAND_C].data = memcpy(expected, data[OPERAND_C], sizeof expected);
    builtin_run(&whole);

    /* Rates from link-bound to compute-bound, so that every kind of layout is chosen. */
    struct plan_target target = {.memory = (6 * KIB) << draw(6),
                                 .tile = draw(9),
                                 .most_steps = 1000000,
                                 .flops = (double)(1 << draw(8)),
                                 .link_bytes_per_second = 16};
    struct machine machine = {.call = &call};
    size_t shares = plan_share_count(&call, target.tile, 1 + (size_t)draw(4));
    for (size_t i = 0; i < shares; i++) {
        struct plan plan;
        assert_true(plan_make(&call, plan_share(&call, i, shares), &target, &plan));
        assert_true(plan.device_bytes <= target.memory);
        play(&machine, &plan);
        plan_free(&plan);
    }
    for (int i = 0; i < ELEMENTS; i++) {
        assert_int_equal(machine.downloads[i],
                         i % LARGEST < call.m && i / LARGEST < call.n &&
                             is_referenced(&call, OPERAND_C, i % LARGEST, i / LARGEST));
        assert_true(fabs(data[OPERAND_C][i] - expected[i]) < 1e-13);
    }
}

TEST(random_plans_give_the_right_result_within_their_memory) {
    for (int trial = 0; trial < 5000; trial++)
        check_random_plan();
}

/* The elements that go up, for a call that is only planned. */
static int64_t elements_uploaded(struct call call, int64_t memory) {
    struct plan_target target = {
        .memory = memory, .most_steps = 400000, .flops = 56e12, .link_bytes_per_second = 38e9};
    struct plan plan;
    assert_true(plan_make(&call, plan_share(&call, 0, 1), &target, &plan));
    assert_true(plan.device_bytes <= memory);
    int64_t elements = 0;
    for (size_t i = 0; i < plan.queues[QUEUE_UPLOAD].count; i++) {
        struct rect rect = plan.queues[QUEUE_UPLOAD].list[i].transfer.region.rect;
        assert_true(rect.rows.count <= PLAN_LONGEST_EDGE);
        elements += rect.rows.count * rect.cols.count;
    }
    plan_free(&plan);
    return elements;
}

TEST(with_room_each_element_goes_up_once) {
    const int64_t memory = 65536 * MIB;
    const int64_t shapes[][3] = {{2048, 2048, 2048}, {7001, 7001, 7001},  {50000, 50000, 50000},
                                 {512, 512, 200000}, {3000000, 512, 512}, {16384, 16384, 256}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int64_t m = shapes[i][0], n = shapes[i][1], k = shapes[i][2];
        assert_int_equal(elements_uploaded(call_of(OP_GEMM, m, n, k, 0), memory), (m + n) * k);
        assert_int_equal(elements_uploaded(call_of(OP_GEMM, m, n, k, 1), memory),
                         (m + n) * k + m * n);
    }
    const int64_t n = 8192, panel = 512;
    assert_int_equal(elements_uploaded(call_of(OP_SYRK, 0, 512, 200000, 0), memory), 512 * 200000);
    assert_int_equal(elements_uploaded(call_of(OP_SYR2K, 0, n, n, 0), memory), 2 * n * n);
    assert_int_equal(elements_uploaded(call_of(OP_SYMM, n, n, n, 0), memory),
                     n * n + n * (n + panel) / 2);
    assert_int_equal(elements_uploaded(call_of(OP_TRMM, n, n, n, 0), memory),
                     n * n + n * (n + panel) / 2);
    assert_int_equal(elements_uploaded(call_of(OP_TRSM, n, n, n, 0), memory),
                     n * n + n * (n + panel) / 2);
}

TEST(a_tall_gram_matrix_goes_up_once_through_little_memory) {
    struct call call = call_of(OP_GEMM, 512, 512, 3000000, 0);
    call.trans_a = 'T';
    call.trans_b = 'N';
    call.matrices[OPERAND_B] = call.matrices[OPERAND_A];
    assert_int_equal(elements_uploaded(call, 64 * MIB), call.m * call.k);
}

TEST(short_of_memory_little_goes_up_twice) {
    const int64_t n = 16384;
    assert_true(elements_uploaded(call_of(OP_GEMM, n, n, n, 0), 2048 * MIB) <= 4 * n * n);
    assert_true(elements_uploaded(call_of(OP_TRSM, n, n, n, 0), 2048 * MIB) <= 3 * n * n);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_plans_give_the_right_result_within_their_memory),
        cmocka_unit_test(with_room_each_element_goes_up_once),
        cmocka_unit_test(a_tall_gram_matrix_goes_up_once_through_little_memory),
        cmocka_unit_test(short_of_memory_little_goes_up_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
