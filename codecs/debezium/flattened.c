#include "codecs/debezium/flattened.h"

typedef enum { SLOT_OPERATION, SLOT_DELETED, SLOT_COUNT } OperationSlot;
static const char *const OPERATION_FIELDS[SLOT_COUNT] = {"__op", "__deleted"};

bool debezium_is_flattening_field(const char *name) {
    return strcmp(name, "__op") == 0 || strcmp(name, "__deleted") == 0 ||
           strncmp(name, "__source_", strlen("__source_")) == 0;
}

bool debezium_is_flattened(const AvroNode *record) {
    for (size_t i = 0; i < record->count; i++)
        if (debezium_is_flattening_field(record->members[i].name))
            return true;
    const char *dot = strrchr(record->name, '.');
    return dot && strcmp(dot, ".Value") == 0;
}

void flattened_plan_compile(FlattenedPlan *plan, Arena *arena, const AvroNode *record, const DecoderOptions *options) {
    *plan = (FlattenedPlan){.record = record,
                            .source_plan = source_plan_compile(arena, record, true),
                            .operation_slots = avro_compile_projection(arena, record, OPERATION_FIELDS, SLOT_COUNT)};
    row_plan_compile(&plan->row, arena, record, options->paths, options->path_count);
    for (size_t i = 0; i < record->count; i++)
        ((Field *)plan->row.row_schema.fields)[i].is_connector_metadata =
            strncmp(record->members[i].name, "__", 2) == 0;
}

bool flattened_plan_read(const FlattenedPlan *plan, ValueReader *reader, Change *change, Error *error) {
    AvroCursor source_cursor = reader->cursor, operation_cursor = reader->cursor;
    change->row_schema = &plan->row.row_schema;
    change->values = row_plan_read(&plan->row, reader, error);
    if (!change->values)
        return false;
    ScalarField fields[SLOT_COUNT] = {};
    avro_read_projection(&operation_cursor, plan->record, plan->operation_slots, fields);
    source_plan_read(&plan->source_plan, &source_cursor, change);
    change->transaction = source_resolve_transaction(change, (ScalarField){});
    int operation = fields[SLOT_OPERATION].text.size == 1 ? *fields[SLOT_OPERATION].text.data : 0;
    if (operation == 'd' || bytes_equal_cstring(fields[SLOT_DELETED].text, "true"))
        change->kind = CHANGE_DELETE;
    else if (operation == 'r')
        change->kind = CHANGE_READ;
    change->is_insert = operation == 'c';
    return true;
}
