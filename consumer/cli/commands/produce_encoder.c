#include "consumer/cli/commands/produce_encoder.h"

#include <stdlib.h>
#include <strings.h>

#include "base/core/text.h"
#include "consumer/cli/commands/produce_json.h"
#include "consumer/cli/commands/produce_schema.h"

struct Encoder {
    const Config *config;
    const DimensionConfig *dimension;
    Arena arena;
    const char **key_fields; /* the members of a line that make up the message key */
    size_t key_field_count;
    ProduceSchema key_schema, value_schema; /* for Avro; if key_schema.writer is nullptr, keys are encoded as text */
    Decoder *json_decoder;                  /* validates values as `run` would read them; nullptr for Avro */
    Buffer key, value;
};

/* A line has no member for a metadata column, unless that column is read from the message key. */
static void list_key_fields(Encoder *encoder) {
    const DimensionConfig *dimension = encoder->dimension;
    for (size_t i = 0; i < dimension->spec.key_field_count; i++) {
        const char *field = dimension->spec.key_fields[i], *member_name = field;
        for (size_t column_index = 0; column_index < dimension->metadata_column_count; column_index++) {
            const MetadataColumn *column = &dimension->metadata_columns[column_index];
            if (strcasecmp(column->field, field) == 0)
                member_name = column->kind == METADATA_KEY ? column->name : nullptr;
        }
        if (member_name)
            arena_append(&encoder->arena, encoder->key_fields, encoder->key_field_count, member_name);
    }
}

[[nodiscard]] static bool open_json(Encoder *encoder, bool has_schema_option, Error *error) {
    const DimensionConfig *dimension = encoder->dimension;
    if (has_schema_option) {
        error_set(error, ERROR_CONFIG, "--schema and --key-schema are for Avro, and %s has `serialization: json`",
                  dimension->spec.name);
        return fail_with_hint(error, "Omit them. The lines are sent without a schema.");
    }
    if (!encoder->key_field_count) {
        error_set(error, ERROR_CONFIG, "%s has no key fields to make the message key from", dimension->spec.name);
        return fail_with_hint(error, "List them under the dimension's `key`.");
    }
    encoder->json_decoder = decoder_new(&dimension->decoding, nullptr, nullptr, error);
    return encoder->json_decoder;
}

[[nodiscard]] static bool open_schemas(Encoder *encoder, const char *schema_path, const char *key_schema_path,
                                       Error *error) {
    const DecoderOptions *decoding = &encoder->dimension->decoding;
    const ParseOptions *parse_options = &encoder->dimension->spec.parse_options;
    const RegistryOptions *registry = &encoder->config->registry;
    Framing key_framing = decoding->key.framing;
    encoder->value_schema = (ProduceSchema){.side = "value", .framing = decoding->value.framing};
    encoder->key_schema = (ProduceSchema){
        .side = "key", .framing = key_framing == FRAMING_AS_VALUE ? decoding->value.framing : key_framing};
    if (!produce_schema_open(&encoder->value_schema, schema_path, &decoding->value, parse_options, registry, error))
        return false;
    if (key_framing == FRAMING_TEXT)
        return !key_schema_path || fail(error, ERROR_CONFIG, "--key-schema cannot be used with `key_framing: text`");
    if (key_framing == FRAMING_AS_VALUE && !key_schema_path && !decoding->key.schema_count)
        return true;
    return produce_schema_open(&encoder->key_schema, key_schema_path, &decoding->key, parse_options, registry, error);
}

static bool has_record_key(const Encoder *encoder) {
    return encoder->key_schema.writer && datum_writer_get_schema(encoder->key_schema.writer)->kind == AVRO_KIND_RECORD;
}

