/* The canonical form of valid JSON must be valid JSON, and equal to the original. */
#include <stdlib.h>

#include "base/core/text.h"
#include "base/value/json_text.h"
#include "base/value/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes text = {data, size};
    Buffer canonical = {};
    json_text_canonicalize(&canonical, text);
    Error error;
    if (text_is_valid_utf8_without_nul(data, size) && json_text_check(text, true, &error)) {
        Value original = {data, (int32_t)size}, canonical_value = {canonical.data, (int32_t)canonical.size};
        if (!json_text_check((Bytes){canonical.data, canonical.size}, true, &error) ||
            !value_equal((Type){.kind = TYPE_JSON}, original, canonical_value))
            abort();
    }
    buffer_free(&canonical);
    return 0;
}
