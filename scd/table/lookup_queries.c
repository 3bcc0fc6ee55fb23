/* In every query, t is the table that a predicate of predicates.h applies to, c is a child row, and u is a row of the
 * parameter arrays. */
#include "scd/table/lookup_queries.h"

#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

/* The expressions for a parent row's period, and the condition under which the row can be referred to. */
typedef struct {
    const char *start, *end, *is_member;
} PeriodSql;

static PeriodSql build_parent_period(Db *db, Arena *arena, const Lookup *lookup) {
    const Layout *parent = lookup->parent;
    if (!lookup_parent_is_dated(lookup))
        return (PeriodSql){"'-infinity'::timestamptz", "'infinity'::timestamptz",
                           predicate_build_live(db, arena, parent)};
    const char *valid_from = parent->roles[ROLE_VALID_FROM]->quoted_name;
    const char *end = parent->roles[ROLE_VALID_TO]
                          ? predicate_build_period_end(arena, parent)
                          : arena_printf(arena,
                                         "coalesce((select min(later.%s) from %s later where later.%s > t.%s and %s), "
                                         "case when %s then 'infinity' else t.%s end)",
                                         valid_from, parent->catalog.quoted_name, valid_from, valid_from,
                                         layout_join_key_columns(arena, parent, " and ", "later.{column} = t.{column}"),
                                         predicate_build_live(db, arena, parent), valid_from);
    return (PeriodSql){arena_printf(arena, "t.%s", valid_from), end,
                       predicate_exclude_deleted(db, arena, parent, "true")};
}

/* Converts `value`, of the type of `source`, so that the comparison can use an index on `column`. */
static const char *build_equality(Arena *arena, const TableColumn *column, const TableColumn *source,
                                  const char *value) {
    if (type_is_integer(column->type) && !type_is_integer(source->type))
        value = arena_printf(arena, "case when %s = trunc(%s) and abs(%s) < 9e18 then %s::bigint end", value, value,
                             value, value);
    else if (!type_is_integer(column->type))
        value = arena_printf(arena, "%s::%s", value, column->sql_type);
    return arena_printf(arena, "t.%s = %s", column->quoted_name, value);
}

/* Matches the key of t, which is the parent's or the child's, with the columns k0, k1... of `alias`. */
static const char *build_key_match(Arena *arena, const Layout *layout, const Lookup *lookup, bool is_parent,
                                   const char *alias) {
    const char *sql = "";
    for (size_t i = 0; i < lookup->spec->key_field_count; i++) {
        const TableColumn *child_column = layout->columns[lookup->key_columns[i]],
                          *parent_column = lookup->parent->columns[i];
        sql = arena_printf(arena, "%s%s%s", sql, i ? " and " : "",
                           build_equality(arena, is_parent ? parent_column : child_column,
                                          is_parent ? child_column : parent_column,
                                          arena_printf(arena, "%s.k%zu", alias, i)));
    }
    return sql;
}

/* Expands `pattern` for each of the child's columns that hold the parent's key; see catalog_join_columns. */
static const char *join_lookup_key_columns(Arena *arena, const Layout *layout, const Lookup *lookup,
                                           const char *separator, const char *pattern) {
    const TableColumn **columns = arena_array(arena, const TableColumn *, lookup->spec->key_field_count);
    for (size_t i = 0; i < lookup->spec->key_field_count; i++)
        columns[i] = layout->columns[lookup->key_columns[i]];
    return catalog_join_columns(arena, columns, lookup->spec->key_field_count, separator, pattern);
}

