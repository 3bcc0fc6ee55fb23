#include "scd/table/catalog.h"
#include "scd/row_schema.h"
#include "scd/table/system_time.h"

#include <assert.h>
#include <strings.h>

static const char SQL_CATALOG_COLUMNS[] = {
#embed "sql/catalog_columns.sql" suffix(, 0)
};
static const char SQL_CATALOG_TABLE[] = {
#embed "sql/catalog_table.sql" suffix(, 0)
};
static const char SQL_CATALOG_INDEXES[] = {
#embed "sql/catalog_indexes.sql" suffix(, 0)
};
static const char SQL_CATALOG_CASCADES[] = {
#embed "sql/catalog_cascades.sql" suffix(, 0)
};

static const TableColumn *read_column(Db *db, Arena *arena, const PGresult *rows, int row) {
    TableColumn *column = arena_array(arena, TableColumn, 1);
    column->name = db_get_text(arena, rows, row, 0);
    column->quoted_name = db_quote_identifier(db, arena, column->name);
    column->type_oid = (Oid)db_get_number(rows, row, 1);
    column->sql_type = db_get_text(arena, rows, row, 3);
    column->is_generated = db_get_bool(rows, row, 5);
    column->is_required = db_get_bool(rows, row, 6);
    column->has_nondeterministic_collation = db_get_bool(rows, row, 8);
    column->type = db_get_bool(rows, row, 4)
                       ? (Type){.kind = TYPE_TEXT}
                       : type_from_postgres(column->type_oid, (int32_t)db_get_number(rows, row, 2));
    return column;
}

bool catalog_read(Db *db, Arena *arena, const char *schema, const char *table, Catalog *catalog, Error *error) {
    *catalog = (Catalog){.quoted_name = arena_printf(arena, "%s.%s", db_quote_identifier(db, arena, schema),
                                                     db_quote_identifier(db, arena, table))};
    SCOPED_RESULT columns = db_query(db, error, SQL_CATALOG_COLUMNS, catalog->quoted_name);
    catalog->exists = columns && PQntuples(columns);
    if (!catalog->exists)
        return columns;
    catalog->oid = (Oid)db_get_number(columns, 0, 7);
    for (int i = 0; i < PQntuples(columns); i++)
        arena_append(arena, catalog->columns, catalog->column_count, read_column(db, arena, columns, i));

    SCOPED_RESULT table_row = db_query(db, error, SQL_CATALOG_TABLE, db_number(catalog->oid));
    if (!table_row)
        return false;
    catalog->has_xmin = db_get_bool(table_row, 0, 0);
    catalog->has_row_security = db_get_bool(table_row, 0, 1);
    catalog->lacks_replica_identity = db_get_bool(table_row, 0, 2);
    catalog->has_before_trigger = db_get_bool(table_row, 0, 3);

    SCOPED_RESULT indexes = db_query(db, error, SQL_CATALOG_INDEXES, catalog->quoted_name);
    if (!indexes)
        return false;
    for (int i = 0; i < PQntuples(indexes); i++)
        arena_append(arena, catalog->indexes, catalog->index_count,
                     (TableIndex){db_get_text(arena, indexes, i, 0), db_get_bool(indexes, i, 1),
                                  db_get_text(arena, indexes, i, 2), db_get_text(arena, indexes, i, 3),
                                  db_get_text(arena, indexes, i, 4), db_get_bool(indexes, i, 5)});

    SCOPED_RESULT cascades = db_query(db, error, SQL_CATALOG_CASCADES, catalog->quoted_name);
    for (int i = 0; i < PQntuples(cascades); i++)
        arena_append(arena, catalog->cascades, catalog->cascade_count,
                     (Cascade){(Oid)db_get_number(cascades, i, 2), db_get_text(arena, cascades, i, 0),
                               db_get_text(arena, cascades, i, 1)});
    return cascades;
}

bool catalog_report_dropped_table(const Catalog *catalog, Error *error) {
    error_set(error, ERROR_FATAL, "the table %s was dropped or renamed", catalog->quoted_name);
    return fail_with_hint(error, "Restore it, or run `tidemark reset` to load it again from the start.");
}

