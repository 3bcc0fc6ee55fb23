#include "scd/store/repair.h"

#include "scd/state/lookups.h"
#include "scd/state/sentinels.h"
#include "scd/store/write_set.h"
#include "scd/table/boundary.h"
#include "scd/table/references.h"

constexpr Oid OID_OID = 26;
constexpr Oid TID_OID = 27;

typedef struct {
    Db *db;
    Arena *arena;
    const Layout *layout;
    const RepairPlan *plan;
    Error *error;
} Repairer;

/* Starts the first two of `arrays`, which identify rows. */
static void start_row_arrays(DbArray *arrays) {
    db_array_start(&arrays[0], OID_OID);
    db_array_start(&arrays[1], TID_OID);
}

static void add_row_identity(DbArray *arrays, const RepairRow *row) {
    db_array_add(&arrays[0], row->table_oid);
    db_array_add(&arrays[1], row->ctid);
}

[[nodiscard]] static bool remove_duplicates(const Repairer *repairer) {
    const Layout *layout = repairer->layout;
    const RepairPlan *plan = repairer->plan;
    DbArray arrays[2] = {}, surrogate_keys = {};
    start_row_arrays(arrays);
    db_array_start(&surrogate_keys, type_get_oid(TYPE_INT8));
    for (const RepairRow *row = plan->rows; row < plan->rows + plan->row_count; row++) {
        if (row->original) {
            add_row_identity(arrays, row);
            db_array_add_int8(&surrogate_keys, row->surrogate_key);
        }
    }
    const char *condition =
        "t.ctid = any ($2::tid[]) and (t.tableoid, t.ctid) in (select unnest($1::oid[]), unnest($2))";
    const Value parameters[] = {db_array_to_value(&arrays[0]), db_array_to_value(&arrays[1])};
    const char *rows = arena_printf(repairer->arena, "from %s t where %s", layout->catalog.quoted_name, condition);
    bool ok = lookups_detach_children(repairer->db, layout->spec->name, layout->catalog.oid, &surrogate_keys,
                                      repairer->error) &&
              (!layout->system_time.id ||
               db_clear_result(db_query_binary(repairer->db, repairer->error,
                                               system_time_build_insert(repairer->arena, layout, rows), parameters,
                                               COUNT_OF(parameters)))) &&
              references_delete_rows(repairer->db, repairer->arena, layout, condition, parameters, COUNT_OF(parameters),
                                     repairer->error);
    db_arrays_free(arrays, COUNT_OF(arrays));
    db_arrays_free(&surrogate_keys, 1);
    if (!ok && repairer->error->code == ERROR_CODE_FOREIGN_KEY)
        error_set_hint(repairer->error, "Point the facts at the rows that are kept, then repair again.");
    return ok;
}

static const char *build_update(const Repairer *repairer) {
    const Layout *layout = repairer->layout;
    const TableColumn *valid_to = layout->roles[ROLE_VALID_TO], *current = layout->roles[ROLE_CURRENT],
                      *version = layout->roles[ROLE_VERSION];
    Arena *arena = repairer->arena;
    const char *assignments = "";
    if (valid_to)
        assignments = arena_printf(arena, ", %s = coalesce(u.period_end::%s, t.%s)", valid_to->quoted_name,
                                   valid_to->sql_type, valid_to->quoted_name);
    if (current)
        assignments = arena_printf(arena, "%s, %s = case when u.period_end is null then t.%s else %s end", assignments,
                                   current->quoted_name, current->quoted_name,
                                   db_quote_literal(repairer->db, arena, layout->spec->history.current_values[false]));
    if (version)
        assignments = arena_printf(arena, "%s, %s = u.version_number", assignments, version->quoted_name);
    return system_time_build_update(
        arena, layout,
        "unnest($1::oid[], $2::tid[], $3::text[], $4::bigint[]) u (table_oid, row_id, period_end, version_number)",
        assignments + strlen(", "), "where (t.tableoid, t.ctid) = (u.table_oid, u.row_id)");
}

/* Without `valid_to`, the text only shows that the row is closed. */
static Value format_new_end(const Repairer *repairer, const RepairRow *row) {
    const Layout *layout = repairer->layout;
    if (!row->next || !layout->roles[ROLE_VALID_TO])
        return row->next ? value_from_cstring("") : NULL_VALUE;
    Instant end = row->next->start - (layout->spec->history.has_inclusive_ends ? layout->fold_options.precision_us : 0);
    return value_from_cstring(boundary_format(repairer->arena, layout->roles[ROLE_VALID_TO]->type, end));
}

