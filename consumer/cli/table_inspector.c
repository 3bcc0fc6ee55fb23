#include "consumer/cli/table_inspector.h"
#include "scd/table/boundary.h"
#include "scd/table/predicates.h"

Db *inspect_connect(const char *conninfo, Error *error) {
    Db *db = db_connect(conninfo, error);
    if (db &&
        !db_run_script(db, "set default_transaction_read_only = on; set timezone = 'UTC'; set lock_timeout = '10s'",
                       error)) {
        PQfinish(db);
        return nullptr;
    }
    return db;
}

const char *inspect_build_order(Arena *arena, const Layout *layout) {
    static const Role ORDER[] = {ROLE_VALID_FROM, ROLE_VALID_TO, ROLE_VERSION, ROLE_SURROGATE_KEY};
    const char *order = nullptr;
    /* In a table that tidemark created, the key and the start are unique, and their index gives the order. */
    bool is_start_unique = layout->state.has_created_table && layout->roles[ROLE_VALID_FROM];
    for (size_t i = 0; i < (is_start_unique ? 1 : COUNT_OF(ORDER)); i++)
        if (layout->roles[ORDER[i]])
            order = arena_printf(arena, "%s%st.%s", order ? order : "", order ? ", " : "",
                                 layout->roles[ORDER[i]]->quoted_name);
    return order ? order : arena_printf(arena, "t.%s", layout->columns[0]->quoted_name);
}

const char *inspect_build_flag_test(Db *db, Arena *arena, const Layout *layout, Role role, bool value) {
    return arena_printf(arena, "coalesce(%s, false)", predicate_build_flag(db, arena, layout, role, value));
}

const char *inspect_format_boundary(Arena *arena, const Layout *layout, Instant boundary) {
    return boundary_format(arena, layout->roles[ROLE_VALID_FROM]->type, boundary);
}
