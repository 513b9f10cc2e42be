#include "shim/dispatch/residency.h"

#include "core/call/lapack.h"
#include "core/os/pages.h"
#include "policy/config/layers.h"
#include "shim/plan/plan.h"
#include "shim/runtime/calibration.h"

#define MARGIN 1.1
#define LONGEST_GEMM_EDGE ((int64_t)1 << 26) /* a copy's pitch must fit an int */

/* The other routes round differently, so with `reproducible` nothing is resident. */
static bool settings_allow(const struct call *call) {
    return setting_of(KEY_RESIDENT, call)->number == KEEP_AUTO &&
           !setting_of(KEY_REPRODUCIBLE, call)->is_set &&
           (call_family(call) == FAMILY_VECTOR || call_is_lapack(call) ||
            (setting_of(KEY_ENGINE, call)->number == ENGINE_TILES &&
             !setting_of(KEY_CPU_SHARE, call)->millionths));
}

static bool can_be_resident(const struct call *call, enum operand operand) {
    if (call_is_lapack(call))
        return operand == OPERAND_A && call_substitutes(call);
    if (call->op == OP_GEMM)
        return !call_repeats_input(call);
    return operand == OPERAND_A && call_family(call) != FAMILY_TRIANGULAR;
}

bool prospect_exists(const struct call *call, enum operand operand) {
    struct rect rect = call_operand_rect(call, operand);
    bool is_general = call->op == OP_GEMM || call->op == OP_GEMV;
    return can_be_resident(call, operand) &&
           max64(rect.rows.count, rect.cols.count) <=
               (is_general ? LONGEST_GEMM_EDGE : PLAN_LONGEST_EDGE) &&
           call_operand_bytes(call, operand) >= LEAST_KEPT_BYTES && settings_allow(call);
}

static struct prospect prospect_of(const struct call *call, enum operand operand,
                                   struct experience *experience, struct costs floors) {
    struct call work = call_as_level_3(call);
    /* The seal on a matrix that lies among the output would never hold. */
    if (!prospect_exists(call, operand) || spans_meet(call_operand_addresses(&work, operand),
                                                      call_operand_addresses(&work, OPERAND_C)))
        return (struct prospect){0};
    floors.of[WAY_RESIDENT] = speeds_resident_seconds(call, operand);
    if (!experience)
        floors.of[WAY_GPU] = speeds_rated_seconds(call, true);
    struct costs costs = cost_predict(experience, call, floors);
    double seconds = costs.of[WAY_RESIDENT];
    double otherwise =
        experience ? smaller(costs.of[WAY_CPU], costs.of[WAY_GPU]) : costs.of[WAY_GPU];
    if (seconds * MARGIN >= otherwise)
        return (struct prospect){0};
    double price = speeds_upload_seconds(call_operand_bytes(&work, operand));
    struct habit habit = habits_note(&work, operand, otherwise - seconds, price);
    return (struct prospect){habit, floors.of[WAY_RESIDENT], seconds,
                             habit.stage == HABIT_EARNED ? habit.id : 0};
}

struct prospect prospect_best(const struct call *call, struct experience *experience,
                              struct costs floors) {
    struct prospect a = prospect_of(call, OPERAND_A, experience, floors),
                    b = prospect_of(call, OPERAND_B, experience, floors);
    if (!a.habit.id || !b.habit.id)
        return a.habit.id ? a : b;
    struct prospect quicker = a.seconds <= b.seconds ? a : b,
                    slower = a.seconds <= b.seconds ? b : a;
    if (quicker.habit.stage >= slower.habit.stage)
        return quicker;
    if (slower.seconds <= quicker.seconds * MARGIN)
        return slower;
    slower.to_test = quicker.to_test ? quicker.to_test : slower.to_test;
    return quicker.habit.stage >= HABIT_STEADY ? quicker : slower;
}
