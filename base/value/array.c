#include "base/value/array.h"

#include "base/core/text.h"
#include "base/value/binary.h"

constexpr int32_t MAX_ARRAY_DIMENSIONS = 6; /* PostgreSQL's MAXDIM */

typedef struct {
    int32_t count, lengths[MAX_ARRAY_DIMENSIONS], lower_bounds[MAX_ARRAY_DIMENSIONS];
} ArrayDimensions;

typedef struct {
    ArrayDimensions dimensions; /* `count` is 0 for an empty array */
    const uint8_t *next, *end;
} ElementIterator;

static ElementIterator iterate_elements(Value value) {
    ElementIterator elements = {
        {.count = load_int32(value.data)}, value.data + ARRAY_HEADER_BYTES, value.data + value.size};
    assert(elements.dimensions.count <= MAX_ARRAY_DIMENSIONS);
    for (int32_t i = 0; i < elements.dimensions.count; i++, elements.next += ARRAY_DIMENSION_BYTES) {
        elements.dimensions.lengths[i] = load_int32(elements.next);
        elements.dimensions.lower_bounds[i] = load_int32(elements.next + 4);
    }
    if (elements.next == elements.end)
        elements.dimensions.count = 0;
    return elements;
}

static Value read_next_element(ElementIterator *elements) {
    Value element = {elements->next + 4, load_int32(elements->next)};
    elements->next = element.data + (element.size > 0 ? element.size : 0);
    return element;
}

static void append_header(Buffer *out, const ArrayDimensions *dimensions, bool has_null, TypeKind kind) {
    buffer_add_int32(out, dimensions->count);
    buffer_add_int32(out, has_null);
    buffer_add_int32(out, (int32_t)type_get_oid(kind));
    for (int32_t i = 0; i < dimensions->count; i++) {
        buffer_add_int32(out, dimensions->lengths[i]);
        buffer_add_int32(out, dimensions->lower_bounds[i]);
    }
}

void value_array_canonicalize(Buffer *out, Type type, Value value) {
    ElementIterator elements = iterate_elements(value);
    append_header(out, &elements.dimensions, false, type_is_integer(type_get_element(type)) ? TYPE_INT8 : type.kind);
    while (elements.next < elements.end) {
        Value element = read_next_element(&elements);
        buffer_add_int32(out, SIZE_NULL);
        if (element.size < 0)
            continue;
        size_t start = out->size;
        value_canonicalize(out, type_get_element(type), element);
        store_int32(out->data + start - 4, (int32_t)(out->size - start));
    }
}

static bool needs_quotes(Scanner text) {
    for (const char *next = text.next; next < text.end; next++)
        if (ascii_is_space(*next) || strchr("{},\"\\", *next))
            return true;
    return scanner_is_at_end(&text) || scanner_equals_keyword(text, "null");
}

static void print_element(Buffer *out, Type type, Value element, Buffer *scratch) {
    if (element.size < 0) {
        buffer_add_text(out, "NULL");
        return;
    }
    scratch->size = 0;
    value_format(scratch, type, element);
    Scanner text = scanner_from_bytes(scratch->data, scratch->size);
    const char *quote = needs_quotes(text) ? "\"" : "";
    buffer_add_text(out, quote);
    for (const char *next = text.next; next < text.end; next++) {
        if (*next == '"' || *next == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, (uint8_t)*next);
    }
    buffer_add_text(out, quote);
}

static void print_dimension(Buffer *out, Type type, ElementIterator *elements, int32_t level, Buffer *scratch) {
    buffer_add_byte(out, '{');
    for (int32_t i = 0; level < elements->dimensions.count && i < elements->dimensions.lengths[level]; i++) {
        if (i)
            buffer_add_byte(out, ',');
        if (level + 1 < elements->dimensions.count)
            print_dimension(out, type, elements, level + 1, scratch);
        else
            print_element(out, type, read_next_element(elements), scratch);
    }
    buffer_add_byte(out, '}');
}

void value_array_format(Buffer *out, Type type, Value value) {
    ElementIterator elements = iterate_elements(value);
    const ArrayDimensions *dimensions = &elements.dimensions;
    bool has_explicit_bounds = false;
    for (int32_t i = 0; i < dimensions->count; i++)
        has_explicit_bounds = has_explicit_bounds || dimensions->lower_bounds[i] != 1;
    for (int32_t i = 0; has_explicit_bounds && i < dimensions->count; i++)
        buffer_printf(out, "[%d:%d]%s", dimensions->lower_bounds[i],
                      dimensions->lower_bounds[i] + (dimensions->lengths[i] - 1),
                      i + 1 == dimensions->count ? "=" : "");
    Buffer scratch = {};
    print_dimension(out, type_get_element(type), &elements, 0, &scratch);
    buffer_free(&scratch);
}

