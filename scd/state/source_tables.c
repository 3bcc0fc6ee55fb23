#include "scd/state/source_tables.h"

#include <jansson.h>
#include <stdlib.h>

#define SNAPSHOT_MEMBER(member) {#member, offsetof(SnapshotProgress, member)}

/* The names are the keys of the stored JSON object. */
static const struct {
    const char *name;
    size_t offset;
} SNAPSHOT_MEMBERS[] = {
    SNAPSHOT_MEMBER(first_message_time), SNAPSHOT_MEMBER(first_source_time),      SNAPSHOT_MEMBER(middle_message_time),
    SNAPSHOT_MEMBER(last_message_time),  SNAPSHOT_MEMBER(last_source_time),       SNAPSHOT_MEMBER(last_partition),
    SNAPSHOT_MEMBER(last_offset),        SNAPSHOT_MEMBER(completed_message_time),
};

static int64_t *get_member(SnapshotProgress *snapshot, size_t index) {
    return (int64_t *)((char *)snapshot + SNAPSHOT_MEMBERS[index].offset);
}

SourceTable source_table_make(const char *name) {
    SourceTable table = {.name = name};
    for (size_t i = 0; i < COUNT_OF(SNAPSHOT_MEMBERS); i++)
        *get_member(&table.snapshot, i) = INSTANT_NONE;
    return table;
}

bool source_tables_read(Db *db, Arena *arena, int32_t dimension_id, SourceTableList *list, Error *error) {
    SCOPED_RESULT rows = db_query(
        db, error, "select name, snapshot from tidemark.state_source_tables where dimension_id = $1 order by number",
        db_number(dimension_id));
    *list = (SourceTableList){};
    for (int row = 0; row < PQntuples(rows); row++) {
        SourceTable table = source_table_make(db_get_text(arena, rows, row, 0));
        json_t *snapshot = json_loads(PQgetvalue(rows, row, 1), 0, nullptr);
        for (size_t i = 0; i < COUNT_OF(SNAPSHOT_MEMBERS); i++)
            if (json_object_get(snapshot, SNAPSHOT_MEMBERS[i].name))
                *get_member(&table.snapshot, i) =
                    json_integer_value(json_object_get(snapshot, SNAPSHOT_MEMBERS[i].name));
        json_decref(snapshot);
        arena_append(arena, list->tables, list->count, table);
    }
    return rows;
}

bool source_tables_save(Db *db, int32_t dimension_id, const SourceTableList *list, size_t number, Error *error) {
    SourceTable *table = &list->tables[number];
    json_t *snapshot = json_object();
    for (size_t i = 0; i < COUNT_OF(SNAPSHOT_MEMBERS); i++)
        if (*get_member(&table->snapshot, i) != INSTANT_NONE)
            json_object_set_new(snapshot, SNAPSHOT_MEMBERS[i].name, json_integer(*get_member(&table->snapshot, i)));
    char *text = json_dumps(snapshot, JSON_COMPACT);
    bool ok = db_command(db, error,
                         "insert into tidemark.state_source_tables values ($1, $2, $3, $4) on conflict (dimension_id, "
                         "number) do update set snapshot = excluded.snapshot",
                         db_number(dimension_id), db_number((int64_t)number), table->name, text);
    free(text);
    json_decref(snapshot);
    return ok;
}