const TableColumn *catalog_find_column(const Catalog *catalog, const char *name) {
    const TableColumn *case_insensitive_match = nullptr;
    for (size_t i = 0; i < catalog->column_count; i++) {
        if (strcmp(catalog->columns[i]->name, name) == 0)
            return catalog->columns[i];
        if (strcasecmp(catalog->columns[i]->name, name) == 0)
            case_insensitive_match = catalog->columns[i];
    }
    return case_insensitive_match;
}

static bool starts_with_column_name(const char *list, const TableColumn *column) {
    size_t length = strlen(column->name);
    return strncmp(list, column->name, length) == 0 && list[length] == '\1';
}

static bool has_leading_columns(const TableIndex *index, const TableColumn *const *columns, size_t count) {
    const char *next = index->key_columns;
    for (size_t position = 0; position < count; position++) {
        bool is_found = false;
        for (size_t i = 0; i < count; i++)
            is_found |= starts_with_column_name(next, columns[i]);
        if (!is_found)
            return false;
        next = strchr(next, '\1') + 1;
    }
    return true;
}

bool catalog_has_index(const Catalog *catalog, const TableColumn *const *columns, size_t count) {
    for (size_t i = 0; i < catalog->index_count; i++)
        if (catalog->indexes[i].is_searchable && has_leading_columns(&catalog->indexes[i], columns, count))
            return true;
    return false;
}

bool catalog_has_unique_index(const Catalog *catalog, const TableColumn *column) {
    for (const TableIndex *index = catalog->indexes; index < catalog->indexes + catalog->index_count; index++)
        if (index->is_unique && index->is_searchable && starts_with_column_name(index->key_columns, column) &&
            !index->key_columns[strlen(column->name) + 1])
            return true;
    return false;
}

bool index_reads_column(const TableIndex *index, const TableColumn *column) {
    for (const char *delimiter = index->dependent_columns; column && delimiter; delimiter = strchr(delimiter + 1, '\1'))
        if (starts_with_column_name(delimiter + 1, column))
            return true;
    return false;
}

bool catalog_is_reserved_name(const char *name) {
    static const char *const RESERVED_NAMES[] = {
        METADATA_COLUMN, KNOWN_FROM_COLUMN, KNOWN_TO_COLUMN, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
    return name_list_contains(RESERVED_NAMES, COUNT_OF(RESERVED_NAMES), name);
}

/* If `*text` starts with `token`, advances `*text` to the end of the token and returns true. */
static bool consume_token(const char **text, const char *token) {
    bool is_match = strncmp(*text, token, strlen(token)) == 0;
    *text += is_match ? strlen(token) : 0;
    return is_match;
}

static void expand_pattern(Buffer *out, const char *pattern, const TableColumn *column, size_t index) {
    while (*pattern) {
        if (consume_token(&pattern, "{column}")) {
            buffer_add_text(out, column->quoted_name);
        } else if (consume_token(&pattern, "{index}")) {
            buffer_printf(out, "%zu", index);
        } else if (consume_token(&pattern, "{parameter}")) {
            buffer_printf(out, "$%zu", index + 1);
        } else if (consume_token(&pattern, "{type}")) {
            buffer_add_text(out, column->sql_type);
        } else if (consume_token(&pattern, "{parameter_type}")) {
            buffer_add_text(out, column_get_parameter_type(column));
        } else if (consume_token(&pattern, "{value_type}")) {
            buffer_add_text(out, type_get_name(column->type));
        } else {
            assert(*pattern != '{');
            buffer_add_byte(out, (uint8_t)*pattern++);
        }
    }
}

const char *catalog_join_columns(Arena *arena, const TableColumn *const *columns, size_t count, const char *separator,
                                 const char *pattern) {
    Buffer sql = {};
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&sql, i ? separator : "");
        expand_pattern(&sql, pattern, columns[i], i);
    }
    const char *copy = arena_strndup(arena, sql.data, sql.size);
    buffer_free(&sql);
    return copy;
}
