#include "codecs/decoder.h"

#include <stdlib.h>

#include "codecs/avro/encode.h"
#include "codecs/debezium/connect_header.h"
#include "codecs/debezium/text_key.h"
#include "codecs/framing.h"
#include "codecs/json/json_reader.h"
#include "codecs/schema_cache.h"

/* Debezium sends an update of the primary key as a delete with NEW_KEY_HEADER and an insert with OLD_KEY_HEADER. */
#define OLD_KEY_HEADER "__debezium.oldkey"
#define NEW_KEY_HEADER "__debezium.newkey"

struct Decoder {
    const DecoderOptions *options;
    Framing key_framing;
    bool key_may_be_text;
    SchemaCache key_cache, value_cache;
    Placeholder placeholder;
    ValueReader reader;
    TextKeyParser text_key_parser;
    JsonReader json_keys, json_values;
};

static const Field TEXT_KEY_FIELD = {.name = "", .type = {.kind = TYPE_TEXT}};
static const RowSchema TEXT_KEY_SCHEMA = {.fields = &TEXT_KEY_FIELD, .field_count = 1, .is_untyped = true};

static bool check_framing(Framing framing, const SerdeOptions *serde, const char *part_name, Error *error) {
    if (framing == FRAMING_BARE && serde->schema_count != 1)
        return fail(error, ERROR_CONFIG, "bare Avro %ss need exactly one schema file", part_name);
    if (framing == FRAMING_SINGLE_OBJECT && !serde->schema_count)
        return fail(error, ERROR_CONFIG, "single-object %ss need a schema file for each writer schema", part_name);
    return true;
}

Decoder *decoder_new(const DecoderOptions *options, Registry *registry, const char *topic, Error *error) {
    Decoder *decoder = must_calloc(1, sizeof *decoder);
    *decoder = (Decoder){
        .options = options,
        .key_framing = options->key.framing,
        .key_cache = {.registry = registry, .serialization = options->serialization},
        .value_cache = {.registry = registry, .options = options, .serialization = options->serialization},
        .json_values = {.inference.options = options, .placeholder = &decoder->placeholder},
        .reader = {.replaces_invalid_text = options->replaces_invalid_text},
    };
    for (size_t i = 0; options->format == FORMAT_FLAT && i < options->known_field_count; i++)
        inference_declare_field(&decoder->json_values.inference, options->known_fields[i]);
    if (topic) {
        decoder->key_cache.subject = arena_printf(&decoder->key_cache.arena, "%s-key", topic);
        decoder->value_cache.subject = arena_printf(&decoder->value_cache.arena, "%s-value", topic);
    }
    if (options->key.framing == FRAMING_AS_VALUE) {
        bool lacks_key_schema = options->value.framing == FRAMING_BARE && !options->key.schema_count;
        decoder->key_framing = lacks_key_schema ? FRAMING_TEXT : options->value.framing;
        decoder->key_may_be_text = true;
    }
    if (check_framing(options->value.framing, &options->value, "value", error) &&
        check_framing(options->key.framing, &options->key, "key", error) &&
        placeholder_init(&decoder->placeholder, &decoder->value_cache.arena, options->unavailable_value, error) &&
        schema_cache_add_files(&decoder->value_cache, &options->value, error) &&
        schema_cache_add_files(&decoder->key_cache, &options->key, error))
        return decoder;
    decoder_free(decoder);
    return nullptr;
}

void decoder_free(Decoder *decoder) {
    if (!decoder)
        return;
    schema_cache_free(&decoder->key_cache);
    schema_cache_free(&decoder->value_cache);
    value_reader_free(&decoder->reader);
    arena_free(&decoder->text_key_parser.arena);
    buffer_free(&decoder->text_key_parser.tokens);
    json_reader_free(&decoder->json_keys);
    json_reader_free(&decoder->json_values);
    free(decoder);
}

void decoder_expire_schemas(Decoder *decoder) {
    schema_cache_expire(&decoder->key_cache);
    schema_cache_expire(&decoder->value_cache);
}

static bool check_size(Bytes data, const char *part_name, Error *error) {
    return data.size <= MEBIBYTES(MAX_MESSAGE_MIB) ||
           fail(error, ERROR_RECORD, "the %s has %zu bytes, more than the limit of %d MiB", part_name, data.size,
                MAX_MESSAGE_MIB);
}

static bool read_datum(Decoder *decoder, const DatumPlan *plan, const Frame *frame, Change *change, Error *error) {
    const AvroCursor *cursor = &decoder->reader.cursor;
    if (datum_plan_read(plan, &decoder->reader, change, error)) {
        if (cursor->next == cursor->end)
            return true;
        error_set(error, ERROR_RECORD, "%td bytes are left after the last field", cursor->end - cursor->next);
    }
    if (frame->id.kind == SCHEMA_ID_NONE)
        error_add_context(error, "could not read the data with the schema file");
    else
        error_add_context(error, "could not read the data with schema %s", schema_id_format(frame->id).text);
    return fail_with_hint(error,
                          "Check that the producer uses this schema, the same registry and the configured framing.");
}

