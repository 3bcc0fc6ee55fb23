#include "scd/table/adoption.h"

#include "scd/table/inherited_rows.h"
#include "scd/table/predicates.h"

static const char *build_microseconds_expression(Arena *scratch, const char *expression) {
    return arena_printf(scratch, "(extract(epoch from %s) * 1000000)::bigint", expression);
}

[[nodiscard]] static bool read_last_boundary(Db *db, Arena *scratch, const Layout *layout, Instant *boundary,
                                             Error *error) {
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM], *valid_to = layout->roles[ROLE_VALID_TO];
    const char *is_open_sql = predicate_build_open(scratch, layout);
    const char *max_start_sql =
        arena_printf(scratch, "max(%s) filter (where isfinite(%s))", valid_from->quoted_name, valid_from->quoted_name);
    const char *max_end_sql = valid_to ? arena_printf(scratch, "max(%s) filter (where isfinite(%s) and not %s)",
                                                      valid_to->quoted_name, valid_to->quoted_name, is_open_sql)
                                       : max_start_sql;
    SCOPED_RESULT result =
        db_query(db, error,
                 arena_printf(scratch, "select %s, %s from %s t", build_microseconds_expression(scratch, max_start_sql),
                              build_microseconds_expression(scratch, max_end_sql), layout->catalog.quoted_name));
    if (!result)
        return false;
    Instant start = db_get_time(result, 0, 0), end = db_get_time(result, 0, 1);
    if (end != INSTANT_NONE && valid_to && layout->spec->history.has_inclusive_ends)
        end += layout->fold_options.precision_us;
    *boundary = start > end ? start : end;
    return true;
}

[[nodiscard]] static bool read_max_updated_at(Db *db, Arena *scratch, const Layout *layout, Instant *time,
                                              Error *error) {
    const TableColumn *column = layout->columns[layout->fold_options.time_column];
    const char *sql = arena_printf(scratch, "select max(%s) from %s", column->quoted_name, layout->catalog.quoted_name);
    SCOPED_RESULT result = db_query_binary(db, error, sql, nullptr, 0);
    Value value = result ? db_get_value(result, 0, 0) : NULL_VALUE;
    Error ignored_error;
    if (value.size >= 0)
        value_to_instant(column->type, value, layout->fold_options.parse_options, time, &ignored_error);
    return result;
}

bool adoption_find_cutover(Db *db, Arena *scratch, const Layout *layout, Instant *cutover, Error *error) {
    const FoldOptions *options = &layout->fold_options;
    SCOPED_RESULT first_row =
        db_query(db, error, arena_printf(scratch, "select from %s limit 1", layout->catalog.quoted_name));
    if (!first_row || !PQntuples(first_row))
        return first_row;
    if (!inherited_check_conventions(db, scratch, layout, error))
        return false;
    *cutover = instant_now();
    if (options->is_versioned && options->has_valid_from) {
        Instant boundary;
        if (!read_last_boundary(db, scratch, layout, &boundary, error))
            return false;
        if (boundary != INSTANT_NONE)
            *cutover =
                zone_from_local(options->zone, instant_floor(boundary, options->precision_us) + options->precision_us);
    } else if (options->time_column != NO_COLUMN) {
        if (!read_max_updated_at(db, scratch, layout, cutover, error))
            return false;
        ++*cutover;
    }
    if (layout->spec->cutover != INSTANT_NONE)
        *cutover = layout->spec->cutover;
    return true;
}
