#include "consumer/pipeline/metadata.h"

#include "base/core/text.h"
#include "base/value/binary.h"
#include "codecs/framing.h"
#include "scd/row_schema.h"
#include "scd/table/layout.h"

/* What an extended schema depends on. Any but `record` may be nullptr. */
typedef struct {
    const RowSchema *record, *key, *source_block;
} SchemaInputs;

typedef struct {
    const MetadataColumn *column;
    size_t index;        /* in the extended schema */
    size_t source_index; /* in the key or the `source` block; NO_COLUMN if the message has none */
} MetadataField;

struct ExtendedSchema {
    ExtendedSchema *next;
    SchemaInputs inputs;
    RowSchema row_schema;
    MetadataField *fields;
    size_t field_count;
};

static const TypeKind TYPES[] = {
    [METADATA_TOPIC] = TYPE_TEXT,  [METADATA_PARTITION] = TYPE_INT4, [METADATA_OFFSET] = TYPE_INT8,
    [METADATA_HEADER] = TYPE_TEXT, [METADATA_KEY] = TYPE_TEXT,       [METADATA_TIMESTAMP] = TYPE_TIMESTAMPTZ,
    [METADATA_SOURCE] = TYPE_TEXT, [METADATA_FILE_NAME] = TYPE_TEXT, [METADATA_RUN_ID] = TYPE_INT8};

bool metadata_reads_key(const DimensionConfig *config) {
    for (size_t i = 0; i < config->metadata_column_count; i++)
        if (config->metadata_columns[i].kind == METADATA_KEY)
            return true;
    return false;
}

static bool is_scalar(const RowSchema *row_schema) {
    return row_schema->field_count == 1 && !*row_schema->fields[0].name;
}

static bool describe_field(Arena *arena, SchemaInputs inputs, MetadataField *metadata, Field *field, Error *error) {
    const MetadataColumn *column = metadata->column;
    *field = (Field){.name = column->field, .type.kind = TYPES[column->kind]};
    if (column->kind != METADATA_KEY && column->kind != METADATA_SOURCE)
        return true;
    const RowSchema *origin = column->kind == METADATA_KEY ? inputs.key : inputs.source_block;
    if (!origin) {
        field->has_provisional_type = field->is_always_null = true;
        if (column->kind == METADATA_KEY)
            return true;
        error_set(error, ERROR_CONFIG, "`metadata: source.%s` needs an envelope, but the record is flattened",
                  column->name);
        return fail_with_hint(error, "Add it with ExtractNewRecordState's add.fields, and list it under `columns`.");
    }
    metadata->source_index = is_scalar(origin) ? 0 : row_schema_find_field(origin, column->name);
    if (metadata->source_index == NO_COLUMN)
        return row_schema_report_unknown_field(arena, origin, "metadata", column->name, error);
    *field = origin->fields[metadata->source_index];
    field->name = column->field;
    field->alias_count = 0;
    return true;
}

/* A message key that is a single unnamed value is the one field of the dimension's key that is not metadata. */
static void name_scalar_key(const DimensionConfig *config, const RowSchema *extended, Field *field) {
    for (size_t i = 0; config->spec.key_field_count == extended->field_count && i < extended->field_count; i++)
        if (row_schema_find_field(extended, config->spec.key_fields[i]) == NO_COLUMN)
            field->name = config->spec.key_fields[i];
}

