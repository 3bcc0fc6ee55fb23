/* The functions of ingest.h for files and queries. */
#include "consumer/pipeline/ingest_change.h"
#include "consumer/pipeline/ingest_internal.h"
#include "consumer/pipeline/truncate.h"

void ingest_set_file(Ingestor *ingestor, const char *path) {
    ingestor->rejector.path = ingestor->metadata.stream_name = path;
}

static const SchemaBinding *bind_row_schema(Ingestor *ingestor, const RowSchema *row_schema, Error *error) {
    return binding_cache_bind_row(&ingestor->bindings, (SourceSchemas){.row = row_schema}, error);
}

void ingest_add_metadata(Ingestor *ingestor, const Message *message, Change *change) {
    Error ignored; /* only a topic's metadata can be absent */
    if (ingestor->config->metadata_column_count && change->row_schema)
        (void)metadata_extend_row(&ingestor->metadata, message, nullptr, &ingestor->arena, change, &ignored);
}

static bool bind_source_schema(Ingestor *ingestor, const RowSchema *row_schema, Error *error) {
    row_schema = metadata_extend_schema(&ingestor->metadata, row_schema);
    if (!ingestor->transform)
        return bind_row_schema(ingestor, row_schema, error);
    const ExpressionPlan *plan = ingest_get_row_plan(ingestor, row_schema, error);
    return plan && bind_row_schema(ingestor, &plan->row_schema, error);
}

