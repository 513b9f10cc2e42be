#include "shim/memory/copy.h"

#include <stdint.h>
#include <string.h>

enum { CACHE_LINE = 64, PREFETCHED_BYTES = 1024 };

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <immintrin.h>

__attribute__((target("avx512f"))) static void stream_avx512(char *to, const char *from,
                                                             size_t bytes) {
    for (size_t i = 0; i < bytes; i += sizeof(__m512i))
        _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
}

static void stream_sse2(char *to, const char *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i += sizeof(__m128i))
        _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
}

/* Results go around the cache: an ordinary store first reads the line, which halves the speed. */
static void write_out(char *to, const char *from, size_t bytes) {
    size_t at = -(uintptr_t)to % CACHE_LINE;
    if (at > bytes)
        at = bytes;
    memcpy(to, from, at);
    size_t whole_lines = (bytes - at) / CACHE_LINE * CACHE_LINE;
    (__builtin_cpu_supports("avx512f") ? stream_avx512 : stream_sse2)(to + at, from + at,
                                                                      whole_lines);
    at += whole_lines;
    memcpy(to + at, from + at, bytes - at);
}

static void finish_writing(void) {
    _mm_sfence();
}

#else /* also under the sanitizers, which cannot see streaming stores */

static void write_out(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes);
}

static void finish_writing(void) {
}

#endif

static void clip_to_triangle(const struct triangle *triangle, size_t column, size_t *low,
                             size_t *high) {
    size_t diagonal = (triangle->first_column + column) * triangle->element_size;
    size_t skipped = triangle->without_diagonal ? triangle->element_size : 0;
    if (triangle->uplo == 'L' && *low < diagonal + skipped)
        *low = diagonal + skipped;
    if (triangle->uplo == 'U' && *high > diagonal + triangle->element_size - skipped)
        *high = diagonal + triangle->element_size - skipped;
}

/* The hardware's prefetcher cannot guess where the next column starts. */
static void prefetch_column(const char *column, size_t bytes) {
    for (size_t at = 0; at < bytes && at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch(column + at, 0, 2);
}

void copy_range(const struct copy *copy, size_t start, size_t end) {
    bool contiguous = copy->pitch == copy->column_bytes && !copy->triangle.uplo;
    size_t length = contiguous ? end : copy->column_bytes;
    for (size_t column = start / length; column * length < end; column++) {
        size_t offset = column * length;
        size_t low = start > offset ? start - offset : 0;
        size_t high = end - offset < length ? end - offset : length;
        clip_to_triangle(&copy->triangle, column, &low, &high);
        if (low >= high)
            continue;
        char *matrix = copy->matrix + column * copy->pitch, *slot = copy->slot + offset;
        if (copy->into_matrix) {
            write_out(matrix + low, slot + low, high - low);
            continue;
        }
        if (offset + length < end)
            prefetch_column(matrix + copy->pitch, length);
        memcpy(slot + low, matrix + low, high - low);
    }
    if (copy->into_matrix)
        finish_writing();
}
