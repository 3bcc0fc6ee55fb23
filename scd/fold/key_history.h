/* The stored state of one key: its rows, and side records for the events that the rows do not imply.
 *
 * The key's list of entries can always be reconstructed. A row implies the upsert that opened it, unless there is a
 * side record at that instant; a side record lists every entry of its instant. So an ordinary change needs no side
 * record. */
#pragma once

#include "scd/fold/log_state.h"
#include "scd/fold/options.h"

typedef struct {
    Instant start, end;  /* boundaries; `end` is INSTANT_INFINITY while the version is open */
    const Value *values; /* NULL if only `tracked_digest` was cached */
    Digest tracked_digest;
    int64_t surrogate_key, version_number;
    bool is_deleted; /* the row represents a period in which the key was deleted */
    uint32_t xmin;   /* of the stored row; every update changes it */
} Version;

/* These numbers are stored. */
typedef enum {
    HISTORY_UPSERT = 0,
    HISTORY_DELETE = 1,
    HISTORY_UNDATED_DELETE = 2, /* a tombstone; its `time` is that of the entry that it follows */
    HISTORY_REJECT_MARKER = 3,
} HistoryEventKind;

/* An entry of a key's history: an event in the form that is stored and folded. */
typedef struct {
    HistoryEventKind kind;
    Instant time;
    /* Selected by `kind`. Both are stored in the same eight bytes. */
    union {
        Instant message_time; /* of a delete */
        int64_t reject_id;    /* of a reject marker; see event_get_reject_id */
    };
    const Value *values; /* of an upsert */
    Event *event;        /* NULL unless the entry comes from the batch that is being folded */
    int64_t delay;       /* microseconds from the event's own date to `time`; see redating.h */
    /* The version in force at `time`, if the stored form refers to it for the key and the tracked values. */
    const Version *base;
    int64_t shared_values_slot; /* of the SharedValues with its other values; 0 if they are stored inline */
    /* A frozen upsert gives its version these values, whatever the behaviors are; see freeze.h. Otherwise NULL. */
    const Value *row_values;
    bool opens_version; /* it is frozen, and no earlier version may continue past its boundary */
} HistoryEvent;

/* All entries of one instant. An empty record states that the row which starts then implies no event. */
typedef struct {
    Instant time;
    const HistoryEvent *entries;
    size_t count;
    bool is_stale; /* it referred to a row that was deleted, so `entries` differs from the stored form */
} SideRecord;

/* Values that several side records refer to. */
typedef struct {
    int64_t slot;
    Bytes payload;
} SharedValues;

/* The state from which folding starts if a key's earlier events are unavailable: they were pruned, another tool loaded
 * them, or they precede a window. */
typedef struct {
    bool exists;
    bool is_inherited; /* `version` is the last row that the key had when the table was adopted */
    bool has_version;
    Instant min_event_time; /* earlier events are ignored */
    Version version;        /* the last version at the checkpoint; the periods of earlier rows never change */
    size_t column_count;    /* of `version.values`; the stored row supplies the other columns */
    const Value *source;    /* the source's values at the checkpoint; NULL to use those of `version` */
} Checkpoint;

/* The state that orders a key's next event against those already applied. */
typedef struct {
    Instant max_event_time;
    uint64_t boundary_transaction; /* of the event that set the last boundary; 0 if unknown */
    /* Without side records, these two decide whether a replayed reject at `max_event_time` is the newest event. It is
     * if it arrived after the newest applied event, or if it continues a replay, which is in source order. */
    int64_t tied_reject_id;
    bool is_after_replay;
    uint32_t generation;       /* incremented on each save, to choose between the row's copy and the side table's */
    const LogState *log_state; /* NULL for EMPTY_LOG_STATE; immutable, so a change gives another address */
} KeyMetadata;

#define EMPTY_METADATA ((KeyMetadata){.max_event_time = INSTANT_NONE})

constexpr size_t MAX_RECENT_DIGESTS = 4;

/* One of the fold's three inputs: the latest state, a window or the full history. */
typedef struct {
    bool is_complete;    /* false for the latest state: the last row at most, no side records and no checkpoint */
    bool is_window;      /* complete only from `window_start` on; see window.h */
    bool has_window_end; /* the window is complete only up to the end of its last row */
    Instant window_start;
    const Version *rows; /* in the order of their starts */
    size_t row_count;
    /* The table's rows, if `rows` are the result of merging those that lookups have split. The fold ignores them. */
    const Version *stored_rows;
    size_t stored_row_count;
    const SideRecord *side_records; /* in time order */
    size_t side_record_count;
    const SharedValues *shared_values; /* in the order of their slots */
    size_t shared_values_count;
    Checkpoint checkpoint;
    KeyMetadata metadata;
    const Value *source_values;   /* the source's last values, if no row or side record has them */
    const Digest *recent_digests; /* see recent_digests.h */
    size_t recent_digest_count;
    bool has_side_records; /* the side table has a row of any kind for this key */
    /* The newest side record is empty, stale, or ends in a reject marker or a frozen entry; or a user has deleted the
     * rows. */
    bool requires_full_history;
} KeyHistory;

static inline bool history_is_full(const KeyHistory *history) {
    return history->is_complete && !history->is_window;
}

static inline const Version *history_get_last_row(const KeyHistory *history) {
    return history->row_count ? &history->rows[history->row_count - 1] : nullptr;
}

/* Call after reading the rows and side records. Sets `metadata.max_event_time`, `recent_digests`,
 * `requires_full_history` and `is_complete` from them. A latest state is read with its newest side record, which this
 * function drops. */
void history_compute_derived_fields(const FoldOptions *options, KeyHistory *history, Arena *arena, Buffer *scratch);

/* `version` may be NULL. */
static inline bool version_is_live(const Version *version) {
    return version && version->end == INSTANT_INFINITY && !version->is_deleted;
}

static inline Instant version_get_last_boundary(const Version *version) {
    return version->end == INSTANT_INFINITY ? version->start : version->end;
}

/* Without an end column, a closed row that has no successor is read with a period of one unit of precision. If the row
 * starts at `first_start`, that period ends before the event that opened it. */
static inline bool version_has_unknown_end(const FoldOptions *options, const Version *row) {
    return !options->has_valid_to && row->start == options->first_start &&
           row->end == row->start + options->precision_us;
}

/* Returns the value of the row's `time_column`, or INSTANT_NONE. */
Instant version_get_updated_at(const FoldOptions *options, const Version *version);
/* Returns the time of the event that the row implies, or INSTANT_NONE. */
Instant version_get_event_time(const FoldOptions *options, const Version *version);
/* Returns the number of `rows` that start at or before `boundary`. */
size_t versions_count_started(const Version *rows, size_t count, Instant boundary);
/* Returns the row that is in force at `time`; NULL if there is none, or if it has `is_deleted` set. */
const Version *versions_find_in_force(const FoldOptions *options, const Version *rows, size_t count, Instant time);

/* Returns NULL if the record is empty. */
static inline const HistoryEvent *side_record_get_last_entry(const SideRecord *record) {
    return record->count ? &record->entries[record->count - 1] : nullptr;
}

/* Returns the event's own date, before any redating. */
static inline Instant history_event_get_source_time(const HistoryEvent *entry) {
    return entry->time - entry->delay;
}

/* Ignores times. Any two deletes are equal, and a reject marker equals nothing. */
bool history_event_has_same_content(const FoldOptions *options, const HistoryEvent *first, const HistoryEvent *second);
Digest history_event_compute_digest(const FoldOptions *options, const HistoryEvent *entry, Buffer *scratch);
