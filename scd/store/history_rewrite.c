#include "scd/store/history_rewrite.h"

#include "scd/fold/freeze.h"
#include "scd/store/fetch.h"
#include "scd/store/write_set.h"
#include "scd/table/predicates.h"

constexpr int KEYS_PER_FETCH = 1000;

typedef struct {
    Db *db;
    const Layout *old_layout, *layout;
    ValueMapper mapper;
    bool writes_rows;
    bool skips_keys_with_rows;
} Rewrite;

bool history_delete_side_records(Db *db, const Layout *layout, const Bytes *keys, size_t count, Error *error) {
    if (!count || !layout->side_table)
        return true;
    DbArray array = {};
    db_array_start(&array, type_get_oid(TYPE_BYTEA));
    for (size_t i = 0; i < count; i++)
        db_array_add(&array, db_value_from_bytes(keys[i]));
    Buffer sql = {};
    buffer_printf(&sql, "delete from %s where key = any ($1::bytea[])", layout->side_table);
    bool ok = db_clear_result(db_query_arrays(db, error, buffer_get_cstring(&sql), nullptr, 0, &array, 1));
    buffer_free(&sql);
    db_arrays_free(&array, 1);
    return ok;
}

static void add_key(const Rewrite *rewrite, const FoldContext *context, WriteSet *write_set, Bytes key,
                    KeyHistory *history) {
    FoldResult result;
    freeze_history(context, &rewrite->old_layout->fold_options, history, rewrite->mapper, &result);
    if (history->stored_rows) {
        result.history.row_count = history->row_count = history->stored_row_count;
        history->rows = history->stored_rows;
        result.history.rows = freeze_map_rows(context, history->rows, history->row_count, rewrite->mapper);
    }
    if (!rewrite->writes_rows)
        history->rows = result.history.rows;
    history->has_side_records = false;
    write_set_add(write_set, key, history, &result, false);
}

[[nodiscard]] static bool rewrite_keys(const Rewrite *rewrite, const Bytes *keys, size_t count, Error *error) {
    Arena arena = {};
    Buffer scratch = {};
    FoldContext context = {&rewrite->layout->fold_options, &arena, &scratch, instant_now()};
    Fetcher fetcher = {.layout = rewrite->old_layout, .arena = &arena};
    WriteSet write_set = {.layout = rewrite->layout,
                          .arena = &arena,
                          .published_watermark = INSTANT_NONE,
                          .sequence_usage = &(SequenceUsage){}};
    write_set_clear(&write_set);
    KeyHistory *histories = fetch_histories(&fetcher, rewrite->db, keys, count, FETCH_FULL_HISTORY, nullptr, error);
    Bytes *side_keys = nullptr;
    size_t side_key_count = 0;
    for (size_t i = 0; histories && i < count; i++) {
        if (histories[i].row_count ? rewrite->skips_keys_with_rows : !histories[i].has_side_records)
            continue;
        if (histories[i].has_side_records)
            arena_append(&arena, side_keys, side_key_count, keys[i]);
        add_key(rewrite, &context, &write_set, keys[i], &histories[i]);
    }
    bool ok = histories &&
              history_delete_side_records(rewrite->db, rewrite->layout, side_keys, side_key_count, error) &&
              write_set_execute(&write_set, rewrite->db, context.now, error);
    write_set_free(&write_set);
    fetcher_release(&fetcher);
    buffer_free(&scratch);
    arena_free(&arena);
    return ok;
}

bool history_rewrite_values(Db *db, const Layout *layout, Bytes key, const Value *replacements, Error *error) {
    return rewrite_keys(
        &(Rewrite){db, layout, layout, value_mapper_from_replacements(replacements), .writes_rows = true}, &key, 1,
        error);
}

/* With `skips_keys_with_rows` the cursor returns packed keys, and otherwise the key columns. */
[[nodiscard]] static bool rewrite_cursor(const Rewrite *rewrite, const char *cursor, Error *error) {
    Arena arena = {};
    bool ok = true;
    for (int count = KEYS_PER_FETCH; ok && count == KEYS_PER_FETCH; arena_reset(&arena)) {
        SCOPED_RESULT rows = db_query_binary(
            rewrite->db, error, arena_printf(&arena, "fetch %d from %s", KEYS_PER_FETCH, cursor), nullptr, 0);
        count = PQntuples(rows);
        Bytes *keys = arena_array(&arena, Bytes, (size_t)count);
        for (int i = 0; i < count; i++)
            keys[i] = rewrite->skips_keys_with_rows ? db_get_bytes(rows, i, 0)
                                                    : layout_pack_result_key(&arena, rewrite->layout, rows, i);
        ok = rows && rewrite_keys(rewrite, keys, (size_t)count, error);
    }
    arena_free(&arena);
    return ok;
}

static bool is_newly_masked(const Rewrite *rewrite, size_t column) {
    return rewrite->layout->mapping.columns[column].is_masked &&
           !rewrite->old_layout->mapping.columns[column].is_masked;
}

static Value migrate_value(const void *context, Arena *arena, size_t column, Value value) {
    const Rewrite *rewrite = context;
    const ColumnOptions *options = &rewrite->layout->fold_options.columns[column];
    if (options->behavior == BEHAVIOR_RETIRED)
        return NULL_VALUE;
    return is_newly_masked(rewrite, column) ? masker_apply(rewrite->layout->masker, arena, options->type, value)
                                            : value;
}

bool history_rewrite_all_keys(Db *db, const Layout *old_layout, const Layout *layout, Error *error) {
    Layout writable_layout = *layout;
    Rewrite rewrite = {db, old_layout, &writable_layout, .mapper = {migrate_value, &rewrite}};
    for (size_t i = 0; i < layout->mapping.column_count; i++)
        rewrite.writes_rows |= is_newly_masked(&rewrite, i);
    if (!rewrite.writes_rows && !layout->fold_options.stores_side_records &&
        !old_layout->fold_options.stores_side_records)
        return true;
    Arena arena = {};
    const char *keys = layout_list_key_columns(&arena, layout, "t.{column}");
    /* The cursors are planned before the settings exclude a sequential scan. */
    const char *sql = arena_printf(&arena,
                                   "declare row_keys no scroll cursor for select distinct %s from %s t where %s; "
                                   "declare side_keys no scroll cursor for select distinct key from %s; %s",
                                   keys, layout->catalog.quoted_name, predicate_build_complete_key(&arena, layout),
                                   layout->side_table, layout->statements.transaction_settings);
    bool ok = statements_prepare_writes(db, &arena, layout->spec->name, &layout->catalog, &writable_layout.statements,
                                        error) &&
              db_run_script(db, sql, error) && rewrite_cursor(&rewrite, "row_keys", error);
    rewrite.skips_keys_with_rows = true;
    ok = ok && rewrite_cursor(&rewrite, "side_keys", error) && db_run_script(db, "close all", error);
    arena_free(&arena);
    return ok;
}
