/* tidemark migrate. Each dimension is migrated in one transaction, so an interrupted command leaves it unchanged. */
#include "base/terminal/output.h"

#include "consumer/cli/commands/command.h"
#include "consumer/pipeline/dimension_lease.h"
#include "scd/state/lease.h"
#include "scd/state/migrate.h"
#include "scd/store/migration.h"
#include <stdio.h>

static void print_plan(const MigrationPlan *plan) {
    if (!plan->description_count)
        output_print_line("%s: nothing to migrate", plan->spec->name);
    for (size_t i = 0; i < plan->description_count; i++)
        output_print_line("%s: %s", plan->spec->name, plan->descriptions[i]);
    for (size_t i = 0; i < plan->table.statement_count; i++)
        output_print_block("  ", plan->table.statements[i], ";");
}

[[nodiscard]] static bool check_ddl_allowed(const MigrationPlan *plan, Error *error) {
    if (!plan->table.statement_count || !plan->spec->has_manual_ddl)
        return true;
    error_set(error, ERROR_FATAL, "%s: the table must be altered, and `ddl` is manual", plan->spec->name);
    return fail_with_hint(error, "Run the SQL of the plan, then run `tidemark migrate` again.");
}

[[nodiscard]] static bool check_plan_unchanged(const MigrationPlan *plan, const MigrationPlan *confirmed,
                                               Error *error) {
    bool is_same = plan->description_count == confirmed->description_count;
    for (size_t i = 0; is_same && i < plan->description_count; i++)
        is_same = strcmp(plan->descriptions[i], confirmed->descriptions[i]) == 0;
    if (is_same)
        return true;
    error_set(error, ERROR_FATAL, "the table or its state changed after the plan was shown");
    return fail_with_hint(error, "Run `tidemark migrate` again.");
}

[[nodiscard]] static bool migrate_dimension(const Config *config, Db *db, Arena *arena, const MigrationPlan *confirmed,
                                            Error *error) {
    const TableSpec *spec = confirmed->spec;
    DimensionLease lease;
    MigrationPlan plan;
    bool ok = dimension_lease_open_standalone(&lease, config, spec, LEASE_FORCED, error) &&
              db_end_transaction(db,
                                 lease_begin_transaction(db, &lease.state, "", error) &&
                                     migration_plan_make(db, arena, spec, &plan, error) &&
                                     check_plan_unchanged(&plan, confirmed, error) &&
                                     migration_apply(db, arena, &plan, error),
                                 error);
    dimension_lease_close(&lease);
    if (ok)
        output_print_line("%s: migrated", spec->name);
    return ok || fail_with_context(error, "cannot migrate %s", spec->name);
}

[[nodiscard]] static bool migrate_dimensions(const Invocation *invocation, Db *db, Arena *arena,
                                             const DimensionConfig *dimensions, size_t count, Error *error) {
    MigrationPlan *plans = arena_array(arena, MigrationPlan, count);
    size_t change_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!migration_plan_make(db, arena, &dimensions[i].spec, &plans[i], error))
            return fail_with_context(error, "%s", dimensions[i].spec.name);
        print_plan(&plans[i]);
        change_count += plans[i].description_count;
    }
    if (invocation->dry_run || !change_count)
        return true;
    for (size_t i = 0; i < count; i++)
        if (!check_ddl_allowed(&plans[i], error))
            return false;
    fflush(stdout);
    if (!command_confirm(
            invocation,
            arena_printf(arena, "Apply %zu change%s?", change_count, get_plural_suffix((int64_t)change_count)), error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (plans[i].description_count && !migrate_dimension(invocation->config, db, arena, &plans[i], error))
            return false;
    return true;
}

/* An older format does not show all stored settings, so the plan needs the upgrade, which cannot be undone. */
[[nodiscard]] static bool upgrade_state(const Invocation *invocation, Db *db, Arena *arena, Error *error) {
    int version;
    if (!state_read_format_version(db, &version, error))
        return false;
    if (invocation->dry_run || !version)
        return true;
    const char *question =
        arena_printf(arena, "Upgrade the schema tidemark from format %d to %d first?", version, STATE_FORMAT_VERSION);
    return (version >= STATE_FORMAT_VERSION || command_confirm(invocation, question, error)) &&
           state_migrate(db, error);
}

ExitStatus command_migrate(const Invocation *invocation) {
    Error error;
    Arena arena = {};
    const Config *config = invocation->config;
    const DimensionConfig *dimensions =
        invocation->dimension ? config_find_dimension(config, invocation->dimension, &error) : config->dimensions;
    Db *db = dimensions ? db_connect(config->conninfo, &error) : nullptr;
    bool ok = db && upgrade_state(invocation, db, &arena, &error) &&
              migrate_dimensions(invocation, db, &arena, dimensions,
                                 invocation->dimension ? 1 : config->dimension_count, &error);
    PQfinish(db);
    arena_free(&arena);
    return ok ? EXIT_DONE : command_report_error(&error);
}
