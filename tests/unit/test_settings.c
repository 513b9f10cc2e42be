/* Tests how settings are parsed and layered, and the routes that they force. */
#include <stdio.h>

#include "policy/config/config_file.h"
#include "policy/config/layers.h"
#include "policy/config/text_file.h"
#include "policy/route.h"
#include "tests/unit/unit.h"

static struct value parsed(enum key key, const char *text) {
    struct value value;
    assert_true(key_parse(key, text, &value));
    return value;
}

static struct settings settings_from(const char *text) {
    char copy[256];
    snprintf(copy, sizeof copy, "%s", text);
    struct settings settings = {0};
    config_text_read(&settings, LAYER_USER, "test.conf", copy);
    return settings;
}

static int64_t tile_for(const struct settings *settings, enum operation op, enum element type) {
    return settings_value(settings, KEY_TILE, &(struct call){.op = op, .type = type})->number;
}

TEST(sizes_and_percentages) {
    assert_int_equal(parsed(KEY_DEVICE_MEMORY, "4096").number, 4096);
    assert_int_equal(parsed(KEY_DEVICE_MEMORY, "64m").number, 64 * MIB);
    assert_int_equal(parsed(KEY_DEVICE_MEMORY, "1.5 GiB").number, 1536 * MIB);
    assert_int_equal(parsed(KEY_DEVICE_MEMORY, "12.5%").millionths, 125000);
    assert_false(parsed(KEY_DEVICE_MEMORY, "AUTO").is_set);
}

TEST(durations) {
    assert_int_equal(parsed(KEY_IDLE_RELEASE, "250ms").number, 250000000);
    assert_int_equal(parsed(KEY_IDLE_RELEASE, "1.5").number, 1500000000);
    assert_int_equal(parsed(KEY_IDLE_RELEASE, "2 MIN").number, 120000000000);
    assert_true(parsed(KEY_IDLE_RELEASE, "never").is_set);
    assert_int_equal(parsed(KEY_IDLE_RELEASE, "never").number, 0);
}

TEST(numbers_in_any_usual_form) {
    const char *const thousandths[] = {"0.001", ".001", "0,001", "1e-3",
                                       "1E-03", "0.1%", "0,1 %", "+0.0010"};
    for (size_t i = 0; i < COUNT_OF(thousandths); i++)
        assert_int_equal(parsed(KEY_SPARSE_MAX_DENSITY, thousandths[i]).millionths, 1000);
    assert_int_equal(parsed(KEY_SPARSE_MAX_DENSITY, "1e-9").millionths, 1);
    assert_int_equal(parsed(KEY_MIN_SIZE, "4e3").number, 4000);
    assert_int_equal(parsed(KEY_MIN_SIZE, "4096.0").number, 4096);
    assert_int_equal(parsed(KEY_DEVICE_MEMORY, "2\u00A0GiB").number, 2048 * MIB);
}

TEST(words_for_on_and_off_are_never_file_names) {
    assert_false(parsed(KEY_TRACE, "0").is_set);
    assert_true(parsed(KEY_REPORT, "Yes").is_set);
    assert_null(parsed(KEY_REPORT, "1").path);
    assert_true(parsed(KEY_REPRODUCIBLE, "true").is_set);
    assert_true(parsed(KEY_PIN, "0").is_set);
    assert_false(parsed(KEY_RESIDENT, "on").is_set);
}

TEST(utf16_reads_as_utf8) {
    const unsigned char little[] = {0xFF, 0xFE, 'a', 0, 0xE9, 0, 0x3D, 0xD8, 0x00, 0xDE},
                        big[] = {0, 'a', 0x20, 0xAC};
    assert_string_equal(text_decode(little, sizeof little), "\uFEFFa\u00E9\U0001F600");
    assert_string_equal(text_decode(big, sizeof big), "a\u20AC");
}

TEST(lists_keep_order_and_repeats) {
    struct value gpus = parsed(KEY_GPUS, "2, 0 0");
    assert_int_equal(gpus.list_length, 3);
    assert_memory_equal(gpus.list, ((int[]){2, 0, 0}), 3 * sizeof(int));
    free(gpus.list);
}