const char *lookup_build_period_query(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup) {
    const Layout *parent = lookup->parent;
    PeriodSql period = build_parent_period(db, arena, lookup);
    size_t time_parameter = lookup->spec->key_field_count + 1;
    const char *time_type = type_get_name((Type){.kind = lookup_get_time_type(lookup).kind});
    const char *keys =
        arena_printf(arena, "(select generate_series(1, cardinality($%zu::%s[])) key_index, unnest($%zu) since, %s) u",
                     time_parameter, time_type, time_parameter,
                     join_lookup_key_columns(arena, layout, lookup, ", ", "unnest({parameter}::{type}[]) k{index}"));
    /* The casts keep the binary formats valid if the parent's columns are altered. */
    const char *columns =
        arena_printf(arena, "t.%s::%s, %s::%s, %s::%s", parent->roles[ROLE_SURROGATE_KEY]->quoted_name,
                     layout->columns[lookup->column]->sql_type, period.start, time_type, period.end, time_type);
    const char *condition =
        arena_printf(arena, "%s and %s and %s >= u.since", build_key_match(arena, layout, lookup, true, "u"),
                     period.is_member, period.end);
    if (!parent->has_key_index)
        return arena_printf(arena, "select u.key_index, %s from %s join %s t on %s order by 1, 3, 4", columns, keys,
                            parent->catalog.quoted_name, condition);
    return arena_printf(arena,
                        "select u.key_index, t.* from %s, lateral (select %s from %s t where %s order by 2 offset 0) t",
                        keys, columns, parent->catalog.quoted_name, condition);
}

/* Converts a date, timestamp or timestamptz expression to another of these types. */
static const char *convert_time(Db *db, Arena *arena, const char *sql, Type type, const Zone *zone, Type target_type,
                                const Zone *target_zone) {
    if (type.kind != TYPE_TIMESTAMPTZ)
        sql = arena_printf(arena, "(%s::timestamp at time zone %s)", sql, db_quote_zone(db, arena, zone));
    if (target_type.kind == TYPE_TIMESTAMPTZ)
        return sql;
    return arena_printf(arena, "(%s at time zone %s)::%s", sql, db_quote_zone(db, arena, target_zone),
                        target_type.kind == TYPE_DATE ? "date" : "timestamp");
}

static const char *convert_parent_boundary(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup,
                                           const char *sql) {
    if (lookup_has_equal_boundaries(layout, lookup))
        return sql;
    const FoldOptions *options = &layout->fold_options;
    Type type = layout->roles[ROLE_VALID_FROM]->type;
    sql = convert_time(db, arena, sql, lookup_get_time_type(lookup), lookup->parent->fold_options.zone, type,
                       options->zone);
    return type.kind == TYPE_DATE || options->precision_us == 1
               ? sql
               : arena_printf(arena, "date_bin('%lld microseconds', %s, 'epoch')", (long long)options->precision_us,
                              sql);
}

static const char *build_unresolved_test(Arena *arena) {
    return lookup_build_unresolved_predicate(arena, "c.value");
}

/* True if c refers to a parent row that does not cover it, or to none although one overlaps it. */
static const char *build_mismatch(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup) {
    const char *is_not_default = arena_printf(arena, "c.value is distinct from %s",
                                              lookup->spec->parent->has_unknown_member ? UNKNOWN_MEMBER_KEY : "null");
    if (!lookup->parent)
        return is_not_default;
    PeriodSql period = build_parent_period(db, arena, lookup);
    const char *covers = arena_printf(arena, "%s = 'infinity'", period.end), *overlaps = covers;
    if (lookup->kind == LOOKUP_AS_OF) {
        const char *time = convert_time(db, arena, "c.start", layout->columns[lookup->as_of_column]->type,
                                        layout->spec->parse_options.zone, lookup_get_time_type(lookup),
                                        lookup->parent->fold_options.zone);
        covers = overlaps = arena_printf(arena, "%s <= %s and %s > %s", period.start, time, period.end, time);
    } else if (lookup->kind == LOOKUP_PERIOD) {
        const char *start = convert_parent_boundary(db, arena, layout, lookup, period.start);
        const char *end = convert_parent_boundary(db, arena, layout, lookup, period.end);
        covers = arena_printf(arena, "%s <= c.start and %s >= c.end", start, end);
        overlaps = arena_printf(arena, "greatest(%s, c.start) < least(%s, c.end)", start, end);
    }
    const char *parent_rows =
        arena_printf(arena, "select from %s t where %s and %s", lookup->parent->catalog.quoted_name,
                     build_key_match(arena, layout, lookup, true, "c"), period.is_member);
    return arena_printf(arena,
                        "case when %s then %s or exists (%s and %s) else not exists (%s and t.%s = c.value and %s) end",
                        build_unresolved_test(arena), is_not_default, parent_rows, overlaps, parent_rows,
                        lookup->parent->roles[ROLE_SURROGATE_KEY]->quoted_name, covers);
}

