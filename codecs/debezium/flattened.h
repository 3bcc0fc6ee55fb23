/* Decodes Debezium records that ExtractNewRecordState has flattened: the row's fields, plus fields of the envelope with
 * the prefix `__`. */
#pragma once

#include "codecs/avro/row.h"
#include "codecs/debezium/source_info.h"
#include "codecs/decoder.h"

typedef struct {
    const AvroNode *record;
    RowPlan row;
    SourcePlan source_plan;
    const int8_t *operation_slots;
} FlattenedPlan;

/* Whether `name` is that of a field that only ExtractNewRecordState adds. */
bool debezium_is_flattening_field(const char *name);
/* Whether the record has one of the added fields, or the name that Debezium gives to a table's rows. */
bool debezium_is_flattened(const AvroNode *record);
void flattened_plan_compile(FlattenedPlan *plan, Arena *arena, const AvroNode *record, const DecoderOptions *options);
[[nodiscard]] bool flattened_plan_read(const FlattenedPlan *plan, ValueReader *reader, Change *change, Error *error);
