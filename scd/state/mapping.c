#include "scd/state/mapping.h"

#include <strings.h>

const char *const BEHAVIOR_NAMES[] = {"key",     "track",    "overwrite", "overwrite_all", "carry",  "fixed",
                                      "updated", "previous", "current",   "lookup",        "retired"};

constexpr int ARRAY_FLAG = 128;

static ColumnBehavior parse_behavior(const char *name) {
    ColumnBehavior behavior = BEHAVIOR_KEY;
    while (behavior + 1 < BEHAVIOR_COUNT && strcmp(BEHAVIOR_NAMES[behavior], name) != 0)
        behavior++;
    return behavior;
}

/* The column alias lists let the queries read format 1 too, whose columns have other names. */
bool mapping_read(Db *db, Arena *arena, int32_t dimension_id, Mapping *mapping, Error *error) {
    *mapping = (Mapping){};
    if (!dimension_id)
        return true;
    SCOPED_RESULT columns = db_query(
        db, error,
        "select name, behavior, source_index, previous_index, (to_jsonb(c) ->> 'is_masked')::boolean "
        "from tidemark.state_columns c (dimension_id, "
        "column_index, name, behavior, source_index, previous_index) where dimension_id = $1 order by column_index",
        db_number(dimension_id));
    if (!columns)
        return false;
    for (int i = 0; i < PQntuples(columns); i++) {
        MappedColumn column = {db_get_text(arena, columns, i, 0), parse_behavior(PQgetvalue(columns, i, 1)),
                               (size_t)db_get_number(columns, i, 2), (size_t)db_get_number(columns, i, 3),
                               db_get_bool(columns, i, 4)};
        arena_append(arena, mapping->columns, mapping->column_count, column);
        mapping->key_column_count += column.behavior == BEHAVIOR_KEY;
    }
    SCOPED_RESULT fields =
        db_query(db, error,
                 "select field, column_index, first_type, to_jsonb(f) ->> 'default_value' from tidemark.state_fields f "
                 "(dimension_id, field, column_index) where dimension_id = $1 order by field",
                 db_number(dimension_id));
    for (int i = 0; i < PQntuples(fields); i++) {
        int64_t type = db_get_number(fields, i, 2);
        arena_append(arena, mapping->fields, mapping->field_count,
                     (MappedField){db_get_text(arena, fields, i, 0),
                                   PQgetisnull(fields, i, 1) ? NO_COLUMN : (size_t)db_get_number(fields, i, 1),
                                   !PQgetisnull(fields, i, 2),
                                   {.kind = (TypeKind)(type & ~ARRAY_FLAG), .is_array = type & ARRAY_FLAG},
                                   db_get_text(arena, fields, i, 3)});
    }
    return fields;
}

bool mapping_save(Db *db, int32_t dimension_id, const Mapping *mapping, Error *error) {
    for (size_t i = 0; i < mapping->column_count; i++) {
        const MappedColumn *column = &mapping->columns[i];
        if (!db_command(db, error,
                        "insert into tidemark.state_columns values ($1, $2, $3, $4, $5, $6, $7) on conflict do nothing",
                        db_number(dimension_id), db_number((int64_t)i), column->name, BEHAVIOR_NAMES[column->behavior],
                        db_number((int64_t)column->source_column), db_number((int64_t)column->previous_value_column),
                        db_number(column->is_masked)))
            return false;
    }
    for (const MappedField *field = mapping->fields; field < mapping->fields + mapping->field_count; field++) {
        int64_t type = field->first_type.kind | (field->first_type.is_array ? ARRAY_FLAG : 0);
        if (!db_command(
                db, error,
                "insert into tidemark.state_fields values ($1, $2, $3, $4, $5) on conflict (dimension_id, field) "
                "do update set column_index = excluded.column_index, first_type = excluded.first_type, default_value = "
                "excluded.default_value",
                db_number(dimension_id), field->name,
                field->column == NO_COLUMN ? nullptr : db_number((int64_t)field->column),
                field->has_first_type ? db_number(type) : nullptr, field->default_value))
            return false;
    }
    return true;
}

