#include "scd/table/repair_plan.h"

#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

/* Two loads of the same row give it other values in these columns. */
static bool is_compared(const Layout *layout, const TableColumn *column) {
    for (Role role = 0; role < ROLE_COUNT; role++)
        if (column == layout->roles[role] && role != ROLE_DELETED && role != ROLE_CHANGED_AT &&
            (role != ROLE_VALID_FROM || layout->fold_options.is_versioned))
            return false;
    return !column->is_planned && !layout_is_internal_column(layout, column);
}

static const char *select_integer(Arena *arena, const TableColumn *column) {
    return column ? arena_printf(arena, "coalesce(t.%s, 0)::bigint", column->quoted_name) : "0::bigint";
}

static bool has_dated_versions(const Layout *layout) {
    return layout->fold_options.is_versioned && layout->roles[ROLE_VALID_FROM];
}

static const char *build_query(Db *db, Arena *arena, const Layout *layout) {
    const TableColumn *const *roles = layout->roles, **compared = nullptr;
    size_t compared_count = 0;
    for (size_t i = 0; i < layout->catalog.column_count; i++)
        if (is_compared(layout, layout->catalog.columns[i]))
            arena_append(arena, compared, compared_count, layout->catalog.columns[i]);
    const char *start = has_dated_versions(layout) ? arena_printf(arena, "t.%s", roles[ROLE_VALID_FROM]->quoted_name)
                        : layout->fold_options.is_versioned
                            ? select_integer(arena, roles[spec_get_order_role(layout->spec)])
                            : "0::bigint";
    const char *end = roles[ROLE_VALID_TO] ? predicate_build_period_end(arena, layout) : "null::text";
    const char *is_current =
        roles[ROLE_CURRENT]
            ? arena_printf(arena, "coalesce(%s, false)", predicate_build_flag(db, arena, layout, ROLE_CURRENT, true))
            : "false::boolean";
    const char *overlaps = roles[ROLE_VALID_TO] ? arena_printf(arena, "%s < max(%s) over w", start, end)
                                                : arena_printf(arena, "bool_or(%s) over w", is_current);
    const char *keys = layout_list_key_columns(arena, layout, "t.{column}");
    const char *rows = arena_printf(arena, "from %s t where %s is not null and %s", layout->catalog.quoted_name, start,
                                    predicate_build_complete_key(arena, layout));
    const char *invalid_keys = arena_printf(arena,
                                            "select %s from (select %s, %s = max(%s) over w or %s as is_invalid %s "
                                            "window w as (partition by %s order by %s "
                                            "rows between unbounded preceding and 1 preceding)) r where is_invalid",
                                            layout_list_key_columns(arena, layout, "k{index}"),
                                            layout_list_key_columns(arena, layout, "t.{column} as k{index}"), start,
                                            start, overlaps, rows, keys, start);
    const char *surrogate_key = select_integer(arena, roles[ROLE_SURROGATE_KEY]);
    return arena_printf(arena,
                        "select %s, t.tableoid, t.ctid, %s, %s, %s, %s, md5(row(%s)::text), %s %s and (%s) in (%s) "
                        "order by %s, %s, %s desc, %s desc, %s, t.tableoid, t.ctid",
                        keys, start, end, surrogate_key, select_integer(arena, roles[ROLE_VERSION]),
                        catalog_join_columns(arena, compared, compared_count, ", ", "t.{column}"), is_current, rows,
                        keys, invalid_keys, keys, start, end, is_current, surrogate_key);
}

