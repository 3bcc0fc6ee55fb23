#include "scd/table/inherited_rows.h"

#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

constexpr int SAMPLE_ROW_COUNT = 1000;
constexpr int MIN_AGREEING_ROW_COUNT = 10;

/* An inverted current flag would make every key appear deleted. */
[[nodiscard]] static bool check_current_flag(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    const TableColumn *current = layout->roles[ROLE_CURRENT];
    const char *const *values = layout->spec->history.current_values;
    const char *sql = arena_printf(scratch, "select count(*) filter (where %s) = 0 and count(*) > 0 from %s t where %s",
                                   predicate_build_flag(db, scratch, layout, ROLE_CURRENT, true),
                                   layout->catalog.quoted_name, predicate_build_open(scratch, layout));
    SCOPED_RESULT result = db_query(db, error, sql);
    if (result && db_get_bool(result, 0, 0)) {
        error_set(error, ERROR_CONFIG, "no open row has \"%s\" in the column \"%s\"", values[1], current->name);
        return fail_with_hint(error, "Set the values that the table uses, with the current row's first, as in "
                                     "`history: {current_values: [Y, N]}`.");
    }
    return result;
}

/* Formats `value` in the syntax of the setting `history.open_end`. */
static const char *format_open_end(Arena *scratch, const Layout *layout, Value value) {
    Type type = layout->roles[ROLE_VALID_TO]->type;
    if (value.size < 0)
        return "null";
    Instant local_time = boundary_from_value(type, value);
    if (local_time == INSTANT_INFINITY)
        return "infinity";
    if (type.kind == TYPE_TIMESTAMPTZ)
        local_time = zone_to_local(layout->spec->history.zone, local_time);
    Type output_type = {.kind = local_time % DAY ? TYPE_TIMESTAMP : TYPE_DATE};
    return arena_printf(scratch, "\"%s\"", boundary_format(scratch, output_type, local_time));
}

/* Treats an end as an open end if it is NULL, or more than a year after both the current time and every start. */
[[nodiscard]] static bool check_open_end(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM], *valid_to = layout->roles[ROLE_VALID_TO];
    const char *sql = arena_printf(scratch,
                                   "select %s from %s where %s is null or %s > (select greatest(max(%s), now()) + "
                                   "interval '1 year' from %s) group by 1 order by count(*) desc, 1 limit 100",
                                   valid_to->quoted_name, layout->catalog.quoted_name, valid_to->quoted_name,
                                   valid_to->quoted_name, valid_from->quoted_name, layout->catalog.quoted_name);
    SCOPED_RESULT ends = db_query_binary(db, error, sql, nullptr, 0);
    int count = PQntuples(ends), mismatch_index = -1;
    bool is_configured_end_used = false;
    for (int i = count; i-- > 0;) {
        Value value = db_get_value(ends, i, 0);
        Instant end = value.size < 0 ? INSTANT_NONE : boundary_from_value(valid_to->type, value);
        is_configured_end_used |= end == layout->open_end;
        if (end != INSTANT_NONE && !predicate_is_open_end(layout, end))
            mismatch_index = i;
    }
    if (!count || (is_configured_end_used && mismatch_index < 0))
        return ends;
    const char *actual_end =
        format_open_end(scratch, layout, db_get_value(ends, mismatch_index < 0 ? 0 : mismatch_index, 0));
    error_set(error, ERROR_CONFIG, "the column \"%s\" holds %s for open rows, which is not the configured open end",
              valid_to->name, actual_end);
    return fail_with_hint(error, "Set `history: {open_end: %s}`, or update those rows to the configured value.",
                          actual_end);
}

/* Sets `gap_us` to the interval from a version's end to the next version's start, if at least 90% of the sampled rows
 * have the same interval; otherwise to -1. */
[[nodiscard]] static bool find_common_gap(Db *db, Arena *scratch, const Layout *layout, int64_t *gap_us, Error *error) {
    const char *valid_from = layout->roles[ROLE_VALID_FROM]->quoted_name,
               *valid_to = layout->roles[ROLE_VALID_TO]->quoted_name;
    const char *key_columns = layout_list_key_columns(scratch, layout, "{column}"),
               *table = layout->catalog.quoted_name;
    const char *gaps_sql = arena_printf(
        scratch,
        "select (extract(epoch from lead(%s) over (partition by %s order by %s)) - extract(epoch from %s)) * 1000000 "
        "as gap from %s where (%s) in (select %s from %s t where not %s limit %d) and isfinite(%s)",
        valid_from, key_columns, valid_from, valid_to, table, key_columns, key_columns, table,
        predicate_build_open(scratch, layout), SAMPLE_ROW_COUNT, valid_from);
    const char *sql = arena_printf(scratch,
                                   "select gap::bigint, count(*) >= greatest(%d, 0.9 * sum(count(*)) over ()) from "
                                   "(%s) g where gap between 0 and 1e15 group by gap order by count(*) desc limit 1",
                                   MIN_AGREEING_ROW_COUNT, gaps_sql);
    SCOPED_RESULT result = db_query(db, error, sql);
    *gap_us = PQntuples(result) && db_get_bool(result, 0, 1) ? db_get_number(result, 0, 0) : -1;
    return result;
}

[[nodiscard]] static bool check_end_style(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    static const struct {
        int64_t gap_us;
        const char *setting;
    } STYLES[] = {{0, "ends: half-open"},
                  {1, "ends: inclusive, precision: microsecond"},
                  {MILLISECOND, "ends: inclusive, precision: millisecond"},
                  {SECOND, "ends: inclusive, precision: second"},
                  {DAY, "ends: inclusive, precision: day"}};
    int64_t gap_us;
    if (!find_common_gap(db, scratch, layout, &gap_us, error))
        return false;
    if (gap_us == (layout->spec->history.has_inclusive_ends ? layout->fold_options.precision_us : 0))
        return true;
    for (size_t i = 0; i < COUNT_OF(STYLES); i++) {
        if (STYLES[i].gap_us == gap_us) {
            error_set(error, ERROR_CONFIG,
                      "the table's versions end %s the next one starts, which differs from `history.ends` and "
                      "`history.precision`",
                      gap_us ? "one step before" : "where");
            return fail_with_hint(error, "Set `history: {%s}`.", STYLES[i].setting);
        }
    }
    return true;
}

bool inherited_check_conventions(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    if (layout->state.has_created_table)
        return true;
    return (!layout->roles[ROLE_VALID_TO] ||
            (check_open_end(db, scratch, layout, error) && check_end_style(db, scratch, layout, error))) &&
           (!layout->roles[ROLE_CURRENT] || check_current_flag(db, scratch, layout, error));
}
