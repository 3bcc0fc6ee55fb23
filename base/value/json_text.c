#include "base/value/json_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/core/text.h"
#include "base/value/json_scanner.h"
#include "base/value/numeric.h"

/* The offsets, in the output, of one member of an unfinished object: its unescaped key, followed by its value. */
typedef struct {
    size_t start, key_size, end;
} ObjectMember;

typedef struct {
    Scanner input;
    Buffer *out;    /* nullptr to validate without output */
    Buffer members; /* a stack of ObjectMember */
    Buffer scratch;
    bool is_jsonb, is_canonical;
    const char *cause;
} JsonParser;

static bool parse_value(JsonParser *parser, int depth);

static bool set_error(JsonParser *parser, const char *cause) {
    parser->cause = scanner_is_at_end(&parser->input) ? "unexpected end of input" : cause;
    return false;
}

static void append_output(Buffer *out, const void *text, size_t size) {
    if (out)
        buffer_add(out, text, size);
}

static bool scan_punctuation(Scanner *input, char expected) {
    json_skip_whitespace(input);
    return scan_char(input, expected);
}

/* Starts after the opening quote. */
static bool read_string(JsonParser *parser, Buffer *out) {
    const char *cause =
        json_scan_string(&parser->input, (JsonStringRules){.requires_storable_text = parser->is_jsonb}, out);
    return !cause || set_error(parser, cause);
}

static bool parse_string(JsonParser *parser) {
    parser->scratch.size = 0;
    if (!read_string(parser, parser->out ? &parser->scratch : nullptr))
        return false;
    if (parser->out)
        text_append_json_string(parser->out, parser->scratch.data, parser->scratch.size);
    return true;
}

static void append_number(JsonParser *parser, Decimal *number, Scanner source_text) {
    int64_t highest_power, lowest_power;
    decimal_get_digit_range(number, &highest_power, &lowest_power);
    /* A large exponent is not expanded, so that the output size stays proportional to the input size. */
    if (llabs(number->exponent) >= (parser->is_canonical ? MAX_DECIMAL_EXPONENT : 1000)) {
        buffer_add(parser->out, source_text.next, scanner_count_remaining(source_text));
    } else if (parser->is_canonical) {
        number->exponent -= lowest_power;
        decimal_print(parser->out, number, 0);
        if (lowest_power)
            buffer_printf(parser->out, "e%" PRId64, lowest_power);
    } else {
        decimal_print(parser->out, number, decimal_get_scale(number));
    }
}

static bool parse_number(JsonParser *parser) {
    Scanner lookahead = parser->input;
    Decimal number;
    if (scanner_peek(&lookahead) == '+' || !scan_decimal(&lookahead, '.', &number) ||
        scanner_is_at_end(&number.integer_part))
        return set_error(parser, "a value is expected");
    bool has_empty_fraction = number.fraction.next != number.integer_part.end && scanner_is_at_end(&number.fraction);
    if (has_empty_fraction || (*number.integer_part.next == '0' && scanner_count_remaining(number.integer_part) > 1))
        return set_error(parser, "invalid number syntax");
    if (parser->is_jsonb && !numeric_can_hold(&number))
        return set_error(parser, "a number exceeds the range of jsonb");
    if (parser->out)
        append_number(parser, &number, (Scanner){parser->input.next, lookahead.next});
    parser->input = lookahead;
    return true;
}

static bool parse_array(JsonParser *parser, int depth) {
    append_output(parser->out, "[", 1);
    for (bool is_first = true; !scan_punctuation(&parser->input, ']'); is_first = false) {
        if (!is_first && !scan_char(&parser->input, ','))
            return set_error(parser, "a comma or ] is expected");
        append_output(parser->out, ", ", is_first ? 0 : 2);
        if (!parse_value(parser, depth))
            return false;
    }
    append_output(parser->out, "]", 1);
    return true;
}

/* Shorter keys first, as in jsonb. */
static int compare_keys(const ObjectMember *first, const ObjectMember *second, const uint8_t *output) {
    if (first->key_size != second->key_size)
        return first->key_size < second->key_size ? -1 : 1;
    return memcmp(output + first->start, output + second->start, first->key_size);
}

static int compare_members(const void *first, const void *second, void *output) {
    const ObjectMember *first_member = first, *second_member = second;
    int order = compare_keys(first_member, second_member, output);
    return order ? order : (first_member->start > second_member->start) - (first_member->start < second_member->start);
}

