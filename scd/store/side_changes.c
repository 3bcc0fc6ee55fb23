#include "scd/store/side_changes.h"

#include "scd/store/side.h"

static void flush_record(const SideChangeSink *sink, SideRecordAction action, int64_t slot) {
    sink->write(sink->context, action, slot, (Bytes){sink->scratch->data, sink->scratch->size});
    sink->scratch->size = 0;
}

static bool refers_to_slot(const SideRecord *record, int64_t slot) {
    for (size_t i = 0; i < record->count; i++)
        if (record->entries[i].shared_values_slot == slot)
            return true;
    return false;
}

/* Pruning removes exactly the side records before the checkpoint's `min_event_time`. */
static void remove_unused_shared_values(const SideChangeSink *sink, const KeyHistory *history,
                                        const FoldResult *folded) {
    for (size_t i = 0; i < history->shared_values_count; i++) {
        int64_t slot = history->shared_values[i].slot;
        bool is_used = false;
        for (const SideRecord *record = history->side_records + history->side_record_count;
             !is_used && record-- > history->side_records && record->time >= folded->history.checkpoint.min_event_time;)
            is_used = refers_to_slot(record, slot);
        for (size_t j = 0; !is_used && j < folded->side_record_count; j++)
            is_used = folded->side_records[j].action != SIDE_RECORD_REMOVE &&
                      refers_to_slot(&folded->side_records[j].record, slot);
        if (!is_used)
            flush_record(sink, SIDE_RECORD_REMOVE, slot);
    }
}

void side_changes_emit(const SideChangeSink *sink, const KeyHistory *history, const FoldResult *folded,
                       bool is_metadata_in_row) {
    const KeyHistory *after = &folded->history;
    int64_t last_shared_slot = 0;
    sink->scratch->size = 0;
    for (const SideRecordChange *change = folded->side_records;
         change < folded->side_records + folded->side_record_count; change++) {
        const SideRecord *record = &change->record;
        for (HistoryEvent *entry = (HistoryEvent *)record->entries;
             change->action != SIDE_RECORD_REMOVE && entry < record->entries + record->count; entry++) {
            if (side_encode_shared_values(sink->scratch, sink->options, entry) &&
                entry->shared_values_slot != last_shared_slot)
                flush_record(sink, SIDE_RECORD_ADD_IF_ABSENT, last_shared_slot = entry->shared_values_slot);
            sink->scratch->size = 0;
        }
        if (change->action != SIDE_RECORD_REMOVE)
            side_encode_record(sink->scratch, sink->options, record);
        flush_record(sink, change->action, record->time);
    }
    if (folded->is_pruned)
        remove_unused_shared_values(sink, history, folded);
    SideRecordAction action = history->has_side_records ? SIDE_RECORD_REPLACE : SIDE_RECORD_ADD;
    if (folded->save_checkpoint) {
        side_encode_checkpoint(sink->scratch, sink->options, &after->checkpoint);
        flush_record(sink, action, SLOT_CHECKPOINT);
    }
    if (folded->save_metadata && !is_metadata_in_row) {
        side_encode_metadata(sink->scratch, sink->options, &after->metadata, after->source_values);
        flush_record(sink, action, SLOT_METADATA);
    }
}
