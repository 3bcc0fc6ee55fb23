#include "consumer/pipeline/message_key.h"

#include "consumer/pipeline/filter.h"
#include "scd/row_schema.h"

static bool is_named_key(const RowSchema *key_schema) {
    return key_schema && key_schema->field_count && *key_schema->fields[0].name;
}

/* The low bits identify the key's fields, because digests of different schemas cannot be compared. */
static uint64_t compute_row_digest(const Change *key, Buffer *scratch) {
    uint64_t schema_digest = key->row_schema->is_untyped, value_digest = 0;
    for (size_t i = 0; i < key->row_schema->field_count; i++) {
        const Field *field = &key->row_schema->fields[i];
        schema_digest =
            XXH3_64bits_withSeed(field->name, strlen(field->name),
                                 schema_digest + (type_is_integer(field->type) ? TYPE_INT8 : field->type.kind));
        scratch->size = 0;
        if (key->values[i].size >= 0)
            value_canonicalize(scratch, field->type, key->values[i]);
        value_digest = XXH3_64bits_withSeed(scratch->data, scratch->size, value_digest);
    }
    return (value_digest & ~ROW_DIGEST_SCHEMA_MASK) | (schema_digest & ROW_DIGEST_SCHEMA_MASK) | 1;
}

bool message_key_bind(BindingCache *cache, const Change *decoded, Buffer *scratch, MessageKey *key, Error *error) {
    const Session *session = cache->session;
    *key = (MessageKey){};
    if (!decoded->row_schema)
        return true;
    const SchemaBinding *binding = binding_cache_bind_key(cache, decoded->row_schema, error);
    const Layout *layout = session->layout;
    if (!binding || !layout_has_table(layout))
        return binding;
    /* Several source rows may compute the same key, so only the untransformed message key identifies the row. */
    const Change *source_key = decoded->source_schema ? &(Change){.row_schema = decoded->source_schema,
                                                                  .values = (Value *)decoded->source_values}
                                                      : decoded;
    *key = (MessageKey){.binding = &binding->columns,
                        .values = decoded->values,
                        .is_named = is_named_key(source_key->row_schema),
                        .has_all_fields = binding_has_key(&binding->columns)};
    key->is_dimension_key = key->is_named && source_key == decoded && key->has_all_fields &&
                            decoded->row_schema->field_count == layout->fold_options.key_column_count;
    if (key->is_named && !key->is_dimension_key && session->config->spec.is_from_log)
        key->row_digest = compute_row_digest(source_key, scratch);
    return true;
}

bool message_key_check_unchanged(const Session *session, const MessageKey *key, Error *error) {
    const Layout *layout = session->layout;
    if (session->config->spec.key_field_count || key->is_dimension_key)
        return true;
    Arena arena = {};
    const char *fields = layout_list_key_columns(&arena, layout, "{column}");
    if (key->binding)
        error_set(error, ERROR_FATAL,
                  "the message key no longer consists of the fields that the dimension's key was taken from (%s)",
                  fields);
    else
        error_set(error, ERROR_FATAL,
                  "the message has no key, but the dimension's key was taken from the message key (%s)", fields);
    error_set_hint(error,
                   "If those fields still identify a row, set `key: [%s]`. Otherwise run `tidemark reset` to load the "
                   "history again under the new key.",
                   fields);
    arena_free(&arena);
    return false;
}

/* Debezium fills the fields that a `before` image lacks with NULL, zero or an empty value. */
static bool is_placeholder_value(Value value) {
    for (int32_t i = 0; i < value.size; i++)
        if (value.data[i])
            return false;
    return true;
}

/* Returns nullptr unless the message key is a record of fields. */
static const RowSchema *get_named_schema(const MessageKey *key) {
    return key->is_named ? key->binding->row_schema : nullptr;
}

static bool is_in_message_key(const RowSchema *key_schema, const Field *field) {
    return key_schema && row_schema_find_field(key_schema, field->name) != NO_COLUMN;
}

/* Returns a field of the dimension's key that `image` does not carry, or nullptr. */
static const Field *find_uncarried_key_field(const SchemaBinding *binding, const MessageKey *key, const Value *image) {
    const RowSchema *row_schema = binding->columns.row_schema;
    for (size_t column = 0; column < binding->columns.layout->fold_options.key_column_count; column++) {
        size_t field = binding->columns.field_indexes[column];
        if (field != NO_COLUMN && !is_in_message_key(get_named_schema(key), &row_schema->fields[field]) &&
            (!image || is_placeholder_value(image[field])))
            return &row_schema->fields[field];
    }
    return nullptr;
}

static bool is_complete_image(const RowSchema *row_schema, const RowSchema *key_schema, const Value *image) {
    for (size_t i = 0; image && i < row_schema->field_count; i++)
        if (!is_in_message_key(key_schema, &row_schema->fields[i]) && !is_placeholder_value(image[i]))
            return true;
    return false;
}

Value *message_key_mark_uncarried(Arena *arena, const RowSchema *row_schema, const RowSchema *key_schema,
                                  const Value *image) {
    Value *marked = arena_copy(arena, image, row_schema->field_count * sizeof *image);
    if (is_named_key(key_schema) && is_complete_image(row_schema, key_schema, image))
        return marked;
    for (size_t i = 0; i < row_schema->field_count; i++)
        if (is_placeholder_value(image[i]) && !is_in_message_key(key_schema, &row_schema->fields[i]))
            marked[i] = (Value){nullptr, SIZE_MISSING};
    return marked;
}

bool message_key_check_delete(const SchemaBinding *binding, MessageKey *key, const Change *change, Error *error) {
    const Field *field = key->binding ? find_uncarried_key_field(binding, key, change->values) : nullptr;
    /* A text key may be a serialization that only resembles a value of its column. */
    key->takes_precedence = key->binding && key->is_named && !key->binding->row_schema->is_untyped;
    if (!field)
        return true;
    if (!key->is_named && key->has_all_fields) {
        key->takes_precedence = change->values[field - binding->columns.row_schema->fields].size < 0;
        return true;
    }
    error_set(error, ERROR_RECORD, "the delete does not carry the key field \"%s\"", field->name);
    return fail_with_hint(error, "Set REPLICA IDENTITY FULL on the source table, or use its primary key as `key`.");
}

bool message_key_check_update(const Session *session, const SchemaBinding *binding, const MessageKey *key,
                              const Change *change, Error *error) {
    bool is_update = change->kind == CHANGE_UPSERT && !change->is_insert && session->config->spec.is_from_log;
    if (!is_update || !key->is_named || key->has_all_fields || session->config->has_immutable_key ||
        !filter_applies_deletes(session))
        return true;
    const Field *field = find_uncarried_key_field(binding, key, change->previous_values);
    if (!field || is_complete_image(change->row_schema, get_named_schema(key), change->previous_values))
        return true;
    error_set(error, ERROR_FATAL,
              "the update does not carry the previous value of the key field \"%s\", which is not in the message key, "
              "so a change of it cannot be detected",
              field->name);
    return fail_with_hint(error,
                          "Set REPLICA IDENTITY FULL (for MySQL, binlog_row_image=FULL) on the source table, or use "
                          "its primary key as `key`. If the field never changes, set `immutable_key: true`.");
}
