/* Converts the input to every type. An accepted value must round-trip through text. */
#include <stdlib.h>

#include "base/core/text.h"
#include "base/value/value.h"

static const Type TEXT = {.kind = TYPE_TEXT};

static void check_round_trip(Arena *arena, Value text, Type type, const ParseOptions *parse_options) {
    Value value, reparsed;
    Error error;
    if (!value_convert(arena, TEXT, text, type, parse_options, &value, &error))
        return;
    Buffer out = {};
    value_canonicalize(&out, type, value);
    out.size = 0;
    value_format(&out, type, value);
    Value formatted = {(const uint8_t *)buffer_get_cstring(&out), (int32_t)out.size};
    if (!value_convert(arena, TEXT, formatted, type, &(ParseOptions){}, &reparsed, &error) ||
        !value_equal(type, value, reparsed))
        abort();
    buffer_free(&out);
    for (TypeKind kind = 0; kind < TYPE_KIND_COUNT; kind++)
        (void)value_convert(arena, type, value, (Type){kind, type.is_array, text.size % 2 * 5}, parse_options,
                            &reparsed, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!text_is_valid_utf8_without_nul(data, size))
        return 0;
    Arena arena = {};
    ParseOptions parse_options = {.decimal_comma = size % 3 == 1, .epoch_per_second = size % 3 == 2 ? 1000 : 0};
    for (TypeKind kind = 0; kind < TYPE_KIND_COUNT; kind++) {
        check_round_trip(&arena, (Value){data, (int32_t)size}, (Type){.kind = kind}, &parse_options);
        check_round_trip(&arena, (Value){data, (int32_t)size}, (Type){.kind = kind, .is_array = true}, &parse_options);
    }
    arena_free(&arena);
    return 0;
}
