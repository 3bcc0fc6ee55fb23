/* Converts a source row to a table row: binds the fields of one RowSchema to the columns of one Layout. */
#pragma once

#include "scd/table/layout.h"

typedef struct {
    const Layout *layout;
    const RowSchema *row_schema;
    size_t *field_indexes;     /* for each column, the index of its field, or NO_COLUMN */
    bool *needs_no_conversion; /* for each column, whether its field's values need no conversion or check */
    bool *permits_rounding;    /* for each column */
} Binding;

/* A schema with a single field named "" is bound to a single-column key. */
Binding binding_make(Arena *arena, const Layout *layout, const RowSchema *row_schema);
bool binding_has_key(const Binding *binding);

/* Returns a row for binding_bind_key, with every key value still missing. */
Value *binding_new_row(const Layout *layout, Arena *arena, size_t column_count);
/* These set the key columns and the other columns of `row`, borrowing from `values` and `arena`. binding_bind_key sets
 * only the key values that are still missing and that the schema has. binding_check_key fails if a key value is still
 * missing, or is NULL. */
[[nodiscard]] bool binding_bind_key(const Binding *binding, Arena *arena, const Value *values, Value *row,
                                    Error *error);
[[nodiscard]] bool binding_check_key(const Layout *layout, const Value *row, Error *error);
[[nodiscard]] bool binding_bind_values(const Binding *binding, Arena *arena, const Value *values, Value *row,
                                       Error *error);
