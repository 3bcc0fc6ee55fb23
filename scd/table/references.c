#include "scd/table/references.h"

bool references_delete_rows(Db *db, Arena *scratch, const Layout *layout, const char *condition,
                            const Value *parameters, size_t parameter_count, Error *error) {
    const Catalog *catalog = &layout->catalog;
    const char *rows = arena_printf(scratch, "from %s t where %s", catalog->quoted_name, condition);
    /* PostgreSQL itself reports the foreign keys that do not cascade. */
    if (catalog->cascade_count &&
        !db_clear_result(db_query_binary(db, error, arena_printf(scratch, "select %s for update of t", rows),
                                         parameters, parameter_count)))
        return false;
    for (const Cascade *cascade = catalog->cascades; cascade < catalog->cascades + catalog->cascade_count; cascade++) {
        const char *sql =
            arena_printf(scratch, "select conname from pg_constraint where oid = %u and exists (select %s and %s)",
                         cascade->oid, rows, cascade->condition);
        SCOPED_RESULT constraint = db_query_binary(db, error, sql, parameters, parameter_count);
        if (!constraint)
            return false;
        if (!PQntuples(constraint))
            continue;
        error_set(error, ERROR_FATAL, "the table %s refers to the rows by the foreign key \"%s\"", cascade->table,
                  PQgetvalue(constraint, 0, 0));
        error->code = ERROR_CODE_FOREIGN_KEY;
        return false;
    }
    return db_clear_result(
        db_query_binary(db, error, arena_printf(scratch, "delete %s", rows), parameters, parameter_count));
}
