#include "consumer/pipeline/transform.h"

#include <stdlib.h>

#include "consumer/pipeline/expression_batch.h"

static const char SQL_EXPRESSION_SETTINGS[] = {
#embed "sql/expression_settings.sql" suffix(, 0)
};

/* The size of the results is unknown in advance, so the batches start small and grow with what was observed. */
constexpr size_t INITIAL_BATCH_RECORDS = 8;
constexpr size_t BATCH_GROWTH_FACTOR = 4;

struct Transform {
    const DimensionConfig *config;
    const char *conninfo;
    Db *db;
    Arena arena;
    ExpressionBatch **batches; /* one for each schema */
    size_t batch_count;
    size_t max_batch_bytes, max_batch_records;
    size_t record_count; /* in `batches` */
};

Transform *transform_new(const DimensionConfig *config, const char *conninfo, size_t max_batch_bytes) {
    Transform *transform = must_calloc(1, sizeof *transform);
    *transform = (Transform){.config = config,
                             .conninfo = conninfo,
                             .max_batch_bytes = max_batch_bytes,
                             .max_batch_records = INITIAL_BATCH_RECORDS};
    return transform;
}

void transform_free(Transform *transform) {
    if (!transform)
        return;
    for (size_t i = 0; i < transform->batch_count; i++)
        expression_batch_free(transform->batches[i]);
    PQfinish(transform->db);
    arena_free(&transform->arena);
    free(transform);
}

static bool open_connection(Transform *transform, Error *error) {
    if (transform->db)
        return true;
    Db *db = db_connect(transform->conninfo, error);
    bool ok =
        db && db_command(db, error, SQL_EXPRESSION_SETTINGS, zone_name(transform->config->spec.parse_options.zone));
    for (size_t i = 0; ok && i < transform->batch_count; i++)
        ok = !transform->batches[i]->plan->statement || expression_plan_prepare(transform->batches[i]->plan, db, error);
    if (ok)
        transform->db = db;
    else
        PQfinish(db);
    return transform->db;
}

void transform_disconnect(Transform *transform) {
    PQfinish(transform->db);
    transform->db = nullptr;
    for (size_t i = 0; i < transform->batch_count; i++) {
        const ExpressionPlan *plan = transform->batches[i]->plan;
        expression_batch_free(transform->batches[i]);
        transform->batches[i] = expression_batch_new(transform->config, plan);
    }
}

static ExpressionBatch *find_batch(const Transform *transform, const RowSchema *source_schema) {
    for (size_t i = transform->batch_count; i-- > 0;)
        if (transform->batches[i]->plan->source_schema == source_schema)
            return transform->batches[i];
    return nullptr;
}

static const ExpressionPlan *get_plan(Transform *transform, ExpressionRequest request, Error *error) {
    const ExpressionBatch *batch = find_batch(transform, request.source_schema);
    if (batch)
        return batch->plan;
    if (!open_connection(transform, error))
        return nullptr;
    request.db = transform->db;
    request.arena = &transform->arena;
    request.config = transform->config;
    request.statement_name = arena_printf(&transform->arena, "expressions_%zu", transform->batch_count);
    const ExpressionPlan *plan = expression_plan_compile(&request, error);
    if (plan)
        arena_append(&transform->arena, transform->batches, transform->batch_count,
                     expression_batch_new(transform->config, plan));
    return plan;
}

const ExpressionPlan *transform_get_row_plan(Transform *transform, const RowSchema *row_schema,
                                             const RowSchemaHistory *history, Error *error) {
    return get_plan(transform, (ExpressionRequest){.source_schema = row_schema, .history = history}, error);
}

const ExpressionPlan *transform_get_key_plan(Transform *transform, const RowSchema *key_schema, Error *error) {
    return get_plan(transform, (ExpressionRequest){.source_schema = key_schema, .is_message_key = true}, error);
}

void transform_add(Transform *transform, const ExpressionPlan *plan, Arena *arena, Change *change) {
    expression_batch_add(find_batch(transform, plan->source_schema), arena, change);
    transform->record_count++;
}

bool transform_is_full(const Transform *transform, size_t record_count, size_t record_bytes) {
    return record_count >= transform->max_batch_records || record_bytes >= transform->max_batch_bytes;
}

static void adapt_batch_size(Transform *transform, size_t result_bytes) {
    size_t limit = transform->max_batch_bytes / (result_bytes / transform->record_count + 1) + 1;
    size_t grown = transform->record_count * BATCH_GROWTH_FACTOR;
    if (grown > transform->max_batch_records)
        transform->max_batch_records = grown < MAX_TRANSFORM_RECORDS ? grown : MAX_TRANSFORM_RECORDS;
    if (transform->max_batch_records > limit)
        transform->max_batch_records = limit;
}

bool transform_evaluate(Transform *transform, Arena *arena, Error *error) {
    size_t result_bytes = 0;
    if (transform->record_count && !open_connection(transform, error))
        return false;
    for (size_t i = 0; i < transform->batch_count; i++)
        if (!expression_batch_evaluate(transform->batches[i], transform->db, arena, &result_bytes, error))
            return false;
    if (transform->record_count)
        adapt_batch_size(transform, result_bytes);
    transform->record_count = 0;
    return true;
}

const char *transform_find_error(const DimensionConfig *config, const Change *change) {
    if (change->where_error || change->is_excluded)
        return change->where_error;
    for (size_t i = 0; i < change->row_schema->field_count; i++)
        if (change->values[i].size == SIZE_INVALID &&
            config_find_expression(config, change->row_schema->fields[i].name))
            return (const char *)change->values[i].data;
    return change->values_error;
}
