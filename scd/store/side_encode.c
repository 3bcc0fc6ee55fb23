#include "scd/store/side_format.h"

/* Below this size, a shared record costs more than it saves. */
constexpr size_t MIN_SHARED_VALUES_BYTES = 128;

static void put_tag(Buffer *out) {
    buffer_add_byte(out, VERSION_TAG_FLAG | SIDE_FORMAT_VERSION);
}

static void put_varint(Buffer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_add_byte(out, (uint8_t)(number | 0x80));
    buffer_add_byte(out, (uint8_t)number);
}

static void put_numbers(Buffer *out, const uint64_t *numbers, size_t count) {
    uint64_t mask = 0;
    for (size_t i = 0; i < count; i++)
        mask |= (uint64_t)(numbers[i] != 0) << i;
    put_varint(out, mask);
    for (size_t i = 0; i < count; i++)
        if (numbers[i])
            put_varint(out, numbers[i]);
}

static void put_value(Buffer *out, Type type, Value value) {
    if (value.size < 0) {
        buffer_add_byte(out, (uint8_t)value.size);
        return;
    }
    buffer_add_byte(out, (uint8_t)(type.kind | (type.is_array ? TYPE_ARRAY_FLAG : 0)));
    put_varint(out, (uint64_t)value.size);
    buffer_add(out, value.data, (size_t)value.size);
}

static void put_values(Buffer *out, const FoldOptions *options, const Value *values, size_t count) {
    count = values ? count : 0;
    put_varint(out, count);
    for (size_t i = 0; i < count; i++)
        put_value(out, options->columns[i].type, values[i]);
}

/* With `omits_time`, the value of the time column is written as NULL. */
static void put_entry_values(Buffer *out, const FoldOptions *options, const HistoryEvent *entry, bool omits_time) {
    put_varint(out, options->column_count);
    for (size_t i = 0; i < options->column_count; i++) {
        ColumnBehavior behavior = options->columns[i].behavior;
        if (entry->base && (behavior == BEHAVIOR_KEY || behavior == BEHAVIOR_TRACK) &&
            !value_is_unresolved(entry->values[i]))
            buffer_add_byte(out, VALUE_CODE_FROM_ROW);
        else
            put_value(out, options->columns[i].type,
                      omits_time && i == options->time_column ? NULL_VALUE : entry->values[i]);
    }
}

bool side_encode_shared_values(Buffer *out, const FoldOptions *options, HistoryEvent *entry) {
    bool may_share = entry->shared_values_slot || (entry->event && entry->event->outcome == OUTCOME_UNCHANGED);
    entry->shared_values_slot = 0;
    if (entry->kind != HISTORY_UPSERT || !may_share)
        return false;
    size_t start = out->size;
    put_tag(out);
    put_entry_values(out, options, entry, true);
    if (out->size - start < MIN_SHARED_VALUES_BYTES + options->column_count) {
        out->size = start;
        return false;
    }
    entry->shared_values_slot =
        FIRST_SHARED_VALUES_SLOT + (int64_t)(XXH3_64bits(out->data + start, out->size - start) >> 2);
    return true;
}

static void put_row_values(Buffer *out, const FoldOptions *options, const HistoryEvent *entry) {
    put_varint(out, options->column_count);
    for (size_t i = 0; i < options->column_count; i++) {
        Value value = entry->row_values[i], own = entry->values[i];
        if (value.size >= 0 && value.size == own.size &&
            bytes_equal((Bytes){value.data, (size_t)value.size}, (Bytes){own.data, (size_t)own.size}))
            buffer_add_byte(out, VALUE_CODE_FROM_ROW);
        else
            put_value(out, options->columns[i].type, value);
    }
}

void side_encode_record(Buffer *out, const FoldOptions *options, const SideRecord *record) {
    put_tag(out);
    for (const HistoryEvent *entry = record->entries; entry < record->entries + record->count; entry++) {
        buffer_add_byte(out, (uint8_t)(entry->kind | (entry->delay ? ENTRY_HAS_DELAY : 0) |
                                       (entry->shared_values_slot ? ENTRY_HAS_SHARED_VALUES : 0) |
                                       (entry->row_values ? ENTRY_IS_FROZEN : 0) |
                                       (entry->opens_version ? ENTRY_OPENS_VERSION : 0)));
        if (entry->delay)
            put_varint(out, (uint64_t)entry->delay);
        if (entry->kind != HISTORY_UPSERT) {
            buffer_add_int64(out, entry->message_time);
        } else if (entry->shared_values_slot) {
            size_t column = options->time_column == NO_COLUMN ? 0 : options->time_column;
            buffer_add_int64(out, entry->shared_values_slot);
            put_varint(out, column);
            put_value(out, options->columns[column].type, entry->values[column]);
        } else {
            put_entry_values(out, options, entry, false);
        }
        if (entry->row_values)
            put_row_values(out, options, entry);
    }
}

