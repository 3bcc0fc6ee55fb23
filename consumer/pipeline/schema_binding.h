/* Maps the fields of each source schema to the table's columns, once per schema and layout. A new schema can alter the
 * table and replace the session's layout, which invalidates every earlier SchemaBinding. */
#pragma once

#include "consumer/pipeline/conditions.h"
#include "consumer/pipeline/session.h"
#include "scd/table/binding.h"

/* The index of a field that the schema lacks is NO_COLUMN. */
typedef struct SchemaBinding {
    struct SchemaBinding *next;
    const RowSchema *source_schema; /* `columns.row_schema` may be a copy with more aliases */
    Binding columns;
    size_t date_field;
    size_t condition_fields[CONDITION_COUNT];
    size_t *variable_fields;
} SchemaBinding;

/* Zero-initialize it, except for `session`. */
typedef struct {
    Session *session;
    Arena arena;
    SchemaBinding *first;
    uint64_t layout_generation;
    bool has_logged_skipped_record;
} BindingCache;

void binding_cache_free(BindingCache *cache);
/* Returns nullptr if `row_schema` is not bound to the current layout. */
const SchemaBinding *binding_cache_find(BindingCache *cache, const RowSchema *row_schema);
/* Binds `schemas.row`, and first creates or alters the table if necessary. */
[[nodiscard]] const SchemaBinding *binding_cache_bind_row(BindingCache *cache, SourceSchemas schemas, Error *error);
/* Binds the schema of a message key. The layout may still have no table afterwards. */
[[nodiscard]] const SchemaBinding *binding_cache_bind_key(BindingCache *cache, const RowSchema *key_schema,
                                                          Error *error);
/* Sets `is_skipped` if `record_types` excludes `row_schema`, which may be nullptr. */
[[nodiscard]] bool binding_cache_check_record_type(BindingCache *cache, const RowSchema *row_schema, bool *is_skipped,
                                                   Error *error);