TEST(bad_values_are_refused) {
    const struct {
        enum key key;
        const char *text;
    } bad[] = {
        {KEY_MODE, ""},
        {KEY_MODE, "gpus"},
        {KEY_PIN, "always"},
        {KEY_IDLE_RELEASE, "0"},
        {KEY_IDLE_RELEASE, "3 days"},
        {KEY_MIN_SIZE, "-1"},
        {KEY_MIN_SIZE, "1.5"},
        {KEY_MIN_SIZE, "4,000"},
        {KEY_MIN_SIZE, "4.000"},
        {KEY_MIN_SIZE, "1e99"},
        {KEY_CPU_SHARE, "1,000"},
        {KEY_CPU_SHARE, "."},
        {KEY_MIN_SIZE, "99999999999999999999"},
        {KEY_TILE, "65537"},
        {KEY_THREADS, "0"},
        {KEY_GPUS, "0,"},
        {KEY_GPUS, "0-3"},
        {KEY_GPUS, "4294967296"},
        {KEY_DEVICE_MEMORY, "0"},
        {KEY_DEVICE_MEMORY, "0.5"},
        {KEY_DEVICE_MEMORY, "2X"},
        {KEY_DEVICE_MEMORY, "0%"},
        {KEY_DEVICE_MEMORY, "99999999T"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(key_parse(bad[i].key, bad[i].text, &(struct value){0}));
}

TEST(files_read_the_same_however_they_were_typed) {
    const char *const texts[] = {
        "[dgemm]\ntile = 96\n",
        "[dgemm]\u00A0\n\u00A0tile\u00A0=\u00A0\u201C96\u201D\u00A0# wide",
        "[trsm]\nDGEMM_tile = 96",
        "\xEF\xBB\xBF[dgemm]\r\ntile=96\r\n",
        "[ DGEMM ] # mine\r\tTile:\t'96' ; wide",
        "# tile = 1\n[dgemm]\ntile = 2\ntile = \"96\"\n[nonsense]\ntile = 3\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct settings settings = settings_from(texts[i]);
        assert_int_equal(tile_for(&settings, OP_GEMM, TYPE_D), 96);
        assert_int_equal(tile_for(&settings, OP_GEMM, TYPE_S), 0);
    }
}

TEST(a_path_may_hold_comment_marks) {
    struct settings settings = settings_from("trace = /a#b;c # no\ntrace = \"/a #b\" # no\n");
    assert_string_equal(settings.latest->value.path, "/a #b");
    assert_string_equal(settings.latest->earlier->value.path, "/a#b;c");
}

TEST(the_narrower_scope_wins_within_a_layer_but_not_across_layers) {
    struct settings settings = settings_from("tile = 1\n[dgemm]\ntile = 3\n[gemm]\ntile = 2\n");
    assert_int_equal(tile_for(&settings, OP_GEMM, TYPE_D), 3);
    assert_int_equal(tile_for(&settings, OP_GEMM, TYPE_Z), 2);
    assert_int_equal(tile_for(&settings, OP_TRSM, TYPE_D), 1);

    settings_read_environment(&settings,
                              (char *[]){"BLASX_STRSM_TILE=5", "BLASX_TILE=4", "TILE=6", NULL});
    assert_int_equal(tile_for(&settings, OP_GEMM, TYPE_D), 4);
    assert_int_equal(tile_for(&settings, OP_TRSM, TYPE_S), 5);
}

TEST(the_shipped_file_states_every_default) {
    struct settings settings = {0};
    config_text_read(&settings, LAYER_SHIPPED, "blasx.conf",
                     text_file_read("blasx.conf", "the test"));
    for (enum key key = 0; key < KEY_COUNT; key++)
        assert_string_equal(settings_find(&settings, key, &(struct call){0})->text,
                            keys[key].default_word);
}

static enum reason reason_for(const char *text, int64_t m, int64_t n, int64_t k) {
    struct settings settings = settings_from(text);
    struct call call = {.type = TYPE_D,
                        .trans_a = 'N',
                        .trans_b = 'N',
                        .m = m,
                        .n = n,
                        .k = k,
                        .alpha = scalar_of(TYPE_D, 1),
                        .matrices = {{0, m}, {0, k + 1}, {0, m}}};
    struct decision decision = route_decide(&settings, &call, true);
    assert_int_equal(decision.offload,
                     decision.reason == REASON_LARGE || decision.reason == REASON_MODE_GPU);
    assert_int_equal(decision.is_by_cost, decision.offload && !*text);
    return decision.reason;
}

TEST(routes) {
    assert_int_equal(reason_for("", 128, 128, 128), REASON_LARGE);
    assert_int_equal(reason_for("", 128, 128, 127), REASON_SMALL);
    assert_int_equal(reason_for("", INT32_MAX, INT32_MAX, INT32_MAX), REASON_LARGE);
    assert_int_equal(reason_for("min_size = 100", 1000, 1000, 1), REASON_LARGE);
    assert_int_equal(reason_for("min_size = 100", 1000, 999, 1), REASON_SMALL);
    assert_int_equal(reason_for("min_size = 4000000", 9000, 9000, 9000), REASON_SMALL);
    assert_int_equal(reason_for("mode = cpu", 9000, 9000, 9000), REASON_MODE_CPU);
    assert_int_equal(reason_for("mode = gpu\nmin_size = 9", 1, 1, 1), REASON_MODE_GPU);
    assert_int_equal(reason_for("mode = gpu", 9, 9, 0), REASON_TRIVIAL);
    assert_int_equal(reason_for("mode = gpu", 9, -9, 9), REASON_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_and_percentages),
        cmocka_unit_test(durations),
        cmocka_unit_test(numbers_in_any_usual_form),
        cmocka_unit_test(words_for_on_and_off_are_never_file_names),
        cmocka_unit_test(utf16_reads_as_utf8),
        cmocka_unit_test(lists_keep_order_and_repeats),
        cmocka_unit_test(bad_values_are_refused),
        cmocka_unit_test(files_read_the_same_however_they_were_typed),
        cmocka_unit_test(a_path_may_hold_comment_marks),
        cmocka_unit_test(the_narrower_scope_wins_within_a_layer_but_not_across_layers),
        cmocka_unit_test(the_shipped_file_states_every_default),
        cmocka_unit_test(routes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
