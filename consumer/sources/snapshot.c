#include "consumer/sources/snapshot.h"

#include <assert.h>
#include <stdlib.h>

#include "base/core/log.h"
#include "consumer/sources/live_rows.h"
#include "scd/postgres/row_stream.h"
#include "scd/table/predicates.h"

/* Values of `LiveRow.source_digest`. Any other is the digest of a row that is loaded. */
enum { SOURCE_ROW_ABSENT, SOURCE_ROW_NOT_LOADED };

/* A key is recorded in `live_rows` if that has it, and otherwise in the temporary table `present`. */
struct Snapshot {
    Ingestor *ingestor;
    Session *session;
    Instant as_of;
    Arena arena;
    Db *db;
    bool had_table; /* before this run */
    bool is_copy_started, was_restarted;
    Buffer rows, text;
    int64_t unreadable_count, absent_count;
    LiveRows *live_rows;        /* nullptr unless rows are compared with the table */
    uint64_t layout_generation; /* of `live_rows` */
    int64_t present_live_count; /* of the keys in `live_rows` */
    const char *duplicate_key;  /* the text of a key in `live_rows` that has different rows */
    UnchangedRows unchanged_rows;
};

Snapshot *snapshot_open(Ingestor *ingestor, Instant as_of, Error *error) {
    Session *session = ingest_get_session(ingestor);
    Db *db = db_connect(session->job->runtime->config->conninfo, error);
    if (!db)
        return nullptr;
    Snapshot *snapshot = must_calloc(1, sizeof *snapshot);
    *snapshot = (Snapshot){.ingestor = ingestor,
                           .session = session,
                           .as_of = as_of,
                           .db = db,
                           .had_table = session->layout->catalog.exists};
    return snapshot;
}

void snapshot_close(Snapshot *snapshot) {
    if (!snapshot)
        return;
    PQfinish(snapshot->db);
    live_rows_free(snapshot->live_rows);
    arena_free(&snapshot->arena);
    buffer_free(&snapshot->rows);
    buffer_free(&snapshot->text);
    free(snapshot);
}

static const char *build_live_rows_clause(Snapshot *snapshot) {
    const Layout *layout = snapshot->session->layout;
    Arena *arena = &snapshot->arena;
    return arena_printf(arena, "from %s t where %s and %s and %s", layout->catalog.quoted_name,
                        predicate_build_known_member(arena, layout), predicate_build_live(snapshot->db, arena, layout),
                        predicate_build_complete_key(arena, layout));
}

static bool read_live_rows(Snapshot *snapshot, Error *error) {
    Session *session = snapshot->session;
    snapshot->layout_generation = session->layout_generation;
    return !snapshot->had_table || snapshot->was_restarted || !live_rows_is_supported(session) ||
           (snapshot->live_rows = live_rows_read(session, snapshot->db, build_live_rows_clause(snapshot), error));
}

/* Keys are kept as text, because a later file may widen a key's column. */
static bool start_copy(Snapshot *snapshot, Error *error) {
    if (snapshot->is_copy_started)
        return true;
    const char *create =
        arena_printf(&snapshot->arena, "create temporary table present (%s, digest bigint)",
                     layout_list_key_columns(&snapshot->arena, snapshot->session->layout, "k{index} text"));
    snapshot->is_copy_started =
        read_live_rows(snapshot, error) && db_run_script(snapshot->db, create, error) &&
        db_copy_start(snapshot->db, "copy pg_temp.present from stdin (format binary)", &snapshot->rows, error);
    return snapshot->is_copy_started;
}

bool snapshot_is_stale(const Snapshot *snapshot) {
    return snapshot->live_rows && snapshot->layout_generation != snapshot->session->layout_generation;
}

