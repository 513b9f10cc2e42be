/* Tests the copies between a matrix and a staging slot, and the exponent scan. */
#include "core/util/scan.h"
#include "shim/staging/pack.h"
#include "tests/unit/unit.h"

enum { BUFFER_BYTES = 1 << 15, ELEMENT = 8 };

static bool is_copied(const struct copy *copy, size_t byte, size_t column) {
    int64_t row = (int64_t)(byte / ELEMENT), diagonal = copy->diagonal_row + (int64_t)column;
    if (copy->triangle.uplo && row == diagonal)
        return !copy->triangle.without_diagonal;
    return !copy->triangle.uplo || (copy->triangle.uplo == 'L') == (row > diagonal);
}

TEST(pieces_copy_exactly_the_bytes_that_they_should) {
    static char matrix[BUFFER_BYTES], slot[BUFFER_BYTES], expected[BUFFER_BYTES];
    for (int trial = 0; trial < 500; trial++) {
        for (size_t i = 0; i < BUFFER_BYTES; i++) {
            matrix[i] = (char)(i % 113);
            slot[i] = (char)-(i % 127 + 1);
        }
        size_t rows = (size_t)draw(50) + 1, first = (size_t)draw((int64_t)rows);
        size_t shift = (size_t)draw(8) * ELEMENT;
        struct copy copy = {
            .matrix = matrix + shift,
            .slot = slot,
            .pitch = (rows + (size_t)draw(2) * 3) * ELEMENT,
            .column_bytes = rows * ELEMENT,
            .columns = rows - first,
            .into_matrix = draw(2),
            .type = TYPE_D,
            .triangle = {"LU\0"[draw(4)], draw(2), false},
            .diagonal_row = draw(100) - 50,
        };
        const char *written = copy.into_matrix ? matrix : slot;
        memcpy(expected, written, BUFFER_BYTES);
        for (size_t i = 0; i < copy.column_bytes * copy.columns; i++) {
            size_t column = i / copy.column_bytes, byte = i % copy.column_bytes;
            size_t at = shift + column * copy.pitch + byte;
            if (is_copied(&copy, byte, column) && copy.into_matrix)
                expected[at] = slot[i];
            else if (is_copied(&copy, byte, column))
                expected[i] = matrix[at];
        }

        for (int64_t start = 0, end, all = (int64_t)(copy.column_bytes * copy.columns); start < all;
             start = end) {
            end = min64(start + 1 + draw(900), all);
            copy_range(&copy, (size_t)start, (size_t)end);
        }
        assert_memory_equal(written, expected, BUFFER_BYTES);
    }
}

TEST(the_top_exponent_is_found_at_any_place_in_any_length) {
    for (enum element type = TYPE_S; type <= TYPE_D; type++) {
        int of_one = exponent_of_infinity(type) / 2;
        for (int64_t count = 1; count < 30; count++) {
            for (int64_t place = 0; place <= count; place++) {
                double reals[30];
                for (int64_t i = 0; i <= count; i++)
                    real_store(type, reals, i, i == place ? -8 : 1.9);
                assert_int_equal(
                    elements_top_exponent(type, reals, (size_t)count * element_size(type)),
                    of_one + (place < count ? 3 : 0));
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_top_exponent_is_found_at_any_place_in_any_length),
        cmocka_unit_test(pieces_copy_exactly_the_bytes_that_they_should),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
