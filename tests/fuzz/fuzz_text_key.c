/* The input is a message key that a Kafka Connect converter may have printed: Struct{...} or JSON. Every parsed name
 * and value must be valid UTF-8 without NUL. */
#include <stdlib.h>

#include "base/core/text.h"
#include "codecs/debezium/text_key.h"

static void check_text(Value text) {
    if (text.size != SIZE_NULL && !text_is_valid_utf8_without_nul(text.data, (size_t)text.size))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!text_is_valid_utf8_without_nul(data, size))
        return 0;
    TextKeyParser parser = {};
    Arena arena = {};
    Change key;
    if (text_key_parse(&parser, (Bytes){data, size}, &arena, &key)) {
        for (size_t i = 0; i < key.row_schema->field_count; i++) {
            check_text(value_from_cstring(key.row_schema->fields[i].name));
            check_text(key.values[i]);
        }
    }
    arena_free(&arena);
    arena_free(&parser.arena);
    buffer_free(&parser.tokens);
    return 0;
}
