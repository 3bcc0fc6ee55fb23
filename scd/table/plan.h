/* Plans the changes to the mapping and the table that are needed to load a source's rows. Planning writes nothing. */
#pragma once

#include "scd/state/dimension_state.h"
#include "scd/state/mapping.h"
#include "scd/state/row_schemas.h"
#include "scd/table/catalog.h"

/* DDL that waits for ACCESS EXCLUSIVE blocks every query queued behind it, so the timeout is short. */
#define SET_DDL_LOCK_TIMEOUT "set local lock_timeout = '300ms'"

constexpr int MAX_IDENTIFIER_BYTES = 63;

/* Either `row` or `key` may be NULL. */
typedef struct {
    const RowSchema *row;
    const RowSchema *key; /* the message key's schema; needed if the spec names no key, or `row` lacks a key field */
    int64_t registry_id;  /* the registry's id for `row`; 0 if there is none */
} SourceSchemas;

typedef struct {
    Mapping mapping;
    RowSchemaHistory row_schemas;
    Catalog catalog; /* the table's definition after `statements` */
    const char **statements;
    size_t statement_count;
    const char **unmapped_fields; /* the fields for which an adopted table has no column */
    size_t unmapped_field_count;
    size_t first_new_column; /* the index of the first column of `mapping` that was not stored before */
    bool has_changes;        /* the mapping or the table changes */
    bool creates_table;
} Plan;

/* Only reads from `db`. Allocates `plan` in `arena`. */
[[nodiscard]] bool plan_make(Db *db, Arena *arena, const TableSpec *spec, const DimensionState *state,
                             const Mapping *mapping, const RowSchemaHistory *row_schemas, const Catalog *catalog,
                             SourceSchemas schemas, Plan *plan, Error *error);

/* Whether a mapped, history or reserved column has `name`. */
bool plan_uses_name(const Plan *plan, const TableSpec *spec, const char *name);
void plan_add_statement(Arena *arena, Plan *plan, const char *sql);
/* Adds a column to the plan's catalog. If `sql_type` is NULL, uses the SQL name of `type`. */
const TableColumn *plan_add_column(Db *db, Arena *arena, Plan *plan, const char *name, Type type, const char *sql_type);
