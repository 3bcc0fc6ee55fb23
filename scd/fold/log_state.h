/* The part of a key's metadata that records the order in which its events were applied. See "Logs" in README.md. */
#pragma once

#include "base/time/instant.h"
#include "base/value/log_position.h"

/* Format 1 did not store the partition; such a cursor matches every partition. */
constexpr int32_t PARTITION_UNKNOWN = -1;
constexpr size_t MAX_LOG_CURSORS = 4;

/* The last event of a key on one partition. Only within a partition is the order of arrival the order of the log. */
typedef struct {
    int32_t partition;
    LogPosition position; /* of the last event that had one */
    uint64_t transaction; /* of the event at `position` */
    bool position_is_delete;
    LogPosition opposite_position; /* of the transaction's last delete if `position` is an upsert's, and vice versa */
    Instant event_time;            /* the time at which the last event was applied */
    bool is_after_delete;          /* the last message was a delete, so a tombstone is redundant */
    bool is_superseded;            /* an event without a position, such as a snapshot row, followed `position` */
} LogCursor;

/* A column that the key's newest event omitted, with the time and position of the event that supplied its value. */
typedef struct {
    size_t column;
    Instant time;
    LogPosition position;
} CarriedValue;

typedef struct {
    Instant max_source_time;    /* among the events with a position */
    Instant last_snapshot_time; /* the greatest source time of a snapshot row */
    Instant max_message_time;   /* see LogEvent.message_time */
    uint64_t row_digest;        /* of the source row that has the key; see LogEvent */
    uint32_t source_table;      /* of the newest upsert; see LogEvent */
    bool has_duplicate_row;     /* a key change gave this key to a row before the previous row released it */
    LogCursor *cursors;         /* the newest event's cursor comes first */
    size_t cursor_count;
    CarriedValue *carried_values; /* see carried_values.h */
    size_t carried_value_count;
} LogState;

static const LogState EMPTY_LOG_STATE = {
    .max_source_time = INSTANT_NONE, .last_snapshot_time = INSTANT_NONE, .max_message_time = INSTANT_NONE};
