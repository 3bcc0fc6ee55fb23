#include "scd/store/erase.h"

#include <stdlib.h>

#include "base/value/binary.h"
#include "scd/row_schema.h"
#include "scd/state/lookups.h"
#include "scd/state/sentinels.h"
#include "scd/store/erasure_filter.h"
#include "scd/store/fetch.h"
#include "scd/store/history_rewrite.h"
#include "scd/store/write_set.h"
#include "scd/table/references.h"

/* A shorter value would be found in nearly every message. */
constexpr int32_t MIN_PATTERN_BYTES = 3;

typedef struct {
    Db *db;
    const Layout *layout;
    const EraseRequest *request;
    Arena arena;
    Bytes packed_key;
    Value *key_parameters;
    const char *key_condition; /* on the row t, with `key_parameters` */
    const KeyHistory *history; /* before the erasure */
    const Version *rows;
    size_t row_count;
    const char *columns_json; /* as in Erasure */
    bool *is_erased;          /* for each mapped column */
    EraseResult *result;
    Error *error;
} Eraser;

const char *erase_find_column(const Layout *layout, const char *name, Error *error) {
    const MappedField *field = mapping_find_field(&layout->mapping, name);
    const TableColumn *column = catalog_find_column(&layout->catalog, name);
    if (!column && field && field->column != NO_COLUMN)
        column = layout->columns[field->column];
    /* A column that was dropped from the table remains in the superseded rows. */
    column = column ? column : catalog_find_column(&layout->system_time.catalog, name);
    if (!column || column->is_planned) {
        error_set(error, ERROR_CONFIG, "--columns: %s has no column \"%s\"", layout->spec->name, name);
        return nullptr;
    }
    size_t index = mapping_find_column(&layout->mapping, column->name);
    bool is_required =
        catalog_is_reserved_name(column->name) || column->is_generated ||
        (index != NO_COLUMN && (index < layout->mapping.key_column_count || index == layout->fold_options.time_column ||
                                layout->mapping.columns[index].behavior == BEHAVIOR_LOOKUP));
    for (Role role = 0; role < ROLE_COUNT; role++)
        is_required |= layout->roles[role] == column;
    if (!is_required)
        return column->name;
    error_set(error, ERROR_CONFIG, "--columns: \"%s\" identifies or dates the rows, or is computed", column->name);
    error_set_hint(error, "Name the columns that hold the source's data, or omit --columns to remove the rows.");
    return nullptr;
}

/* Releases `json`. */
static const char *dump_json(Arena *arena, json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT);
    const char *copy = arena_strdup(arena, text);
    free(text);
    json_decref(json);
    return copy;
}

static void select_columns(Eraser *eraser) {
    const EraseRequest *request = eraser->request;
    size_t column_count = eraser->layout->fold_options.column_count;
    eraser->is_erased = arena_array(&eraser->arena, bool, column_count);
    if (!request->column_count) {
        memset(eraser->is_erased, true, column_count);
        return;
    }
    json_t *names = json_array();
    for (size_t i = 0; i < request->column_count; i++)
        json_array_append_new(names, json_string(request->column_names[i]));
    eraser->columns_json = dump_json(&eraser->arena, names);
    erasure_select_columns(eraser->layout, eraser->columns_json, eraser->is_erased);
}

static Value format_value(Arena *arena, Type type, Value value) {
    Buffer text = {};
    value_format(&text, type, type.kind == TYPE_CHAR ? value_trim_padding(value) : value);
    Bytes copy = buffer_move_to_arena(&text, arena);
    return (Value){copy.data, (int32_t)copy.size};
}

static void add_value_patterns(const Eraser *eraser, const Value *values, DbArray *patterns) {
    const FoldOptions *options = &eraser->layout->fold_options;
    for (size_t i = options->key_column_count; values && i < options->column_count; i++) {
        Type type = options->columns[i].type;
        if (eraser->is_erased[i] && !type.is_array && type_kind_is_text(type.kind) &&
            value_trim_padding(values[i].size < 0 ? (Value){} : values[i]).size >= MIN_PATTERN_BYTES)
            db_array_add(patterns, value_trim_padding(values[i]));
    }
}

