#include "codecs/json/exact_json.h"

#include "base/value/json_scanner.h"

static const char NUMBER_CHARACTERS[] = "0123456789+-.eE";

/* Replaces each number in the valid JSON `text` with its offset, because jansson would round it to a double. */
static void replace_numbers(const char *text, size_t size, Buffer *out) {
    for (Scanner input = scanner_from_bytes(text, size); !scanner_is_at_end(&input);) {
        const char *start = input.next++;
        if (*start == '-' || ascii_is_digit(*start)) {
            input.next = start + strspn(start, NUMBER_CHARACTERS);
            buffer_printf(out, "%td", start - text);
            continue;
        }
        if (*start == '"')
            json_skip_string(&input);
        buffer_add(out, start, (size_t)(input.next - start));
    }
}

bool exact_json_parse(const char *text, size_t size, ExactJson *json, Error *error) {
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;
    json_error_t parse_error;
    /* Validate the original text first, so that the error has its column, and replace_numbers gets valid JSON. */
    json_t *checked = json_loadb(text, size, flags | JSON_DECODE_INT_AS_REAL, &parse_error);
    if (!checked) {
        error_set(error, ERROR_RECORD, "not valid JSON at column %d: %s", parse_error.column, parse_error.text);
        return fail_with_hint(error, "Write one complete JSON object on each line.");
    }
    json_decref(checked);
    Buffer replaced = {};
    replace_numbers(text, size, &replaced);
    *json = (ExactJson){json_loadb((const char *)replaced.data, replaced.size, flags, &parse_error), text};
    buffer_free(&replaced);
    return json->root || fail(error, ERROR_RECORD, "not valid JSON: %s", parse_error.text);
}

Bytes exact_json_get_scalar(const ExactJson *json, const json_t *value) {
    if (json_is_string(value))
        return (Bytes){(const uint8_t *)json_string_value(value), json_string_length(value)};
    if (json_is_boolean(value))
        return bytes_from_cstring(json_is_true(value) ? "true" : "false");
    if (!json_is_integer(value))
        return (Bytes){};
    const char *number = json->text + json_integer_value(value);
    return (Bytes){(const uint8_t *)number, strspn(number, NUMBER_CHARACTERS)};
}