bool snapshot_restart(Snapshot *snapshot, Error *error) {
    live_rows_free(snapshot->live_rows);
    snapshot->live_rows = nullptr;
    snapshot->was_restarted = true;
    snapshot->is_copy_started = false;
    snapshot->duplicate_key = nullptr;
    snapshot->unreadable_count = snapshot->unchanged_rows.count = 0;
    return db_copy_end(snapshot->db, &snapshot->rows, nullptr, error) &&
           db_run_script(snapshot->db, "drop table pg_temp.present", error);
}

/* `digest` is nullptr if the row is not loaded. */
static void record_in_table(Snapshot *snapshot, const Value *key, const int64_t *digest) {
    const FoldOptions *options = &snapshot->session->layout->fold_options;
    buffer_add_int16(&snapshot->rows, (int16_t)(options->key_column_count + 1));
    for (size_t i = 0; i < options->key_column_count; i++) {
        snapshot->text.size = 0;
        value_format(&snapshot->text, options->columns[i].type, key[i]);
        db_add_value(&snapshot->rows, (Value){snapshot->text.data, (int32_t)snapshot->text.size});
    }
    db_add_value(&snapshot->rows, digest ? value_from_int8(ingest_get_arena(snapshot->ingestor), *digest) : NULL_VALUE);
    db_copy_send(snapshot->db, &snapshot->rows);
}

static const char *format_key(Snapshot *snapshot, const Value *key) {
    const FoldOptions *options = &snapshot->session->layout->fold_options;
    snapshot->text.size = 0;
    for (size_t i = 0; i < options->key_column_count; i++) {
        buffer_add_text(&snapshot->text, i ? ", " : "");
        value_format(&snapshot->text, options->columns[i].type, key[i]);
    }
    return arena_strdup(&snapshot->arena, buffer_get_cstring(&snapshot->text));
}

/* `digest` is nullptr if the row is not loaded. */
static void record_in_live_row(Snapshot *snapshot, LiveRow *row, const Value *key, const int64_t *digest) {
    int64_t source_digest = digest ? *digest | 2 : SOURCE_ROW_NOT_LOADED;
    snapshot->present_live_count += row->source_digest == SOURCE_ROW_ABSENT;
    if (row->source_digest == SOURCE_ROW_ABSENT || row->source_digest == SOURCE_ROW_NOT_LOADED)
        row->source_digest = source_digest;
    else if (digest && row->source_digest != source_digest && !snapshot->duplicate_key)
        snapshot->duplicate_key = format_key(snapshot, key);
}

static LiveRow *find_live_row(const Snapshot *snapshot, const Value *key) {
    return snapshot->live_rows ? live_rows_find(snapshot->live_rows, key) : nullptr;
}

/* Returns the row as a count of one if it is unchanged, and otherwise a count of zero. `row` may be nullptr. */
static UnchangedRows compare_with_live_row(Snapshot *snapshot, const LiveRow *row, const Message *message,
                                           const Change *change) {
    Event upsert;
    bool is_unchanged = row && !snapshot_is_stale(snapshot) &&
                        ingest_preview_upsert(snapshot->ingestor, message, change, &upsert) &&
                        live_rows_is_unchanged(snapshot->live_rows, row, &upsert);
    return is_unchanged ? (UnchangedRows){1, upsert.time} : (UnchangedRows){0, INSTANT_NONE};
}

bool snapshot_add_row(Snapshot *snapshot, const Message *message, const Change *change, bool *is_unchanged,
                      Error *error) {
    const Value *key;
    *is_unchanged = false;
    if (!change || !ingest_extract_key(snapshot->ingestor, change, &key, error)) {
        snapshot->unreadable_count += !change || !(ingest_has_skipped_value(snapshot->ingestor, change) ||
                                                   ingest_is_excluded_without_key(snapshot->ingestor, change));
        return !change || error->kind == ERROR_RECORD;
    }
    if (!start_copy(snapshot, error))
        return false;
    int64_t digest;
    bool is_loaded = ingest_digest_loaded_row(snapshot->ingestor, change, &digest);
    LiveRow *row = find_live_row(snapshot, key);
    if (row)
        record_in_live_row(snapshot, row, key, is_loaded ? &digest : nullptr);
    else
        record_in_table(snapshot, key, is_loaded ? &digest : nullptr);
    UnchangedRows unchanged = compare_with_live_row(snapshot, row, message, change);
    unchanged_rows_add(&snapshot->unchanged_rows, unchanged);
    *is_unchanged = unchanged.count;
    return true;
}