/* Avro encodes an integer as a zigzag varint. */
static Value encode_avro_integer(Arena *arena, int64_t number) {
    uint8_t *bytes = arena_alloc(arena, 10);
    int32_t size = 0;
    uint64_t rest = (uint64_t)number << 1 ^ -((uint64_t)number >> 63);
    for (; rest >= 0x80; rest >>= 7)
        bytes[size++] = (uint8_t)(rest | 0x80);
    bytes[size++] = (uint8_t)rest;
    return (Value){bytes, size};
}

static void add_key_patterns(Eraser *eraser, ErasureSearch *search) {
    const FoldOptions *options = &eraser->layout->fold_options;
    for (size_t i = 0; i < options->key_column_count; i++) {
        Value value = eraser->request->key[i], text = format_value(&eraser->arena, options->columns[i].type, value);
        db_array_add(text.size >= MIN_PATTERN_BYTES ? &search->value_patterns : &search->key_patterns, text);
        search->key_suffix = type_is_integer(options->columns[i].type)
                                 ? encode_avro_integer(&eraser->arena, value_get_integer(value))
                                 : NULL_VALUE;
    }
}

[[nodiscard]] static bool clear_rejects(Eraser *eraser) {
    const KeyHistory *history = eraser->history;
    Digest key_digest = XXH3_128bits(eraser->packed_key.data, eraser->packed_key.size);
    ErasureSearch search = {.dimension_id = eraser->layout->state.id,
                            .key_digest = reject_get_key_digest(key_digest),
                            .removes_key = !eraser->columns_json};
    db_array_start(&search.value_patterns, type_get_oid(TYPE_BYTEA));
    db_array_start(&search.key_patterns, type_get_oid(TYPE_BYTEA));
    add_key_patterns(eraser, &search);
    for (size_t i = 0; i < history->row_count; i++)
        add_value_patterns(eraser, history->rows[i].values, &search.value_patterns);
    for (size_t i = 0; i < history->side_record_count; i++)
        for (size_t j = 0; j < history->side_records[i].count; j++)
            add_value_patterns(eraser, history->side_records[i].entries[j].values, &search.value_patterns);
    bool ok = erasures_clear_rejects(eraser->db, &search, &eraser->result->rejects, eraser->error);
    db_arrays_free(&search.value_patterns, 1);
    db_arrays_free(&search.key_patterns, 1);
    return ok;
}

static void list_surrogate_keys(const Eraser *eraser, DbArray *array) {
    db_array_start(array, type_get_oid(TYPE_INT8));
    for (size_t i = 0; eraser->layout->roles[ROLE_SURROGATE_KEY] && i < eraser->row_count; i++)
        db_array_add_int8(array, eraser->rows[i].surrogate_key);
}

/* Inherited rows account for the events before the cutover. */
static Instant get_max_event_time(const Eraser *eraser) {
    const KeyHistory *history = eraser->history;
    Instant time = history->metadata.max_event_time, cutover = eraser->layout->fold_options.cutover;
    if (history->checkpoint.exists && history->checkpoint.min_event_time > time)
        time = history->checkpoint.min_event_time;
    return cutover != INSTANT_NONE && cutover - 1 > time ? cutover - 1 : time;
}

[[nodiscard]] static bool record_erasure(Eraser *eraser) {
    const Layout *layout = eraser->layout;
    uint8_t new_salt[ERASURE_HASH_BYTES];
    arc4random_buf(new_salt, sizeof new_salt);
    Bytes salt = layout->erasures.count ? layout->erasures.salt : (Bytes){new_salt, sizeof new_salt};
    Erasure erasure = {.columns = eraser->columns_json,
                       .max_event_time = get_max_event_time(eraser),
                       .end_offsets = eraser->request->end_offsets};
    erasure_hash_key(layout, salt, eraser->packed_key, erasure.key_hash);
    /* Before its first load, a layout has only the key columns. */
    if (layout->fold_options.source_repeats_undated_rows && layout->state.has_seen_rows)
        erasure.versions =
            dump_json(&eraser->arena, erasure_describe_versions(layout, salt, eraser->rows, eraser->row_count));
    DbArray surrogate_keys = {};
    list_surrogate_keys(eraser, &surrogate_keys);
    bool ok = erasures_save(eraser->db, layout->spec->name, salt, &erasure, &surrogate_keys, (int64_t)eraser->row_count,
                            eraser->error);
    db_arrays_free(&surrogate_keys, 1);
    return ok;
}

