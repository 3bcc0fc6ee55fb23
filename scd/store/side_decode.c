#include <stdlib.h>

#include "scd/store/side_format.h"

/* Errors are sticky: once `is_corrupt` is set, every read returns zeros. */
typedef struct {
    const FoldOptions *options;
    Arena *arena;
    Bytes unread;
    uint8_t version;
    bool is_corrupt;
} SideDecoder;

static const uint8_t *read_bytes(SideDecoder *decoder, size_t size) {
    static const uint8_t ZEROS[8];
    decoder->is_corrupt |= size > decoder->unread.size;
    if (decoder->is_corrupt)
        return ZEROS;
    decoder->unread = (Bytes){decoder->unread.data + size, decoder->unread.size - size};
    return decoder->unread.data - size;
}

static SideDecoder start_decoder(const FoldOptions *options, Arena *arena, Bytes payload) {
    SideDecoder decoder = {options, arena, payload, 1, false};
    if (payload.size && *payload.data & VERSION_TAG_FLAG)
        decoder.version = *read_bytes(&decoder, 1) ^ VERSION_TAG_FLAG;
    decoder.is_corrupt = decoder.version > SIDE_FORMAT_VERSION;
    return decoder;
}

static uint64_t read_varint(SideDecoder *decoder) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *read_bytes(decoder, 1);
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static void read_numbers(SideDecoder *decoder, uint64_t *numbers, size_t count) {
    uint64_t mask = read_varint(decoder);
    decoder->is_corrupt |= mask >> count;
    for (size_t i = 0; i < count; i++)
        numbers[i] = mask >> i & 1 ? read_varint(decoder) : 0;
}

/* Reads the value whose first byte was `code`, and converts it to the column's current type. */
static Value read_value(SideDecoder *decoder, uint8_t code, size_t column) {
    if (decoder->version > 1 && code >= VALUE_CODE_FIRST_STATE)
        return (Value){nullptr, (int8_t)code};
    Value value = {.size = decoder->version > 1 ? (int32_t)read_varint(decoder) : load_int32(read_bytes(decoder, 4))};
    if (value.size >= 0)
        value.data = read_bytes(decoder, (size_t)value.size);
    int kind = code & ~TYPE_ARRAY_FLAG;
    decoder->is_corrupt |= kind > TYPE_OPAQUE || value.size < SIZE_UNCHANGED;
    if (decoder->is_corrupt)
        return NULL_VALUE;
    if (decoder->options->columns[column].behavior == BEHAVIOR_RETIRED)
        return NULL_VALUE;
    Type stored_type = {.kind = (TypeKind)kind, .is_array = code & TYPE_ARRAY_FLAG},
         type = decoder->options->columns[column].type;
    Error cause;
    if (!type_has_same_format(stored_type, type))
        decoder->is_corrupt =
            !value_convert(decoder->arena, stored_type, value, type, decoder->options->parse_options, &value, &cause);
    return value;
}

/* Columns that were added after the record was written are NULL. `base` may be NULL; `refers_to_row` is set if a value
 * is stored as a reference to it. */
static Value *read_values(SideDecoder *decoder, const Version *base, bool *refers_to_row, size_t *count) {
    size_t column_count = decoder->options->column_count;
    *count = decoder->version > 1 ? read_varint(decoder) : (uint16_t)load_int16(read_bytes(decoder, 2));
    decoder->is_corrupt |= *count > column_count;
    if (!*count || decoder->is_corrupt)
        return nullptr;
    Value *values = arena_alloc(decoder->arena, column_count * sizeof *values);
    for (size_t i = 0; i < column_count; i++) {
        values[i] = NULL_VALUE;
        if (i >= *count)
            continue;
        uint8_t code = *read_bytes(decoder, 1);
        if (code != VALUE_CODE_FROM_ROW)
            values[i] = read_value(decoder, code, i);
        else if (base)
            values[i] = base->values[i];
        *refers_to_row |= code == VALUE_CODE_FROM_ROW;
    }
    return values;
}

static const Value *read_inline_values(SideDecoder *decoder, size_t *count) {
    bool refers_to_row = false;
    const Value *values = read_values(decoder, nullptr, &refers_to_row, count);
    decoder->is_corrupt |= refers_to_row;
    return values;
}

static int compare_shared_slots(const void *first, const void *second) {
    int64_t first_slot = ((const SharedValues *)first)->slot, second_slot = ((const SharedValues *)second)->slot;
    return (first_slot > second_slot) - (first_slot < second_slot);
}

