/* The statements of write_set_execute. It runs deletes, then updates, then inserts, so that no unique index sees two
 * open rows of one key. */
#include "scd/state/lookups.h"
#include "scd/store/parameters.h"
#include "scd/store/surrogates.h"
#include "scd/store/write_set.h"

#include <stdlib.h>

typedef struct {
    WriteSet *write_set;
    Db *db;
    Instant now;
    Error *error;
} WriteContext;

static Oid get_parameter_oid(const StatementParameter *parameter) {
    return parameter->kind == PARAMETER_KEY ? column_get_parameter_oid(parameter->column) : parameter->column->type_oid;
}

static DbArray *reserve_arrays(WriteSet *write_set, size_t count) {
    if (count > write_set->array_count) {
        write_set->arrays = must_realloc(write_set->arrays, count * sizeof(DbArray));
        memset(write_set->arrays + write_set->array_count, 0, (count - write_set->array_count) * sizeof(DbArray));
        write_set->array_count = count;
    }
    return write_set->arrays;
}

[[nodiscard]] static PGresult *send_arrays(const WriteContext *context, const char *sql, DbArray *parameter_arrays,
                                           size_t count) {
    return db_query_arrays(context->db, context->error, sql, nullptr, 0, parameter_arrays, count);
}

/* The counts differ if an external change gave a row another xmin, or if a trigger or a rule skipped a write. */
[[nodiscard]] static bool check_row_count(size_t actual_count, size_t expected_count, Error *error) {
    if (actual_count == expected_count)
        return true;
    error_set(error, ERROR_RECORD, "expected to write %zu row%s, but PostgreSQL wrote %zu", expected_count,
              expected_count == 1 ? "" : "s", actual_count);
    error->code = ERROR_CODE_ROW_COUNT_MISMATCH;
    return fail_with_hint(
        error,
        "Look for a trigger or a rule on the table that skips rows, and run `tidemark verify` to find duplicate rows.");
}

[[nodiscard]] static bool check_affected_rows(const WriteContext *context, PGresult *result, size_t count) {
    SCOPED_RESULT owned_result = result;
    return owned_result && check_row_count(strtoull(PQcmdTuples(owned_result), nullptr, 10), count, context->error);
}

static void prefetch_ahead(const RowWrite *row, const RowWrite *end, bool with_values) {
    if (end - row <= 2 * (ptrdiff_t)PREFETCH_DISTANCE || !row->version)
        return;
    prefetch(row[2 * PREFETCH_DISTANCE].version, sizeof(Version) + 1);
    prefetch(row[2 * PREFETCH_DISTANCE].stored, sizeof(Version) + 1);
    if (with_values)
        prefetch(row[PREFETCH_DISTANCE].version->values, PREFETCH_ROW_BYTES);
}

static int compare_surrogate_keys(const void *first, const void *second) {
    int64_t left = ((const RowWrite *)first)->stored_surrogate_key,
            right = ((const RowWrite *)second)->stored_surrogate_key;
    return (left > right) - (left < right);
}

static RowWrite *get_rows_in_index_order(const WriteContext *context, RowAction action, const RowStatement *statement,
                                         size_t *count) {
    RowWrite *rows = write_set_get_rows(context->write_set, action, count);
    bool uses_natural_key = false;
    for (size_t i = 0; i < statement->parameter_count; i++)
        uses_natural_key |= statement->parameters[i].kind == PARAMETER_KEY;
    if (*count > 1 && !uses_natural_key && !(action == ROW_REWRITE && context->write_set->has_renumbered_rows))
        qsort(rows, *count, sizeof *rows, compare_surrogate_keys);
    return rows;
}

[[nodiscard]] static bool check_unreferenced(const WriteContext *context, DbArray *parameter_arrays, size_t count) {
    const Layout *layout = context->write_set->layout;
    if (!db_clear_result(send_arrays(context, layout->statements.lock_rows, parameter_arrays, count)))
        return false;
    SCOPED_RESULT reference = send_arrays(context, layout->statements.find_reference, parameter_arrays, count);
    if (!reference || PQgetisnull(reference, 0, 0))
        return reference;
    error_set(context->error, ERROR_RECORD, "the event would remove a row that the table %s refers to by a foreign key",
              layout->catalog.cascades[db_get_integer(reference, 0, 0)].table);
    context->error->code = ERROR_CODE_FOREIGN_KEY;
    return false;
}

