/* The stored format of a key's side records.
 *
 * A dimension's side table has a row (key, event_time, payload) for each instant whose events cannot be derived from
 * the dimension's rows. `event_time` is also called the slot, because its extreme values identify other records: the
 * checkpoint, shared values and the key's metadata. A table's `scd_position` column can hold the metadata too.
 *
 * A payload starts with a version tag. Format 1 had none, and its first byte is below any tag. Each value is stored
 * with its type, so it stays readable after its column is widened. */
#pragma once

#include "scd/fold/key_history.h"

constexpr int64_t SLOT_CHECKPOINT = INT64_MIN;
/* Far before any time that PostgreSQL can store. INT64_MIN + 1 is the time of a tombstone of an undated key. */
constexpr int64_t FIRST_SHARED_VALUES_SLOT = INT64_MIN + 2;
constexpr int64_t LAST_SHARED_VALUES_SLOT = FIRST_SHARED_VALUES_SLOT + (INT64_C(1) << 62);
constexpr int64_t SLOT_METADATA = INT64_MAX;

static inline bool slot_has_shared_values(int64_t slot) {
    return slot >= FIRST_SHARED_VALUES_SLOT && slot <= LAST_SHARED_VALUES_SLOT;
}

/* If the values of `entry` belong in a shared record, appends that record's payload, sets `shared_values_slot` and
 * returns true. Call it before side_encode_record. Events that change nothing have equal values, so they share one
 * record. */
bool side_encode_shared_values(Buffer *out, const FoldOptions *options, HistoryEvent *entry);
void side_encode_record(Buffer *out, const FoldOptions *options, const SideRecord *record);
void side_encode_checkpoint(Buffer *out, const FoldOptions *options, const Checkpoint *checkpoint);
/* `source_values` may be NULL. */
void side_encode_metadata(Buffer *out, const FoldOptions *options, const KeyMetadata *metadata,
                          const Value *source_values);

/* Adds the slot's record to `history`, borrowing from `payload`. Set `history->rows` first, and add slots in ascending
 * order. Of two metadata records, the newer is kept. */
[[nodiscard]] bool side_decode(const FoldOptions *options, Arena *arena, int64_t slot, Bytes payload,
                               KeyHistory *history, Error *error);