/* The subquery c. `condition` restricts its rows. */
static const char *build_child_rows(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup,
                                    const char *condition) {
    const FoldOptions *options = &layout->fold_options;
    const TableColumn *valid_from = layout->roles[ROLE_VALID_FROM];
    const char *times = "";
    if (lookup->kind == LOOKUP_AS_OF)
        times = arena_printf(arena, ", t.%s as start", layout->columns[lookup->as_of_column]->quoted_name);
    else if (lookup->kind == LOOKUP_PERIOD)
        times = arena_printf(arena, ", t.%s as start, %s as end", valid_from->quoted_name,
                             predicate_build_period_end(arena, layout));
    const char *is_inherited =
        lookup->kind == LOOKUP_PERIOD && options->cutover != INSTANT_NONE
            ? arena_printf(arena, "t.%s < '%s'", valid_from->quoted_name,
                           boundary_format(arena, valid_from->type, boundary_from_instant(options, options->cutover)))
            : "false";
    return arena_printf(
        arena, "(select %s, %s, t.%s as value, %s as is_inherited%s from %s t where %s and %s and %s offset 0) c",
        layout_list_key_columns(arena, layout, "t.{column} as child_key{index}"),
        join_lookup_key_columns(arena, layout, lookup, ", ", "t.{column} as k{index}"),
        layout->columns[lookup->column]->quoted_name, is_inherited, times, layout->catalog.quoted_name,
        predicate_exclude_deleted(db, arena, layout, condition), predicate_build_known_member(arena, layout),
        predicate_build_complete_key(arena, layout));
}

const char *lookup_build_stale_key_query(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup,
                                         bool filters_by_parent_key) {
    const char *rows =
        filters_by_parent_key
            ? arena_printf(
                  arena, "(select distinct * from (select %s) u) u, lateral %s",
                  layout_list_key_columns(arena, lookup->parent, "unnest({parameter}::{parameter_type}[]) k{index}"),
                  build_child_rows(db, arena, layout, lookup, build_key_match(arena, layout, lookup, false, "u")))
            : build_child_rows(db, arena, layout, lookup, "true");
    /* Two adjacent rows that have both become unresolved must be merged. */
    const char *may_merge =
        filters_by_parent_key && lookup->kind == LOOKUP_PERIOD ? build_unresolved_test(arena) : "false";
    return arena_printf(arena, "select distinct %s from %s where c.is_inherited or %s or %s",
                        layout_list_key_columns(arena, layout, "c.child_key{index}::{value_type}"), rows, may_merge,
                        build_mismatch(db, arena, layout, lookup));
}

const char *lookup_build_violation_query(Db *db, Arena *arena, const Layout *layout, const Lookup *lookup) {
    const char *keys = layout_list_key_columns(arena, layout, "c.child_key{index}");
    return arena_printf(
        arena, "select count(*) over (), %s from %s where not c.is_inherited and %s group by %s order by %s limit $1",
        keys, build_child_rows(db, arena, layout, lookup, "true"), build_mismatch(db, arena, layout, lookup), keys,
        keys);
}

const char *lookup_build_unresolved_predicate(Arena *arena, const char *quoted_column) {
    return arena_printf(arena, "coalesce(%s, " UNKNOWN_MEMBER_KEY ") = " UNKNOWN_MEMBER_KEY, quoted_column);
}

const char *lookup_build_unresolved_count_query(Arena *arena, const Layout *layout, const Lookup *lookup) {
    return arena_printf(arena, "select count(*) from %s t where %s and %s", layout->catalog.quoted_name,
                        lookup_build_unresolved_predicate(arena, layout->columns[lookup->column]->quoted_name),
                        join_lookup_key_columns(arena, layout, lookup, " and ", "t.{column} is not null"));
}
