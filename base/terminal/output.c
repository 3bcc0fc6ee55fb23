#include "base/terminal/output.h"

#include <stdio.h>

#include "base/core/text.h"

void output_print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Buffer text = {}, escaped = {};
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_append_escaped(&escaped, text.data, text.size);
    puts(buffer_get_cstring(&escaped));
    buffer_free(&escaped);
    buffer_free(&text);
}

void output_print_block(const char *indent, const char *text, const char *suffix) {
    for (const char *line = text; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        output_print_line("%s%.*s%s", indent, length, line, line[length] && line[length + 1] ? "" : suffix);
        line += length;
    }
}

void output_print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY);
    putchar('\n');
    json_decref(value);
}

json_t *json_from_text(const char *text) {
    if (!text)
        return json_null();
    Buffer sanitized = {};
    text_sanitize_utf8(&sanitized, (const uint8_t *)text, strlen(text));
    json_t *value = json_string(buffer_get_cstring(&sanitized));
    buffer_free(&sanitized);
    return value;
}

json_t *json_from_instant(Instant instant) {
    if (instant == INSTANT_NONE)
        return json_null();
    ShortString result = instant_format(instant);
    char *space = strchr(result.text, ' '), *zone = strchr(result.text, '+');
    if (space && zone && strcmp(zone, "+00") == 0) {
        *space = 'T';
        memcpy(zone, "Z", 2);
    }
    return json_string(result.text);
}

ShortString format_duration(int64_t microseconds) {
    static const struct {
        int64_t length_us;
        char symbol;
    } UNITS[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {SECOND, 's'}};
    ShortString result;
    size_t i = 0;
    microseconds = microseconds < 0 ? 0 : microseconds;
    while (i + 1 < COUNT_OF(UNITS) && microseconds < UNITS[i].length_us)
        i++;
    long long unit_count = microseconds / UNITS[i].length_us;
    if (i + 1 == COUNT_OF(UNITS))
        snprintf(result.text, sizeof result.text, "%llds", unit_count);
    else
        snprintf(result.text, sizeof result.text, "%lld%c %lld%c", unit_count, UNITS[i].symbol,
                 (long long)(microseconds % UNITS[i].length_us / UNITS[i + 1].length_us), UNITS[i + 1].symbol);
    return result;
}

ShortString format_count(int64_t number) {
    ShortString result = {};
    char digits[24], *out = result.text;
    int length = snprintf(digits, sizeof digits, "%lld", (long long)number);
    for (int i = 0; i < length; i++) {
        if (i > (number < 0) && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}
