#include "scd/store/fetch.h"

#include <assert.h>

#include "scd/store/side.h"
#include "scd/store/temporal_join.h"
#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

[[nodiscard]] static PGresult *run_query(Fetcher *fetcher, Db *db, const char *sql, DbArray *arrays, size_t count,
                                         Error *error) {
    PGresult *result = db_query_arrays(db, error, sql, nullptr, 0, arrays, count);
    db_arrays_free(arrays, count);
    if (result) {
        arena_append(fetcher->arena, fetcher->results, fetcher->result_count, result);
        fetcher->result_bytes += PQresultMemorySize(result);
    }
    return result;
}

void fetcher_release(Fetcher *fetcher) {
    for (size_t i = 0; i < fetcher->result_count; i++)
        PQclear(fetcher->results[i]);
    fetcher->result_count = fetcher->result_bytes = 0;
    buffer_free(&fetcher->scratch);
}

static int64_t convert_to_integer(const Fetcher *fetcher, const TableColumn *column, Value value) {
    Error ignored_error;
    if (!column || !value.data)
        return 0;
    if (!type_is_integer(column->type) &&
        !value_convert(fetcher->arena, column->type, value, (Type){.kind = TYPE_INT8},
                       fetcher->layout->fold_options.parse_options, &value, &ignored_error))
        return 0;
    return value_get_integer(value);
}

/* `roles` has READABLE_ROLE_COUNT values. If a row is closed but has no stored end, its `end` is set to
 * INSTANT_NONE. */
static void read_period(const Fetcher *fetcher, const Value *roles, Version *row) {
    const Layout *layout = fetcher->layout;
    const TableColumn *const *columns = layout->roles;
    row->surrogate_key = convert_to_integer(fetcher, columns[ROLE_SURROGATE_KEY], roles[ROLE_SURROGATE_KEY]);
    row->version_number = convert_to_integer(fetcher, columns[ROLE_VERSION], roles[ROLE_VERSION]);
    row->is_deleted = columns[ROLE_DELETED] &&
                      value_equal(columns[ROLE_DELETED]->type, roles[ROLE_DELETED], layout->deleted_values[true]);
    if (columns[ROLE_VALID_FROM])
        row->start = roles[ROLE_VALID_FROM].size < 0
                         ? INSTANT_NONE + 1
                         : boundary_from_value(columns[ROLE_VALID_FROM]->type, roles[ROLE_VALID_FROM]);
    else if (layout->fold_options.is_versioned)
        row->start = 2 * (columns[ROLE_VERSION] ? row->version_number : row->surrogate_key);

    row->end =
        roles[ROLE_VALID_TO].size < 0 ? INSTANT_INFINITY : predicate_read_period_end(layout, roles[ROLE_VALID_TO]);
    if (row->end == INSTANT_INFINITY && columns[ROLE_CURRENT] &&
        !value_equal(columns[ROLE_CURRENT]->type, roles[ROLE_CURRENT], layout->current_values[true]))
        row->end = INSTANT_NONE;
}

/* Returns the value of the row's metadata column, or NULL_VALUE. */
static Value read_row(Fetcher *fetcher, const PGresult *result, int row_index, Version *row) {
    const Layout *layout = fetcher->layout;
    int column = 1;
    Value *values = arena_alloc(fetcher->arena, layout->fold_options.column_count * sizeof *values),
          roles[READABLE_ROLE_COUNT];
    for (size_t i = 0; i < layout->fold_options.column_count; i++)
        values[i] = db_get_value(result, row_index, column++);
    for (size_t role = 0; role < READABLE_ROLE_COUNT; role++)
        roles[role] = layout->roles[role] ? db_get_value(result, row_index, column++) : NULL_VALUE;
    *row = (Version){.values = values,
                     .tracked_digest = compute_tracked_digest(&layout->fold_options, values, &fetcher->scratch)};
    read_period(fetcher, roles, row);
    if (layout->catalog.has_xmin)
        row->xmin = (uint32_t)db_get_integer(result, row_index, column++);
    return layout->metadata_column ? db_get_value(result, row_index, column) : NULL_VALUE;
}

