#include "codecs/json/json_reader.h"

#include <stdlib.h>
#include <xxhash.h>

#include "codecs/json/connect_schema.h"
#include "codecs/json/transcode.h"

/* The bindings of a plan's RowSchema outlive any message, so plans cannot be evicted. */
constexpr int MAX_PLANS_MIB = 128;

struct JsonPlan {
    JsonPlan *next;
    XXH128_hash_t digest; /* of the schema's text */
    bool is_inferred;
    Bytes wrapper_prefix; /* the text before the payload, if that is the wrapper's last member */
    DatumPlan plan;
    const Error *compile_error; /* nullptr if there is none */
};

void json_reader_free(JsonReader *reader) {
    inference_free(&reader->inference);
    arena_free(&reader->arena);
    buffer_free(&reader->tokens);
    buffer_free(&reader->datum);
}

static JsonPlan *compile_plan(JsonReader *reader, Bytes schema_text, XXH128_hash_t digest) {
    JsonPlan *plan = arena_copy(&reader->arena, &(JsonPlan){.next = reader->plans, .digest = digest}, sizeof *plan);
    Error error;
    json_t *schema = avro_schema_parse_json(schema_text, &error);
    const AvroNode *root = schema ? connect_schema_compile(&reader->arena, schema, &error) : nullptr;
    json_decref(schema);
    if (!root || !datum_plan_compile(&plan->plan, &reader->arena, root, reader->inference.options, &error))
        plan->compile_error = arena_copy(&reader->arena, &error, sizeof error);
    return reader->plans = plan;
}

static JsonPlan *find_plan(JsonReader *reader, Bytes schema_text, Error *error) {
    XXH128_hash_t digest = XXH3_128bits(schema_text.data, schema_text.size);
    JsonPlan *plan = reader->plans;
    while (plan && !XXH128_isEqual(plan->digest, digest))
        plan = plan->next;
    if (!plan && arena_get_used_bytes(&reader->arena) > MEBIBYTES(MAX_PLANS_MIB)) {
        error_set(error, ERROR_FATAL, "the distinct JSON schemas exceed the limit of %d MiB", MAX_PLANS_MIB);
        error_set_hint(error, "Give each field whose JSON type varies a `type` under `columns`, and run again.");
        return nullptr;
    }
    plan = plan ? plan : compile_plan(reader, schema_text, digest);
    if (plan->compile_error) {
        *error = *plan->compile_error;
        return nullptr;
    }
    reader->last_plan = plan;
    return plan;
}

typedef enum {
    SCHEMA_DECLARED,
    SCHEMA_INFERRED,
    SCHEMA_ASSUMED, /* it was inferred from an earlier object, and any difference is an error */
} SchemaOrigin;

static bool transcode(JsonReader *reader, const DatumPlan *plan, SchemaOrigin origin, Arena *arena, JsonDatum *result,
                      Error *error) {
    if (result->root->kind == TOKEN_NULL)
        return true;
    Transcoder transcoder = {&reader->datum, arena, origin == SCHEMA_DECLARED ? nullptr : reader->placeholder, error,
                             .requires_all_fields = origin == SCHEMA_ASSUMED};
    if (!json_transcode(&transcoder, plan->root, result->root))
        return false;
    result->plan = plan;
    result->datum = (Bytes){arena_copy(arena, reader->datum.data, reader->datum.size), reader->datum.size};
    if (!transcoder.has_absent_field)
        return true;
    bool is_envelope = debezium_is_envelope(plan->root);
    const AvroNode *row = is_envelope ? plan->root->members[avro_find_field(plan->root, "after")].node : plan->root;
    result->field_values = is_envelope ? transcoder.after_values : transcoder.root_values;
    result->field_count = avro_is_row(avro_unwrap_optional(row)) ? avro_unwrap_optional(row)->count : 0;
    return true;
}

