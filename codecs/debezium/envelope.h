/* Decodes Debezium's change event envelope. Its fields are found by name, because their order varies between
 * connectors. */
#pragma once

#include "codecs/avro/row.h"
#include "codecs/debezium/source_info.h"
#include "codecs/decoder.h"

typedef struct {
    const AvroNode *record;
    int before, after, source, op, transaction; /* indexes of fields, or -1 */
    const RowPlan *before_plan, *after_plan;
    const RowPlan *source_block_plan; /* nullptr unless DecoderOptions.reads_source_block */
    SourcePlan source_plan;
    const int8_t *transaction_slots;
    bool reads_previous_values;
    size_t *ambiguous_null_fields; /* the fields for which the PostgreSQL connector sends NULL, and no placeholder */
    size_t ambiguous_null_field_count;
} EnvelopePlan;

bool debezium_is_envelope(const AvroNode *record);
/* Whether `record` describes no row: a heartbeat, a logical decoding message, the start or end of a transaction, a
 * schema change, or an entry of the schema history. */
bool debezium_is_control_message(const AvroNode *record);
/* debezium_is_envelope(record) must be true. Allocates in `arena`. */
void envelope_plan_compile(EnvelopePlan *plan, Arena *arena, const AvroNode *record, const DecoderOptions *options);
/* Fails with ERROR_RECORD. Corrupt data outside the row images only sets the cursor's error, which the caller checks.
 */
[[nodiscard]] bool envelope_plan_read(const EnvelopePlan *plan, ValueReader *reader, Change *change, Error *error);