[[nodiscard]] static bool check_key(const Encoder *encoder, Error *error) {
    size_t count = encoder->key_field_count;
    if (has_record_key(encoder) || count == 1 || (count > 1 && !encoder->key_schema.writer))
        return true;
    error_set(error, ERROR_CONFIG, "%s", count ? "the key has several fields" : "the dimension has no key fields");
    return fail_with_hint(error, "Pass --key-schema with a record schema that contains the key fields.");
}

Encoder *encoder_new(const Config *config, const DimensionConfig *dimension, const char *schema_path,
                     const char *key_schema_path, Error *error) {
    Encoder *encoder = must_calloc(1, sizeof *encoder);
    *encoder = (Encoder){.config = config, .dimension = dimension};
    list_key_fields(encoder);
    if (dimension->decoding.serialization == SERIALIZATION_JSON
            ? open_json(encoder, schema_path || key_schema_path, error)
            : open_schemas(encoder, schema_path, key_schema_path, error) && check_key(encoder, error))
        return encoder;
    encoder_free(encoder);
    return nullptr;
}

void encoder_free(Encoder *encoder) {
    if (!encoder)
        return;
    produce_schema_close(&encoder->key_schema);
    produce_schema_close(&encoder->value_schema);
    decoder_free(encoder->json_decoder);
    arena_free(&encoder->arena);
    buffer_free(&encoder->key);
    buffer_free(&encoder->value);
    free(encoder);
}

bool encoder_register(Encoder *encoder, const char *topic, Error *error) {
    return produce_schema_register(&encoder->value_schema, &encoder->config->registry, topic, error) &&
           produce_schema_register(&encoder->key_schema, &encoder->config->registry, topic, error);
}

static json_t *find_member_by_path(const json_t *object, const char *path) {
    json_t *member = json_find_member_ignoring_case(object, path);
    const char *dot = strchr(path, '.');
    if (member || !dot)
        return member;
    Buffer head = {0};
    buffer_add(&head, path, (size_t)(dot - path));
    member = find_member_by_path(json_find_member_ignoring_case(object, buffer_get_cstring(&head)), dot + 1);
    buffer_free(&head);
    return member;
}

static bool report_missing_key(const char *name, Error *error) {
    return fail(error, ERROR_RECORD, "the key field \"%s\" is missing or is not a scalar", name);
}

[[nodiscard]] static bool write_text_key(Encoder *encoder, const ExactJson *json, const json_t *row, Error *error) {
    encoder->key.size = 0;
    for (size_t i = 0; i < encoder->key_field_count; i++) {
        Bytes text = exact_json_get_scalar(json, find_member_by_path(row, encoder->key_fields[i]));
        if (!text.data)
            return report_missing_key(encoder->key_fields[i], error);
        if (i > 0)
            buffer_add_byte(&encoder->key, ',');
        if (encoder->key_field_count > 1)
            text_append_json_string(&encoder->key, text.data, text.size);
        else
            buffer_add(&encoder->key, text.data, text.size);
    }
    return true;
}

[[nodiscard]] static bool write_json_key(Encoder *encoder, const ExactJson *json, const json_t *row, Error *error) {
    json_t *key = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < encoder->key_field_count; i++) {
        json_t *member = find_member_by_path(row, encoder->key_fields[i]);
        ok = exact_json_get_scalar(json, member).data || report_missing_key(encoder->key_fields[i], error);
        json_object_set(key, encoder->key_fields[i], member);
    }
    encoder->key.size = 0;
    produce_json_write(&encoder->key, json, key);
    json_decref(key);
    return ok;
}

