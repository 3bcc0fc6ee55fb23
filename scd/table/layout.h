/* A dimension's table as the store uses it: its columns, the fold's options and the SQL statements.
 *
 * layout_open.h creates layouts. A layout is immutable, so threads share it; a schema change creates a new one. A
 * function that builds text from a layout allocates it in the caller's arena. */
#pragma once

#include "scd/state/dimension_state.h"
#include "scd/state/erasures.h"
#include "scd/state/mapping.h"
#include "scd/state/row_schemas.h"
#include "scd/table/catalog.h"
#include "scd/table/lookup.h"
#include "scd/table/mask.h"
#include "scd/table/sequence.h"
#include "scd/table/statements.h"
#include "scd/table/system_time.h"

typedef struct Layout {
    const TableSpec *spec;
    DimensionState state; /* as of the layout's creation */
    Mapping mapping;
    RowSchemaHistory row_schemas;
    Catalog catalog;
    const char *side_table; /* the qualified name; NULL in a dry run that would recreate the side table */

    SystemTime system_time;
    ErasureList erasures; /* unset in the result of layout_read_unchecked, and in a parent */
    Masker *masker;       /* NULL without masks; only for the thread that binds rows */

    /* The rest is valid only if layout_has_table. */
    FoldOptions fold_options;
    const TableColumn *const *columns;          /* for each column of `mapping` */
    const TableColumn *roles[ROLE_COUNT];       /* NULL for a role without a column */
    const TableColumn *metadata_column;         /* METADATA_COLUMN, or NULL */
    Value current_values[2], deleted_values[2]; /* the flags' values for false and true, in their columns' types */
    Instant open_end;                           /* the boundary that ends an open row; INSTANT_NONE for NULL */
    bool has_key_index;
    Lookup *lookups; /* unset in the result of layout_read_unchecked, and in a parent */
    size_t lookup_count;
    Statements statements;
    SurrogateSequence sequence; /* set only by layout_open */
} Layout;

/* False until the source's first row has determined the key. In a dry run, the table may be only planned. */
static inline bool layout_has_table(const Layout *layout) {
    return layout->fold_options.key_column_count;
}

/* Whether a version can be stored as several rows; see scd/store/temporal_join.h. */
static inline bool layout_splits_versions(const Layout *layout) {
    return layout->spec->lookup_count && layout->fold_options.is_versioned;
}

/* Whether `column` of the table holds tidemark's bookkeeping. */
static inline bool layout_is_internal_column(const Layout *layout, const TableColumn *column) {
    return column == layout->metadata_column || strcmp(column->name, KNOWN_FROM_COLUMN) == 0;
}

/* Whether the table can represent a deleted key. */
static inline bool layout_can_store_deletes(const Layout *layout) {
    const FoldOptions *options = &layout->fold_options;
    return !options->is_versioned || options->has_valid_to || options->has_current_flag || options->has_deleted_flag;
}

/* Expands `pattern` for each key column; see catalog_join_columns. */
static inline const char *layout_join_key_columns(Arena *arena, const Layout *layout, const char *separator,
                                                  const char *pattern) {
    return catalog_join_columns(arena, layout->columns, layout->fold_options.key_column_count, separator, pattern);
}

/* Like layout_join_key_columns, with a comma as the separator. */
static inline const char *layout_list_key_columns(Arena *arena, const Layout *layout, const char *pattern) {
    return layout_join_key_columns(arena, layout, ", ", pattern);
}

/* Returns the packed key in the first columns of a row of a binary result. */
static inline Bytes layout_pack_result_key(Arena *arena, const Layout *layout, const PGresult *result, int row) {
    Value values[layout->fold_options.key_column_count];
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        values[i] = db_get_value(result, row, (int)i);
    Buffer packed = {};
    key_pack(&layout->fold_options, values, &packed);
    return buffer_move_to_arena(&packed, arena);
}
