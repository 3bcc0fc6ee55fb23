#include "consumer/sources/live_rows.h"

#include <stdlib.h>

#include "scd/postgres/row_stream.h"
#include "scd/store/reject_filter.h"
#include "scd/table/predicates.h"

constexpr uint64_t NO_DIGEST = 0;
/* The index has up to four slots for each row. */
constexpr size_t BYTES_PER_ROW = sizeof(LiveRow) + 4 * sizeof(uint32_t);

struct LiveRows {
    const Session *session;
    Buffer rows;     /* of LiveRow */
    uint32_t *slots; /* a hash table with linear probing; 1 + an index in `rows`, or 0 */
    size_t slot_count;
    int64_t key_count;
    bool has_omitted_rows;
    RejectFilter reject_filter;
    Buffer scratch;
};

bool live_rows_is_supported(const Session *session) {
    const FoldOptions *options = &session->layout->fold_options;
    /* Only PostgreSQL can convert such a value to its stored form. */
    for (size_t i = 0; i < options->column_count; i++)
        if (options->columns[i].type.kind == TYPE_OPAQUE)
            return false;
    return (options->is_snapshot || options->source_repeats_undated_rows) && options->order != ORDER_LOG &&
           options->write_strategy == WRITES_ALL && !session->layout->lookup_count &&
           session->config->variable_count == 1 && !session_get_options(session)->dry_run;
}

static CacheBudget *get_budget(const LiveRows *rows) {
    return &rows->session->job->runtime->cache_budget;
}

/* The last quarter of the budget is reserved for the caches. */
static size_t get_max_bytes(const LiveRows *rows) {
    return get_budget(rows)->max_bytes / 4 * 3;
}

static size_t get_row_count(const LiveRows *rows) {
    return rows->rows.size / sizeof(LiveRow);
}

/* The fold ignores a change of any other column in a row that has no newer date. */
static bool is_digested_column(const FoldOptions *options, size_t column) {
    return column < options->key_column_count || column == options->time_column ||
           options->columns[column].behavior == BEHAVIOR_TRACK || column_is_overwritten(&options->columns[column]);
}

static Digest compute_key_digest(LiveRows *rows, const Value *key) {
    rows->scratch.size = 0;
    key_pack(&rows->session->layout->fold_options, key, &rows->scratch);
    return XXH3_128bits(rows->scratch.data, rows->scratch.size);
}

/* The values of the columns that are not digested must be NULL. Never returns NO_DIGEST. */
static uint64_t compute_row_digest(LiveRows *rows, const Value *values) {
    const FoldOptions *options = &rows->session->layout->fold_options;
    Digest tracked_digest = compute_tracked_digest(options, values, &rows->scratch);
    return compute_content_digest(options, 0, values, tracked_digest, &rows->scratch).low64 | 1;
}

/* The value after the mapped columns is true if the row is open. */
static bool add_row(void *context, const Value *values, Error *) {
    LiveRows *rows = context;
    rows->has_omitted_rows |= get_budget(rows)->used_bytes + BYTES_PER_ROW > get_max_bytes(rows);
    if (rows->has_omitted_rows)
        return true;
    get_budget(rows)->used_bytes += BYTES_PER_ROW;
    bool is_open = *values[rows->session->layout->fold_options.column_count].data;
    LiveRow row = {compute_key_digest(rows, values), is_open ? compute_row_digest(rows, values) : NO_DIGEST, 0};
    buffer_add(&rows->rows, &row, sizeof row);
    return true;
}

static LiveRow *get_row(const LiveRows *rows, uint32_t slot) {
    return slot ? (LiveRow *)rows->rows.data + (slot - 1) : nullptr;
}

static uint32_t *find_slot(const LiveRows *rows, Digest key) {
    for (size_t index = key.low64;; index++) {
        uint32_t *slot = &rows->slots[index & (rows->slot_count - 1)];
        if (!*slot || digest_equal(get_row(rows, *slot)->key, key))
            return slot;
    }
}

static void build_index(LiveRows *rows) {
    rows->slot_count = 2;
    while (rows->slot_count < 2 * get_row_count(rows))
        rows->slot_count *= 2;
    rows->slots = must_calloc(rows->slot_count, sizeof *rows->slots);
    for (uint32_t number = 1; number <= get_row_count(rows); number++) {
        uint32_t *slot = find_slot(rows, get_row(rows, number)->key);
        /* Of several live rows of a key, only the store can tell which is the last. */
        if (*slot)
            get_row(rows, number)->stored_digest = NO_DIGEST;
        rows->key_count += !*slot;
        *slot = number;
    }
}

LiveRows *live_rows_read(Session *session, Db *db, const char *from_clause, Error *error) {
    const Layout *layout = session->layout;
    LiveRows *rows = must_calloc(1, sizeof *rows);
    rows->session = session;
    Arena arena = {};
    const char *columns = "";
    for (size_t i = 0; i < layout->fold_options.column_count; i++)
        columns = is_digested_column(&layout->fold_options, i)
                      ? arena_printf(&arena, "%st.%s, ", columns, layout->columns[i]->quoted_name)
                      : arena_printf(&arena, "%snull::text, ", columns);
    /* One row more than fits, so that add_row detects the omission. */
    size_t max_row_count = get_max_bytes(rows) / BYTES_PER_ROW + 1;
    const char *select = arena_printf(&arena, "select %s%s %s limit %zu", columns, predicate_build_open(&arena, layout),
                                      from_clause, max_row_count < INT32_MAX ? max_row_count : INT32_MAX);
    bool ok = reject_filter_load(&rows->reject_filter, db, layout->state.id, error) &&
              db_stream_rows(db, select, add_row, rows, error);
    arena_free(&arena);
    rows->has_omitted_rows |= get_row_count(rows) == INT32_MAX;
    if (ok)
        build_index(rows);
    else
        live_rows_free(rows);
    return ok ? rows : nullptr;
}

void live_rows_free(LiveRows *rows) {
    if (!rows)
        return;
    get_budget(rows)->used_bytes -= get_row_count(rows) * BYTES_PER_ROW;
    buffer_free(&rows->rows);
    buffer_free(&rows->scratch);
    reject_filter_free(&rows->reject_filter);
    free(rows->slots);
    free(rows);
}

bool live_rows_count_all_keys(const LiveRows *rows, int64_t *key_count) {
    *key_count = rows->key_count;
    return !rows->has_omitted_rows;
}

LiveRow *live_rows_find(LiveRows *rows, const Value *key) {
    return get_row(rows, *find_slot(rows, compute_key_digest(rows, key)));
}

bool live_rows_is_unchanged(LiveRows *rows, const LiveRow *row, Event *upsert) {
    const FoldOptions *options = &rows->session->layout->fold_options;
    /* An event that is newer than its row shows must be stored as a side record, and a future one does not raise the
     * watermark. An event with a reject's key and time deletes that reject. */
    bool is_dated_as_stored = options->source_repeats_undated_rows ||
                              version_get_updated_at(options, &(Version){.values = upsert->values}) == upsert->time;
    if (!is_dated_as_stored || upsert->time > rows->session->job->run.start_time ||
        reject_filter_may_contain(&rows->reject_filter, reject_compute_event_digest(row->key, upsert->time)))
        return false;
    for (size_t i = 0; i < options->column_count; i++)
        if (!is_digested_column(options, i))
            upsert->values[i] = NULL_VALUE;
    return compute_row_digest(rows, upsert->values) == row->stored_digest;
}