static bool read_avro_value(Decoder *decoder, const Message *message, Arena *arena, Frame *frame, Change *change,
                            Error *error) {
    if (!framing_split(decoder->options->value.framing, message->value, message, false, frame, error))
        return false;
    const DatumPlan *plan = schema_cache_find(&decoder->value_cache, frame->id, error);
    value_reader_start(&decoder->reader, frame->datum, arena, &decoder->placeholder);
    return plan && read_datum(decoder, plan, frame, change, error);
}

/* Sets `datum->plan` to nullptr for JSON's null, and for a key without a schema. `message` may be nullptr. */
static bool transcode_json(Decoder *decoder, Bytes data, const Message *message, bool is_key, Arena *arena,
                           Frame *frame, JsonDatum *datum, Error *error) {
    const DatumPlan *plan = nullptr;
    if (!framing_split(is_key ? decoder->key_framing : decoder->options->value.framing, data, message, is_key, frame,
                       nullptr))
        *frame = (Frame){.datum = data};
    else if (!(plan = schema_cache_find(is_key ? &decoder->key_cache : &decoder->value_cache, frame->id, error)))
        return false;
    return json_reader_read(is_key ? &decoder->json_keys : &decoder->json_values, frame->datum,
                            plan && plan->root ? plan : nullptr, arena, datum, error);
}

static bool read_json_value(Decoder *decoder, const Message *message, Arena *arena, Frame *frame, Change *change,
                            Error *error) {
    JsonDatum datum;
    if (!transcode_json(decoder, message->value, message, false, arena, frame, &datum, error))
        return false;
    if (!datum.plan) {
        *change = (Change){.kind = CHANGE_TOMBSTONE, .source_time = INSTANT_NONE};
        return true;
    }
    value_reader_start(&decoder->reader, datum.datum, arena, &decoder->placeholder);
    if (!datum_plan_read(datum.plan, &decoder->reader, change, error))
        return false;
    bool marks_absent_fields = datum.field_values && change->row_schema && change->kind != CHANGE_DELETE &&
                               !decoder->options->reads_absent_as_null;
    for (size_t i = 0; marks_absent_fields && i < datum.field_count; i++)
        if (!datum.field_values[i])
            change->values[i] = (Value){nullptr, SIZE_MISSING};
    return true;
}

/* A connector writes its schema history as JSON, whatever its converter. */
static bool is_json_control_message(Decoder *decoder, const Message *message, Arena *arena, Change *change) {
    Frame frame;
    Error ignored;
    return bytes_has_prefix(message->value, "{") &&
           read_json_value(decoder, &(Message){.value = message->value}, arena, &frame, change, &ignored) &&
           change->kind == CHANGE_CONTROL;
}

bool decoder_decode_value(Decoder *decoder, const Message *message, Arena *arena, Change *change, Error *error) {
    if (!message->value.data) {
        *change = (Change){.kind = CHANGE_TOMBSTONE, .source_time = INSTANT_NONE};
        return true;
    }
    Frame frame;
    bool is_json = decoder->options->serialization == SERIALIZATION_JSON;
    if (!check_size(message->value, "value", error))
        return false;
    if (!(is_json ? read_json_value : read_avro_value)(decoder, message, arena, &frame, change, error))
        return !is_json && decoder->options->is_from_pattern && error->kind == ERROR_RECORD &&
               is_json_control_message(decoder, message, arena, change);
    change->schema_id = frame.id.kind == SCHEMA_ID_CONTENT || frame.id.kind == SCHEMA_ID_GLOBAL ? frame.id.number : 0;
    change->key_changed = message->header_count && (message_find_header(message, OLD_KEY_HEADER).data ||
                                                    message_find_header(message, NEW_KEY_HEADER).data);
    return true;
}

static bool set_single_value(const RowSchema *row_schema, Value value, Arena *arena, Change *key) {
    *key = (Change){
        .row_schema = row_schema, .values = arena_copy(arena, &value, sizeof value), .source_time = INSTANT_NONE};
    return true;
}

static bool decode_text_key(Decoder *decoder, Bytes text, Arena *arena, Change *key) {
    value_reader_start(&decoder->reader, text, arena, nullptr);
    Value value = value_reader_validate_text(&decoder->reader, text);
    return (value.size > 0 &&
            text_key_parse(&decoder->text_key_parser, (Bytes){value.data, (size_t)value.size}, arena, key)) ||
           set_single_value(&TEXT_KEY_SCHEMA, value, arena, key);
}

static bool decode_framed_key(Decoder *decoder, Frame frame, Arena *arena, Change *key, Error *error) {
    const DatumPlan *plan = schema_cache_find(&decoder->key_cache, frame.id, error);
    if (!plan)
        return fail_with_context(error, "the key");
    /* Confluent's serializer omits the length prefix if the entire schema is "bytes". */
    if (plan->root->kind == AVRO_KIND_BYTES && decoder->key_framing == FRAMING_CONFLUENT)
        frame.datum = avro_encode_bytes(arena, frame.datum);
    value_reader_start(&decoder->reader, frame.datum, arena, nullptr);
    if (!read_datum(decoder, plan, &frame, key, error))
        return fail_with_context(error, "the key");
    return key->row_schema || fail(error, ERROR_RECORD, "the message's key is null");
}