/* Completes `statement` with the key's condition. `row_count` may be nullptr. */
[[nodiscard]] static bool run_for_key(Eraser *eraser, const char *statement, int64_t *row_count) {
    SCOPED_RESULT result = db_query_binary(
        eraser->db, eraser->error, arena_printf(&eraser->arena, "%s where %s", statement, eraser->key_condition),
        eraser->key_parameters, eraser->layout->fold_options.key_column_count);
    if (result && row_count)
        *row_count = strtoll(PQcmdTuples(result), nullptr, 10);
    return result;
}

/* The queue gets the key only if a child has it anyway. A type 2 child may then have rows to merge. */
[[nodiscard]] static bool detach_children(Eraser *eraser) {
    const Layout *layout = eraser->layout;
    size_t key_column_count = layout->fold_options.key_column_count;
    DbArray arrays[2] = {};
    list_surrogate_keys(eraser, &arrays[0]);
    db_array_start(&arrays[1], type_get_oid(TYPE_TEXT));
    for (size_t i = 0; i < key_column_count; i++)
        db_array_add(&arrays[1], format_value(&eraser->arena, layout->columns[i]->type, eraser->request->key[i]));
    bool ok =
        lookups_detach_key(eraser->db, layout->spec->name, arrays, &eraser->result->child_row_count, eraser->error);
    db_arrays_free(arrays, COUNT_OF(arrays));
    if (!ok)
        return fail_with_context(eraser->error, "cannot unresolve the lookups of the key");
    return lookups_remove_queued_key(eraser->db, layout->state.id, eraser->packed_key, key_column_count,
                                     eraser->error) &&
           (!eraser->result->child_row_count ||
            lookups_publish_changes(eraser->db, layout->state.id, layout->spec->name, eraser->packed_key, 1,
                                    eraser->error));
}

[[nodiscard]] static bool remove_rows(Eraser *eraser) {
    const Layout *layout = eraser->layout;
    if (!detach_children(eraser) ||
        !references_delete_rows(eraser->db, &eraser->arena, layout, eraser->key_condition, eraser->key_parameters,
                                layout->fold_options.key_column_count, eraser->error)) {
        if (eraser->error->kind != ERROR_TRANSIENT)
            error_set_hint(eraser->error, "Nothing was erased, and no fact is ever deleted. Use --columns to keep the "
                                          "rows and erase their values, or point the facts at another row first.");
        return false;
    }
    Buffer key_json = {};
    key_format_json(&key_json, layout, eraser->packed_key);
    bool ok = corrections_delete_key(eraser->db, layout->state.id, eraser->packed_key, buffer_get_cstring(&key_json),
                                     eraser->error);
    buffer_free(&key_json);
    return ok && history_delete_side_records(eraser->db, layout, &eraser->packed_key, 1, eraser->error) &&
           (!layout->system_time.id ||
            run_for_key(eraser,
                        arena_printf(&eraser->arena, "delete from %s t", layout->system_time.catalog.quoted_name),
                        &eraser->result->superseded_row_count));
}

/* A lookup whose key or date is erased becomes unresolved. */
static const Value *build_replacements(Eraser *eraser) {
    const Layout *layout = eraser->layout;
    Value *replacements = arena_array(&eraser->arena, Value, layout->fold_options.column_count);
    for (size_t i = 0; i < layout->fold_options.column_count; i++)
        replacements[i] = eraser->is_erased[i] ? NULL_VALUE : UNCHANGED_VALUE;
    for (const Lookup *lookup = layout->lookups; lookup < layout->lookups + layout->lookup_count; lookup++) {
        bool *is_erased = &eraser->is_erased[lookup->column];
        *is_erased = lookup->as_of_column != NO_COLUMN && eraser->is_erased[lookup->as_of_column];
        for (size_t i = 0; i < lookup->spec->key_field_count; i++)
            *is_erased |= eraser->is_erased[lookup->key_columns[i]];
        if (*is_erased)
            replacements[lookup->column] = lookup->unresolved_value;
    }
    return replacements;
}