void side_encode_checkpoint(Buffer *out, const FoldOptions *options, const Checkpoint *checkpoint) {
    const Version *version = &checkpoint->version;
    put_tag(out);
    buffer_add_byte(out, (uint8_t)((checkpoint->is_inherited ? CHECKPOINT_IS_INHERITED : 0) |
                                   (checkpoint->has_version ? CHECKPOINT_HAS_VERSION : 0) |
                                   (version->is_deleted ? CHECKPOINT_IS_DELETED : 0)));
    const int64_t numbers[] = {checkpoint->min_event_time, version->start, version->end, version->version_number};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_int64(out, numbers[i]);
    put_values(out, options, version->values, checkpoint->column_count);
    put_values(out, options, checkpoint->source, options->column_count);
}

static void put_position(Buffer *out, const LogPosition *position) {
    uint64_t numbers[POSITION_NUMBER_COUNT] = {
        [POSITION_FLAGS] = (position->is_known ? POSITION_IS_KNOWN : 0) | (position->may_tie ? POSITION_MAY_TIE : 0),
        [POSITION_TRANSACTION_NUMBER] = position->transaction_number,
        [POSITION_ORIGIN] = position->origin,
        [POSITION_SEQUENCE] = position->sequence,
    };
    memcpy(&numbers[POSITION_FIRST_PART], position->parts, sizeof position->parts);
    put_numbers(out, numbers, COUNT_OF(numbers));
}

static void put_cursor(Buffer *out, const KeyMetadata *metadata, const LogCursor *cursor) {
    const uint64_t numbers[CURSOR_NUMBER_COUNT] = {
        [CURSOR_FLAGS] = (cursor->position_is_delete ? CURSOR_POSITION_IS_DELETE : 0) |
                         (cursor->is_after_delete ? CURSOR_IS_AFTER_DELETE : 0) |
                         (cursor->is_superseded ? CURSOR_IS_SUPERSEDED : 0),
        [CURSOR_PARTITION] = (uint32_t)cursor->partition,
        [CURSOR_TRANSACTION] = cursor->transaction ^ metadata->boundary_transaction,
        [CURSOR_EVENT_TIME] = encode_relative_time(cursor->event_time, metadata->max_event_time),
    };
    put_numbers(out, numbers, COUNT_OF(numbers));
    put_position(out, &cursor->position);
    put_position(out, &cursor->opposite_position);
}

void side_encode_metadata(Buffer *out, const FoldOptions *options, const KeyMetadata *metadata,
                          const Value *source_values) {
    const LogState *state = metadata->log_state ? metadata->log_state : &EMPTY_LOG_STATE;
    const uint64_t numbers[METADATA_NUMBER_COUNT] = {
        [METADATA_GENERATION] = metadata->generation,
        [METADATA_FLAGS] = (metadata->log_state ? METADATA_HAS_LOG_STATE : 0) |
                           (metadata->is_after_replay ? METADATA_IS_AFTER_REPLAY : 0) |
                           (state->has_duplicate_row ? METADATA_HAS_DUPLICATE_ROW : 0),
        [METADATA_MAX_EVENT_TIME] = encode_relative_time(metadata->max_event_time, 0),
        [METADATA_CURSOR_COUNT] = state->cursor_count,
        [METADATA_MAX_SOURCE_TIME] = encode_relative_time(state->max_source_time, metadata->max_event_time),
        [METADATA_MAX_MESSAGE_TIME] = encode_relative_time(state->max_message_time, metadata->max_event_time),
        [METADATA_BOUNDARY_TRANSACTION] = metadata->boundary_transaction,
        [METADATA_LAST_SNAPSHOT_TIME] = encode_relative_time(state->last_snapshot_time, metadata->max_event_time),
        [METADATA_TIED_REJECT_ID] = (uint64_t)metadata->tied_reject_id,
        [METADATA_ROW_DIGEST] = state->row_digest,
        [METADATA_SOURCE_TABLE] = state->source_table,
        [METADATA_CARRIED_VALUE_COUNT] = state->carried_value_count,
    };
    put_tag(out);
    put_numbers(out, numbers, COUNT_OF(numbers));
    for (size_t i = 0; i < state->cursor_count; i++)
        put_cursor(out, metadata, &state->cursors[i]);
    for (size_t i = 0; i < state->carried_value_count; i++) {
        put_varint(out, state->carried_values[i].column);
        put_varint(out, encode_relative_time(state->carried_values[i].time, metadata->max_event_time));
        put_position(out, &state->carried_values[i].position);
    }
    if (source_values)
        put_values(out, options, source_values, options->column_count);
}
