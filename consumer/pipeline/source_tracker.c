#include "consumer/pipeline/source_tracker.h"

void source_tracker_free(SourceTracker *tracker) {
    buffer_free(&tracker->name);
}

/* Two topics can have tables of the same name. No part of a name has this character. */
constexpr char TOPIC_SEPARATOR = '\t';

static bool snapshot_is_pending(const SnapshotProgress *snapshot) {
    return snapshot->last_message_time > snapshot->completed_message_time;
}

void source_tracker_set_topic(SourceTracker *tracker, const char *topic) {
    tracker->topic = topic;
}

bool source_tracker_has_pending_snapshot(const SourceTracker *tracker, size_t table_index) {
    const SourceTable *table = &tracker->list.tables[table_index];
    const char *separator = strchr(table->name, TOPIC_SEPARATOR);
    return snapshot_is_pending(&table->snapshot) &&
           (separator && tracker->topic ? strcmp(separator + 1, tracker->topic) == 0 : !separator && !tracker->topic);
}

static void count_pending_snapshots(SourceTracker *tracker) {
    tracker->pending_snapshot_count = 0;
    for (size_t i = 0; i < tracker->list.count; i++)
        tracker->pending_snapshot_count += snapshot_is_pending(&tracker->list.tables[i].snapshot);
}

bool source_tracker_load(SourceTracker *tracker, Error *error) {
    Session *session = tracker->session;
    if (tracker->is_loaded)
        return true;
    tracker->first_message_time = session->lease.state.first_message_time;
    Db *db = pool_acquire(session->lease.pool, error);
    tracker->is_loaded =
        db && (!session->lease.state.id ||
               source_tables_read(db, &session->arena, session->lease.state.id, &tracker->list, error));
    pool_release(session->lease.pool, db);
    count_pending_snapshots(tracker);
    return tracker->is_loaded;
}

static bool save_table(SourceTracker *tracker, size_t table_index, Error *error) {
    Session *session = tracker->session;
    count_pending_snapshots(tracker);
    if (!session->lease.is_held)
        return true;
    Db *db = dimension_lease_begin(&session->lease, error);
    return dimension_lease_commit(
        &session->lease, db, db && source_tables_save(db, session->lease.state.id, &tracker->list, table_index, error),
        error);
}

static bool lower_first_message_time(SourceTracker *tracker, Instant time, Error *error) {
    Session *session = tracker->session;
    if (!session->lease.is_held || (tracker->first_message_time != INSTANT_NONE && tracker->first_message_time <= time))
        return true;
    tracker->first_message_time = time;
    Db *db = dimension_lease_begin(&session->lease, error);
    return dimension_lease_commit(
        &session->lease, db, db && dimension_state_lower_first_message_time(db, session->lease.state.id, time, error),
        error);
}

/* The name is ASCII, so that any server encoding can store it. */
static const char *format_name(SourceTracker *tracker, const Change *change) {
    Buffer *name = &tracker->name;
    name->size = 0;
    for (const Bytes *part = change->source_table; part < change->source_table + COUNT_OF(change->source_table);
         part++) {
        if (part->size && name->size)
            buffer_add_byte(name, '.');
        for (size_t i = 0; i < part->size; i++) {
            if (part->data[i] >= ' ' && part->data[i] < 0x7F)
                buffer_add_byte(name, part->data[i]);
            else
                buffer_printf(name, "\\x%02x", part->data[i]);
        }
    }
    if (tracker->topic) {
        buffer_add_byte(name, TOPIC_SEPARATOR);
        buffer_add_text(name, tracker->topic);
    }
    return buffer_get_cstring(name);
}

static bool find_or_add_table(SourceTracker *tracker, const char *name, Error *error) {
    SourceTableList *list = &tracker->list;
    for (size_t i = 0; i < list->count; i++, tracker->last_index = (tracker->last_index + 1) % list->count)
        if (strcmp(list->tables[tracker->last_index].name, name) == 0)
            return true;
    tracker->last_index = list->count;
    arena_append(&tracker->session->arena, list->tables, list->count,
                 source_table_make(arena_printf(&tracker->session->arena, "%s", name)));
    return save_table(tracker, tracker->last_index, error);
}

/* Returns whether `snapshot` changed. Partitions are read in any order, so only timestamps tell which marker is newer.
 */
static bool record_marker(SnapshotProgress *snapshot, const Message *message, const Change *change) {
    Instant time = message->timestamp;
    if (time <= snapshot->completed_message_time)
        return false;
    if (change->snapshot_marker == SNAPSHOT_MARKER_FIRST && time >= snapshot->first_message_time) {
        snapshot->first_message_time = time;
        snapshot->first_source_time = change->source_time;
    } else if (change->snapshot_marker == SNAPSHOT_MARKER_MIDDLE &&
               snapshot->middle_message_time <= snapshot->completed_message_time) {
        snapshot->middle_message_time = time;
    } else if (change->snapshot_marker == SNAPSHOT_MARKER_LAST && time >= snapshot->last_message_time) {
        snapshot->last_message_time = time;
        snapshot->last_source_time = change->source_time;
        snapshot->last_partition = message->partition;
        snapshot->last_offset = message->offset;
    } else {
        return false;
    }
    return true;
}

bool source_tracker_observe(SourceTracker *tracker, const Message *message, const Change *change, bool is_in_order,
                            uint32_t *table_index, Error *error) {
    if (!source_tracker_load(tracker, error) || !find_or_add_table(tracker, format_name(tracker, change), error) ||
        !lower_first_message_time(tracker, message->timestamp, error))
        return false;
    *table_index = (uint32_t)tracker->last_index;
    bool is_changed = is_in_order && change->kind == CHANGE_READ &&
                      record_marker(&tracker->list.tables[*table_index].snapshot, message, change);
    return !is_changed || save_table(tracker, *table_index, error);
}

bool source_tracker_complete_snapshot(SourceTracker *tracker, size_t table_index, Error *error) {
    SnapshotProgress *snapshot = &tracker->list.tables[table_index].snapshot;
    snapshot->completed_message_time = snapshot->last_message_time;
    return save_table(tracker, table_index, error);
}
