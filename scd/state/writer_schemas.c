#include "scd/state/writer_schemas.h"

bool writer_schemas_read(Db *db, int32_t dimension_id, const char *name, int64_t registry_digest, Buffer *text,
                         Error *error) {
    SCOPED_RESULT row = db_query(db, error,
                                 "select schema from tidemark.state_schemas "
                                 "where (dimension_id, name) = ($1, $2) and $3::bigint in (registry, 0)",
                                 db_number(dimension_id), name, db_number(registry_digest));
    if (PQntuples(row))
        buffer_add_text(text, PQgetvalue(row, 0, 0));
    return row;
}

bool writer_schemas_save(Db *db, int32_t dimension_id, const char *name, int64_t registry_digest, const char *text,
                         Error *error) {
    return db_command(db, error,
                      "insert into tidemark.state_schemas values ($1, $2, $3, $4) on conflict (dimension_id, name) "
                      "do update set registry = excluded.registry, schema = excluded.schema",
                      db_number(dimension_id), name, db_number(registry_digest), text);
}
