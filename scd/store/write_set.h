/* Collects the writes for a set of folded keys, so that each kind of write takes one statement. Call write_set_clear,
 * write_set_add for each key, then write_set_execute. */
#pragma once

#include <stdatomic.h>

#include "scd/fold/diff.h"
#include "scd/fold/fold.h"
#include "scd/state/corrections.h"
#include "scd/table/layout.h"

typedef struct {
    Bytes key;
    const Version *stored;
    Version *version;
    const Version *previous; /* the key's preceding version, or NULL */
    Value metadata;
    int64_t stored_surrogate_key; /* copied from `stored`, for sorting */
} RowWrite;

typedef struct {
    Bytes key;
    Correction correction;
} KeyCorrection;

/* The numbers that a dimension's writers have allocated from its sequence. It outlives their session. */
typedef struct {
    _Atomic int64_t max_number;
    atomic_uint gap_count; /* a gap in the sequence means that another client has inserted rows */
} SequenceUsage;

/* A batch is written in key order, not in memory order, so each row is prefetched this many rows ahead. */
constexpr size_t PREFETCH_DISTANCE = 8;
constexpr size_t PREFETCH_ROW_BYTES = 384;

/* Set `layout`, `arena`, `sequence_usage` and `known_gap_count`, and zero-initialize the rest. */
typedef struct {
    const Layout *layout;
    Arena *arena;
    Buffer rows[ROW_REMOVE + 1]; /* of RowWrite, for each action; under ROW_KEEP, the cached rows to verify */
    Buffer corrections;          /* of KeyCorrection */
    Buffer new_members;          /* of KeyCorrection: the first version of each key that had no row */
    Instant published_watermark; /* see Batch */
    uint32_t xid;                /* of the subtransaction that writes the rows */
    SequenceUsage *sequence_usage;
    unsigned known_gap_count; /* `gap_count` when the cache was created */
    bool relies_on_absence;   /* the cache reported that some key has no row */
    struct {
        DbArray keys, slots, payloads;
    } side[SIDE_RECORD_ACTION_COUNT];
    bool has_subscribers; /* another table has a lookup on this one; the store sets it for each batch */
    Buffer changed_keys;  /* with subscribers: the packed keys whose periods have changed */
    size_t changed_key_count;
    bool has_renumbered_rows; /* if set, the rewrites must not be reordered */
    Bytes sentinel_key;       /* a key for which this write set writes a row */
    Buffer scratch, parameter_scratch;
    CorrectionList correction_list;
    DbArray *arrays;
    size_t array_count;
} WriteSet;

void write_set_clear(WriteSet *write_set);
void write_set_release_large_buffers(WriteSet *write_set);
void write_set_free(WriteSet *write_set);
/* Borrows from `history` and `folded` until write_set_clear. With `must_verify_row`, write_set_execute checks the xmin
 * of the last stored row even if it does not change that row. */
void write_set_add(WriteSet *write_set, Bytes key, const KeyHistory *history, const FoldResult *folded,
                   bool must_verify_row);

static inline RowWrite *write_set_get_rows(const WriteSet *write_set, RowAction action, size_t *count) {
    *count = write_set->rows[action].size / sizeof(RowWrite);
    return (RowWrite *)write_set->rows[action].data;
}

bool write_set_has_row_writes(const WriteSet *write_set);
bool write_set_has_side_writes(const WriteSet *write_set);

/* Appends a packed key as a JSON object. */
void key_format_json(Buffer *out, const Layout *layout, Bytes key);
/* Sends the writes in the current transaction. Fails with ERROR_CODE_ROW_COUNT_MISMATCH if the table's rows are not as
 * expected. */
[[nodiscard]] bool write_set_execute(WriteSet *write_set, Db *db, Instant now, Error *error);