[[nodiscard]] static bool update_rows(const Repairer *repairer) {
    const RepairPlan *plan = repairer->plan;
    DbArray arrays[4] = {};
    start_row_arrays(arrays);
    db_arrays_start(arrays + 2, (const TypeKind[]){TYPE_TEXT, TYPE_INT8}, 2);
    for (const RepairRow *row = plan->rows; row < plan->rows + plan->row_count; row++) {
        if (row->original || !repair_row_changes(row))
            continue;
        add_row_identity(arrays, row);
        db_array_add(&arrays[2], format_new_end(repairer, row));
        db_array_add_int8(&arrays[3], row->new_version_number);
    }
    bool ok = !arrays->count || db_clear_result(db_query_arrays(repairer->db, repairer->error, build_update(repairer),
                                                                nullptr, 0, arrays, COUNT_OF(arrays)));
    db_arrays_free(arrays, COUNT_OF(arrays));
    return ok;
}

/* `replacement` is nullptr if no row is in force in the period. */
static void add_correction(const Repairer *repairer, CorrectionList *list, const RepairRow *row,
                           const RepairRow *replacement, Instant start, Instant end) {
    const Layout *layout = repairer->layout;
    const FoldOptions *options = &layout->fold_options;
    bool is_dated = options->is_versioned && options->has_valid_from,
         has_surrogate_key = layout->roles[ROLE_SURROGATE_KEY];
    Buffer key = {};
    key_format_json(&key, layout, row->key);
    StoredCorrection correction = {
        .packed_key = row->key,
        .key_json = {key.data, key.size},
        .valid_from = is_dated && start > BOUNDARY_NEGATIVE_INFINITY ? zone_from_local(options->zone, start)
                                                                     : EARLIEST_EVENT_TIME,
        .valid_to = is_dated && end != INSTANT_INFINITY ? zone_from_local(options->zone, end) : INSTANT_NONE,
        .old_surrogate_key = has_surrogate_key ? &row->surrogate_key : nullptr,
        .new_surrogate_key = has_surrogate_key && replacement ? &replacement->surrogate_key : nullptr};
    corrections_add(list, &correction);
    buffer_free(&key);
}

/* Adds a correction for each row or gap in the part of its period that `row` loses. That part starts with `first`. */
static void add_corrections(const Repairer *repairer, CorrectionList *list, const RepairRow *row,
                            const RepairRow *first) {
    const RepairPlan *plan = repairer->plan;
    if (!repairer->layout->roles[ROLE_VALID_TO] || row->end <= row->start) {
        add_correction(repairer, list, row, first, first->start, row->end);
        return;
    }
    Instant start = first->start;
    for (const RepairRow *other = first;
         other < plan->rows + plan->row_count && bytes_equal(other->key, row->key) && other->start < row->end;
         other++) {
        Instant end = other->next ? other->next->start : other->end;
        end = end < row->end ? end : row->end;
        if (!repair_row_is_version(other) || end <= start)
            continue;
        if (other->start > start)
            add_correction(repairer, list, row, nullptr, start, other->start);
        add_correction(repairer, list, row, other, other->start, end);
        start = end;
    }
    if (start < row->end)
        add_correction(repairer, list, row, nullptr, start, row->end);
}

[[nodiscard]] static bool publish_changes(const Repairer *repairer) {
    const Layout *layout = repairer->layout;
    const RepairPlan *plan = repairer->plan;
    CorrectionList corrections = {};
    Buffer keys = {};
    size_t key_count = 0;
    corrections_start(&corrections, false);
    for (const RepairRow *row = plan->rows; row < plan->rows + plan->row_count; row++) {
        if (!row->original && !row->next)
            continue;
        add_corrections(repairer, &corrections, row, row->original ? row->original : row->next);
        buffer_add(&keys, row->key.data, row->key.size);
        key_count++;
    }
    bool ok = !key_count || (corrections_save(repairer->db, layout->state.id, &corrections, repairer->error) &&
                             lookups_publish_changes(repairer->db, layout->state.id, layout->spec->name,
                                                     (Bytes){keys.data, keys.size}, key_count, repairer->error));
    corrections_free(&corrections);
    buffer_free(&keys);
    return ok;
}

bool repair_apply(Db *db, Arena *arena, const Layout *layout, const RepairPlan *plan, Error *error) {
    const Repairer repairer = {db, arena, layout, plan, error};
    return remove_duplicates(&repairer) && update_rows(&repairer) && publish_changes(&repairer) &&
           sentinels_delete_all(db, layout->state.id, error);
}