void snapshot_count_unchanged_rows(Snapshot *snapshot) {
    ingest_count_unchanged(snapshot->ingestor, snapshot->unchanged_rows);
}

bool snapshot_skip_unchanged_row(Snapshot *snapshot, const Message *message, const Change *change) {
    const Value *key;
    Error ignored; /* the load reports it */
    if (!snapshot->unchanged_rows.count || !change->row_schema ||
        !ingest_extract_key(snapshot->ingestor, change, &key, &ignored))
        return false;
    UnchangedRows unchanged = compare_with_live_row(snapshot, find_live_row(snapshot, key), message, change);
    if (unchanged.count)
        ingest_count_unchanged(snapshot->ingestor, unchanged);
    return unchanged.count;
}

/* Two different rows of one key would overwrite each other on every load. */
static bool check_duplicate_keys(Snapshot *snapshot, Error *error) {
    const char *columns = layout_list_key_columns(&snapshot->arena, snapshot->session->layout, "k{index}");
    SCOPED_RESULT duplicates = db_query(snapshot->db, error,
                                        arena_printf(&snapshot->arena,
                                                     "select concat_ws(', ', %s) from pg_temp.present group by %s "
                                                     "having min(digest) <> max(digest) limit 1",
                                                     columns, columns));
    const char *key = PQntuples(duplicates) ? PQgetvalue(duplicates, 0, 0) : snapshot->duplicate_key;
    if (!duplicates || !key)
        return duplicates;
    bool is_snapshot = snapshot->session->config->spec.is_snapshot;
    error_set(error, ERROR_FATAL, "the %s has different rows for the key (%s)", is_snapshot ? "snapshot" : "query",
              key);
    if (!is_snapshot)
        return fail_with_hint(error,
                              "Each run would load both again. Check `key` and the query's joins; or, if it lists "
                              "changes, set `updated_at`.");
    return fail_with_hint(error,
                          "A snapshot has one row for each key. Check `key`; or, if the source lists changes, remove "
                          "`snapshot`.");
}

typedef struct {
    Snapshot *snapshot;
    const Event *delete; /* nullptr if the keys are only counted */
} AbsenceScan;

static bool visit_absent_key(void *context, const Value *key, Error *error) {
    const AbsenceScan *scan = context;
    Snapshot *snapshot = scan->snapshot;
    const LiveRow *row = find_live_row(snapshot, key);
    if (row && row->source_digest != SOURCE_ROW_ABSENT)
        return true;
    if (!scan->delete) {
        snapshot->absent_count++;
        return true;
    }
    Router *router = ingest_get_router(snapshot->ingestor);
    router_add_event(router, scan->delete, router_pack_key(router, key), ORIGIN_DERIVED);
    return writers_flush(snapshot->session->writers, FLUSH_FULL, error);
}

/* Adds a copy of `delete` for each absent key. If that is nullptr, adds their number to `absent_count`. */
static bool scan_absent_keys(Snapshot *snapshot, const Event *delete, Error *error) {
    const Layout *layout = snapshot->session->layout;
    Arena *arena = &snapshot->arena;
    const char *select = arena_printf(
        arena, "select %s %s and not exists (select from pg_temp.present p where %s)",
        layout_list_key_columns(arena, layout, "t.{column}::{value_type}"), build_live_rows_clause(snapshot),
        layout_join_key_columns(arena, layout, " and ", "t.{column} = p.k{index}::{type}"));
    return db_stream_rows(snapshot->db, select, visit_absent_key, &(AbsenceScan){snapshot, delete}, error);
}