/* A key without a schema is text, which the key's columns parse. It need not be JSON, as with StringConverter. */
static bool decode_json_key(Decoder *decoder, Bytes data, const Message *message, Arena *arena, Change *key,
                            Error *error) {
    Frame frame;
    JsonDatum datum = {};
    if (!transcode_json(decoder, data, message, true, arena, &frame, &datum, error))
        return frame.id.kind == SCHEMA_ID_NONE && !datum.root ? decode_text_key(decoder, data, arena, key)
                                                              : fail_with_context(error, "the key");
    if (datum.root->kind == TOKEN_NULL)
        return fail(error, ERROR_RECORD, "the message's key is null");
    if (!datum.plan && datum.root->kind != TOKEN_STRING)
        return decode_text_key(decoder, json_token_get_text(datum.root), arena, key);
    value_reader_start(&decoder->reader, datum.datum, arena, nullptr);
    if (!datum.plan)
        return set_single_value(&TEXT_KEY_SCHEMA,
                                value_reader_validate_text(&decoder->reader, json_token_get_string(datum.root, arena)),
                                arena, key);
    return datum_plan_read(datum.plan, &decoder->reader, key, error) || fail_with_context(error, "the key");
}

bool decoder_decode_key(Decoder *decoder, const Message *message, Arena *arena, Change *key, Error *error) {
    if (!message->key.data)
        return fail(error, ERROR_RECORD, "the message has no key");
    if (!check_size(message->key, "key", error))
        return false;
    if (decoder->key_framing == FRAMING_TEXT)
        return decode_text_key(decoder, message->key, arena, key);
    if (decoder->options->serialization == SERIALIZATION_JSON)
        return decode_json_key(decoder, message->key, message, arena, key, error);
    Frame frame;
    if (framing_split(decoder->key_framing, message->key, message, true, &frame,
                      decoder->key_may_be_text ? nullptr : error))
        return decode_framed_key(decoder, frame, arena, key, error);
    return decoder->key_may_be_text && decode_text_key(decoder, message->key, arena, key);
}

/* Converts `key` to `row_schema` by field name, because the old key can have another writer schema than the new key. */
static bool convert_key_schema(Change *key, const RowSchema *row_schema, Arena *arena, Error *error) {
    static const ParseOptions DEFAULT_OPTIONS = {};
    Value *values = arena_array(arena, Value, row_schema->field_count);
    for (size_t i = 0; i < row_schema->field_count; i++) {
        const Field *field = &row_schema->fields[i];
        size_t source_index = 0;
        while (source_index < key->row_schema->field_count &&
               strcmp(key->row_schema->fields[source_index].name, field->name) != 0)
            source_index++;
        if (source_index == key->row_schema->field_count)
            return fail(error, ERROR_RECORD, "the old key lacks field \"%s\"", field->name);
        values[i] = key->values[source_index];
        if (values[i].size >= 0 && !value_convert(arena, key->row_schema->fields[source_index].type, values[i],
                                                  field->type, &DEFAULT_OPTIONS, &values[i], error))
            return fail_with_context(error, "field \"%s\"", field->name);
    }
    key->row_schema = row_schema;
    key->values = values;
    return true;
}

static bool read_old_key(Decoder *decoder, Bytes header, const RowSchema *row_schema, Arena *arena, Change *key,
                         Error *error) {
    const RowPlan *row = schema_cache_find_row_plan(&decoder->key_cache, row_schema);
    if (!row && !(row = json_reader_find_row_plan(&decoder->json_keys, row_schema)))
        return decode_text_key(decoder, header, arena, key) && convert_key_schema(key, row_schema, arena, error);
    Frame frame;
    if (!connect_header_is_struct(header) &&
        framing_split(decoder->key_framing, header, nullptr, true, &frame, nullptr))
        return (decoder->options->serialization == SERIALIZATION_JSON
                    ? decode_json_key(decoder, header, nullptr, arena, key, error)
                    : decode_framed_key(decoder, frame, arena, key, error)) &&
               convert_key_schema(key, row_schema, arena, error);
    *key = (Change){.row_schema = row_schema,
                    .values = arena_array(arena, Value, row_schema->field_count),
                    .source_time = INSTANT_NONE};
    return connect_header_read(header, row, arena, key->values, error);
}

bool decoder_decode_old_key(Decoder *decoder, const Message *message, const RowSchema *key_schema, Arena *arena,
                            Change *key, Error *error) {
    Bytes header = message_find_header(message, OLD_KEY_HEADER);
    if (!header.data)
        return fail(error, ERROR_RECORD, "the message has no header " OLD_KEY_HEADER);
    if (check_size(header, "header", error) && read_old_key(decoder, header, key_schema, arena, key, error))
        return true;
    return fail_with_context(error, "could not read header " OLD_KEY_HEADER);
}