static RepairRow read_row(Arena *arena, const Layout *layout, const PGresult *result, int index) {
    enum { TABLE_OID, CTID, START, END, SURROGATE_KEY, VERSION_NUMBER, VALUES_DIGEST, IS_CURRENT };
    int first = (int)layout->fold_options.key_column_count;
    Value start = db_get_value(result, index, first + START), end = db_get_value(result, index, first + END);
    int64_t version_number = db_get_integer(result, index, first + VERSION_NUMBER);
    return (RepairRow){
        .key = layout_pack_result_key(arena, layout, result, index),
        .table_oid = value_copy(arena, db_get_value(result, index, first + TABLE_OID)),
        .ctid = value_copy(arena, db_get_value(result, index, first + CTID)),
        .start = has_dated_versions(layout) ? boundary_from_value(layout->roles[ROLE_VALID_FROM]->type, start)
                                            : value_get_integer(start),
        .end = end.size < 0 ? INSTANT_INFINITY : boundary_from_value(layout->roles[ROLE_VALID_TO]->type, end),
        .surrogate_key = db_get_integer(result, index, first + SURROGATE_KEY),
        .version_number = version_number,
        .new_version_number = version_number,
        .values_digest = db_get_text(arena, result, index, first + VALUES_DIGEST),
        .is_current = *PQgetvalue(result, index, first + IS_CURRENT),
    };
}

/* Rows whose ends differ are duplicates only if the key's next row ends both, or one is empty. */
static bool is_duplicate(const RepairRow *original, const RepairRow *row, Instant next_start) {
    return !original->original && strcmp(original->values_digest, row->values_digest) == 0 &&
           (original->end == row->end || row->end >= next_start || row->end <= row->start);
}

/* Returns false if different versions have the same start. */
static bool find_duplicates(RepairRow *rows, size_t count) {
    bool is_ordered = true;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].start == rows[first].start)
            end++;
        Instant next_start = end < count ? rows[end].start : INSTANT_INFINITY;
        for (RepairRow *row = &rows[first + 1]; row < &rows[end]; row++) {
            for (const RepairRow *other = &rows[first]; !row->original && other < row; other++)
                if (is_duplicate(other, row, next_start))
                    row->original = other;

            is_ordered &= !repair_row_is_version(row);
        }
    }
    return is_ordered;
}

static void end_overlaps(const Layout *layout, RepairRow *rows, size_t count) {
    RepairRow *previous = nullptr;
    for (RepairRow *row = rows; row < rows + count; row++) {
        if (!repair_row_is_version(row))
            continue;
        if (previous && (layout->roles[ROLE_VALID_TO] ? previous->end > row->start : previous->is_current))
            previous->next = row;
        previous = row;
    }
}

static void plan_key(const Layout *layout, RepairRow *rows, size_t count) {
    if (!find_duplicates(rows, count) || !layout->fold_options.is_versioned)
        return;
    end_overlaps(layout, rows, count);
    int64_t number = layout->spec->history.first_version;
    for (RepairRow *row = rows; has_dated_versions(layout) && layout->roles[ROLE_VERSION] && row < rows + count; row++)
        if (!row->original)
            row->new_version_number = number++;
}

static void add_to_digest(RepairPlan *plan, const RepairRow *row) {
    const int64_t numbers[] = {row->start, row->surrogate_key, row->new_version_number, !row->original,
                               row->next ? row->next->start : 0};
    plan->digest =
        XXH3_64bits_withSeed(row->key.data, row->key.size, XXH3_64bits_withSeed(numbers, sizeof numbers, plan->digest));
    plan->change_count++;
}

bool repair_plan_make(Db *db, Arena *arena, const Layout *layout, RepairPlan *plan, Error *error) {
    if (!layout->catalog.has_xmin)
        return fail(error, ERROR_FATAL, "%s is not a table, so its duplicates cannot be told apart",
                    layout->catalog.quoted_name);
    SCOPED_RESULT result = db_query_binary(db, error, build_query(db, arena, layout), nullptr, 0);
    size_t count = (size_t)PQntuples(result);
    *plan = (RepairPlan){.rows = arena_array(arena, RepairRow, count), .row_count = count};
    for (size_t i = 0; i < count; i++)
        plan->rows[i] = read_row(arena, layout, result, (int)i);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && bytes_equal(plan->rows[end].key, plan->rows[first].key))
            end++;
        plan_key(layout, &plan->rows[first], end - first);
    }
    for (size_t i = 0; i < count; i++)
        if (repair_row_changes(&plan->rows[i]))
            add_to_digest(plan, &plan->rows[i]);
    return result;
}
