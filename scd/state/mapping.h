/* The stored mapping from source fields to table columns, with each column's behavior. Columns are never removed or
 * reordered, because side records refer to them by index. */
#pragma once

#include "scd/fold/options.h"
#include "scd/postgres/db.h"

typedef struct {
    const char *name;
    ColumnBehavior behavior;
    size_t source_column, previous_value_column; /* as in ColumnOptions */
    bool is_masked;
} MappedColumn;

/* Returns a column without a name. */
static inline MappedColumn mapped_column_make(ColumnBehavior behavior, size_t source_column,
                                              size_t previous_value_column) {
    return (MappedColumn){
        .behavior = behavior, .source_column = source_column, .previous_value_column = previous_value_column};
}

typedef struct {
    const char *name;
    size_t column;       /* NO_COLUMN if an adopted table has no column for the field */
    bool has_first_type; /* `first_type` is known */
    Type first_type;
    const char *default_value; /* as text; NULL if no schema has given one */
} MappedField;

typedef struct {
    MappedColumn *columns; /* the key columns come first */
    size_t column_count, key_column_count;
    MappedField *fields;
    size_t field_count;
} Mapping;

extern const char *const BEHAVIOR_NAMES[];

[[nodiscard]] bool mapping_read(Db *db, Arena *arena, int32_t dimension_id, Mapping *mapping, Error *error);
[[nodiscard]] bool mapping_save(Db *db, int32_t dimension_id, const Mapping *mapping, Error *error);
/* Like mapping_save, but also changes the stored columns, and deletes the fields that `mapping` lacks. */
[[nodiscard]] bool mapping_replace(Db *db, int32_t dimension_id, const Mapping *mapping, Error *error);
/* Records which column of the table `table_oid` has each mapped name. */
[[nodiscard]] bool mapping_identify_columns(Db *db, int32_t dimension_id, Oid table_oid, Error *error);
/* Sets `name` to the present name of the column that mapping_identify_columns recorded, or to NULL. */
[[nodiscard]] bool mapping_read_present_name(Db *db, Arena *arena, int32_t dimension_id, size_t column, Oid table_oid,
                                             const char **name, Error *error);

/* Returns a copy whose arrays arena_append can extend. */
Mapping mapping_copy(Arena *arena, const Mapping *mapping);

/* Matches `name` case-insensitively. Returns NULL if no field has it. */
MappedField *mapping_find_field(const Mapping *mapping, const char *name);
/* Returns the index of the column with `name`, ignoring case and retired columns; or NO_COLUMN. */
size_t mapping_find_column(const Mapping *mapping, const char *name);
static inline bool spec_masks_field(const TableSpec *spec, const char *field) {
    const ColumnSpec *column = spec_find_column(spec, field);
    return column && column->is_masked;
}

/* Whether `spec` masks a field that is mapped to `column`. */
bool mapping_is_masked_by(const Mapping *mapping, size_t column, const TableSpec *spec);
bool mapping_has_derived_column(const Mapping *mapping, size_t column, ColumnBehavior behavior);
/* Returns the name of the first field that is mapped to `column`, or NULL. */
const char *mapping_get_source_field(const Mapping *mapping, size_t column);
/* Returns the behavior of the column for a non-key `field`. */
ColumnBehavior mapping_choose_behavior(const TableSpec *spec, const char *field);