[[nodiscard]] static bool send_as_arrays(const WriteContext *context, RowAction action, const RowStatement *statement) {
    size_t count;
    const RowWrite *rows = get_rows_in_index_order(context, action, statement, &count);
    if (!count)
        return true;
    DbArray *parameter_arrays = reserve_arrays(context->write_set, statement->parameter_count);
    for (size_t column = 0; column < statement->parameter_count; column++)
        db_array_start(&parameter_arrays[column], get_parameter_oid(&statement->parameters[column]));
    for (const RowWrite *row = rows; row < rows + count; row++) {
        prefetch_ahead(row, rows + count, action == ROW_REWRITE);
        for (size_t column = 0; column < statement->parameter_count; column++) {
            Value value;
            if (!parameter_get_value(context->write_set, &statement->parameters[column], row, context->now, &value,
                                     context->error))
                return false;
            db_array_add(&parameter_arrays[column], value);
        }
    }
    if (action == ROW_REMOVE && context->write_set->layout->statements.find_reference &&
        !check_unreferenced(context, parameter_arrays, statement->parameter_count))
        return false;
    return check_affected_rows(
        context, send_arrays(context, statement->sql, parameter_arrays, statement->parameter_count), count);
}

[[nodiscard]] static bool append_row_values(const WriteContext *context, const RowStatement *statement,
                                            const RowWrite *row, bool includes_type_oids, Buffer *out) {
    for (const StatementParameter *parameter = statement->parameters;
         parameter < statement->parameters + statement->parameter_count; parameter++) {
        Value value;
        if (parameter->kind == PARAMETER_VALUE)
            value = row->version->values[parameter->index];
        else if (!parameter_get_value(context->write_set, parameter, row, context->now, &value, context->error))
            return false;
        if (includes_type_oids)
            buffer_add_int32(out, (int32_t)get_parameter_oid(parameter));
        db_add_value(out, value);
    }
    return true;
}

[[nodiscard]] static bool rewrite_rows(const WriteContext *context) {
    const Layout *layout = context->write_set->layout;
    const RowStatement *statement = &layout->statements.rewrite;
    if (!layout->statements.create_row_type)
        return send_as_arrays(context, ROW_REWRITE, statement);
    size_t count;
    const RowWrite *rows = get_rows_in_index_order(context, ROW_REWRITE, statement, &count);
    if (!count)
        return true;
    DbArray *records = reserve_arrays(context->write_set, 1);
    db_array_start(records, layout->statements.row_type_oid);
    for (const RowWrite *row = rows; row < rows + count; row++, records->count++) {
        prefetch_ahead(row, rows + count, true);
        size_t length_offset = records->bytes.size;
        buffer_add_int32(&records->bytes, 0);
        buffer_add_int32(&records->bytes, (int32_t)statement->parameter_count);
        if (!append_row_values(context, statement, row, true, &records->bytes))
            return false;
        store_int32(records->bytes.data + length_offset, (int32_t)(records->bytes.size - length_offset - 4));
    }
    return check_affected_rows(context, send_arrays(context, statement->sql, records, 1), count);
}

[[nodiscard]] static bool insert_rows(const WriteContext *context) {
    const RowStatement *statement = &context->write_set->layout->statements.insert;
    Buffer *out = &context->write_set->scratch;
    size_t count;
    const RowWrite *rows = write_set_get_rows(context->write_set, ROW_INSERT, &count);
    if (!count)
        return true;
    if (!db_copy_start(context->db, statement->sql, out, context->error))
        return false;
    for (const RowWrite *row = rows; row < rows + count; row++) {
        prefetch_ahead(row, rows + count, true);
        buffer_add_int16(out, (int16_t)statement->parameter_count);
        if (!append_row_values(context, statement, row, false, out)) {
            Error ignored_error;
            (void)db_copy_end(context->db, out, nullptr, &ignored_error);
            return false;
        }
        db_copy_send(context->db, out);
    }
    size_t copied_count;
    return db_copy_end(context->db, out, &copied_count, context->error) &&
           check_row_count(copied_count, count, context->error);
}

/* The elements of a binary array already have the format that COPY needs. */
[[nodiscard]] static bool copy_side_records(const WriteContext *context, DbArray *columns[3]) {
    constexpr size_t ARRAY_HEADER_BYTES = 20;
    Buffer *out = &context->write_set->scratch;
    const char *sql = arena_printf(context->write_set->arena, "copy %s from stdin (format binary)",
                                   context->write_set->layout->side_table);
    if (!db_copy_start(context->db, sql, out, context->error))
        return false;
    size_t offsets[3] = {ARRAY_HEADER_BYTES, ARRAY_HEADER_BYTES, ARRAY_HEADER_BYTES};
    for (int32_t row = 0; row < columns[0]->count; row++) {
        buffer_add_int16(out, 3);
        for (size_t column = 0; column < 3; column++) {
            size_t size = 4 + (size_t)load_int32(columns[column]->bytes.data + offsets[column]);
            buffer_add(out, columns[column]->bytes.data + offsets[column], size);
            offsets[column] += size;
        }
        db_copy_send(context->db, out);
    }
    return db_copy_end(context->db, out, nullptr, context->error);
}