bool mapping_replace(Db *db, int32_t dimension_id, const Mapping *mapping, Error *error) {
    return db_command(db, error,
                      "with fields as (delete from tidemark.state_fields where dimension_id = $1) "
                      "delete from tidemark.state_columns where dimension_id = $1",
                      db_number(dimension_id)) &&
           mapping_save(db, dimension_id, mapping, error);
}

bool mapping_identify_columns(Db *db, int32_t dimension_id, Oid table_oid, Error *error) {
    return db_command(db, error,
                      "update tidemark.state_columns set table_oid = attrelid, attribute_number = attnum "
                      "from pg_attribute where (dimension_id, attrelid, attname) = ($1, $2, name) "
                      "and (table_oid, attribute_number) is distinct from (attrelid, attnum)",
                      db_number(dimension_id), db_number(table_oid));
}

bool mapping_read_present_name(Db *db, Arena *arena, int32_t dimension_id, size_t column, Oid table_oid,
                               const char **name, Error *error) {
    SCOPED_RESULT row = db_query(db, error,
                                 "select attname from tidemark.state_columns join pg_attribute "
                                 "on (attrelid, attnum) = (table_oid, attribute_number) and not attisdropped "
                                 "where (dimension_id, column_index, table_oid) = ($1, $2, $3)",
                                 db_number(dimension_id), db_number((int64_t)column), db_number(table_oid));
    *name = PQntuples(row) ? db_get_text(arena, row, 0, 0) : nullptr;
    return row;
}

Mapping mapping_copy(Arena *arena, const Mapping *mapping) {
    Mapping copy = {.key_column_count = mapping->key_column_count};
    for (size_t i = 0; i < mapping->column_count; i++)
        arena_append(arena, copy.columns, copy.column_count, mapping->columns[i]);
    for (size_t i = 0; i < mapping->field_count; i++)
        arena_append(arena, copy.fields, copy.field_count, mapping->fields[i]);
    return copy;
}

MappedField *mapping_find_field(const Mapping *mapping, const char *name) {
    for (size_t i = 0; i < mapping->field_count; i++)
        if (strcasecmp(mapping->fields[i].name, name) == 0)
            return &mapping->fields[i];
    return nullptr;
}

size_t mapping_find_column(const Mapping *mapping, const char *name) {
    for (size_t i = 0; i < mapping->column_count; i++)
        if (mapping->columns[i].behavior != BEHAVIOR_RETIRED && strcasecmp(mapping->columns[i].name, name) == 0)
            return i;
    return NO_COLUMN;
}

bool mapping_is_masked_by(const Mapping *mapping, size_t column, const TableSpec *spec) {
    for (size_t i = 0; i < mapping->field_count; i++)
        if (mapping->fields[i].column == column && spec_masks_field(spec, mapping->fields[i].name))
            return true;
    return false;
}

bool mapping_has_derived_column(const Mapping *mapping, size_t column, ColumnBehavior behavior) {
    for (size_t i = column; i < mapping->column_count; i++)
        if (mapping->columns[i].behavior == behavior && mapping->columns[i].source_column == column)
            return true;
    return false;
}

const char *mapping_get_source_field(const Mapping *mapping, size_t column) {
    for (size_t i = 0; i < mapping->field_count; i++)
        if (mapping->fields[i].column == column)
            return mapping->fields[i].name;
    return nullptr;
}

ColumnBehavior mapping_choose_behavior(const TableSpec *spec, const char *field) {
    switch (spec_get_policy(spec, field)) {
    case POLICY_TRACK:
    case POLICY_HYBRID:
        return BEHAVIOR_TRACK;
    case POLICY_OVERWRITE_ALL:
        return BEHAVIOR_OVERWRITE_ALL;
    case POLICY_CARRY:
        return spec->scd_type == 2 ? BEHAVIOR_CARRY : BEHAVIOR_UPDATED_AT;
    case POLICY_FIXED:
        return BEHAVIOR_FIXED;
    default:
        return BEHAVIOR_OVERWRITE;
    }
}
