/* Reads the timestamp, log position and transaction id from the `source` block of Debezium's envelope. The connector is
 * detected from the block's field names. */
#pragma once

#include "base/value/change.h"
#include "codecs/avro/cursor.h"

typedef enum { CONNECTOR_OTHER, CONNECTOR_POSTGRES, CONNECTOR_MYSQL, CONNECTOR_SQL_SERVER, CONNECTOR_ORACLE } Connector;

typedef struct {
    const AvroNode *record;
    const int8_t *slots;
    Connector connector;
} SourcePlan;

/* With `is_flattened`, `record` is a row to which the fields were added as __source_NAME or __NAME. */
SourcePlan source_plan_compile(Arena *arena, const AvroNode *record, bool is_flattened);
/* Sets `source_time`, `position`, `transaction`, `snapshot_marker` and `source_table`, each if the record has it. */
void source_plan_read(const SourcePlan *plan, AvroCursor *cursor, Change *change);

/* Returns an id that is equal for changes that were committed together, or 0 if unknown. `identifier` is the envelope's
 * transaction.id, which is used if `change->transaction` is 0. */
uint64_t source_resolve_transaction(const Change *change, ScalarField identifier);