static Value *read_shared_values(SideDecoder *decoder, const KeyHistory *history, HistoryEvent *entry,
                                 bool *refers_to_row) {
    SharedValues key = {.slot = entry->shared_values_slot = load_int64(read_bytes(decoder, 8))};
    size_t column = read_varint(decoder), count;
    decoder->is_corrupt |= column >= decoder->options->column_count;
    Value own_value = read_value(decoder, *read_bytes(decoder, 1), column);
    const SharedValues *shared =
        history->shared_values_count
            ? bsearch(&key, history->shared_values, history->shared_values_count, sizeof key, compare_shared_slots)
            : nullptr;
    /* A history that is not complete needs only the entry's time and kind, so its shared values are not fetched. */
    decoder->is_corrupt |= !shared && history->is_complete;
    if (!shared || decoder->is_corrupt)
        return nullptr;
    SideDecoder shared_decoder = start_decoder(decoder->options, decoder->arena, shared->payload);
    Value *values = read_values(&shared_decoder, entry->base, refers_to_row, &count);
    decoder->is_corrupt = shared_decoder.is_corrupt || !values;
    if (values)
        values[column] = own_value;
    return values;
}

/* Returns false if the entry refers to a row that was deleted. */
static bool read_entry(SideDecoder *decoder, const KeyHistory *history, HistoryEvent *entry) {
    uint8_t flags = *read_bytes(decoder, 1);
    decoder->is_corrupt |= (flags & ENTRY_KIND_MASK) > HISTORY_REJECT_MARKER;
    entry->kind = decoder->is_corrupt ? HISTORY_REJECT_MARKER : (HistoryEventKind)(flags & ENTRY_KIND_MASK);
    entry->delay = flags & ENTRY_HAS_DELAY ? (int64_t)read_varint(decoder) : 0;
    if (entry->kind != HISTORY_UPSERT) {
        entry->message_time = load_int64(read_bytes(decoder, 8));
        return true;
    }
    bool refers_to_row = false;
    size_t count;
    entry->base = versions_find_in_force(decoder->options, history->rows, history->row_count, entry->time);
    if (flags & ENTRY_HAS_SHARED_VALUES) {
        entry->values = read_shared_values(decoder, history, entry, &refers_to_row);
    } else {
        entry->values = read_values(decoder, entry->base, &refers_to_row, &count);
        decoder->is_corrupt |= !entry->values;
    }
    entry->opens_version = flags & ENTRY_OPENS_VERSION;
    if (flags & ENTRY_IS_FROZEN)
        entry->row_values =
            read_values(decoder, entry->values ? &(Version){.values = entry->values} : nullptr, &(bool){}, &count);
    if (!refers_to_row)
        entry->base = nullptr;
    return !refers_to_row || entry->base;
}

static void read_side_record(SideDecoder *decoder, Instant time, KeyHistory *history) {
    SideRecord record = {.time = time};
    HistoryEvent *entries = nullptr;
    while (decoder->unread.size && !decoder->is_corrupt) {
        HistoryEvent entry = {.time = time};
        if (!read_entry(decoder, history, &entry))
            record.is_stale = true;
        else if (!record.count && !decoder->unread.size) /* the common case of one entry needs no spare capacity */
            entries = arena_copy(decoder->arena, &entry, ++record.count * sizeof entry);
        else
            arena_append(decoder->arena, entries, record.count, entry);
    }
    record.entries = entries;
    SideRecord *side_records = (SideRecord *)history->side_records;
    arena_append(decoder->arena, side_records, history->side_record_count, record);
    history->side_records = side_records;
}

static void read_checkpoint(SideDecoder *decoder, Checkpoint *checkpoint) {
    uint8_t flags = *read_bytes(decoder, 1);
    *checkpoint = (Checkpoint){.exists = true,
                               .is_inherited = flags & CHECKPOINT_IS_INHERITED,
                               .has_version = flags & CHECKPOINT_HAS_VERSION,
                               .version.is_deleted = flags & CHECKPOINT_IS_DELETED};
    Version *version = &checkpoint->version;
    int64_t *numbers[] = {&checkpoint->min_event_time, &version->start, &version->end, &version->version_number};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = load_int64(read_bytes(decoder, 8));
    version->values = read_inline_values(decoder, &checkpoint->column_count);
    size_t count;
    checkpoint->source = read_inline_values(decoder, &count);
}

