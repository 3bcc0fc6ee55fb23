#include "base/value/json_scanner.h"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

/* Reads the uXXXX that follows a backslash. Returns -1 if it is malformed. */
static UChar32 scan_code_unit(Scanner *input) {
    UChar32 unit = scan_char(input, 'u') ? 0 : -1;
    for (int i = 0; i < 4 && unit >= 0; i++) {
        int digit = scan_hex_digit(input);
        unit = digit < 0 ? -1 : unit * 16 + digit;
    }
    return unit;
}

/* Reads the escape that follows a backslash, and combines a surrogate pair. Returns -1 if it is malformed. */
static UChar32 scan_escape(Scanner *input) {
    static const char ESCAPES[] = "\"\\/bfnrt", CHARACTERS[] = "\"\\/\b\f\n\r\t";
    const char *escape = memchr(ESCAPES, scanner_peek(input), sizeof ESCAPES - 1);
    if (escape) {
        input->next++;
        return CHARACTERS[escape - ESCAPES];
    }
    UChar32 lead = scan_code_unit(input);
    Scanner lookahead = *input;
    UChar32 trail = U16_IS_LEAD((uint32_t)lead) && scan_char(&lookahead, '\\') ? scan_code_unit(&lookahead) : -1;
    if (!U16_IS_TRAIL((uint32_t)trail))
        return lead;
    *input = lookahead;
    return U16_GET_SUPPLEMENTARY(lead, trail);
}

static void append_code_point(Buffer *out, UChar32 code_point) {
    uint8_t bytes[U8_MAX_LENGTH];
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, (uint32_t)code_point);
    buffer_add(out, bytes, size);
}

const char *json_scan_string(Scanner *input, JsonStringRules rules, Buffer *out) {
    uint8_t min_byte = rules.allows_control_characters ? 1 : ' ';
    for (;;) {
        const char *start = input->next;
        while ((uint8_t)scanner_peek(input) >= min_byte && *input->next != '"' && *input->next != '\\')
            input->next++;
        if (out)
            buffer_add(out, start, (size_t)(input->next - start));
        if (scan_char(input, '"'))
            return nullptr;
        if (!scan_char(input, '\\'))
            return scanner_is_at_end(input) ? "a string is unterminated" : "a control character is not escaped";
        UChar32 code_point = scan_escape(input);
        if (code_point < 0)
            return "invalid escape sequence";
        if (rules.requires_storable_text && (code_point == 0 || U_IS_SURROGATE((uint32_t)code_point)))
            return code_point ? "a surrogate escape is unpaired" : "jsonb cannot store \\u0000";
        if (out)
            append_code_point(out, code_point);
    }
}

void json_skip_string(Scanner *input) {
    while (!scanner_is_at_end(input) && !scan_char(input, '"'))
        input->next += *input->next == '\\' && scanner_count_remaining(*input) > 1 ? 2 : 1;
}
