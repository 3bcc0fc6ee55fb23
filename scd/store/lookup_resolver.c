#include "scd/store/lookup_resolver.h"

#include "scd/store/temporal_join.h"
#include "scd/table/boundary.h"

/* A parent key that some rows refer to. */
typedef struct {
    Digest digest;
    const Value *row_values; /* of the first such row */
    Instant since;           /* the earliest parent boundary that any of them needs */
    ParentPeriod *periods;   /* in the parent's boundaries; for LOOKUP_PERIOD, in the child's */
    size_t period_count;
} ParentKey;

typedef struct {
    const Layout *layout;
    const Lookup *lookup;
    Arena *arena;
    ParentKey *keys;
    size_t key_count;
    uint32_t *buckets; /* open addressing: 1 + an index of `keys`, or 0 */
    size_t bucket_count;
    ParentKey **key_by_row; /* for each folded row of all keys; nullptr if it has no parent key */
} ParentIndex;

/* Returns the `as_of` value as a boundary of the parent, or INSTANT_NONE if it is NULL. */
static Instant get_as_of_boundary(const ParentIndex *index, const Version *row) {
    const FoldOptions *options = &index->layout->fold_options;
    size_t column = index->lookup->as_of_column;
    if (row->values[column].size < 0)
        return INSTANT_NONE;
    Type type = options->columns[column].type;
    Instant time = boundary_from_value(type, row->values[column]);
    if (time == INSTANT_INFINITY || time == BOUNDARY_NEGATIVE_INFINITY)
        return time;
    return boundary_from_instant(&index->lookup->parent->fold_options,
                                 type.kind == TYPE_TIMESTAMPTZ ? time
                                                               : zone_from_local(options->parse_options->zone, time));
}

/* Returns INSTANT_NONE if the row needs no parent row. */
static Instant get_earliest_needed_boundary(const ParentIndex *index, const Version *row) {
    const FoldOptions *options = &index->layout->fold_options;
    switch (index->lookup->kind) {
    case LOOKUP_AS_OF:
        return get_as_of_boundary(index, row);
    case LOOKUP_CURRENT:
        return INSTANT_INFINITY;
    default:
        /* An inherited row may refer to any version. The margin covers every zone's offset and precision. */
        return row->start <= BOUNDARY_NEGATIVE_INFINITY + 2 * DAY || boundary_is_within_cutover(options, row->start)
                   ? BOUNDARY_NEGATIVE_INFINITY
                   : row->start - (lookup_has_equal_boundaries(index->layout, index->lookup) ? 0 : 2 * DAY);
    }
}

static ParentKey *add_row(ParentIndex *index, const Version *row) {
    const Lookup *lookup = index->lookup;
    Instant since = row->values && !row->is_deleted ? get_earliest_needed_boundary(index, row) : INSTANT_NONE;
    if (since == INSTANT_NONE)
        return nullptr;
    Digest digest = {};
    for (size_t i = 0; i < lookup->spec->key_field_count; i++) {
        Value value = row->values[lookup->key_columns[i]];
        if (value.size < 0)
            return nullptr;
        digest = XXH3_128bits_withSeed(value.data, (size_t)value.size, digest.low64 ^ digest.high64);
    }
    size_t bucket = digest.low64 & (index->bucket_count - 1);
    while (index->buckets[bucket] && !digest_equal(index->keys[index->buckets[bucket] - 1].digest, digest))
        bucket = (bucket + 1) & (index->bucket_count - 1);
    if (!index->buckets[bucket]) {
        index->keys[index->key_count++] = (ParentKey){.digest = digest, .row_values = row->values, .since = since};
        index->buckets[bucket] = (uint32_t)index->key_count;
    }
    ParentKey *key = &index->keys[index->buckets[bucket] - 1];
    key->since = since < key->since ? since : key->since;
    return key;
}

static Instant convert_to_child_boundary(const ParentIndex *index, Instant boundary) {
    if (boundary == INSTANT_INFINITY || boundary == BOUNDARY_NEGATIVE_INFINITY)
        return boundary;
    return boundary_from_instant(&index->layout->fold_options,
                                 zone_from_local(index->lookup->parent->fold_options.zone, boundary));
}

static void read_periods(const ParentIndex *index, const PGresult *rows) {
    const Lookup *lookup = index->lookup;
    Type type = lookup_get_time_type(lookup);
    bool needs_conversion = lookup->kind == LOOKUP_PERIOD && !lookup_has_equal_boundaries(index->layout, lookup);
    ParentPeriod *next = arena_alloc(index->arena, (size_t)PQntuples(rows) * sizeof *next);
    for (int row = 0; row < PQntuples(rows); row++) {
        ParentKey *key = &index->keys[db_get_integer(rows, row, 0) - 1];
        Value start = db_get_value(rows, row, 2);
        ParentPeriod period = {start.size < 0 ? BOUNDARY_NEGATIVE_INFINITY : boundary_from_value(type, start),
                               boundary_from_value(type, db_get_value(rows, row, 3)),
                               value_copy(index->arena, db_get_value(rows, row, 1))};
        if (needs_conversion) {
            period.start = convert_to_child_boundary(index, period.start);
            period.end = convert_to_child_boundary(index, period.end);
        }
        /* Periods overlap when clocks go back, or in a table that another tool wrote. */
        if (key->period_count && period.start < next[-1].end)
            period.start = next[-1].end;
        if (period.start >= period.end)
            continue;
        if (!key->period_count++)
            key->periods = next;
        *next++ = period;
    }
}

