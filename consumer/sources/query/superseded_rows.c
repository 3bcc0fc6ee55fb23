#include "consumer/sources/query/superseded_rows.h"

#include <stdlib.h>

#include "consumer/config/variable_value.h"
#include "scd/row_schema.h"

static const char SQL_SUPERSEDED_ROWS_FIND[] = {
#embed "sql/superseded_rows_find.sql" suffix(, 0)
};

constexpr size_t WORD_BITS = 32;

struct SupersededRows {
    Ingestor *ingestor;
    const VariableConfig *variable;
    int64_t loaded_value;
    Db *db;
    Buffer copy_data;
    size_t word_count;
    uint32_t *bitmap;
};

SupersededRows *superseded_rows_open(Ingestor *ingestor, const VariableConfig *variable, int64_t loaded_value,
                                     Error *error) {
    SupersededRows *rows = must_calloc(1, sizeof *rows);
    *rows = (SupersededRows){.ingestor = ingestor,
                             .variable = variable,
                             .loaded_value = loaded_value,
                             .db = db_connect(ingest_get_session(ingestor)->job->runtime->config->conninfo, error)};
    if (rows->db &&
        db_run_script(rows->db, "create temporary table row_order (key bytea, value bigint, row_index bigint)",
                      error) &&
        db_copy_start(rows->db, "copy pg_temp.row_order from stdin (format binary)", &rows->copy_data, error))
        return rows;
    superseded_rows_close(rows);
    return nullptr;
}

void superseded_rows_close(SupersededRows *rows) {
    if (!rows)
        return;
    PQfinish(rows->db);
    buffer_free(&rows->copy_data);
    free(rows->bitmap);
    free(rows);
}

void superseded_rows_add(SupersededRows *rows, size_t index, const Change *change) {
    Arena *arena = ingest_get_arena(rows->ingestor);
    size_t field = row_schema_find_field(change->row_schema, rows->variable->field);
    const Value *key;
    int64_t value;
    Error ignored; /* the load rejects the row */
    rows->word_count = index / WORD_BITS + 1;
    if (field == NO_COLUMN || !ingest_extract_key(rows->ingestor, change, &key, &ignored) ||
        !ingest_digest_loaded_row(rows->ingestor, change, &(int64_t){}) ||
        !variable_convert_integer(arena, change->row_schema->fields[field].type, change->values[field], &value,
                                  &ignored) ||
        value == INSTANT_NONE)
        return;
    buffer_add_int16(&rows->copy_data, 3);
    db_add_value(&rows->copy_data, db_value_from_bytes(router_pack_key(ingest_get_router(rows->ingestor), key)));
    db_add_value(&rows->copy_data, value_from_int8(arena, value));
    db_add_value(&rows->copy_data, value_from_int8(arena, (int64_t)index));
    db_copy_send(rows->db, &rows->copy_data);
}

bool superseded_rows_resolve(SupersededRows *rows, Error *error) {
    SCOPED_RESULT words = db_copy_end(rows->db, &rows->copy_data, nullptr, error)
                              ? db_query(rows->db, error, SQL_SUPERSEDED_ROWS_FIND,
                                         rows->loaded_value == INSTANT_NONE ? nullptr : db_number(rows->loaded_value))
                              : nullptr;
    rows->bitmap = must_calloc(rows->word_count + 1, sizeof *rows->bitmap);
    for (int i = 0; i < PQntuples(words); i++) {
        rows->bitmap[db_get_number(words, i, 0)] = (uint32_t)db_get_number(words, i, 1);
        if (db_get_bool(words, i, 2)) {
            error_set(error, ERROR_FATAL, "the query returns the rows of a key out of the order of \"%s\"",
                      rows->variable->field);
            return fail_with_hint(error,
                                  "Rows without a date apply as they arrive. Add `order by %s`, or set `updated_at`.",
                                  rows->variable->field);
        }
    }
    return words;
}

bool superseded_rows_contains(const SupersededRows *rows, size_t index) {
    return rows->bitmap[index / WORD_BITS] >> index % WORD_BITS & 1;
}