/* Sets `live_count` and `absent_count`. */
static bool count_live_keys(Snapshot *snapshot, int64_t *live_count, Error *error) {
    if (snapshot->live_rows && live_rows_count_all_keys(snapshot->live_rows, live_count)) {
        snapshot->absent_count = *live_count - snapshot->present_live_count;
        return true;
    }
    SCOPED_RESULT count = db_query(
        snapshot->db, error, arena_printf(&snapshot->arena, "select count(*) %s", build_live_rows_clause(snapshot)));
    *live_count = count ? db_get_number(count, 0, 0) : 0;
    return count && scan_absent_keys(snapshot, nullptr, error);
}

static bool closes_keys(const Snapshot *snapshot) {
    const Session *session = snapshot->session;
    return session->config->spec.delete_strategy == DELETES_APPLY && layout_can_store_deletes(session->layout);
}

static bool count_absent_keys(Snapshot *snapshot, Error *error) {
    const Session *session = snapshot->session;
    if (!session->config->spec.is_snapshot || !snapshot->had_table ||
        session->config->spec.delete_strategy == DELETES_IGNORE)
        return true;
    if (snapshot->unreadable_count) {
        log_line(LOG_LEVEL_WARNING, session->config->spec.name,
                 "no key is closed, because the snapshot has rows whose key cannot be read (%lld)",
                 (long long)snapshot->unreadable_count);
        return true;
    }
    int64_t live_count;
    if (!count_live_keys(snapshot, &live_count, error))
        return false;
    if (snapshot->absent_count * 10 <= live_count || !closes_keys(snapshot) ||
        session_get_options(session)->allow_deletes)
        return true;
    error_set(error, ERROR_FATAL, "the snapshot lacks %lld of the %lld live keys, over a tenth, so nothing was loaded",
              (long long)snapshot->absent_count, (long long)live_count);
    return fail_with_hint(error,
                          "If the extract is complete and those keys were deleted, run again with --allow-deletes.");
}

bool snapshot_validate(Snapshot *snapshot, Error *error) {
    assert(!snapshot_is_stale(snapshot));
    if (layout_has_table(snapshot->session->layout) &&
        !(start_copy(snapshot, error) && db_copy_end(snapshot->db, &snapshot->rows, nullptr, error) &&
          db_run_script(snapshot->db, "analyze pg_temp.present", error) && check_duplicate_keys(snapshot, error) &&
          count_absent_keys(snapshot, error))) {
        if (error->kind == ERROR_RECORD)
            error->kind = ERROR_FATAL;
        return false;
    }
    return true;
}

static bool reject_deletes(Snapshot *snapshot, const Message *message, Error *error) {
    Error cause;
    error_set(&cause, ERROR_RECORD, "the snapshot lacks %lld live keys, and %s", (long long)snapshot->absent_count,
              snapshot->session->config->spec.delete_strategy == DELETES_REJECT
                  ? "`deletes` is reject"
                  : "the table has no column for deletes");
    error_set_hint(&cause, "Set `deletes: ignore`, or `deletes: apply` with a column for deletes, as "
                           "in `history: {deleted: is_deleted}`.");
    return ingest_reject(snapshot->ingestor, message, &cause, error);
}

bool snapshot_close_absent_keys(Snapshot *snapshot, Error *error) {
    const Session *session = snapshot->session;
    if (!snapshot->absent_count)
        return true;
    Event delete = event_make(EVENT_DELETE, snapshot->as_of,
                              &(Message){.timestamp = snapshot->as_of, .snapshot_time = snapshot->as_of});
    if (!writers_flush(session->writers, FLUSH_ALL, error) ||
        !writers_set_stream(session->writers, "snapshot", nullptr, 0, error))
        return false;
    return closes_keys(snapshot) ? scan_absent_keys(snapshot, &delete, error)
                                 : reject_deletes(snapshot, &delete.message, error);
}