/* Replaces the members in the output with the sorted object. Among duplicate keys, the last one is kept. */
static void close_object(JsonParser *parser, size_t members_offset) {
    Buffer *out = parser->out, *object = &parser->scratch;
    ObjectMember *members = (ObjectMember *)(parser->members.data + members_offset);
    size_t count = (parser->members.size - members_offset) / sizeof *members, start = members[0].start;
    qsort_r(members, count, sizeof *members, compare_members, out->data);
    object->size = 0;
    for (const ObjectMember *member = members; member < members + count; member++) {
        if (member + 1 < members + count && compare_keys(member, member + 1, out->data) == 0)
            continue;
        buffer_add_text(object, object->size ? ", " : "{");
        text_append_json_string(object, out->data + member->start, member->key_size);
        buffer_add_text(object, ": ");
        size_t value_start = member->start + member->key_size;
        buffer_add(object, out->data + value_start, member->end - value_start);
    }
    buffer_add_byte(object, '}');
    out->size = start;
    buffer_add(out, object->data, object->size);
    parser->members.size = members_offset;
}

static size_t get_output_size(const JsonParser *parser) {
    return parser->out ? parser->out->size : 0;
}

static bool parse_object(JsonParser *parser, int depth) {
    if (scan_punctuation(&parser->input, '}')) {
        append_output(parser->out, "{}", 2);
        return true;
    }
    size_t members_offset = parser->members.size;
    do {
        ObjectMember member = {.start = get_output_size(parser)};
        if (!scan_punctuation(&parser->input, '"'))
            return set_error(parser, "a key in double quotes is expected");
        if (!read_string(parser, parser->out))
            return false;
        member.key_size = get_output_size(parser) - member.start;
        if (!scan_punctuation(&parser->input, ':'))
            return set_error(parser, "a colon is expected");
        if (!parse_value(parser, depth))
            return false;
        member.end = get_output_size(parser);
        append_output(parser->out ? &parser->members : nullptr, &member, sizeof member);
    } while (scan_punctuation(&parser->input, ','));
    if (!scan_char(&parser->input, '}'))
        return set_error(parser, "a comma or } is expected");
    if (parser->out)
        close_object(parser, members_offset);
    return true;
}

static bool parse_value(JsonParser *parser, int depth) {
    static const char *const LITERALS[] = {"true", "false", "null"};
    Scanner *input = &parser->input;
    if (scan_punctuation(input, '"'))
        return parse_string(parser);
    if (scanner_peek(input) == '[' || scanner_peek(input) == '{') {
        static_assert(MAX_JSON_DEPTH == 1000, "the message states the limit");
        if (depth == MAX_JSON_DEPTH)
            return set_error(parser, "nesting exceeds the limit of 1000 levels");
        return *input->next++ == '[' ? parse_array(parser, depth + 1) : parse_object(parser, depth + 1);
    }
    for (size_t i = 0; i < COUNT_OF(LITERALS); i++) {
        size_t length = strlen(LITERALS[i]);
        if (scanner_count_remaining(*input) >= length && memcmp(input->next, LITERALS[i], length) == 0) {
            append_output(parser->out, LITERALS[i], length);
            input->next += length;
            return true;
        }
    }
    return parse_number(parser);
}

static bool parse_document(JsonParser *parser, Bytes text) {
    parser->input = scanner_from_bytes(text.data, text.size);
    bool is_valid = parse_value(parser, 0);
    buffer_free(&parser->members);
    buffer_free(&parser->scratch);
    if (!is_valid)
        return false;
    json_skip_whitespace(&parser->input);
    return scanner_is_at_end(&parser->input) || set_error(parser, "unexpected text follows the value");
}

bool json_text_check(Bytes text, bool is_jsonb, Error *error) {
    JsonParser parser = {.is_jsonb = is_jsonb};
    return parse_document(&parser, text) || fail(error, ERROR_RECORD, "invalid JSON at byte %zu: %s",
                                                 text.size - scanner_count_remaining(parser.input) + 1, parser.cause);
}

static void normalize_json(Buffer *out, Bytes text, bool is_canonical) {
    size_t start = out->size;
    JsonParser parser = {.out = out, .is_canonical = is_canonical};
    if (!parse_document(&parser, text)) {
        out->size = start;
        buffer_add(out, text.data, text.size);
    }
}

void json_text_print_as_jsonb(Buffer *out, Bytes text) {
    normalize_json(out, text, false);
}

void json_text_canonicalize(Buffer *out, Bytes text) {
    normalize_json(out, text, true);
}
