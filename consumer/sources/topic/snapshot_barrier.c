#include "consumer/sources/topic/snapshot_barrier.h"

/* When the last row is visible, earlier rows may still be on their way to other partitions. */
constexpr int64_t PRODUCER_DELAY_US = 2 * SECOND;

static bool has_passed_snapshot(const TopicReader *reader, size_t index, const SnapshotProgress *snapshot) {
    const Partition *partition = &reader->partitions[index];
    int64_t next_offset = writers_get_read_offset(reader->session->writers, (int32_t)index)->next_offset;
    if ((int64_t)index == snapshot->last_partition && next_offset > snapshot->last_offset)
        return true;
    return partition->max_message_time > snapshot->last_message_time ||
           (reader->barrier_message_time >= snapshot->last_message_time && next_offset >= partition->barrier_offset);
}

/* Any row of the snapshot is before the end offsets that are queried late enough after its last row was sent. */
static bool query_barrier_offsets(TopicReader *reader, const SnapshotProgress *snapshot, bool may_wait, Error *error) {
    if (reader->barrier_message_time >= snapshot->last_message_time)
        return true;
    int64_t delay_us = snapshot->last_message_time + PRODUCER_DELAY_US - instant_now();
    if (delay_us > 0 && !may_wait)
        return true;
    job_sleep(reader->session->job, delay_us < PRODUCER_DELAY_US ? delay_us : PRODUCER_DELAY_US);
    int64_t *offsets = arena_array(&reader->arena, int64_t, reader->partition_count);
    if (!kafka_query_offsets(reader->client, reader->name, reader->partition_count, RD_KAFKA_OFFSET_END, offsets,
                             error))
        return false;
    for (size_t i = 0; i < reader->partition_count; i++)
        reader->partitions[i].barrier_offset = offsets[i];
    reader->barrier_message_time = snapshot->last_message_time;
    return true;
}

static bool have_all_passed(const TopicReader *reader, const SnapshotProgress *snapshot) {
    for (size_t i = 0; i < reader->partition_count; i++)
        if (!has_passed_snapshot(reader, i, snapshot))
            return false;
    return true;
}

bool snapshot_barrier_check(TopicReader *reader, bool may_wait, Error *error) {
    const SourceTracker *tracker = ingest_get_source_tracker(reader->ingestor);
    for (size_t table_index = 0; tracker->pending_snapshot_count && table_index < tracker->list.count; table_index++) {
        const SnapshotProgress *snapshot = &tracker->list.tables[table_index].snapshot;
        if (!source_tracker_has_pending_snapshot(tracker, table_index))
            continue;
        if (!have_all_passed(reader, snapshot) && !query_barrier_offsets(reader, snapshot, may_wait, error))
            return false;
        if (have_all_passed(reader, snapshot) && !ingest_complete_snapshot(reader->ingestor, table_index, error))
            return false;
    }
    return true;
}

bool snapshot_barrier_is_pending(const TopicReader *reader) {
    const SourceTracker *tracker = ingest_get_source_tracker(reader->ingestor);
    for (size_t i = 0; tracker->pending_snapshot_count && i < tracker->list.count; i++)
        if (source_tracker_has_pending_snapshot(tracker, i))
            return true;
    return false;
}
