/* tidemark reset. It deletes the dimension's row and thereby its id, so a process that still holds the old state can
 * never pass the epoch check again. */
#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/pipeline/dimension_lease.h"
#include "scd/state/files.h"
#include "scd/state/system_times.h"
#include "scd/store/sentinel.h"
#include "scd/table/layout_open.h"
#include "scd/table/stored_settings.h"
#include "scd/table/views.h"

static const char SQL_RESET_REFERENCES[] = {
#embed "sql/reset_references.sql" suffix(, 0)
};

typedef enum { TABLE_MISSING, TABLE_KEPT, TABLE_EMPTIED, TABLE_DROPPED } ResetAction;

static bool deletes_rows(ResetAction action) {
    return action == TABLE_EMPTIED || action == TABLE_DROPPED;
}

/* Whether `action` destroys nothing beyond what the user has confirmed. */
static bool is_confirmed(ResetAction action, ResetAction confirmed_action) {
    return action == confirmed_action || action == TABLE_MISSING ||
           (action == TABLE_EMPTIED && confirmed_action == TABLE_DROPPED);
}

/* The config may no longer match the table, so a reset opens no Layout. */
typedef struct {
    Arena arena;
    const TableSpec *spec;
    DimensionState state;
    Catalog catalog;
} ResetTarget;

static bool plan_reset(Db *db, ResetTarget *target, bool keep_rows, ResetAction *action, Error *error) {
    const TableSpec *spec = target->spec;
    if (!dimension_state_read(db, &target->arena, spec, &target->state, error) ||
        !catalog_read(db, &target->arena, target->state.schema, spec->table, &target->catalog, error))
        return false;
    *action = !target->catalog.exists                                    ? TABLE_MISSING
              : keep_rows                                                ? TABLE_KEPT
              : target->state.has_created_table && !spec->has_manual_ddl ? TABLE_DROPPED
                                                                         : TABLE_EMPTIED;
    return *action != TABLE_KEPT || settings_check_secret(target->state.settings, spec, error);
}

static bool confirm_reset(const Invocation *invocation, ResetTarget *target, ResetAction action, Error *error) {
    static const char *const QUESTION_PREFIXES[] = {
        [TABLE_MISSING] = "Forget",
        [TABLE_KEPT] = "Keep the table's rows, but forget",
        [TABLE_EMPTIED] = "Delete every row of the table, and forget",
        [TABLE_DROPPED] = "Drop the table, with its rows, indexes and grants, and forget",
    };
    const char *question = arena_printf(
        &target->arena, "%s the offsets, watermarks, rejects and runs of %s?%s", QUESTION_PREFIXES[action],
        target->spec->name,
        deletes_rows(action) ? " Only what its source still holds can be loaded again, under new surrogate keys." : "");
    return command_confirm(invocation, question, error);
}

static bool check_references(Db *db, const ResetTarget *target, Error *error) {
    SCOPED_RESULT references = db_query(db, error, SQL_RESET_REFERENCES, target->catalog.quoted_name);
    if (!references || !PQntuples(references))
        return references;
    error_set(error, ERROR_FATAL, "the table %s refers to %s by the foreign key %s", PQgetvalue(references, 0, 0),
              target->spec->name, PQgetvalue(references, 0, 1));
    return fail_with_hint(error,
                          "A new load gives new surrogate keys. Drop that foreign key and load those facts again "
                          "afterwards, or run `tidemark reset --keep-rows`.");
}

static bool clear_table(Db *db, ResetTarget *target, ResetAction action, Error *error) {
    if (action == TABLE_KEPT)
        return true;
    if (action == TABLE_MISSING)
        return views_drop(db, &target->arena, target->state.schema, target->spec->table, error);
    if (!check_references(db, target, error))
        return false;
    const char *sql = arena_printf(&target->arena, "%s table %s", action == TABLE_DROPPED ? "drop" : "truncate",
                                   target->catalog.quoted_name);
    if ((action != TABLE_DROPPED || views_drop(db, &target->arena, target->state.schema, target->spec->table, error)) &&
        db_run_script(db, sql, error))
        return true;
    if (error->kind != ERROR_TRANSIENT)
        error_set_hint(error,
                       "Drop the views that depend on it, if any. Or empty the table yourself, and run `tidemark "
                       "reset --keep-rows`.");
    return false;
}