static void infer_missing_ends(const FoldOptions *options, Version *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && (rows[i].end == INSTANT_NONE || !options->has_valid_to))
            rows[i].end = rows[i + 1].start;
        else if (rows[i].end == INSTANT_NONE)
            rows[i].end = rows[i].start + options->precision_us;
    }
}

static size_t get_key_index(const PGresult *result, int row) {
    return (size_t)load_int32(PQgetvalue(result, row, 0)) - 1;
}

static void add_boundary(DbArray *array, const Layout *layout, Instant time) {
    uint8_t bytes[8];
    Instant boundary = boundary_from_instant(&layout->fold_options, time);
    db_array_add(array, boundary_to_value(layout->roles[ROLE_VALID_FROM]->type, boundary, bytes));
}

/* `windows` is NULL unless `histories` are windows. Either all of them have a limit, or none has. */
[[nodiscard]] static bool fetch_rows(Fetcher *fetcher, Db *db, const Bytes *keys, const Window *windows,
                                     KeyHistory *histories, size_t count, Error *error) {
    const Layout *layout = fetcher->layout;
    const FoldOptions *options = &layout->fold_options;
    DbArray *arrays = arena_array(fetcher->arena, DbArray, options->key_column_count + 2);
    for (size_t part = 0; part < options->key_column_count; part++)
        db_array_start(&arrays[part], column_get_parameter_oid(layout->columns[part]));
    for (size_t i = 0; i < count; i++) {
        Bytes key = keys[i];
        for (size_t part = 0; part < options->key_column_count; part++)
            db_array_add(&arrays[part], key_unpack_next(&key));
    }
    bool is_bounded = windows && windows->limit != INSTANT_INFINITY;
    size_t array_count = options->key_column_count + (windows ? 1U + is_bounded : 0);
    for (size_t part = options->key_column_count; part < array_count; part++)
        db_array_start(&arrays[part], layout->roles[ROLE_VALID_FROM]->type_oid);
    for (size_t i = 0; windows && i < count; i++) {
        add_boundary(&arrays[options->key_column_count], layout, windows[i].start);
        if (is_bounded)
            add_boundary(&arrays[options->key_column_count + 1], layout, windows[i].limit);
    }
    const char *sql = is_bounded               ? layout->statements.select_bounded_window_rows
                      : windows                ? layout->statements.select_window_rows
                      : histories->is_complete ? layout->statements.select_all_rows
                                               : layout->statements.select_last_rows;
    const PGresult *result = run_query(fetcher, db, sql, arrays, array_count, error);
    int row_count = PQntuples(result);
    Version *rows = arena_alloc(fetcher->arena, (size_t)row_count * sizeof *rows);
    for (int first = 0, end = 0; first < row_count; first = end) {
        size_t key_index = get_key_index(result, first);
        Value metadata = NULL_VALUE;
        for (; end < row_count && get_key_index(result, end) == key_index; end++)
            metadata = read_row(fetcher, result, end, &rows[end]);
        assert(key_index < count);
        KeyHistory *history = &histories[key_index];
        history->rows = &rows[first];
        history->row_count = (size_t)(end - first);
        if (!options->is_versioned && history->row_count > 1) {
            error_set(error, ERROR_RECORD, "the table has %zu rows for this key, but a type %d table has one",
                      history->row_count, layout->spec->scd_type);
            return fail_with_hint(error,
                                  "`tidemark verify` lists such keys. Remove the extra rows, then replay the reject.");
        }
        infer_missing_ends(options, &rows[first], history->row_count);
        if (metadata.size >= 0 && !side_decode(options, fetcher->arena, SLOT_METADATA,
                                               (Bytes){metadata.data, (size_t)metadata.size}, history, error))
            return false;
    }
    return result;
}