const RowSchema *ingest_intern_row_schema(Ingestor *ingestor, const RowSchema *row_schema, Error *error) {
    size_t index = 0;
    while (index < ingestor->row_schema_count && !row_schema_equal(ingestor->row_schemas[index], row_schema))
        index++;
    if (index == ingestor->row_schema_count)
        arena_append(&ingestor->schema_arena, ingestor->row_schemas, ingestor->row_schema_count,
                     row_schema_copy(&ingestor->schema_arena, row_schema));
    bool is_skipped;
    if (binding_cache_check_record_type(&ingestor->bindings, ingestor->row_schemas[index], &is_skipped, error) &&
        (is_skipped || bind_source_schema(ingestor, ingestor->row_schemas[index], error)))
        return ingestor->row_schemas[index];
    if (error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    if (ingestor->rejector.path && error->kind != ERROR_TRANSIENT && error->kind != ERROR_FENCED)
        error_add_context(error, "%s", ingestor->rejector.path);
    return nullptr;
}

const RowSchema *ingest_get_transformed_schema(Ingestor *ingestor, const RowSchema *row_schema) {
    row_schema = metadata_extend_schema(&ingestor->metadata, row_schema);
    Error ignored; /* interning has compiled the plan */
    const ExpressionPlan *plan = ingestor->transform ? ingest_get_row_plan(ingestor, row_schema, &ignored) : nullptr;
    return plan ? &plan->row_schema : row_schema;
}

static bool is_text_field(const RowSchema *row_schema, size_t field) {
    return field != NO_COLUMN && type_has_same_format(row_schema->fields[field].type, (Type){.kind = TYPE_TEXT});
}

/* Fills `fields` with the indexes of the text fields that are parsed as dates, and returns their count. */
static size_t find_text_dates(const Ingestor *ingestor, const SchemaBinding *binding, size_t *fields) {
    const FoldOptions *options = &ingestor->session->layout->fold_options;
    const RowSchema *row_schema = binding->columns.row_schema;
    size_t count = 0;
    for (size_t i = 0; i < ingestor->config->variable_count; i++) {
        size_t field = i ? binding->variable_fields[i] : binding->date_field;
        if (!ingestor->config->variables[i].is_integer && is_text_field(row_schema, field))
            fields[count++] = field;
    }
    for (size_t i = 0; i < options->column_count; i++) {
        size_t field = binding->columns.field_indexes[i];
        if (type_is_date_or_timestamp(options->columns[i].type) && field != binding->date_field &&
            is_text_field(row_schema, field))
            fields[count++] = field;
    }
    return count;
}

static size_t get_max_date_count(const Ingestor *ingestor) {
    return ingestor->session->layout->fold_options.column_count + ingestor->config->variable_count;
}

bool ingest_has_text_dates(Ingestor *ingestor, const RowSchema *row_schema) {
    Error ignored;
    const SchemaBinding *binding =
        bind_row_schema(ingestor, ingest_get_transformed_schema(ingestor, row_schema), &ignored);
    size_t fields[get_max_date_count(ingestor)];
    return !binding || find_text_dates(ingestor, binding, fields);
}

bool ingest_check_dates(Ingestor *ingestor, const Message *message, const Change *change, Error *error) {
    const SchemaBinding *binding = bind_row_schema(ingestor, change->row_schema, error);
    if (!binding)
        return false;
    size_t fields[get_max_date_count(ingestor)], count = find_text_dates(ingestor, binding, fields);
    for (size_t i = 0; i < count; i++) {
        Value text = change->values[fields[i]];
        Error cause;
        if (text.size <= 0 || (change->is_excluded && fields[i] != binding->date_field) ||
            !date_needs_format((const char *)text.data, (size_t)text.size, &ingestor->config->spec.parse_options,
                               &cause) ||
            ingest_matches_condition(ingestor, binding, SKIPPED_WHEN, change) ||
            ingest_matches_condition(ingestor, binding, REJECTED_WHEN, change))
            continue;
        *error = cause;
        error->kind = ERROR_FATAL;
        error_add_context(error, "field \"%s\"", change->row_schema->fields[fields[i]].name);
        rejector_add_location(&ingestor->rejector, message, error);
        return false;
    }
    return true;
}

/* Returns text such as "region=EU, id=7", which identifies a reject from a query, whose rows have no position. */
static Bytes format_natural_key(Ingestor *ingestor, const Binding *binding, const Change *change) {
    Buffer *text = &ingestor->scratch;
    text->size = 0;
    for (size_t i = 0; i < binding->layout->fold_options.key_column_count; i++) {
        size_t field = binding->field_indexes[i];
        if (field == NO_COLUMN)
            continue;
        buffer_add_text(text, text->size ? ", " : "");
        buffer_add_text(text, binding->row_schema->fields[field].name);
        buffer_add_byte(text, '=');
        if (change->values[field].size >= 0)
            value_format(text, binding->row_schema->fields[field].type, change->values[field]);
        else
            buffer_add_text(text, change->values[field].size == SIZE_INVALID ? "(invalid)" : "NULL");
    }
    return (Bytes){arena_copy(&ingestor->arena, text->data, text->size), text->size};
}

bool ingest_row(Ingestor *ingestor, const Message *message, const Change *change, EventOrigin origin, Error *error) {
    if (change->kind == CHANGE_TRUNCATE)
        return ingest_finish_record(ingestor, message, ingest_truncate(ingestor, message, change, error), error);
    if (!change->row_schema)
        return ingest_finish_record(ingestor, message, ingest_skip(ingestor, message), error);
    ingestor->rejector.row = change;
    ingestor->origin = origin;
    const SchemaBinding *binding = bind_row_schema(ingestor, change->row_schema, error);
    Message keyed_message;
    if (binding && ingestor->config->source == SOURCE_QUERY) {
        keyed_message = *message;
        keyed_message.key = format_natural_key(ingestor, &binding->columns, change);
        message = &keyed_message;
    }
    bool ok = binding && ingest_change(ingestor, message, change, binding, &(MessageKey){}, error);
    if (binding && !ok && (error->kind == ERROR_FATAL || error->kind == ERROR_CONFIG))
        rejector_add_location(&ingestor->rejector, message, error);
    else if (binding && !ok && error->kind == ERROR_RECORD)
        (void)ingest_check_dates(ingestor, message, change, error); /* replaces `error` if a date is ambiguous */
    ok = ingest_finish_record(ingestor, message, ok, error);
    ingestor->rejector.row = nullptr;
    ingestor->origin = ORIGIN_SOURCE;
    return ok;
}

void ingest_count_unchanged(Ingestor *ingestor, UnchangedRows rows) {
    ingestor->rejector.has_accepted_record |= rows.count > 0;
    router_count_unchanged(&ingestor->router, rows);
    arena_reset(&ingestor->arena);
}

bool ingest_extract_key(Ingestor *ingestor, const Change *change, const Value **key, Error *error) {
    const SchemaBinding *binding = bind_row_schema(ingestor, change->row_schema, error);
    if (!binding)
        return false;
    const Layout *layout = ingestor->session->layout;
    Value *row = binding_new_row(layout, &ingestor->arena, layout->fold_options.key_column_count);
    *key = row;
    return binding_bind_key(&binding->columns, &ingestor->arena, change->values, row, error) &&
           binding_check_key(layout, row, error);
}

bool ingest_has_skipped_value(Ingestor *ingestor, const Change *change) {
    const SchemaBinding *binding = binding_cache_find(&ingestor->bindings, change->row_schema);
    return binding && ingestor->config->skipped_when.value_count &&
           ingest_matches_condition(ingestor, binding, SKIPPED_WHEN, change);
}

static uint64_t add_to_digest(uint64_t digest, Value value) {
    return XXH3_64bits_withSeed(value.data, value.size > 0 ? (size_t)value.size : 0, digest + (uint64_t)value.size);
}

bool ingest_digest_loaded_row(Ingestor *ingestor, const Change *change, int64_t *digest) {
    const SchemaBinding *binding = binding_cache_find(&ingestor->bindings, change->row_schema);
    if (ingest_matches_condition(ingestor, binding, SKIPPED_WHEN, change) ||
        ingest_matches_condition(ingestor, binding, REJECTED_WHEN, change))
        return false;
    uint64_t sum = change->is_excluded || ingest_matches_condition(ingestor, binding, DELETED_WHEN, change);
    for (size_t column = 0; !change->is_excluded && column < ingestor->session->layout->fold_options.column_count;
         column++)
        if (binding->columns.field_indexes[column] != NO_COLUMN)
            sum = add_to_digest(sum, change->values[binding->columns.field_indexes[column]]);
    *digest = (int64_t)sum;
    return true;
}

int64_t change_compute_digest(const Change *change) {
    uint64_t digest = 0;
    for (const Value *value = change->values; value < change->values + change->row_schema->field_count; value++)
        digest = add_to_digest(digest, *value);
    return (int64_t)(digest >> 1);
}