/* For a message key, `inputs.record` equals `inputs.key`. */
static const ExtendedSchema *find_schema(MetadataAppender *appender, SchemaInputs inputs, Error *error) {
    for (const ExtendedSchema *schema = appender->schemas; schema; schema = schema->next)
        if (memcmp(&schema->inputs, &inputs, sizeof inputs) == 0)
            return schema;
    const DimensionConfig *config = appender->config;
    Arena *arena = &appender->arena;
    bool is_key = inputs.record == inputs.key;
    Field *fields = arena_array(arena, Field, inputs.record->field_count + config->metadata_column_count);
    for (size_t i = 0; i < inputs.record->field_count; i++)
        fields[i] = inputs.record->fields[i];
    ExtendedSchema schema = {.next = appender->schemas, .inputs = inputs, .row_schema = *inputs.record};
    schema.row_schema.fields = fields;
    for (const MetadataColumn *column = config->metadata_columns;
         column < config->metadata_columns + config->metadata_column_count; column++) {
        if (is_key && (!column->is_in_key || column->kind == METADATA_SOURCE))
            continue;
        MetadataField field = {column, row_schema_find_field(inputs.record, column->field), NO_COLUMN};
        if (field.index == NO_COLUMN)
            field.index =
                is_key && is_scalar(inputs.key) && column->kind == METADATA_KEY ? 0 : schema.row_schema.field_count++;
        if (!describe_field(arena, inputs, &field, &fields[field.index], error))
            return nullptr;
        arena_append(arena, schema.fields, schema.field_count, field);
    }
    if (is_key && schema.field_count && !*fields[0].name)
        name_scalar_key(config, &schema.row_schema, &fields[0]);
    return appender->schemas = arena_copy(arena, &schema, sizeof schema);
}

static Value make_text(Bytes text) {
    if (!text.data)
        return NULL_VALUE;
    return text_is_valid_utf8_without_nul(text.data, text.size) ? value_from_bytes(text)
                                                                : value_make_invalid("the metadata is not UTF-8 text");
}

static Value read_value(const MetadataAppender *appender, const MetadataField *field, const Message *message,
                        const Change *key, const Change *change, Arena *arena) {
    switch (field->column->kind) {
    case METADATA_TOPIC:
        return value_from_cstring(appender->stream_name);
    case METADATA_FILE_NAME:
        return make_text(bytes_from_cstring(basename(appender->stream_name)));
    case METADATA_PARTITION:
        return value_from_int4(arena, message->partition);
    case METADATA_OFFSET:
        return value_from_int8(arena, message->offset);
    case METADATA_TIMESTAMP:
        return value_from_int8(arena, message->timestamp - POSTGRES_EPOCH);
    case METADATA_HEADER:
        return make_text(message_find_header(message, field->column->name));
    case METADATA_KEY:
        return key && field->source_index != NO_COLUMN ? key->values[field->source_index] : NULL_VALUE;
    case METADATA_SOURCE:
        return change->source_block[field->source_index];
    default:
        return appender->run_id ? value_from_int8(arena, appender->run_id) : NULL_VALUE;
    }
}

bool metadata_extend_row(MetadataAppender *appender, const Message *message, const Change *key, Arena *arena,
                         Change *change, Error *error) {
    SchemaInputs inputs = {change->row_schema, key ? key->row_schema : nullptr, change->source_block_schema};
    const ExtendedSchema *schema = find_schema(appender, inputs, error);
    if (!schema || !schema->field_count)
        return schema;
    const Value *images[] = {change->values, change->previous_values};
    Value *copies[COUNT_OF(images)] = {};
    for (size_t i = 0; i < COUNT_OF(images) && images[i]; i++) {
        copies[i] = arena_alloc(arena, schema->row_schema.field_count * sizeof(Value));
        memcpy(copies[i], images[i], inputs.record->field_count * sizeof(Value));
        for (const MetadataField *field = schema->fields; field < schema->fields + schema->field_count; field++)
            copies[i][field->index] = read_value(appender, field, message, key, change, arena);
    }
    change->row_schema = &schema->row_schema;
    change->values = copies[0];
    change->previous_values = copies[1];
    return true;
}

const RowSchema *metadata_extend_schema(MetadataAppender *appender, const RowSchema *row_schema) {
    Error ignored; /* only a topic's metadata can be absent */
    return appender->config->metadata_column_count
               ? &find_schema(appender, (SchemaInputs){.record = row_schema}, &ignored)->row_schema
               : row_schema;
}

bool metadata_extend_key(MetadataAppender *appender, const Message *message, Arena *arena, Change *key, Error *error) {
    return !appender->config->metadata_column_count || metadata_extend_row(appender, message, key, arena, key, error);
}