static LogPosition read_position(SideDecoder *decoder) {
    uint64_t numbers[POSITION_NUMBER_COUNT];
    read_numbers(decoder, numbers, COUNT_OF(numbers));
    LogPosition position = {.transaction_number = numbers[POSITION_TRANSACTION_NUMBER],
                            .origin = (uint32_t)numbers[POSITION_ORIGIN],
                            .sequence = (uint32_t)numbers[POSITION_SEQUENCE],
                            .is_known = numbers[POSITION_FLAGS] & POSITION_IS_KNOWN,
                            .may_tie = numbers[POSITION_FLAGS] & POSITION_MAY_TIE};
    memcpy(position.parts, &numbers[POSITION_FIRST_PART], sizeof position.parts);
    return position;
}

static LogCursor read_cursor(SideDecoder *decoder, const KeyMetadata *metadata) {
    uint64_t numbers[CURSOR_NUMBER_COUNT];
    read_numbers(decoder, numbers, COUNT_OF(numbers));
    LogCursor cursor = {.partition = (int32_t)numbers[CURSOR_PARTITION],
                        .transaction = numbers[CURSOR_TRANSACTION] ^ metadata->boundary_transaction,
                        .event_time = decode_relative_time(numbers[CURSOR_EVENT_TIME], metadata->max_event_time),
                        .position_is_delete = numbers[CURSOR_FLAGS] & CURSOR_POSITION_IS_DELETE,
                        .is_after_delete = numbers[CURSOR_FLAGS] & CURSOR_IS_AFTER_DELETE,
                        .is_superseded = numbers[CURSOR_FLAGS] & CURSOR_IS_SUPERSEDED};
    cursor.position = read_position(decoder);
    cursor.opposite_position = read_position(decoder);
    return cursor;
}

static const LogState *read_log_state(SideDecoder *decoder, const uint64_t *numbers, const KeyMetadata *metadata) {
    decoder->is_corrupt |= numbers[METADATA_CURSOR_COUNT] > MAX_LOG_CURSORS ||
                           numbers[METADATA_CARRIED_VALUE_COUNT] > decoder->options->column_count;
    if (decoder->is_corrupt)
        return nullptr;
    LogState state = {
        .max_source_time = decode_relative_time(numbers[METADATA_MAX_SOURCE_TIME], metadata->max_event_time),
        .last_snapshot_time = decode_relative_time(numbers[METADATA_LAST_SNAPSHOT_TIME], metadata->max_event_time),
        .max_message_time = decode_relative_time(numbers[METADATA_MAX_MESSAGE_TIME], metadata->max_event_time),
        .row_digest = numbers[METADATA_ROW_DIGEST],
        .source_table = (uint32_t)numbers[METADATA_SOURCE_TABLE],
        .has_duplicate_row = numbers[METADATA_FLAGS] & METADATA_HAS_DUPLICATE_ROW,
        .cursor_count = numbers[METADATA_CURSOR_COUNT],
        .carried_value_count = numbers[METADATA_CARRIED_VALUE_COUNT],
    };
    state.cursors = arena_alloc(decoder->arena, state.cursor_count * sizeof(LogCursor));
    for (size_t i = 0; i < state.cursor_count; i++)
        state.cursors[i] = read_cursor(decoder, metadata);
    state.carried_values = arena_alloc(decoder->arena, state.carried_value_count * sizeof(CarriedValue));
    for (CarriedValue *carried = state.carried_values; carried < state.carried_values + state.carried_value_count;
         carried++) {
        carried->column = read_varint(decoder);
        carried->time = decode_relative_time(read_varint(decoder), metadata->max_event_time);
        carried->position = read_position(decoder);
        decoder->is_corrupt |= carried->column >= decoder->options->column_count;
    }
    return arena_copy(decoder->arena, &state, sizeof state);
}

static KeyMetadata read_metadata(SideDecoder *decoder) {
    uint64_t numbers[METADATA_NUMBER_COUNT];
    read_numbers(decoder, numbers, COUNT_OF(numbers));
    KeyMetadata metadata = {.max_event_time = decode_relative_time(numbers[METADATA_MAX_EVENT_TIME], 0),
                            .boundary_transaction = numbers[METADATA_BOUNDARY_TRANSACTION],
                            .tied_reject_id = (int64_t)numbers[METADATA_TIED_REJECT_ID],
                            .is_after_replay = numbers[METADATA_FLAGS] & METADATA_IS_AFTER_REPLAY,
                            .generation = (uint32_t)numbers[METADATA_GENERATION]};
    if (numbers[METADATA_FLAGS] & METADATA_HAS_LOG_STATE)
        metadata.log_state = read_log_state(decoder, numbers, &metadata);
    return metadata;
}

