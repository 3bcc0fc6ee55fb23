#include "scd/state/progress.h"

static const char SQL_PROGRESS_SAVE[] = {
#embed "sql/progress_save.sql" suffix(, 0)
};

bool progress_save(Db *db, int32_t dimension_id, const BatchProgress *progress, Error *error) {
    enum {
        COUNTS,
        PARTITION,
        NEXT_OFFSET,
        LAST_OFFSET,
        LAST_DIGEST,
        AT_END,
        WATERMARK,
        MAX_EVENT_TIME,
        VARIABLE_NAME,
        VARIABLE_VALUE,
        PUBLISHED_WATERMARK,
        VARIABLE_INTEGER,
        ARRAY_COUNT
    };
    static const TypeKind ELEMENT_KINDS[ARRAY_COUNT] = {TYPE_INT8, TYPE_INT8,        TYPE_INT8,        TYPE_INT8,
                                                        TYPE_INT8, TYPE_INT8,        TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ,
                                                        TYPE_TEXT, TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ, TYPE_INT8};
    DbArray arrays[ARRAY_COUNT] = {};
    db_arrays_start(arrays, ELEMENT_KINDS, ARRAY_COUNT);
    const int64_t numbers[] = {dimension_id, (int64_t)progress->writer, progress->run_id,
                               progress->counts->missing_value_count};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        db_array_add_int8(&arrays[COUNTS], numbers[i]);
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        db_array_add_int8(&arrays[COUNTS], progress->counts->outcomes[i]);
    for (size_t i = 0; i < progress->partition_count; i++) {
        const PartitionProgress *partition = &progress->partitions[i];
        db_array_add_int8(&arrays[PARTITION], partition->partition);
        db_array_add_int8(&arrays[NEXT_OFFSET], partition->offset.next_offset);
        db_array_add_int8(&arrays[LAST_OFFSET], partition->offset.last_offset);
        db_array_add_int8(&arrays[LAST_DIGEST], partition->offset.last_digest);
        db_array_add_int8(&arrays[AT_END], partition->offset.is_at_end);
        db_array_add_time(&arrays[WATERMARK], partition->watermark);
        db_array_add_time(&arrays[MAX_EVENT_TIME], partition->offset.max_event_time);
    }
    for (size_t i = 0; i < progress->variable_count; i++) {
        db_array_add(&arrays[VARIABLE_NAME], value_from_cstring(progress->variable_names[i]));
        int64_t value = progress->variable_values[i];
        db_array_add_time(&arrays[VARIABLE_VALUE], progress->is_integer_variable[i] ? INSTANT_NONE : value);
        if (progress->is_integer_variable[i] && value != INSTANT_NONE)
            db_array_add_int8(&arrays[VARIABLE_INTEGER], value);
        else
            db_array_add(&arrays[VARIABLE_INTEGER], NULL_VALUE);
    }
    db_array_add_time(&arrays[PUBLISHED_WATERMARK], progress->published_watermark);
    Value topic = value_from_cstring(progress->topic);
    bool ok = db_clear_result(db_query_arrays(db, error, SQL_PROGRESS_SAVE, &topic, 1, arrays, ARRAY_COUNT));
    db_arrays_free(arrays, ARRAY_COUNT);
    return ok;
}