/* The superseded rows also have copies of the values that were computed from the erased ones. */
static bool is_cleared_by_sql(const Eraser *eraser, const TableColumn *column, bool is_superseded) {
    const Layout *layout = eraser->layout;
    size_t index = mapping_find_column(&layout->mapping, column->name);
    if (index != NO_COLUMN)
        return is_superseded && eraser->is_erased[index];
    const TableColumn *original = catalog_find_column(&layout->catalog, column->name);
    return name_list_contains(eraser->request->column_names, eraser->request->column_count, column->name) ||
           (is_superseded && original && (original->is_generated || original == layout->roles[ROLE_CHECKSUM]));
}

[[nodiscard]] static bool clear_columns(Eraser *eraser, const Catalog *catalog, int64_t *superseded_row_count) {
    const TableColumn **columns = nullptr;
    size_t count = 0;
    for (size_t i = 0; i < catalog->column_count; i++)
        if (is_cleared_by_sql(eraser, catalog->columns[i], superseded_row_count))
            arena_append(&eraser->arena, columns, count, catalog->columns[i]);
    return !count ||
           run_for_key(eraser,
                       arena_printf(&eraser->arena, "update %s t set %s", catalog->quoted_name,
                                    catalog_join_columns(&eraser->arena, columns, count, ", ", "{column} = null")),
                       superseded_row_count);
}

[[nodiscard]] static bool erase_columns(Eraser *eraser) {
    const Layout *layout = eraser->layout;
    const Value *replacements = build_replacements(eraser);
    return (!layout->side_table ||
            history_rewrite_values(eraser->db, layout, eraser->packed_key, replacements, eraser->error)) &&
           clear_columns(eraser, &layout->catalog, nullptr) &&
           clear_columns(eraser, &layout->system_time.catalog, &eraser->result->superseded_row_count);
}

static void prepare_key(Eraser *eraser) {
    const Layout *layout = eraser->layout;
    Buffer packed = {};
    key_pack(&layout->fold_options, eraser->request->key, &packed);
    Bytes rest = eraser->packed_key = buffer_move_to_arena(&packed, &eraser->arena);
    eraser->key_parameters = arena_array(&eraser->arena, Value, layout->fold_options.key_column_count);
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        eraser->key_parameters[i] = key_unpack_next(&rest);
    eraser->key_condition =
        layout_join_key_columns(&eraser->arena, layout, " and ", "t.{column} = {parameter}::{parameter_type}");
}

bool erase_key(Db *db, const Layout *layout, const EraseRequest *request, EraseResult *result, Error *error) {
    Eraser eraser = {.db = db, .layout = layout, .request = request, .result = result, .error = error};
    *result = (EraseResult){};
    prepare_key(&eraser);
    select_columns(&eraser);
    Fetcher fetcher = {.layout = layout, .arena = &eraser.arena};
    const KeyHistory *history = eraser.history =
        db_run_script(db, "set constraints all immediate", error)
            ? fetch_histories(&fetcher, db, &eraser.packed_key, 1, FETCH_FULL_HISTORY, nullptr, error)
            : nullptr;
    if (history) {
        eraser.rows = history->stored_rows ? history->stored_rows : history->rows;
        eraser.row_count = history->stored_rows ? history->stored_row_count : history->row_count;
        result->row_count = (int64_t)eraser.row_count;
    }
    bool ok = history && clear_rejects(&eraser) &&
              (request->column_count ? erase_columns(&eraser) : remove_rows(&eraser)) &&
              sentinels_delete_key(db, layout->state.id, eraser.packed_key, error) && record_erasure(&eraser);
    fetcher_release(&fetcher);
    arena_free(&eraser.arena);
    return ok;
}
