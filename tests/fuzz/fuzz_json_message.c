/* The first byte selects the options. The rest is JSON messages, one on each line, which one decoder reads in order as
 * values and as keys. If the options say so, the first line is instead the JSON Schema of the others. The tokenizer
 * must accept what PostgreSQL's json type does, within the limits. */
#include <stdlib.h>

#include "base/core/text.h"
#include "base/value/json_text.h"
#include "codecs/decoder.h"
#include "codecs/json/tokens.h"
#include "tests/fuzz/format_values.h"

static bool load_schema(void *schema, const char *, Buffer *text, Error *) {
    buffer_add_text(text, schema);
    return true;
}

static void compare_tokenizer(Bytes line) {
    Buffer tokens = {};
    Error error, ignored;
    bool is_valid = json_tokenize(line, &tokens, &error);
    if (text_is_valid_utf8_without_nul(line.data, line.size) && !bytes_has_prefix(line, "\xEF\xBB\xBF") &&
        (is_valid || !strstr(error.message, "limit")) && is_valid != json_text_check(line, false, &ignored))
        abort();
    buffer_free(&tokens);
}

static void decode_line(Decoder *decoder, Bytes line, bool is_framed, Arena *arena) {
    static const uint8_t SCHEMA_ID[] = {0, 0, 0, 0, 1};
    const Header headers[] = {{"__debezium.oldkey", line},
                              {"__value_schema_id", {SCHEMA_ID, sizeof SCHEMA_ID}},
                              {"__key_schema_id", {SCHEMA_ID, sizeof SCHEMA_ID}}};
    Message message = {.key = line, .value = line, .headers = headers, .header_count = is_framed ? 3 : 1};
    Change change, key;
    Error error;
    if (decoder_decode_value(decoder, &message, arena, &change, &error))
        format_values(&change);
    if (decoder_decode_key(decoder, &message, arena, &key, &error) &&
        decoder_decode_old_key(decoder, &message, key.row_schema, arena, &change, &error))
        format_values(&change);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *paths[] = {"home.city"};
    static StatedField stated_fields[] = {{"tags", "text[]", nullptr}, {"zip", "text", "postcode"}};
    if (!size)
        return 0;
    DecoderOptions options = {.format = data[0] & 1 ? FORMAT_DEBEZIUM : FORMAT_FLAT,
                              .serialization = SERIALIZATION_JSON,
                              .key.framing = FRAMING_AS_VALUE,
                              .paths = paths,
                              .path_count = COUNT_OF(paths),
                              .reads_previous_values = true,
                              .reads_source_block = true,
                              .stated_fields = stated_fields,
                              .stated_field_count = COUNT_OF(stated_fields),
                              .unavailable_value = "P"};
    bool is_framed = data[0] & 2;
    Arena arena = {};
    char *lines = arena_strndup(&arena, data + 1, size - 1), *schema = is_framed ? strsep(&lines, "\n") : "{}";
    Registry *registry = registry_new(&(RegistryOptions){}, &(SchemaStore){.context = schema, .load = load_schema});
    Error error;
    Decoder *decoder = decoder_new(&options, registry, "topic", &error);
    if (!decoder)
        abort();
    while (lines) {
        const char *text = strsep(&lines, "\n");
        /* An exact allocation, so that a read past the end is detected. */
        Bytes line = {memcpy(must_realloc(nullptr, strlen(text)), text, strlen(text)), strlen(text)};
        compare_tokenizer(line);
        decode_line(decoder, line, is_framed, &arena);
        free((void *)line.data);
    }
    decoder_free(decoder);
    registry_free(registry);
    arena_free(&arena);
    return 0;
}
