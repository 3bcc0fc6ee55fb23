#include "consumer/pipeline/schema_binding.h"

#include "base/core/log.h"
#include "base/core/text.h"
#include "scd/row_schema.h"
#include "scd/table/evolution.h"

void binding_cache_free(BindingCache *cache) {
    arena_free(&cache->arena);
}

static void discard_stale_bindings(BindingCache *cache) {
    if (cache->layout_generation == cache->session->layout_generation)
        return;
    cache->layout_generation = cache->session->layout_generation;
    cache->first = nullptr;
    arena_reset(&cache->arena);
}

const SchemaBinding *binding_cache_find(BindingCache *cache, const RowSchema *row_schema) {
    discard_stale_bindings(cache);
    const SchemaBinding *binding = cache->first;
    while (binding && binding->source_schema != row_schema)
        binding = binding->next;
    return binding;
}

static size_t find_optional_field(const RowSchema *row_schema, const char *name) {
    return name ? row_schema_find_field(row_schema, name) : NO_COLUMN;
}

static const SchemaBinding *add_binding(BindingCache *cache, const RowSchema *source_schema) {
    const DimensionConfig *config = cache->session->config;
    discard_stale_bindings(cache);
    const RowSchema *row_schema = evolution_apply_renames(&cache->arena, &config->spec, source_schema);
    SchemaBinding *binding = arena_array(&cache->arena, SchemaBinding, 1);
    *binding = (SchemaBinding){.next = cache->first,
                               .source_schema = source_schema,
                               .columns = binding_make(&cache->arena, cache->session->layout, row_schema),
                               .date_field = find_optional_field(row_schema, config->spec.updated_at),
                               .variable_fields = arena_array(&cache->arena, size_t, config->variable_count)};
    for (ConditionKind kind = 0; kind < CONDITION_COUNT; kind++)
        binding->condition_fields[kind] = find_optional_field(row_schema, condition_get(config, kind)->field);
    for (size_t i = 0; i < config->variable_count; i++)
        binding->variable_fields[i] = find_optional_field(row_schema, config->variables[i].field);
    return cache->first = binding;
}

static void log_warning(const char *dimension_name, const Error *warning) {
    log_error(LOG_LEVEL_WARNING, dimension_name, warning);
}

const SchemaBinding *binding_cache_bind_row(BindingCache *cache, SourceSchemas schemas, Error *error) {
    Session *session = cache->session;
    const SchemaBinding *binding = binding_cache_find(cache, schemas.row);
    if (binding)
        return binding;
    if (!session->layout->state.has_seen_rows &&
        !conditions_check_fields(session->config, schemas.row, &session->arena, log_warning, error))
        return nullptr;
    return session_evolve_schema(session, schemas, error) ? add_binding(cache, schemas.row) : nullptr;
}

const SchemaBinding *binding_cache_bind_key(BindingCache *cache, const RowSchema *key_schema, Error *error) {
    const SchemaBinding *binding = binding_cache_find(cache, key_schema);
    if (binding)
        return binding;
    return session_evolve_schema(cache->session, (SourceSchemas){.key = key_schema}, error)
               ? add_binding(cache, key_schema)
               : nullptr;
}

bool binding_cache_check_record_type(BindingCache *cache, const RowSchema *row_schema, bool *is_skipped, Error *error) {
    const TableSpec *spec = &cache->session->config->spec;
    *is_skipped = row_schema && !spec_loads_record(spec, row_schema);
    if (!*is_skipped || cache->has_logged_skipped_record)
        return true;
    cache->has_logged_skipped_record = true;
    const char *dot = strrchr(row_schema->record_name, '.'), *name = dot ? dot + 1 : row_schema->record_name;
    /* A misspelled name would skip the entire source. */
    const char *similar_name = cache->session->layout->state.has_seen_rows
                                   ? nullptr
                                   : text_find_closest_match(name, spec->record_types, spec->record_type_count);
    if (similar_name) {
        error_set(error, ERROR_CONFIG, "`record_types` names \"%s\", but the first record is \"%s\"", similar_name,
                  row_schema->record_name);
        return fail_with_hint(error,
                              "Correct the name. If both types exist, write the one to load with its namespace.");
    }
    log_line(LOG_LEVEL_INFO, spec->name, "skipping records that `record_types` does not list, such as \"%s\"",
             row_schema->record_name);
    return true;
}
