/* The SQL that reads and writes a dimension's rows. The table has the alias t, and the parameter rows the alias u. */
#pragma once

#include "scd/spec.h"
#include "scd/table/catalog.h"

typedef struct Layout Layout;

/* The roles below this number are read back from the table, and stored in the settings. The others are only written. */
constexpr size_t READABLE_ROLE_COUNT = ROLE_DELETED + 1;

typedef enum {
    PARAMETER_VALUE,       /* the new version's value of column `index` */
    PARAMETER_ROLE,        /* the new version's value for role `index` */
    PARAMETER_METADATA,    /* the key's encoded metadata */
    PARAMETER_KEY,         /* key column `index` */
    PARAMETER_STORED_ROLE, /* the stored row's value for role `index` */
    PARAMETER_XMIN,        /* the stored row's xmin */
} ParameterKind;

/* A value that a statement sends for each row. */
typedef struct {
    ParameterKind kind;
    size_t index;
    const TableColumn *column;
} StatementParameter;

/* A statement that takes one array for each of its parameters, unless stated otherwise. */
typedef struct {
    const char *sql;
    StatementParameter *parameters;
    size_t parameter_count;
} RowStatement;

typedef struct {
    /* These take one array for each key column. They return the key's 1-based index, the mapped columns, the columns of
     * the first READABLE_ROLE_COUNT roles that the table has, then the xmin and the metadata column if it has them. */
    const char *select_last_rows, *select_all_rows;
    /* These are NULL without `valid_from` or an index on the key. They also take an array of the windows' starts, and
     * the second one of their limits, as boundaries. */
    const char *select_window_rows, *select_bounded_window_rows;

    RowStatement insert; /* a binary COPY */
    RowStatement close, rewrite, remove;
    RowStatement verify; /* selects the stored rows that are unchanged */
    /* If not NULL, creates a composite type, and `rewrite` takes a single array of it. */
    const char *create_row_type;
    Oid row_type_oid;

    /* These take the parameters of `remove`, and are NULL unless a foreign key cascades from the table. */
    const char *lock_rows;      /* blocks new references to the rows */
    const char *find_reference; /* returns the index in `Catalog.cascades` of a foreign key that refers to one of the
                                   rows, or NULL */

    const char
        *fingerprint; /* an expression for the fingerprint of a key's last row; takes the key's columns from $1 */
    const char *transaction_settings;   /* to run at the start of a transaction that uses these statements */
    const char *lock_and_get_signature; /* returns the current `Catalog.signature`; set only for the owner */
} Statements;

/* Builds every member except `lock_and_get_signature` and `row_type_oid`. */
Statements statements_build(Arena *arena, const Layout *layout);
/* Sets `lock_and_get_signature` and `row_type_oid`. Call it in the owner's transaction. */
[[nodiscard]] bool statements_prepare_writes(Db *db, Arena *arena, const char *dimension_name, const Catalog *catalog,
                                             Statements *statements, Error *error);
