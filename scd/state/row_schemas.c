#include "scd/state/row_schemas.h"

#include <jansson.h>
#include <stdlib.h>

bool row_schemas_read(Db *db, Arena *arena, int32_t dimension_id, RowSchemaHistory *history, Error *error) {
    *history = (RowSchemaHistory){};
    SCOPED_RESULT rows = db_query(db, error,
                                  "select record_name, registry_id, fields from tidemark.state_row_schemas where "
                                  "dimension_id = $1 order by number",
                                  db_number(dimension_id));
    for (int i = 0; i < PQntuples(rows); i++) {
        StoredRowSchema schema = {.record_name = db_get_text(arena, rows, i, 0),
                                  .registry_id = db_get_number(rows, i, 1)};
        json_t *fields = json_loads(PQgetvalue(rows, i, 2), 0, nullptr);
        for (size_t j = 0; j < json_array_size(fields); j++)
            arena_append(arena, schema.fields, schema.field_count,
                         arena_printf(arena, "%s", json_string_value(json_array_get(fields, j))));
        json_decref(fields);
        arena_append(arena, history->schemas, history->count, schema);
    }
    return rows;
}

bool row_schemas_save(Db *db, int32_t dimension_id, const RowSchemaHistory *history, size_t first_index, Error *error) {
    bool ok = true;
    for (size_t i = first_index; ok && i < history->count; i++) {
        const StoredRowSchema *schema = &history->schemas[i];
        json_t *fields = json_array();
        for (size_t j = 0; j < schema->field_count; j++)
            json_array_append_new(fields, json_string(schema->fields[j]));
        char *text = json_dumps(fields, JSON_COMPACT);
        ok = db_command(db, error,
                        "insert into tidemark.state_row_schemas values ($1, $2, $3, $4, $5) on conflict (dimension_id, "
                        "number) do update set record_name = excluded.record_name, registry_id = excluded.registry_id",
                        db_number(dimension_id), db_number((int64_t)i), schema->record_name,
                        db_number(schema->registry_id), text);
        free(text);
        json_decref(fields);
    }
    return ok;
}
