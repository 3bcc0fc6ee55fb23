#include "scd/table/predicates.h"

#include <assert.h>

#include "scd/table/boundary.h"

const char *predicate_build_open(Arena *arena, const Layout *layout) {
    const TableColumn *valid_to = layout->roles[ROLE_VALID_TO];
    if (!valid_to)
        return "true";
    Instant open_end = layout->open_end == INSTANT_NONE ? INSTANT_INFINITY : layout->open_end;
    return arena_printf(arena, "(t.%s is null or t.%s >= '%s')", valid_to->quoted_name, valid_to->quoted_name,
                        boundary_format(arena, valid_to->type, open_end));
}

const char *predicate_build_period_end(Arena *arena, const Layout *layout) {
    const TableColumn *valid_to = layout->roles[ROLE_VALID_TO];
    assert(valid_to);
    const char *step =
        layout->spec->history.has_inclusive_ends
            ? arena_printf(arena, " + interval '%lld microseconds'", (long long)layout->fold_options.precision_us)
            : "";
    return arena_printf(arena, "(case when %s then 'infinity' else t.%s%s end)::%s",
                        predicate_build_open(arena, layout), valid_to->quoted_name, step, valid_to->sql_type);
}

Instant predicate_read_period_end(const Layout *layout, Value valid_to) {
    Instant end = boundary_from_value(layout->roles[ROLE_VALID_TO]->type, valid_to);
    if (predicate_is_open_end(layout, end))
        return INSTANT_INFINITY;
    return end + (layout->spec->history.has_inclusive_ends ? layout->fold_options.precision_us : 0);
}

static const char *quote_flag_value(Db *db, Arena *arena, const Layout *layout, Role role, bool value) {
    const HistorySpec *history = &layout->spec->history;
    assert((role == ROLE_CURRENT || role == ROLE_DELETED) && layout->roles[role]);
    return db_quote_literal(db, arena,
                            (role == ROLE_CURRENT ? history->current_values : history->deleted_values)[value]);
}

const char *predicate_build_flag(Db *db, Arena *arena, const Layout *layout, Role role, bool value) {
    const char *literal = quote_flag_value(db, arena, layout, role, value);
    return arena_printf(arena, "t.%s = %s", layout->roles[role]->quoted_name, literal);
}

const char *predicate_exclude_deleted(Db *db, Arena *arena, const Layout *layout, const char *condition) {
    if (!layout->roles[ROLE_DELETED])
        return condition;
    return arena_printf(arena, "%s and t.%s is distinct from %s", condition, layout->roles[ROLE_DELETED]->quoted_name,
                        quote_flag_value(db, arena, layout, ROLE_DELETED, true));
}

static const char *build_last_row_condition(Arena *arena, const Layout *layout) {
    const char *order = layout->roles[spec_get_order_role(layout->spec)]->quoted_name;
    return arena_printf(arena, "not exists (select from %s later where later.%s > t.%s and %s)",
                        layout->catalog.quoted_name, order, order,
                        layout_join_key_columns(arena, layout, " and ", "later.{column} = t.{column}"));
}

const char *predicate_build_live(Db *db, Arena *arena, const Layout *layout) {
    const char *is_current;
    if (layout->roles[ROLE_CURRENT])
        is_current = predicate_build_flag(db, arena, layout, ROLE_CURRENT, true);
    else if (layout->roles[ROLE_VALID_TO] || !layout->fold_options.is_versioned)
        is_current = predicate_build_open(arena, layout);
    else
        is_current = build_last_row_condition(arena, layout);
    return predicate_exclude_deleted(db, arena, layout, is_current);
}

const char *predicate_build_known_member(Arena *arena, const Layout *layout) {
    const TableColumn *surrogate_key = layout->roles[ROLE_SURROGATE_KEY];
    return surrogate_key ? arena_printf(arena, "(t.%s < 1) is not true", surrogate_key->quoted_name) : "true";
}

const char *predicate_build_complete_key(Arena *arena, const Layout *layout) {
    return layout_join_key_columns(arena, layout, " and ", "t.{column} is not null");
}
