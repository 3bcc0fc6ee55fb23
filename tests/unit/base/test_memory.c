#include "tests/unit/base/testing.h"

static void allocations_are_aligned_and_keep_their_contents(void **) {
    Arena arena = {};
    uint8_t *allocations[200];
    for (size_t i = 0; i < COUNT_OF(allocations); i++) {
        allocations[i] = memset(arena_alloc(&arena, i * i + 1), (int)i, i * i + 1);
        assert_int_equal((uintptr_t)allocations[i] % 8, 0);
    }
    for (size_t i = 0; i < COUNT_OF(allocations); i++)
        assert_true(allocations[i][0] == i && allocations[i][i * i] == i);
    arena_reset(&arena);
    assert_int_equal(arena_get_used_bytes(&arena), 0);
    assert_ptr_equal(arena_alloc(&arena, 1), allocations[0]);
    arena_free(&arena);
}

static void arena_holds_growing_arrays_and_strings(void **) {
    Arena arena = {};
    size_t *items = nullptr, count = 0;
    for (size_t i = 0; i < 1000; i++)
        arena_append(&arena, items, count, i * 3);
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(items[i], i * 3);
    assert_string_equal(arena_printf(&arena, "%s-%d", arena_strndup(&arena, "abc", 2), 7), "ab-7");
    arena_free(&arena);
}

static void buffer_holds_text_and_big_endian_integers(void **) {
    Buffer buffer = {};
    assert_string_equal(buffer_get_cstring(&buffer), "");
    for (size_t i = 1; i < 300; i++) {
        buffer_printf(&buffer, "%c", 'x');
        assert_int_equal(strlen(buffer_get_cstring(&buffer)), i);
    }
    buffer.size = 0;
    buffer_add_int16(&buffer, -2);
    buffer_add_int32(&buffer, 0x01020304);
    buffer_add_int64(&buffer, INT64_MIN);
    assert_memory_equal(buffer.data, "\xFF\xFE\1\2\3\4\x80\0\0\0\0\0\0", 14);
    assert_true(load_int16(buffer.data) == -2 && load_int64(buffer.data + 6) == INT64_MIN);
    buffer_free(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_aligned_and_keep_their_contents),
        cmocka_unit_test(arena_holds_growing_arrays_and_strings),
        cmocka_unit_test(buffer_holds_text_and_big_endian_integers),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