/* Format 1: a 32-bit generation, flags, a bit mask, and those 64-bit numbers that differ from their defaults. */
static KeyMetadata read_format_1_metadata(SideDecoder *decoder) {
    enum { MAX_EVENT_TIME, MAX_SOURCE_TIME, LAST_SNAPSHOT_TIME, TRANSACTION, FIRST_PART };
    constexpr size_t NUMBER_COUNT = FIRST_PART + 3;
    enum { HAS_POSITION = 1, IS_AFTER_DELETE = 2, AFTER_REPLAY_TRANSACTION = 1 };
    KeyMetadata metadata = {.generation = (uint32_t)load_int32(read_bytes(decoder, 4))};
    uint8_t flags = *read_bytes(decoder, 1), mask = *read_bytes(decoder, 1);
    int64_t numbers[NUMBER_COUNT] = {[MAX_EVENT_TIME] = INSTANT_NONE, [LAST_SNAPSHOT_TIME] = INSTANT_NONE};
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        numbers[i] =
            mask >> i & 1 ? load_int64(read_bytes(decoder, 8)) : numbers[i == MAX_SOURCE_TIME ? MAX_EVENT_TIME : i];
    metadata.max_event_time = numbers[MAX_EVENT_TIME];
    if (decoder->options->order != ORDER_LOG) {
        metadata.is_after_replay = numbers[TRANSACTION] == AFTER_REPLAY_TRANSACTION;
        metadata.tied_reject_id = metadata.is_after_replay ? 0 : numbers[TRANSACTION];
        return metadata;
    }
    metadata.boundary_transaction = (uint64_t)numbers[TRANSACTION];
    LogCursor cursor = {.partition = PARTITION_UNKNOWN,
                        .position.is_known = flags & HAS_POSITION,
                        .event_time = metadata.max_event_time,
                        .position_is_delete = flags & IS_AFTER_DELETE,
                        .is_after_delete = flags & IS_AFTER_DELETE};
    memcpy(cursor.position.parts, &numbers[FIRST_PART], (NUMBER_COUNT - FIRST_PART) * sizeof *numbers);
    LogState state = {.max_source_time = numbers[MAX_SOURCE_TIME],
                      .last_snapshot_time = numbers[LAST_SNAPSHOT_TIME],
                      .max_message_time = INSTANT_NONE,
                      .cursors = arena_copy(decoder->arena, &cursor, sizeof cursor),
                      .cursor_count = 1};
    metadata.log_state = arena_copy(decoder->arena, &state, sizeof state);
    return metadata;
}

static void read_newer_metadata(SideDecoder *decoder, KeyHistory *history) {
    KeyMetadata metadata = decoder->version > 1 ? read_metadata(decoder) : read_format_1_metadata(decoder);
    if (metadata.generation < history->metadata.generation)
        return;
    size_t count;
    history->metadata = metadata;
    history->source_values = decoder->unread.size ? read_inline_values(decoder, &count) : nullptr;
}

bool side_decode(const FoldOptions *options, Arena *arena, int64_t slot, Bytes payload, KeyHistory *history,
                 Error *error) {
    SideDecoder decoder = start_decoder(options, arena, payload);
    if (slot == SLOT_CHECKPOINT) {
        read_checkpoint(&decoder, &history->checkpoint);
    } else if (slot == SLOT_METADATA) {
        read_newer_metadata(&decoder, history);
    } else if (slot_has_shared_values(slot)) {
        SharedValues *shared = (SharedValues *)history->shared_values;
        arena_append(arena, shared, history->shared_values_count, (SharedValues){slot, payload});
        history->shared_values = shared;
    } else {
        read_side_record(&decoder, slot, history);
    }
    if (!decoder.is_corrupt)
        return true;
    error_set(error, ERROR_FATAL,
              "could not decode a side record: it is corrupt, or incompatible with the column types");
    return fail_with_hint(error, "If a column's type was changed, change it back. Or run `tidemark reset --keep-rows` "
                                 "to adopt the table in its current state.");
}
