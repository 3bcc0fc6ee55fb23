/* A connector takes a new snapshot when it has lost its position in the log, and with it some deletes. The keys that a
 * complete snapshot lacks are closed. */
#include "consumer/pipeline/event_time.h"
#include "consumer/pipeline/filter.h"
#include "consumer/pipeline/ingest_internal.h"
#include "scd/store/fetch.h"
#include "scd/table/predicates.h"

constexpr int KEYS_PER_FETCH = 2000;

typedef struct {
    Ingestor *ingestor;
    Db *db;
    Arena arena;
    uint32_t source_table;
    Instant start_message_time, source_time;
    bool closes_keys; /* otherwise they are only counted */
    int64_t live_count, absent_count;
} AbsenceScan;

/* A key that changed while the snapshot ran, or afterwards, need not be in it. */
static bool is_absent(const AbsenceScan *scan, const LogState *state) {
    return state->max_message_time < scan->start_message_time && state->last_snapshot_time < scan->source_time;
}

static bool scan_keys(AbsenceScan *scan, const PGresult *rows, Error *error) {
    const Layout *layout = scan->ingestor->session->layout;
    size_t count = (size_t)PQntuples(rows);
    Bytes *keys = arena_array(&scan->arena, Bytes, count);
    Value *values = arena_array(&scan->arena, Value, layout->fold_options.key_column_count);
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < layout->fold_options.key_column_count; column++)
            values[column] = db_get_value(rows, (int)i, (int)column);
        Bytes key = router_pack_key(&scan->ingestor->router, values);
        keys[i] = (Bytes){arena_copy(&scan->arena, key.data, key.size), key.size};
    }
    Fetcher fetcher = {.layout = layout, .arena = &scan->arena};
    const KeyHistory *histories = fetch_histories(&fetcher, scan->db, keys, count, FETCH_LATEST_STATE, nullptr, error);
    Event delete = event_make(EVENT_DELETE, scan->source_time,
                              &(Message){.partition = PARTITION_UNKNOWN,
                                         .snapshot_time = scan->source_time,
                                         .timestamp = scan->start_message_time});
    delete.log = &(LogEvent){.source_time = INSTANT_NONE,
                             .message_time = scan->start_message_time,
                             .source_table = scan->source_table,
                             .is_inferred = true};
    for (size_t i = 0; histories && i < count; i++) {
        const LogState *state = histories[i].metadata.log_state ? histories[i].metadata.log_state : &EMPTY_LOG_STATE;
        if (state->source_table != scan->source_table)
            continue;
        scan->live_count++;
        scan->absent_count += is_absent(scan, state);
        if (scan->closes_keys && is_absent(scan, state))
            router_add_event(&scan->ingestor->router, &delete, keys[i], ORIGIN_DERIVED);
    }
    fetcher_release(&fetcher);
    arena_reset(&scan->arena);
    return histories && writers_flush(scan->ingestor->session->writers, FLUSH_FULL, error);
}

static bool scan_live_keys(AbsenceScan *scan, Error *error) {
    const Layout *layout = scan->ingestor->session->layout;
    const char *keys = layout_list_key_columns(&scan->arena, layout, "t.{column}");
    const char *declare =
        arena_printf(&scan->arena, "begin; declare live_keys cursor for select %s from %s t where %s and %s and %s; %s",
                     keys, layout->catalog.quoted_name, predicate_build_live(scan->db, &scan->arena, layout),
                     predicate_build_known_member(&scan->arena, layout),
                     predicate_build_complete_key(&scan->arena, layout), layout->statements.transaction_settings);
    bool ok = db_run_script(scan->db, declare, error);
    for (int row_count = KEYS_PER_FETCH; ok && row_count == KEYS_PER_FETCH;) {
        SCOPED_RESULT rows = db_query_binary(
            scan->db, error, arena_printf(&scan->arena, "fetch %d from live_keys", KEYS_PER_FETCH), nullptr, 0);
        row_count = PQntuples(rows);
        ok = rows && scan_keys(scan, rows, error);
    }
    return db_end_transaction(scan->db, ok, error);
}

static bool close_absent_keys(AbsenceScan *scan, Error *error) {
    const Session *session = scan->ingestor->session;
    if (!scan_live_keys(scan, error))
        return false;
    if (scan->absent_count * 10 > scan->live_count && !session_get_options(session)->allow_deletes) {
        error_set(error, ERROR_FATAL, "the connector's snapshot of %s lacks %lld of the %lld live keys, over a tenth",
                  instant_format(scan->source_time).text, (long long)scan->absent_count, (long long)scan->live_count);
        return fail_with_hint(error, "If those rows were deleted at the source, run once with --allow-deletes. If the "
                                     "snapshot was filtered, set `absent_keys: keep`.");
    }
    scan->closes_keys = true;
    return !scan->absent_count || (scan_live_keys(scan, error) && writers_flush(session->writers, FLUSH_ALL, error));
}

/* Sets the snapshot's start. Returns false if it is not known to be complete. A snapshot of one row has only a LAST
 * marker. */
static bool find_snapshot_start(const SnapshotProgress *snapshot, AbsenceScan *scan) {
    bool has_first = snapshot->first_message_time > snapshot->completed_message_time;
    scan->start_message_time = has_first ? snapshot->first_message_time : snapshot->last_message_time;
    scan->source_time = has_first ? snapshot->first_source_time : snapshot->last_source_time;
    if (scan->source_time == INSTANT_NONE || scan->source_time > scan->start_message_time + MAX_CLOCK_SKEW_US)
        scan->source_time = scan->start_message_time;
    return has_first ? snapshot->first_message_time <= snapshot->last_message_time
                     : snapshot->middle_message_time <= snapshot->completed_message_time;
}

static bool may_have_absent_keys(const Ingestor *ingestor, const AbsenceScan *scan) {
    const Layout *layout = ingestor->session->layout;
    if (!ingestor->session->lease.is_held || ingestor->config->keeps_absent_keys || !layout_has_table(layout) ||
        !filter_applies_deletes(ingestor->session))
        return false;
    return layout->fold_options.cutover != INSTANT_NONE
               ? scan->source_time >= layout->fold_options.cutover
               : ingestor->source_tracker.first_message_time < scan->start_message_time;
}

bool ingest_complete_snapshot(Ingestor *ingestor, size_t source_table, Error *error) {
    AbsenceScan scan = {.ingestor = ingestor, .source_table = (uint32_t)source_table};
    bool ok = true;
    if (find_snapshot_start(&ingestor->source_tracker.list.tables[source_table].snapshot, &scan) &&
        may_have_absent_keys(ingestor, &scan)) {
        scan.db = db_connect(ingestor->session->job->runtime->config->conninfo, error);
        ok = scan.db && writers_flush(ingestor->session->writers, FLUSH_ALL, error) && close_absent_keys(&scan, error);
    }
    PQfinish(scan.db);
    arena_free(&scan.arena);
    return ok && source_tracker_complete_snapshot(&ingestor->source_tracker, source_table, error);
}