[[nodiscard]] static bool fetch_periods(Db *db, const ParentIndex *index, Error *error) {
    const Lookup *lookup = index->lookup;
    size_t column_count = lookup->spec->key_field_count;
    Type time_type = lookup_get_time_type(lookup);
    DbArray *arrays = arena_array(index->arena, DbArray, column_count + 1);
    for (size_t i = 0; i < column_count; i++)
        db_array_start(&arrays[i], index->layout->columns[lookup->key_columns[i]]->type_oid);
    db_array_start(&arrays[column_count], type_get_oid(time_type.kind));
    for (const ParentKey *key = index->keys; key < index->keys + index->key_count; key++) {
        uint8_t bytes[8];
        for (size_t i = 0; i < column_count; i++)
            db_array_add(&arrays[i], key->row_values[lookup->key_columns[i]]);
        db_array_add(&arrays[column_count], boundary_to_value(time_type, key->since, bytes));
    }
    /* The batch's planner settings suit the child's indexes. */
    bool needs_hash_join = !lookup->parent->has_key_index;
    SCOPED_RESULT rows = !needs_hash_join || db_run_script(db, "set local enable_hashjoin = on", error)
                             ? db_query_arrays(db, error, lookup->select_periods, nullptr, 0, arrays, column_count + 1)
                             : nullptr;
    db_arrays_free(arrays, column_count + 1);
    if (rows) {
        read_periods(index, rows);
        return true;
    }
    /* After a reset of the parent, the next session binds the lookup again. */
    if (error->code == ERROR_CODE_UNDEFINED_TABLE)
        error->kind = ERROR_TRANSIENT;
    return fail_with_context(error, "lookup \"%s\"", lookup->spec->column_name);
}

[[nodiscard]] static bool build_index(Db *db, ParentIndex *index, const FoldedKey *keys, size_t count, Error *error) {
    size_t row_count = 0;
    for (size_t i = 0; i < count; i++)
        row_count += keys[i].result.history.row_count;
    index->key_by_row = arena_array(index->arena, ParentKey *, row_count);
    if (!index->lookup->parent)
        return true;
    index->keys = arena_alloc(index->arena, row_count * sizeof *index->keys);
    for (index->bucket_count = 1; index->bucket_count < 2 * row_count;)
        index->bucket_count *= 2;
    index->buckets = arena_array(index->arena, uint32_t, index->bucket_count);
    ParentKey **next = index->key_by_row;
    for (const FoldedKey *key = keys; key < keys + count; key++)
        for (size_t i = 0; i < key->result.history.row_count; i++)
            *next++ = add_row(index, &key->result.history.rows[i]);
    return !index->key_count || fetch_periods(db, index, error);
}

static ColumnTimeline build_timeline(const ParentIndex *index, const Version *row, size_t row_index) {
    const Lookup *lookup = index->lookup;
    const ParentKey *key = index->key_by_row[row_index];
    ColumnTimeline timeline = {.column = lookup->column,
                               .default_value = lookup->unresolved_value,
                               .periods = key ? key->periods : nullptr,
                               .period_count = key ? key->period_count : 0,
                               .follows_period = lookup->kind == LOOKUP_PERIOD};
    if (!key || timeline.follows_period)
        return timeline;
    Instant time = lookup->kind == LOOKUP_AS_OF ? get_as_of_boundary(index, row) : INSTANT_INFINITY - 1;
    return (ColumnTimeline){.column = lookup->column,
                            .default_value = temporal_join_get_value(&timeline, time, &(Instant){})};
}

static void join_key(const Layout *layout, Arena *arena, const ParentIndex *indexes, FoldedKey *key,
                     size_t first_row_index) {
    KeyHistory *stored = &key->history, *folded = &key->result.history;
    if (stored->stored_rows) {
        stored->rows = stored->stored_rows;
        stored->row_count = stored->stored_row_count;
    }
    JoinedRows joined = {.options = &layout->fold_options,
                         .arena = arena,
                         .last_inherited_start = temporal_join_get_last_inherited_start(&layout->fold_options, folded)};
    ColumnTimeline timelines[layout->lookup_count];
    size_t stored_index = 0;
    for (size_t i = 0; i < folded->row_count; i++) {
        const Version *version = &folded->rows[i];
        for (size_t j = 0; j < layout->lookup_count; j++)
            timelines[j] = build_timeline(&indexes[j], version, first_row_index + i);
        while (stored_index < stored->row_count && stored->rows[stored_index].start < version->start)
            stored_index++;
        bool is_stored = stored_index < stored->row_count && stored->rows[stored_index].start == version->start;
        temporal_join_add_version(&joined, version, is_stored ? &stored->rows[stored_index++] : nullptr, timelines,
                                  layout->lookup_count);
    }
    /* The cached last row can stand for the last version only if it is all of it, and follows the same rules. */
    const Version *last_version = history_get_last_row(folded);
    folded->requires_full_history |= last_version && (last_version->start != joined.rows[joined.row_count - 1].start ||
                                                      last_version->start <= joined.last_inherited_start);
    folded->rows = joined.rows;
    folded->row_count = joined.row_count;
}

bool lookup_resolver_resolve(Db *db, Arena *arena, const Layout *layout, FoldedKey *keys, size_t count, Error *error) {
    ParentIndex *indexes = arena_array(arena, ParentIndex, layout->lookup_count);
    for (size_t i = 0; i < layout->lookup_count; i++) {
        indexes[i] = (ParentIndex){.layout = layout, .lookup = &layout->lookups[i], .arena = arena};
        if (!build_index(db, &indexes[i], keys, count, error))
            return false;
    }
    for (size_t i = 0, row_index = 0; i < count; i++) {
        size_t version_count = keys[i].result.history.row_count;
        join_key(layout, arena, indexes, &keys[i], row_index);
        row_index += version_count;
    }
    return true;
}