/* Undated files would be applied again, so they stay recorded as loaded for as long as their rows are in the table. */
static bool keeps_loaded_files(Db *db, const TableSpec *spec, ResetAction action) {
    Error error;
    if (action != TABLE_KEPT || spec->is_from_topic || spec_has_dated_events(spec) ||
        !db_run_script(db, "savepoint sentinels", &error))
        return false;
    const Layout *layout = layout_read_unchecked(db, spec, &error);
    bool is_replaced = layout && layout_has_table(layout) && !sentinel_check_all(db, layout, &error) &&
                       error.code == ERROR_CODE_TABLE_REPLACED;
    layout_free(layout);
    return db_run_script(db, "rollback to sentinels", &error) && !is_replaced;
}

static bool has_rows(Db *db, ResetTarget *target) {
    Error error;
    SCOPED_RESULT row =
        db_query(db, &error, arena_printf(&target->arena, "select from %s limit 1", target->catalog.quoted_name));
    return PQntuples(row);
}

static bool reset_dimension(const Invocation *invocation, DimensionLease *lease, Db *db, ResetTarget *target,
                            ResetAction *action, Error *error) {
    ResetAction confirmed_action;
    /* The claim follows the prompt, so that the current owner keeps running meanwhile. */
    if (!plan_reset(db, target, invocation->keep_rows, &confirmed_action, error) ||
        !confirm_reset(invocation, target, confirmed_action, error) ||
        !dimension_lease_open_standalone(lease, invocation->config, target->spec, LEASE_FORCED, error))
        return false;
    bool ok = lease_begin_transaction(db, &lease->state, "", error) &&
              plan_reset(db, target, invocation->keep_rows, action, error) &&
              (is_confirmed(*action, confirmed_action) || invocation->yes ||
               fail(error, ERROR_FATAL, "the table was created while the question was open")) &&
              ((keeps_loaded_files(db, target->spec, *action) && has_rows(db, target)) ||
               files_delete_all(db, target->spec->name, error)) &&
              clear_table(db, target, *action, error) &&
              (*action == TABLE_KEPT || system_times_delete(db, target->spec->name, error)) &&
              dimension_state_delete(db, lease->state.id, error);
    return db_end_transaction(db, ok, error) || fail_with_context(error, "cannot reset %s", target->spec->name);
}

ExitStatus command_reset(const Invocation *invocation) {
    static const char *const RESULT_MESSAGES[] = {
        [TABLE_MISSING] = "The next run creates the table and loads it from the start.",
        [TABLE_KEPT] = "The next run takes the table over as it is; earlier events will not change its rows.",
        [TABLE_EMPTIED] = "The table is empty; the next run loads it from the start.",
        [TABLE_DROPPED] = "The table was dropped; the next run creates it and loads it from the start.",
    };
    Error error;
    const DimensionConfig *dimension = config_find_dimension(invocation->config, invocation->dimension, &error);
    Db *db = dimension ? db_connect(invocation->config->conninfo, &error) : nullptr;
    if (!db)
        return command_report_error(&error);
    DimensionLease lease = {};
    ResetTarget target = {.spec = &dimension->spec};
    ResetAction action = TABLE_KEPT;
    bool ok = reset_dimension(invocation, &lease, db, &target, &action, &error);
    PQfinish(db);
    dimension_lease_close(&lease);
    arena_free(&target.arena);
    if (!ok)
        return command_report_error(&error);
    output_print_line("Reset %s. %s", dimension->spec.name, RESULT_MESSAGES[action]);
    return EXIT_DONE;
}
