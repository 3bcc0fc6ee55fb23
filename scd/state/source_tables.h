/* The source tables whose changes share a dimension's topic, with the progress of the newest snapshot of each. */
#pragma once

#include "scd/postgres/db.h"

/* Times named `message_time` are Kafka timestamps, which order the partitions of one connector. INSTANT_NONE is unset.
 */
typedef struct {
    Instant first_message_time, first_source_time;
    Instant middle_message_time; /* of some row between the first and the last */
    Instant last_message_time, last_source_time;
    int64_t last_partition, last_offset;
    Instant completed_message_time; /* `last_message_time` of the newest snapshot whose absent keys were closed */
} SnapshotProgress;

typedef struct {
    const char *name;
    SnapshotProgress snapshot;
} SourceTable;

/* A table's number is its index. */
typedef struct {
    SourceTable *tables;
    size_t count;
} SourceTableList;

SourceTable source_table_make(const char *name);
[[nodiscard]] bool source_tables_read(Db *db, Arena *arena, int32_t dimension_id, SourceTableList *list, Error *error);
/* Stores the table at index `number` of `list`. */
[[nodiscard]] bool source_tables_save(Db *db, int32_t dimension_id, const SourceTableList *list, size_t number,
                                      Error *error);
