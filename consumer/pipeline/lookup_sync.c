#include "consumer/pipeline/lookup_sync.h"

#include "consumer/pipeline/router.h"
#include "scd/state/lookups.h"
#include "scd/table/lookup_queries.h"

/* The search streams while writers use the pool, so it needs its own connection. */
static Db *get_connection(Session *session, Error *error) {
    if (!session->lookup_db)
        session->lookup_db = db_connect(session->lease.config->conninfo, error);
    return session->lookup_db;
}

[[nodiscard]] static bool read_status(Session *session, Arena *arena, const Lookup *lookup, LookupStatus *status,
                                      Error *error) {
    Db *db = get_connection(session, error);
    return db && lookup_read_status(db, arena, session->layout, lookup, status, error);
}

[[nodiscard]] static bool resolve_keys(Session *session, const Lookup *lookup, KeyQuery query, Error *error) {
    Router router = {.session = session};
    Event event = event_make(EVENT_RESOLVE, INSTANT_NONE, &(Message){});
    bool ok = writers_flush(session->writers, FLUSH_ALL, error) &&
              router_add_event_for_keys(&router, session->lookup_db, query, &event, error) &&
              writers_flush(session->writers, FLUSH_ALL, error);
    router_free(&router);
    if (ok)
        return true;
    /* After a reset of the parent, the next session binds the lookup again. */
    if (error->code == ERROR_CODE_UNDEFINED_TABLE)
        error->kind = ERROR_TRANSIENT;
    else if (error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    if (error->kind == ERROR_FATAL)
        error_add_context(error, "cannot update the lookup \"%s\"", lookup->spec->column_name);
    return false;
}

[[nodiscard]] static bool check_rows(Session *session, Arena *arena, const Lookup *lookup, Error *error) {
    LookupStatus status;
    if (!read_status(session, arena, lookup, &status, error))
        return false;
    if (status.is_checked)
        return true;
    KeyQuery query = {.sql = lookup_build_stale_key_query(session->lookup_db, arena, session->layout, lookup, false)};
    return lookups_wait_for_parent(session->lookup_db, status.parent_id, error) &&
           resolve_keys(session, lookup, query, error) &&
           dimension_lease_write(&session->lease, error, lookups_save_checked_version, status.subscription_id,
                                 lookup->version);
}

bool lookup_sync_check_all_rows(Session *session, Error *error) {
    Arena arena = {};
    bool ok = true;
    for (size_t i = 0; ok && session->lease.is_held && i < session->layout->lookup_count; i++)
        ok = check_rows(session, &arena, &session->layout->lookups[i], error);
    arena_free(&arena);
    return ok;
}

[[nodiscard]] static bool resolve_children(Session *session, Arena *arena, const Lookup *lookup,
                                           const LookupChange *changes, size_t change_count, Error *error) {
    const Layout *parent = lookup->parent;
    size_t column_count = parent->fold_options.key_column_count;
    DbArray *arrays = arena_array(arena, DbArray, column_count);
    Value *parameters = arena_array(arena, Value, column_count);
    for (size_t i = 0; i < column_count; i++)
        db_array_start(&arrays[i], column_get_parameter_oid(parent->columns[i]));
    /* An entry from before a reset of the parent may have another key; the check of all rows has covered it. */
    for (const LookupChange *change = changes; change < changes + change_count; change++)
        for (Bytes keys = change->packed_keys; keys.size && change->parent_id == parent->state.id;)
            for (size_t i = 0; i < column_count; i++)
                db_array_add(&arrays[i], key_unpack_next(&keys));
    for (size_t i = 0; i < column_count; i++)
        parameters[i] = db_array_to_value(&arrays[i]);
    KeyQuery query = {.sql = lookup_build_stale_key_query(session->lookup_db, arena, session->layout, lookup, true),
                      .parameters = parameters,
                      .parameter_count = column_count};
    bool ok = resolve_keys(session, lookup, query, error);
    db_arrays_free(arrays, column_count);
    return ok;
}

/* Sets `is_current` unless the parent was created or reset, or the subscription expired, since the layout was opened.
 */
[[nodiscard]] static bool check_binding(Session *session, Arena *arena, const Lookup *lookup,
                                        const LookupStatus *status, bool *is_current, Error *error) {
    const TableSpec *parent_spec = lookup->spec->parent;
    const Layout *parent = lookup->parent;
    DimensionState state;
    Catalog catalog = {};
    if (!parent && !(dimension_state_read(session->lookup_db, arena, parent_spec, &state, error) &&
                     catalog_read(session->lookup_db, arena, state.schema, parent_spec->table, &catalog, error)))
        return false;
    *is_current =
        status->is_checked && (parent ? parent->state.id == status->parent_id
                                      : !catalog.exists || (!state.settings && !parent_spec->key_field_count));
    return true;
}

[[nodiscard]] static bool process_lookup(Session *session, Arena *arena, const Lookup *lookup, bool *is_idle,
                                         Error *error) {
    LookupStatus status;
    LookupChange *changes = nullptr;
    size_t change_count = 0;
    bool is_current;
    if (!read_status(session, arena, lookup, &status, error) ||
        !check_binding(session, arena, lookup, &status, &is_current, error))
        return false;
    *is_idle &= is_current && !status.pending_key_count;
    if (!is_current)
        return session_reload_layout(session, error);
    return !status.pending_key_count ||
           (lookups_read_changes(session->lookup_db, arena, status.subscription_id, &changes, &change_count, error) &&
            (!lookup->parent || resolve_children(session, arena, lookup, changes, change_count, error)) &&
            dimension_lease_write(&session->lease, error, lookups_delete_changes, status.subscription_id, changes,
                                  change_count));
}

bool lookup_sync_process_changes(Session *session, bool *is_idle, Error *error) {
    Arena arena = {};
    bool ok = true;
    *is_idle = true;
    for (size_t i = 0; ok && session->lease.is_held && i < session->layout->lookup_count; i++)
        ok = process_lookup(session, &arena, &session->layout->lookups[i], is_idle, error);
    arena_free(&arena);
    return ok;
}