static const char *build_side_query(const Fetcher *fetcher, const KeyHistory *history) {
    /* The column alias list lets the query read format 1 too, whose columns have other names. */
    const char *records =
        arena_printf(fetcher->arena, "select slot, payload from %s s (key, slot, payload) where s.key = u.key",
                     fetcher->layout->side_table);
    const char *selection;
    if (history->is_window)
        selection = arena_printf(fetcher->arena,
                                 "(%s and slot between %lld and %lld) union all (%s and slot > %lld and slot < u.start "
                                 "order by slot desc limit 1) "
                                 "union all (%s and slot between u.start and u.last_slot) order by slot",
                                 records, (long long)FIRST_SHARED_VALUES_SLOT, (long long)LAST_SHARED_VALUES_SLOT,
                                 records, (long long)LAST_SHARED_VALUES_SLOT, records);
    else /* The latest state needs only the metadata and the newest side record. */
        selection = arena_printf(fetcher->arena, "%s order by slot %s", records,
                                 history->is_complete ? "offset 0" : "desc limit 2");
    return arena_printf(fetcher->arena,
                        "select u.key_index, s.* from (select generate_series(1, cardinality($1::bytea[])) key_index, "
                        "unnest($1) key%s) u, lateral (%s) s",
                        history->is_window ? ", unnest($2::bigint[]) start, unnest($3::bigint[]) last_slot" : "",
                        selection);
}

[[nodiscard]] static bool fetch_side_records(Fetcher *fetcher, Db *db, const Bytes *keys, const Window *windows,
                                             KeyHistory *histories, size_t count, Error *error) {
    DbArray arrays[3] = {};
    size_t array_count = windows ? COUNT_OF(arrays) : 1;
    db_arrays_start(arrays, (TypeKind[]){TYPE_BYTEA, TYPE_INT8, TYPE_INT8}, array_count);
    for (size_t i = 0; i < count; i++)
        db_array_add(&arrays[0], db_value_from_bytes(keys[i]));
    for (size_t i = 0; windows && i < count; i++) {
        db_array_add_int8(&arrays[1], windows[i].start);
        db_array_add_int8(&arrays[2],
                          histories[i].has_window_end ? history_get_last_row(&histories[i])->end - 1 : SLOT_METADATA);
    }
    const PGresult *result = run_query(fetcher, db, build_side_query(fetcher, histories), arrays, array_count, error);
    int row_count = PQntuples(result);
    for (int i = 0; i < row_count; i++) {
        int row = histories->is_complete ? i : row_count - 1 - i;
        KeyHistory *history = &histories[get_key_index(result, row)];
        Value payload = db_get_value(result, row, 2);
        history->has_side_records = true;
        int64_t slot = load_int64(PQgetvalue(result, row, 1));
        if ((history->is_complete || (slot != SLOT_CHECKPOINT && !slot_has_shared_values(slot))) &&
            !side_decode(&fetcher->layout->fold_options, fetcher->arena, slot,
                         (Bytes){payload.data, (size_t)payload.size}, history, error))
            return false;
    }
    return result;
}

KeyHistory *fetch_histories(Fetcher *fetcher, Db *db, const Bytes *keys, size_t count, FetchExtent extent,
                            const Window *windows, Error *error) {
    assert((windows != nullptr) == (extent == FETCH_BOUNDED_WINDOW || extent == FETCH_WINDOW));
    const Layout *layout = fetcher->layout;
    KeyHistory *histories = arena_alloc(fetcher->arena, count * sizeof *histories);
    /* Without an index, one table scan returns all rows of a key as cheaply as its last row. The last row of a
     * split version does not show where that version starts. */
    for (size_t i = 0; i < count; i++)
        histories[i] = (KeyHistory){.is_complete = extent != FETCH_LATEST_STATE || !layout->has_key_index ||
                                                   layout_splits_versions(layout),
                                    .is_window = windows,
                                    .window_start = windows ? windows[i].start : INSTANT_NONE,
                                    .metadata = EMPTY_METADATA};
    if (!count)
        return histories;
    if (layout->catalog.exists && !fetch_rows(fetcher, db, keys, windows, histories, count, error))
        return nullptr;
    for (size_t i = 0; windows && i < count; i++)
        window_detect_end(windows[i], &histories[i]);
    if (layout->side_table && !fetcher->is_side_table_empty &&
        !fetch_side_records(fetcher, db, keys, windows, histories, count, error))
        return nullptr;
    for (size_t i = 0; i < count; i++) {
        if (layout_splits_versions(layout))
            temporal_join_merge_rows(&layout->fold_options, fetcher->arena, &histories[i]);
        history_compute_derived_fields(&layout->fold_options, &histories[i], fetcher->arena, &fetcher->scratch);
    }
    return histories;
}