/* The schema is most of a message, and seldom changes, so this compares it without tokenizing it. */
static const JsonToken *tokenize_known_wrapper(JsonReader *reader, Bytes text) {
    Bytes prefix = reader->last_plan ? reader->last_plan->wrapper_prefix : (Bytes){};
    if (!prefix.size || text.size <= prefix.size || !bytes_equal((Bytes){text.data, prefix.size}, prefix))
        return nullptr;
    Error ignored;
    size_t offset = prefix.size;
    const JsonToken *payload = json_tokenize_value(text, &offset, &reader->tokens, &ignored);
    return offset + 1 == text.size && text.data[offset] == '}' ? payload : nullptr;
}

/* As JsonConverter does, requires exactly the members `schema` and `payload`. Returns the schema, or nullptr. */
static const JsonToken *unwrap_payload(const JsonToken **root, Arena *arena) {
    size_t member_count = 0;
    if ((*root)->kind != TOKEN_OBJECT)
        return nullptr;
    FOR_EACH_MEMBER(member, *root) {
        if (++member_count > 2)
            return nullptr;
    }
    const JsonToken *schema = json_token_find_path(*root, "schema", arena);
    const JsonToken *payload = json_token_find_path(*root, "payload", arena);
    if (!schema || !payload || (schema->kind != TOKEN_NULL && !json_token_find_path(schema, "type", arena)))
        return nullptr;
    *root = payload;
    return schema->kind == TOKEN_NULL ? nullptr : schema;
}

static bool read_payload(JsonReader *reader, Bytes text, const JsonToken *schema, Arena *arena, JsonDatum *result,
                         Error *error) {
    JsonPlan *plan = find_plan(reader, json_token_get_text(schema), error);
    if (plan && !plan->wrapper_prefix.size && schema < result->root) {
        size_t size = (size_t)(result->root->start - text.data);
        plan->wrapper_prefix = (Bytes){arena_copy(&reader->arena, text.data, size), size};
    }
    return plan && transcode(reader, &plan->plan, SCHEMA_DECLARED, arena, result, error);
}

static bool read_without_schema(JsonReader *reader, Arena *arena, JsonDatum *result, Error *error) {
    if (result->root->kind != TOKEN_OBJECT)
        return result->root->kind == TOKEN_NULL ||
               fail(error, ERROR_RECORD, "the JSON is %s, not an object", json_token_describe(result->root));
    const JsonPlan *last_plan = reader->last_plan;
    if (last_plan && last_plan->is_inferred &&
        transcode(reader, &last_plan->plan, SCHEMA_ASSUMED, arena, result, error))
        return true;
    json_t *schema = inference_add_object(&reader->inference, result->root, arena, error);
    char *text = schema ? json_dumps(schema, JSON_COMPACT) : nullptr;
    JsonPlan *plan = text ? find_plan(reader, bytes_from_cstring(text), error) : nullptr;
    free(text);
    json_decref(schema);
    if (plan)
        plan->is_inferred = true;
    return plan && transcode(reader, &plan->plan, SCHEMA_INFERRED, arena, result, error);
}

bool json_reader_read(JsonReader *reader, Bytes text, const DatumPlan *plan, Arena *arena, JsonDatum *result,
                      Error *error) {
    *result = (JsonDatum){.root = plan ? nullptr : tokenize_known_wrapper(reader, text)};
    if (result->root)
        return transcode(reader, &reader->last_plan->plan, SCHEMA_DECLARED, arena, result, error);
    if (!(result->root = json_tokenize(text, &reader->tokens, error)))
        return false;
    if (plan)
        return transcode(reader, plan, SCHEMA_DECLARED, arena, result, error);
    const JsonToken *schema = unwrap_payload(&result->root, arena);
    if (schema)
        return read_payload(reader, text, schema, arena, result, error);
    return !reader->inference.options || read_without_schema(reader, arena, result, error);
}

const RowPlan *json_reader_find_row_plan(const JsonReader *reader, const RowSchema *row_schema) {
    const RowPlan *row = nullptr;
    for (const JsonPlan *plan = reader->plans; plan && !row; plan = plan->next)
        row = plan->compile_error ? nullptr : datum_plan_find_row_plan(&plan->plan, row_schema);
    return row;
}
