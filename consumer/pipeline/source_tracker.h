/* Numbers the source tables whose changes share a topic, and follows the markers of their connector's snapshots. */
#pragma once

#include "consumer/pipeline/session.h"
#include "scd/state/source_tables.h"

/* Zero-initialize it, except for `session`. */
typedef struct {
    Session *session;
    bool is_loaded;
    SourceTableList list;
    const char *topic; /* see source_tracker_set_topic */
    size_t last_index;
    Instant first_message_time;
    size_t pending_snapshot_count;
    Buffer name;
} SourceTracker;

void source_tracker_free(SourceTracker *tracker);
[[nodiscard]] bool source_tracker_load(SourceTracker *tracker, Error *error);
/* Sets `table_index` to that of the change's table. With `is_in_order`, also records a snapshot marker. */
[[nodiscard]] bool source_tracker_observe(SourceTracker *tracker, const Message *message, const Change *change,
                                          bool is_in_order, uint32_t *table_index, Error *error);

/* `topic` is nullptr for the dimension's first topic, and is borrowed. */
void source_tracker_set_topic(SourceTracker *tracker, const char *topic);
/* Whether the table is in the current topic, the last row of its snapshot has been read, and its absent keys are still
 * to be closed. */
bool source_tracker_has_pending_snapshot(const SourceTracker *tracker, size_t table_index);

[[nodiscard]] bool source_tracker_complete_snapshot(SourceTracker *tracker, size_t table_index, Error *error);
