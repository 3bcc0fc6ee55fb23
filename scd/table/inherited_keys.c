#include "scd/table/inherited_keys.h"

#include "scd/table/predicates.h"

constexpr int MAX_REPORTED_KEYS = 5;

bool inherited_check_open_rows(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    const TableColumn *current = layout->roles[ROLE_CURRENT];
    if (!layout->fold_options.is_versioned || (!current && !layout->roles[ROLE_VALID_TO]))
        return true;
    const char *keys = layout_list_key_columns(scratch, layout, "t.{column}");
    const char *is_current = current ? predicate_build_flag(db, scratch, layout, ROLE_CURRENT, true) : "true";
    SCOPED_RESULT duplicates =
        db_query(db, error,
                 arena_printf(scratch,
                              "select max(total), string_agg(key, ', ') from (select count(*) over () as total, "
                              "row(%s)::text as key from %s t where %s and %s and %s "
                              "group by %s having count(*) > 1 order by %s limit %d) k",
                              keys, layout->catalog.quoted_name, predicate_build_open(scratch, layout), is_current,
                              predicate_build_complete_key(scratch, layout), keys, keys, MAX_REPORTED_KEYS));
    if (!duplicates || PQgetisnull(duplicates, 0, 0))
        return duplicates;
    error_set(error, ERROR_FATAL, "the table has more than one open row for %s of its keys: %s%s",
              PQgetvalue(duplicates, 0, 0), PQgetvalue(duplicates, 0, 1),
              db_get_number(duplicates, 0, 0) > MAX_REPORTED_KEYS ? ", ..." : "");
    return fail_with_hint(error, "`tidemark verify` lists them all, and `tidemark verify --repair` closes or deletes "
                                 "the extra rows. Or correct `key`.");
}

bool inherited_check_key_multiplier(Db *db, Arena *scratch, const Layout *layout, Error *error) {
    int64_t multiplier = layout->spec->history.key_multiplier;
    if (!multiplier || layout->state.has_created_table || !layout->catalog.exists)
        return true;
    const TableColumn *surrogate = layout->roles[ROLE_SURROGATE_KEY];
    SCOPED_RESULT shared =
        db_query(db, error,
                 arena_printf(scratch,
                              "select min(t.%s), max(t.%s) from %s t where t.%s > 0 group by div(t.%s, $1) having "
                              "count(distinct row(%s)) > 1 limit 1",
                              surrogate->quoted_name, surrogate->quoted_name, layout->catalog.quoted_name,
                              surrogate->quoted_name, surrogate->quoted_name,
                              layout_list_key_columns(scratch, layout, "t.{column}")),
                 db_number(multiplier));
    if (!PQntuples(shared))
        return shared;
    error_set(error, ERROR_CONFIG,
              "the surrogate keys %s to %s in \"%s\" belong to different natural keys, so adding 1 for a new version "
              "would repeat one",
              PQgetvalue(shared, 0, 0), PQgetvalue(shared, 0, 1), surrogate->name);
    return fail_with_hint(error,
                          "`history.key_multiplier` is %lld. Set it to the table's multiplier, or set `history: "
                          "{key_multiplier: 0}` for plain keys.",
                          (long long)multiplier);
}