[[nodiscard]] static bool write_key(Encoder *encoder, const ExactJson *json, const json_t *row, Error *error) {
    const DimensionConfig *dimension = encoder->dimension;
    /* A composite key needs its field names, and the decoder also accepts an object as a text key. */
    if (encoder->json_decoder &&
        (dimension->decoding.key.framing != FRAMING_TEXT || dimension->spec.key_field_count > 1))
        return write_json_key(encoder, json, row, error);
    if (!encoder->key_schema.writer)
        return write_text_key(encoder, json, row, error);
    const AvroNode *root = datum_writer_get_schema(encoder->key_schema.writer);
    bool is_record = has_record_key(encoder);
    json_t *key = is_record ? json_object() : json_incref(find_member_by_path(row, encoder->key_fields[0]));
    if (!key)
        return report_missing_key(encoder->key_fields[0], error);
    for (size_t i = 0; is_record && i < root->count; i++)
        json_object_set(key, root->members[i].name, find_member_by_path(row, root->members[i].name));
    bool ok = produce_schema_write(&encoder->key_schema, json, key, &encoder->key, error);
    json_decref(key);
    return ok || fail_with_context(error, "in the key");
}

/* Returns the object that contains the key fields: `line`, or the after or before image of a Debezium envelope.
 * Returns nullptr for an envelope that has neither. */
static const json_t *get_key_row(const Encoder *encoder, const json_t *line) {
    const json_t *after = json_object_get(line, "after"), *before = json_object_get(line, "before");
    if (!encoder->dimension->spec.is_from_log)
        return line;
    return json_is_object(after) ? after : json_is_object(before) ? before : nullptr;
}

static Bytes get_buffer_bytes(Buffer *buffer) {
    return (Bytes){(const uint8_t *)buffer_get_cstring(buffer), buffer->size};
}

/* Sets `has_row` if `run` will read the value as a change of one row, which needs a message key. */
[[nodiscard]] static bool write_json_value(Encoder *encoder, const ExactJson *json, bool *has_row, Error *error) {
    encoder->value.size = 0;
    produce_json_write(&encoder->value, json, json->root);
    Arena arena = {};
    Change change;
    Message message = {.value = get_buffer_bytes(&encoder->value)};
    bool ok = decoder_decode_value(encoder->json_decoder, &message, &arena, &change, error);
    *has_row = ok && change.kind != CHANGE_TRUNCATE && change.kind != CHANGE_CONTROL;
    arena_free(&arena);
    return ok;
}

[[nodiscard]] static bool encode_line(Encoder *encoder, const ExactJson *json, Message *message, Error *error) {
    if (!json_is_object(json->root))
        return fail(error, ERROR_RECORD, "the line is not a JSON object");
    const json_t *tombstone_flag = json_object_get(json->root, "_tombstone"), *row = get_key_row(encoder, json->root);
    if (tombstone_flag && !json_is_boolean(tombstone_flag))
        return fail(error, ERROR_RECORD, "_tombstone must be true or false");
    bool is_tombstone = json_is_true(tombstone_flag);
    json_object_del(json->root, "_tombstone");
    if (is_tombstone && !encoder->json_decoder && !encoder->key_schema.writer &&
        encoder->dimension->spec.key_field_count > 1) {
        error_set(
            error, ERROR_RECORD,
            "a tombstone with several key fields cannot have a text key, because the dimension could not decode it");
        return fail_with_hint(error, "Pass --key-schema with a record schema that contains the key fields.");
    }
    *message = (Message){.timestamp = INSTANT_NONE};
    if (!is_tombstone) {
        bool has_row = row;
        if (encoder->json_decoder
                ? !write_json_value(encoder, json, &has_row, error)
                : !produce_schema_write(&encoder->value_schema, json, json->root, &encoder->value, error))
            return false;
        message->value = get_buffer_bytes(&encoder->value);
        if (!has_row)
            return true;
    }
    if (!write_key(encoder, json, row ? row : json->root, error))
        return false;
    message->key = get_buffer_bytes(&encoder->key);
    return true;
}

bool encoder_encode(Encoder *encoder, Bytes line, Message *message, Error *error) {
    ExactJson json;
    if (!exact_json_parse((const char *)line.data, line.size, &json, error))
        return false;
    bool ok = encode_line(encoder, &json, message, error);
    json_decref(json.root);
    return ok;
}
