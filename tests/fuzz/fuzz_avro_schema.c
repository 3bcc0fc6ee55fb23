/* The input is a schema, optionally followed by a NUL and a second schema that the first may reference. */
#include "codecs/datum.h"
#include "codecs/registry/schema_inline.h"

static void compile_schema(Bytes text) {
    static const Format FORMATS[] = {FORMAT_FLAT, FORMAT_DEBEZIUM};
    static const char *paths[] = {"a.b"};
    Arena arena = {};
    Error error;
    const AvroNode *root = avro_schema_parse(&arena, text, &error);
    for (size_t i = 0; root && i < COUNT_OF(FORMATS); i++) {
        DatumPlan plan;
        (void)datum_plan_compile(&plan, &arena, root,
                                 &(DecoderOptions){.format = FORMATS[i], .paths = paths, .path_count = 1}, &error);
    }
    if (root)
        avro_schema_compute_fingerprint(root);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes text = {data, strnlen((const char *)data, size)};
    compile_schema(text);
    if (text.size == size)
        return 0;
    Error error;
    Buffer inlined = {};
    json_t *schema = avro_schema_parse_json(text, &error), *referenced = json_array();
    json_array_append_new(referenced,
                          avro_schema_parse_json((Bytes){data + text.size + 1, size - text.size - 1}, &error));
    if (schema && schema_inline_references(schema, referenced, &inlined, &error))
        compile_schema((Bytes){inlined.data, inlined.size});
    json_decref(schema);
    json_decref(referenced);
    buffer_free(&inlined);
    return 0;
}