bool value_array_convert(Arena *arena, Type from, Value value, Type to, const ParseOptions *parse_options,
                         Value *result, Error *error) {
    ElementIterator elements = iterate_elements(value);
    Buffer out = {};
    append_header(&out, &elements.dimensions, load_int32(value.data + 4), to.kind);
    for (size_t element_number = 1; elements.next < elements.end; element_number++) {
        Value element = read_next_element(&elements);
        if (!value_convert(arena, type_get_element(from), element, type_get_element(to), parse_options, &element,
                           error)) {
            buffer_free(&out);
            return fail_with_context(error, "element %zu", element_number);
        }
        buffer_add_int32(&out, element.size);
        buffer_add(&out, element.data, element.size > 0 ? (size_t)element.size : 0);
    }
    return value_from_buffer(arena, &out, result, error);
}

typedef struct {
    Scanner input;
    ArrayDimensions dimensions; /* as parsed so far; a count or length of 0 is not yet known */
    Buffer elements;
    bool has_null;
} LiteralParser;

static bool parse_element(LiteralParser *parser) {
    Scanner *input = &parser->input;
    Buffer *out = &parser->elements;
    buffer_add_int32(out, SIZE_NULL);
    size_t start = out->size, trimmed_end = start;
    bool is_quoted = scan_char(input, '"'), has_escape = false;
    while (is_quoted ? !scan_char(input, '"') : scanner_peek(input) != ',' && scanner_peek(input) != '}') {
        bool is_escaped = scan_char(input, '\\');
        if (scanner_is_at_end(input) || (!is_quoted && !is_escaped && (*input->next == '"' || *input->next == '{')))
            return false;
        has_escape = has_escape || is_escaped;
        if (is_quoted || is_escaped || !ascii_is_space(*input->next))
            trimmed_end = out->size + 1;
        buffer_add_byte(out, (uint8_t)*input->next++);
    }
    if (!is_quoted && !has_escape &&
        scanner_equals_keyword(scanner_from_bytes(out->data + start, trimmed_end - start), "null")) {
        out->size = start;
        parser->has_null = true;
        return true;
    }
    out->size = trimmed_end;
    store_int32(out->data + start - 4, (int32_t)(trimmed_end - start));
    return is_quoted || trimmed_end > start;
}

/* Starts after the opening brace. `level` is the index of the dimension. */
static bool parse_dimension(LiteralParser *parser, int32_t level) {
    Scanner *input = &parser->input;
    ArrayDimensions *dimensions = &parser->dimensions;
    skip_whitespace(input);
    if (scan_char(input, '}'))
        return level == 0 && dimensions->count == 0;
    int32_t length = 0;
    do {
        skip_whitespace(input);
        if (scan_char(input, '{')) {
            if (level + 1 == (dimensions->count ? dimensions->count : MAX_ARRAY_DIMENSIONS) ||
                !parse_dimension(parser, level + 1))
                return false;
        } else {
            dimensions->count = dimensions->count ? dimensions->count : level + 1;
            if (dimensions->count != level + 1 || !parse_element(parser))
                return false;
        }
        length++;
        skip_whitespace(input);
    } while (scan_char(input, ','));
    if (!dimensions->lengths[level])
        dimensions->lengths[level] = length;
    return dimensions->lengths[level] == length && scan_char(input, '}');
}

static bool scan_bound(Scanner *input, int64_t *bound) {
    bool is_negative = scan_minus(input);
    if (!scan_number(input, 1, 10, bound) || *bound >= INT32_MAX)
        return false;
    *bound = is_negative ? -*bound : *bound;
    return true;
}

/* Parses the optional prefix, such as [0:2][1:3]=, of an array whose lower bounds are not 1. */
static bool parse_bounds(Scanner *input, ArrayDimensions *dimensions) {
    while (scan_char(input, '[')) {
        int64_t lower, upper;
        if (dimensions->count == MAX_ARRAY_DIMENSIONS || !scan_bound(input, &lower) || !scan_char(input, ':') ||
            !scan_bound(input, &upper) || !scan_char(input, ']') || upper < lower || upper - lower >= INT32_MAX)
            return false;
        dimensions->lower_bounds[dimensions->count] = (int32_t)lower;
        dimensions->lengths[dimensions->count++] = (int32_t)(upper - lower + 1);
    }
    return dimensions->count == 0 || scan_char(input, '=');
}

bool value_array_parse(Arena *arena, Value text, Value *result, Error *error) {
    LiteralParser parser = {.input = scanner_trim(scanner_from_bytes(text.data, (size_t)text.size)),
                            .dimensions.lower_bounds = {1, 1, 1, 1, 1, 1}};
    if (!parse_bounds(&parser.input, &parser.dimensions) || !scan_char(&parser.input, '{') ||
        !parse_dimension(&parser, 0) || !scanner_is_at_end(&parser.input)) {
        buffer_free(&parser.elements);
        error_set(error, ERROR_RECORD, "\"%s\" is not an array",
                  text_truncate_for_message(text.data, (size_t)text.size).text);
        return fail_with_hint(error, "Use PostgreSQL's array syntax, such as {1,2} or {\"a b\",NULL}.");
    }
    Buffer out = {};
    append_header(&out, &parser.dimensions, parser.has_null, TYPE_TEXT);
    buffer_add(&out, parser.elements.data, parser.elements.size);
    buffer_free(&parser.elements);
    return value_from_buffer(arena, &out, result, error);
}
