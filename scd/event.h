/* The input of the fold: a change of one key, converted to the table's columns and types. */
#pragma once

#include <xxhash.h>

#include "base/value/change.h"

typedef XXH128_hash_t Digest;

static inline bool digest_equal(Digest first, Digest second) {
    return first.low64 == second.low64 && first.high64 == second.high64;
}

typedef enum {
    EVENT_UPSERT,
    EVENT_READ, /* a row of a connector's snapshot */
    EVENT_DELETE,
    EVENT_TOMBSTONE,     /* a delete without an event time */
    EVENT_REJECT_MARKER, /* records a rejected event's order among events of equal time, in case it is replayed */
    EVENT_REBUILD,       /* folds the key again, because the source table was truncated at `time` */
    EVENT_PRUNE,         /* removes the key's side records from before `time` */
    EVENT_RESOLVE,       /* fills the key's lookup columns again, because a parent has changed */
} EventKind;

/* The effect that an event had. These numbers are stored, and index arrays of counters. */
typedef enum {
    OUTCOME_NEW = 0,
    OUTCOME_CHANGED = 1,
    OUTCOME_UNCHANGED = 2,
    OUTCOME_REPEATED = 3,
    OUTCOME_LATE = 4,
    OUTCOME_DELETED = 5,
    OUTCOME_SKIPPED = 6,
    OUTCOME_REJECTED = 7,
    OUTCOME_COUNT = 8,
    OUTCOME_NONE = OUTCOME_COUNT, /* not decided yet, or the event is not a change; never counted or stored */
} Outcome;

/* Whether the store has processed the event without rejecting it. */
static inline bool outcome_is_accepted(Outcome outcome) {
    return outcome != OUTCOME_REJECTED && outcome != OUTCOME_NONE;
}

extern const char *const OUTCOME_NAMES[OUTCOME_COUNT];

/* The bits of a `row_digest` that identify the message key's fields. */
constexpr uint64_t ROW_DIGEST_SCHEMA_MASK = 0xFFFF;

/* The additional fields of an event from a database's log. */
typedef struct {
    LogPosition position;
    uint64_t transaction;  /* equal for all events of one source transaction; 0 if unknown */
    Instant source_time;   /* INSTANT_NONE if it is unknown or implausible */
    Instant message_time;  /* the greatest message timestamp on its partition so far */
    uint64_t row_digest;   /* the digest of the message key, if that is not the dimension's key; otherwise 0 */
    uint32_t source_table; /* an index, in the order in which the dimension first saw the tables of its topic */
    bool key_changed;      /* the event is the delete or the insert of a primary key change */
    bool is_inferred;      /* a delete of a key that is absent from a connector's snapshot */
    bool is_excluded_read; /* a delete that stands for a snapshot row which does not match `where` */
} LogEvent;

typedef struct {
    EventKind kind;
    Outcome outcome; /* set by the fold */
    Bytes key;       /* in the format of key_pack */
    Digest key_digest;
    Instant time;
    Value *values;       /* one for each column, if event_has_values */
    const LogEvent *log; /* NULL unless the source is a log */
    /* The maximum of the message's timestamp and the event times on its partition so far. An event of the same key with
     * a later time must have come from another partition. INSTANT_INFINITY if unknown. */
    Instant partition_max_time;
    /* If `time` was parsed from a local time that occurs twice, the end of that period; otherwise INSTANT_NONE. */
    Instant repeated_period_end;
    Message message;      /* for a row of a file or query, `timestamp` is the run's start or the snapshot's time */
    const Instant *dates; /* one for each watermark variable after the first */
    uint32_t
        missing_value_column;   /* set by the fold: 1 + the index of a column whose unchanged value is unknown, or 0 */
    bool has_unresolved_values; /* value_is_unresolved is true for one of `values` */
    bool raises_watermark;
    bool is_replayed;   /* a reject that is being applied again */
    bool may_be_reread; /* a query's row whose `time` an earlier run had already reached */
    bool is_uncounted;  /* the second event of one message, which the outcome counters omit */
    bool is_cast;       /* PostgreSQL has already parsed its opaque values */
} Event;

static inline bool event_is_delete(const Event *event) {
    return event->kind == EVENT_DELETE || event->kind == EVENT_TOMBSTONE;
}

static inline bool event_has_values(const Event *event) {
    return event->kind == EVENT_UPSERT || event->kind == EVENT_READ;
}

static inline bool event_is_from_source(const Event *event) {
    return event_has_values(event) || event_is_delete(event);
}

/* Returns 0 if the event's source transaction is unknown. */
static inline uint64_t event_get_transaction(const Event *event) {
    return event->log ? event->log->transaction : 0;
}

/* Returns a number that distinguishes the event's message from the other messages of its source. It is stored. */
static inline int64_t event_get_reject_id(const Event *event) {
    return (int64_t)((uint64_t)event->message.offset ^ (uint64_t)(event->message.partition + 1) << 48);
}

/* Returns an event with every optional time unset. */
static inline Event event_make(EventKind kind, Instant time, const Message *message) {
    return (Event){.kind = kind,
                   .time = time,
                   .partition_max_time = INSTANT_INFINITY,
                   .repeated_period_end = INSTANT_NONE,
                   .message = *message};
}