[[nodiscard]] static bool write_side_records(const WriteContext *context, SideRecordAction action) {
    WriteSet *write_set = context->write_set;
    DbArray *columns[] = {&write_set->side[action].keys, &write_set->side[action].slots,
                          &write_set->side[action].payloads};
    if (!columns[0]->count)
        return true;
    if (action == SIDE_RECORD_ADD)
        return copy_side_records(context, columns);
    const char *table = write_set->layout->side_table;
    const char *sql =
        action == SIDE_RECORD_REMOVE
            ? arena_printf(write_set->arena,
                           "delete from %s s using (select unnest($1::bytea[]) key, unnest($2::bigint[]) slot "
                           "limit (select null::bigint)) u where (s.key, s.event_time) = (u.key, u.slot)",
                           table)
            : arena_printf(write_set->arena,
                           "insert into %s select unnest($1::bytea[]), unnest($2::bigint[]), unnest($3::bytea[]) "
                           "on conflict (key, event_time) do %s",
                           table, action == SIDE_RECORD_REPLACE ? "update set payload = excluded.payload" : "nothing");
    Value values[] = {db_array_to_value(columns[0]), db_array_to_value(columns[1]), db_array_to_value(columns[2])};
    return db_clear_result(
        db_query_binary(context->db, context->error, sql, values, action == SIDE_RECORD_REMOVE ? 2 : 3));
}

static const int64_t *get_surrogate_key(const Layout *layout, const Version *version) {
    return version && layout->roles[ROLE_SURROGATE_KEY] ? &version->surrogate_key : nullptr;
}

[[nodiscard]] static bool record_corrections(const WriteContext *context, const Buffer *corrections,
                                             bool are_new_members) {
    WriteSet *write_set = context->write_set;
    const Layout *layout = write_set->layout;
    const KeyCorrection *items = (const KeyCorrection *)corrections->data;
    size_t count = corrections->size / sizeof *items;
    if (!count)
        return true;
    corrections_start(&write_set->correction_list, are_new_members);
    for (const KeyCorrection *item = items; item < items + count; item++) {
        const Correction *correction = &item->correction;
        const Zone *zone = correction->start > INSTANT_NONE + 1 ? layout->fold_options.zone : nullptr;
        write_set->scratch.size = 0;
        key_format_json(&write_set->scratch, layout, item->key);
        StoredCorrection stored = {
            .packed_key = item->key,
            .key_json = {write_set->scratch.data, write_set->scratch.size},
            .valid_from = zone_from_local(zone, correction->start),
            .valid_to = correction->end == INSTANT_INFINITY
                            ? INSTANT_NONE
                            : zone_from_local(layout->fold_options.zone, correction->end),
            .old_surrogate_key = get_surrogate_key(layout, correction->before),
            .new_surrogate_key = get_surrogate_key(layout, correction->after),
        };
        corrections_add(&write_set->correction_list, &stored);
    }
    return corrections_save(context->db, layout->state.id, &write_set->correction_list, context->error);
}

[[nodiscard]] static bool detach_children(const WriteContext *context) {
    const Layout *layout = context->write_set->layout;
    size_t count;
    const RowWrite *rows = write_set_get_rows(context->write_set, ROW_REMOVE, &count);
    if (!count || !context->write_set->has_subscribers)
        return true;
    DbArray *surrogate_keys = reserve_arrays(context->write_set, 1);
    db_array_start(surrogate_keys, type_get_oid(TYPE_INT8));
    for (size_t i = 0; i < count; i++)
        db_array_add_int8(surrogate_keys, rows[i].stored_surrogate_key);
    return lookups_detach_children(context->db, layout->spec->name, layout->catalog.oid, surrogate_keys,
                                   context->error);
}

[[nodiscard]] static bool publish_changed_keys(const WriteContext *context) {
    const WriteSet *write_set = context->write_set;
    return !write_set->changed_key_count ||
           lookups_publish_changes(context->db, write_set->layout->state.id, write_set->layout->spec->name,
                                   (Bytes){write_set->changed_keys.data, write_set->changed_keys.size},
                                   write_set->changed_key_count, context->error);
}

bool write_set_execute(WriteSet *write_set, Db *db, Instant now, Error *error) {
    const Statements *sql = &write_set->layout->statements;
    const WriteContext context = {write_set, db, now, error};
    if (!send_as_arrays(&context, ROW_KEEP, &sql->verify) || !surrogates_assign(write_set, db, error) ||
        !detach_children(&context) || !send_as_arrays(&context, ROW_REMOVE, &sql->remove) ||
        !send_as_arrays(&context, ROW_CLOSE, &sql->close) || !rewrite_rows(&context) || !insert_rows(&context))
        return false;
    for (SideRecordAction action = 0; action < SIDE_RECORD_ACTION_COUNT; action++)
        if (!write_side_records(&context, action))
            return false;
    return record_corrections(&context, &write_set->corrections, false) &&
           record_corrections(&context, &write_set->new_members, true) && publish_changed_keys(&context);
}
