#include "consumer/sources/query/lower_bound.h"

#include "consumer/pipeline/runs.h"
#include "scd/row_schema.h"
#include "scd/state/offsets.h"
#include "scd/state/variables.h"

/* Below any value in use, and far enough from the limit of bigint for arithmetic in the query. */
constexpr int64_t LOWEST_INTEGER_BOUND = INT64_MIN / 2;

static Instant compute_date_bound(const Session *session, const RowSchema *row_schema, size_t index) {
    const DimensionConfig *config = session->config;
    const Run *run = &session->job->run;
    const Zone *zone = config->spec.parse_options.zone;
    Instant bound = run->start_values[index] - config->lookback_us;
    /* A start value from `--set` or the parameter file that exceeds `watermark_before` is an explicit skip, so open
     * source transactions do not lower the bound. */
    Instant override = config->variables[index].override;
    bool is_explicit_skip = override == run->start_values[index] && override > run->watermark_before;
    Instant oldest_transaction_start = session->lease.state.oldest_transaction_start;
    if (oldest_transaction_start != INSTANT_NONE && !is_explicit_skip) {
        const char *name = index ? config->variables[index].field : config->spec.updated_at;
        size_t field = name && row_schema ? row_schema_find_field(row_schema, name) : NO_COLUMN;
        /* The source may have truncated the transaction's time to its column's precision. */
        oldest_transaction_start =
            field != NO_COLUMN && row_schema->fields[field].type.kind == TYPE_DATE
                ? zone_from_local(zone, instant_floor(zone_to_local(zone, oldest_transaction_start), DAY))
                : instant_floor(oldest_transaction_start, SECOND);
        bound = oldest_transaction_start < bound ? oldest_transaction_start : bound;
    }
    return bound;
}

static bool compute_integer_bound(const Session *session, size_t index, LowerBounds *bounds, Error *error) {
    const VariableConfig *variable = &session->config->variables[index];
    const DimensionState *state = &session->lease.state;
    int64_t start = session->job->run.start_values[index], checkpoint = INSTANT_NONE;
    VariableValues values;
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && variable_read(db, state, variable, &values, error) &&
              (!state->id || variables_read_oldest_checkpoint(db, state->id, variable->name, &checkpoint, error));
    pool_release(session->lease.pool, db);
    if (!ok)
        return false;
    bounds->current_values[index] = values.current;
    bounds->is_explicit_skip[index] = variable->override == start && start > values.saved;
    bool is_lowered = checkpoint != INSTANT_NONE && checkpoint < start && !bounds->is_explicit_skip[index];
    bounds->values[index] = values.is_start_default ? LOWEST_INTEGER_BOUND : is_lowered ? checkpoint : start;
    return true;
}

bool lower_bounds_compute(const Session *session, const RowSchema *row_schema, Arena *arena, LowerBounds *bounds,
                          Error *error) {
    size_t count = session->config->variable_count;
    *bounds = (LowerBounds){arena_array(arena, int64_t, count), arena_array(arena, bool, count),
                            arena_array(arena, int64_t, count)};
    for (size_t i = 0; i < count; i++) {
        if (!session->config->variables[i].is_integer)
            bounds->values[i] = compute_date_bound(session, row_schema, i);
        else if (!compute_integer_bound(session, i, bounds, error))
            return false;
        bounds->values[i]--; /* so that the operator > includes equal values */
    }
    return true;
}

/* The default `lookback` allows for the clocks that date rows. An integer needs it only for unseen transactions. */
static Instant get_uncommitted_since(const DimensionConfig *config, const SourceTransactions *transactions) {
    int64_t lookback_us = config->has_explicit_lookback || !transactions->is_complete ? config->lookback_us : 0;
    Instant time = lookback_us ? transactions->start_time - lookback_us : transactions->read_time;
    Instant oldest = transactions->oldest_transaction_start;
    return !transactions->is_idle && oldest != INSTANT_NONE && oldest < time ? oldest : time;
}

static bool save_read(Db *db, int32_t dimension_id, const DimensionConfig *config, const LowerBounds *bounds,
                      const SourceTransactions *transactions, Error *error) {
    for (size_t i = 0; transactions->read_time != INSTANT_NONE && i < config->variable_count; i++) {
        VariableCheckpoint checkpoint = {bounds->values[i] + 1, bounds->is_explicit_skip[i], transactions->read_time,
                                         get_uncommitted_since(config, transactions)};
        if (config->variables[i].is_integer &&
            !variables_save_checkpoint(db, dimension_id, config->variables[i].name, &checkpoint, error))
            return false;
    }
    return offsets_finish_query(db, dimension_id, transactions->oldest_transaction_start, config->variables[0].name,
                                error);
}

bool lower_bounds_record_read(Session *session, const LowerBounds *bounds, const SourceTransactions *transactions,
                              Error *error) {
    return dimension_lease_write(&session->lease, error, save_read, session->config, bounds, transactions);
}
