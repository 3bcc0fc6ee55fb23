#include "scd/table/sequence.h"

#include "scd/table/layout.h"

static const char SQL_CATALOG_SEQUENCE[] = {
#embed "sql/catalog_sequence.sql" suffix(, 0)
};
static const char SQL_SEQUENCE_ADVANCE[] = {
#embed "sql/sequence_advance.sql" suffix(, 0)
};

bool sequence_prepare(Db *db, Arena *arena, const Layout *layout, bool is_first_load, SurrogateSequence *sequence,
                      Error *error) {
    *sequence = (SurrogateSequence){};
    const TableColumn *surrogate = layout->roles[ROLE_SURROGATE_KEY];
    int64_t multiplier = layout->spec->history.key_multiplier;
    if (!surrogate)
        return true;
    SCOPED_RESULT result = db_query(db, error, SQL_CATALOG_SEQUENCE, layout->catalog.quoted_name, surrogate->name);
    if (!result)
        return false;
    bool is_user_sequence = PQntuples(result) && !multiplier;
    sequence->name =
        is_user_sequence ? db_get_text(arena, result, 0, 0) : arena_printf(arena, "tidemark.keys_%d", layout->state.id);
    sequence->allows_ranges = !is_user_sequence || db_get_bool(result, 0, 1);
    sequence->is_watched = is_user_sequence && sequence->allows_ranges;
    if (!is_user_sequence &&
        !db_run_script(db, arena_printf(arena, "create sequence if not exists %s", sequence->name), error))
        return false;
    if (!is_first_load && !catalog_has_index(&layout->catalog, &surrogate, 1))
        return true;
    /* Skips keys that were assigned manually, or by a tool with its own counter. Only nextval gives the position of a
     * sequence that was never used. */
    const char *sql = arena_printf(
        arena,
        "select setval($1, last) from (select div(max(%s), $2)::bigint as last from %s) t "
        "where case when last is not null then last > coalesce(pg_sequence_last_value($1), nextval($1)) end",
        surrogate->quoted_name, layout->catalog.quoted_name);
    return db_command(db, error, sql, sequence->name, db_number(multiplier ? multiplier : 1));
}

bool sequence_skip_lost_numbers(Db *db, const Layout *layout, int64_t max_surrogate_number, Error *error) {
    /* More rows than a replica is likely to lag by. */
    constexpr int64_t MAX_SKIPPED_NUMBERS = 10'000'000;
    if (!layout->state.needs_surrogate_gap)
        return true;
    const TableColumn *surrogate = layout->roles[ROLE_SURROGATE_KEY];
    int64_t multiplier = layout->spec->history.key_multiplier;
    if (surrogate) {
        int64_t limit = surrogate->type.kind == TYPE_INT2   ? INT16_MAX
                        : surrogate->type.kind == TYPE_INT8 ? INT64_MAX
                                                            : INT32_MAX;
        if (!db_command(db, error, SQL_SEQUENCE_ADVANCE, layout->sequence.name, db_number(max_surrogate_number),
                        db_number(MAX_SKIPPED_NUMBERS), db_number(multiplier ? limit / multiplier : limit)))
            return false;
    }
    return dimension_state_clear_surrogate_gap(db, layout->state.id, error);
}
