/* The lists of fields that a dimension's source has had. They show whether a schema is new, and what it changes. */
#pragma once

#include "base/value/change.h"
#include "scd/postgres/db.h"

typedef struct {
    const char *record_name; /* NULL if the source has none */
    int64_t registry_id;     /* 0 if the source has none */
    const char **fields;
    size_t field_count;
} StoredRowSchema;

/* In the order in which they were first read. */
typedef struct {
    StoredRowSchema *schemas;
    size_t count;
} RowSchemaHistory;

[[nodiscard]] bool row_schemas_read(Db *db, Arena *arena, int32_t dimension_id, RowSchemaHistory *history,
                                    Error *error);
/* Stores the schemas from `first_index` on. */
[[nodiscard]] bool row_schemas_save(Db *db, int32_t dimension_id, const RowSchemaHistory *history, size_t first_index,
                                    Error *error);
