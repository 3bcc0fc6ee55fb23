#include "tests/unit/base/testing.h"

#include "base/core/text.h"

static void invalid_byte_is_detected_at_every_offset(void **) {
    static const uint8_t invalid_bytes[] = {0, 0x80, 0xC3, 0xFF};
    uint8_t text[40];
    memset(text, 1, sizeof text);
    for (size_t size = 0; size <= sizeof text; size++) {
        assert_true(text_is_valid_utf8_without_nul(text, size));
        for (size_t i = 0; i < size * COUNT_OF(invalid_bytes); i++) {
            text[i % size] = invalid_bytes[i / size];
            assert_false(text_is_valid_utf8_without_nul(text, size));
            text[i % size] = 0x7F;
        }
    }
}

static void malformed_utf8_is_rejected(void **) {
    static const char *const texts[] = {"é€😀", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(text_is_valid_utf8_without_nul((const uint8_t *)texts[i], strlen(texts[i])), i == 0);
}

static void text_is_sanitized_and_escaped(void **) {
    Buffer out = {};
    text_sanitize_utf8(&out, (const uint8_t *)"é\0z\xE2\x82", 6);
    assert_string_equal(buffer_get_cstring(&out), "é\uFFFDz\uFFFD");
    out.size = 0;
    static const char control_characters[] = "é\n\033[1m\xFF\xC2\x9B\xE2\x80\xAE\xE2\x80\xAC";
    text_append_escaped(&out, control_characters, sizeof control_characters);
    assert_string_equal(buffer_get_cstring(&out), "é\\n\\u001b[1m\\xff\\u009b\\u202e\\u202c\\u0000");
    out.size = 0;
    text_append_json_string(&out, "\"\\\t\1é", 6);
    assert_string_equal(buffer_get_cstring(&out), "\"\\\"\\\\\\t\\u0001é\"");
    buffer_free(&out);
}

static void truncated_text_is_valid_utf8(void **) {
    static const char text[] = "\xFFééééééééééééééééééééééééé";
    assert_string_equal(text_truncate_for_message(text, strlen(text)).text, "?éééééééééééééééééééé...");
}

static void closest_match_requires_a_small_edit_distance(void **) {
    static const char *const candidates[] = {"table", "topic", "updated_at", "key"};
    assert_string_equal(text_find_closest_match("tabel", candidates, 4), "table");
    assert_string_equal(text_find_closest_match("UpdatedAt", candidates, 4), "updated_at");
    assert_string_equal(text_find_closest_match("keys", candidates, 4), "key");
    assert_null(text_find_closest_match("colour", candidates, 4));
    assert_null(text_find_closest_match("", candidates, 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_byte_is_detected_at_every_offset),
        cmocka_unit_test(malformed_utf8_is_rejected),
        cmocka_unit_test(text_is_sanitized_and_escaped),
        cmocka_unit_test(truncated_text_is_valid_utf8),
        cmocka_unit_test(closest_match_requires_a_small_edit_distance),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
