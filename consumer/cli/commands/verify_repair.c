#include "consumer/cli/commands/verify_repair.h"

#include <stdio.h>

#include "base/terminal/output.h"
#include "base/terminal/text_table.h"
#include "consumer/cli/table_inspector.h"
#include "consumer/pipeline/dimension_lease.h"
#include "scd/state/lease.h"
#include "scd/store/repair.h"
#include "scd/store/write_set.h"
#include "scd/table/layout_open.h"

static const char *describe_row(Arena *arena, const Layout *layout, const RepairRow *row) {
    const TableColumn *surrogate_key = layout->roles[ROLE_SURROGATE_KEY];
    if (surrogate_key)
        return arena_printf(arena, "%s %lld", surrogate_key->name, (long long)row->surrogate_key);
    return layout->fold_options.is_versioned && layout->roles[ROLE_VALID_FROM]
               ? arena_printf(arena, "the row from %s", inspect_format_boundary(arena, layout, row->start))
               : "the row";
}

static const char *describe_change(Arena *arena, const Layout *layout, const RepairRow *row) {
    if (row->original)
        return arena_printf(arena, "remove: it duplicates %s", describe_row(arena, layout, row->original));
    const char *text = !row->next ? ""
                       : layout->roles[ROLE_VALID_TO]
                           ? arena_printf(arena, "end at %s", inspect_format_boundary(arena, layout, row->next->start))
                           : "mark as not current";
    return row->new_version_number == row->version_number
               ? text
               : arena_printf(arena, "%s%smake it version %lld", text, *text ? ", and " : "",
                              (long long)row->new_version_number);
}

static void print_plan(const Layout *layout, const RepairPlan *plan, size_t limit) {
    output_print_line("%s: %s row%s to repair", layout->spec->name, format_count((int64_t)plan->change_count).text,
                      get_plural_suffix((int64_t)plan->change_count));
    TextTable table = {};
    Buffer key = {};
    text_table_add_header(&table, "key|row|change");
    size_t shown_count = 0;
    for (const RepairRow *row = plan->rows; row < plan->rows + plan->row_count && shown_count < limit; row++) {
        if (!repair_row_changes(row))
            continue;
        key.size = 0;
        key_format_json(&key, layout, row->key);
        text_table_add_text(&table, buffer_get_cstring(&key));
        text_table_add_text(&table, describe_row(&table.arena, layout, row));
        text_table_add_text(&table, describe_change(&table.arena, layout, row));
        text_table_end_row(&table);
        shown_count++;
    }
    text_table_print(&table);
    buffer_free(&key);
    if (shown_count < plan->change_count)
        output_print_line("and %s more; --limit shows them",
                          format_count((int64_t)(plan->change_count - shown_count)).text);
    fflush(stdout);
}

[[nodiscard]] static bool repair_as_owner(const Invocation *invocation, Db *db, Arena *arena, const TableSpec *spec,
                                          uint64_t confirmed_digest, Error *error) {
    const Layout *layout = layout_inspect(db, spec, error);
    RepairPlan plan;
    bool ok =
        layout &&
        db_run_script(db,
                      arena_printf(arena, "set constraints all immediate; lock table %s in share row exclusive mode",
                                   layout->catalog.quoted_name),
                      error) &&
        repair_plan_make(db, arena, layout, &plan, error) &&
        (plan.digest == confirmed_digest || invocation->yes ||
         fail(error, ERROR_FATAL, "the rows changed while the question was open")) &&
        repair_apply(db, arena, layout, &plan, error);
    layout_free(layout);
    return ok;
}

[[nodiscard]] static bool claim_and_repair(const Invocation *invocation, Db *db, Arena *arena, const TableSpec *spec,
                                           const RepairPlan *plan, Error *error) {
    DimensionLease lease = {};
    bool ok = command_confirm(invocation, arena_printf(arena, "Repair %s?", spec->name), error) &&
              dimension_lease_open_standalone(&lease, invocation->config, spec, LEASE_FORCED, error) &&
              db_end_transaction(db,
                                 lease_begin_transaction(db, &lease.state, "", error) &&
                                     repair_as_owner(invocation, db, arena, spec, plan->digest, error),
                                 error);
    dimension_lease_close(&lease);
    if (ok)
        output_print_line("%s: repaired; tidemark.corrections has the periods that changed", spec->name);
    return ok;
}

bool verify_repair_dimension(const Invocation *invocation, const TableSpec *spec, size_t limit, Error *error) {
    Arena arena = {};
    RepairPlan plan;
    Db *db = db_connect(invocation->config->conninfo, error);
    const Layout *layout = db ? layout_inspect(db, spec, error) : nullptr;
    bool ok = layout && repair_plan_make(db, &arena, layout, &plan, error);
    if (ok && plan.change_count) {
        print_plan(layout, &plan, limit);
        ok = claim_and_repair(invocation, db, &arena, spec, &plan, error);
    }
    layout_free(layout);
    PQfinish(db);
    arena_free(&arena);
    return ok || fail_with_context(error, "cannot repair %s", spec->name);
}
