/* The definition of a table, as read from PostgreSQL's catalog, and queries on that definition. */
#pragma once

#include "scd/postgres/db.h"

/* The column that stores a key's KeyMetadata. Only tables that tidemark creates have it, and only if they need it. */
#define METADATA_COLUMN "scd_position"

typedef struct {
    const char *name, *quoted_name;
    Type type;
    Oid type_oid;         /* for a domain, that of its base type */
    const char *sql_type; /* the name of the same type, without a type modifier */
    bool is_generated;
    bool is_required; /* an insert must provide a value */
    bool is_planned;  /* the column exists only in a Plan */
    bool has_nondeterministic_collation;
} TableColumn;

typedef struct {
    const char *name;
    bool is_searchable;            /* a valid B-tree that is not partial */
    const char *key_columns;       /* the names of its key columns in order, each followed by the byte 1 */
    const char *dependent_columns; /* the names of all columns that it reads, each enclosed in bytes 1 */
    const char *drop_sql;          /* the statement that drops it */
    bool is_unique;
} TableIndex;

typedef struct {
    Oid oid;
    const char *table;     /* the table that has the cascading foreign key */
    const char *condition; /* an SQL expression that is true if `table` refers to the row with the alias t */
} Cascade;

typedef struct {
    const char *quoted_name; /* schema-qualified */
    bool exists;
    bool has_xmin; /* false for a view or a foreign table */
    bool has_row_security, lacks_replica_identity, has_before_trigger;
    Oid oid;
    const char *signature; /* changes whenever the table's definition does; set only in the owner's layout */
    const TableColumn **columns;
    size_t column_count;
    TableIndex *indexes;
    size_t index_count;
    Cascade *cascades;
    size_t cascade_count;
} Catalog;

[[nodiscard]] bool catalog_read(Db *db, Arena *arena, const char *schema, const char *table, Catalog *catalog,
                                Error *error);
/* Sets the error for a loaded table that no longer exists, and returns false. */
bool catalog_report_dropped_table(const Catalog *catalog, Error *error);
/* Returns the column named `name`, preferring an exact match to a case-insensitive one; or NULL. */
const TableColumn *catalog_find_column(const Catalog *catalog, const char *name);
/* Whether a searchable index starts with `columns`, in any order. */
bool catalog_has_index(const Catalog *catalog, const TableColumn *const *columns, size_t count);
/* Whether a searchable unique index has `column` as its only key column. */
bool catalog_has_unique_index(const Catalog *catalog, const TableColumn *column);
bool index_reads_column(const TableIndex *index, const TableColumn *column);

/* Whether tidemark or PostgreSQL uses this column name in any table. */
bool catalog_is_reserved_name(const char *name);

/* Expands `pattern` for each of `columns`, and joins the results with `separator`. The placeholders are:
 *
 *   {column}          the quoted name
 *   {index}           the index in `columns`, from 0
 *   {parameter}       $1 for the first column, and so on
 *   {type}            the column's SQL type
 *   {parameter_type}  the same, but bigint for every integer type, as in a packed key
 *   {value_type}      the SQL name of the column's Type; for example, text for an enum */
const char *catalog_join_columns(Arena *arena, const TableColumn *const *columns, size_t count, const char *separator,
                                 const char *pattern);

/* The type in which a key column's values are sent: a packed key holds every integer as a bigint. */
static inline const char *column_get_parameter_type(const TableColumn *column) {
    return type_is_integer(column->type) ? "bigint" : column->sql_type;
}

static inline Oid column_get_parameter_oid(const TableColumn *column) {
    return type_is_integer(column->type) ? type_get_oid(TYPE_INT8) : column->type_oid;
}
