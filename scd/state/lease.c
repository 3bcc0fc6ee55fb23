#include "scd/state/lease.h"

#include "scd/state/locks.h"
#include "scd/state/migrate.h"

static const char SQL_LEASE_ACQUIRE[] = {
#embed "sql/lease_acquire.sql" suffix(, 0)
};
static const char SQL_LEASE_SET_WRITER_COUNT[] = {
#embed "sql/lease_set_writer_count.sql" suffix(, 0)
};

[[nodiscard]] static bool check_claim_allowed(const ClaimRequest *request, const DimensionState *state, Error *error) {
    if (!request->is_forced && state->is_owner_alive && state->owner_token != request->liveness_token)
        return fail(error, ERROR_FENCED, "another process is loading it");
    return true;
}

[[nodiscard]] static bool acquire_ownership(Db *db, Arena *arena, const TableSpec *spec, const ClaimRequest *request,
                                            DimensionState *state, Error *error) {
    size_t writer_count = request->writer_count ? request->writer_count : state->writer_count ? state->writer_count : 1;
    /* Claims are serialized, so that the loser of a race fails before it evicts the winner's writers. */
    return db_run_script(db, BEGIN_WITH_IDLE_TIMEOUT "set local lock_timeout = '1s'", error) &&
           acquire_exclusive_lock(db, -state->id, error) && dimension_state_refresh(db, arena, spec, state, error) &&
           check_claim_allowed(request, state, error) && evict_owner(db, state->id, error) &&
           db_command(db, error, SQL_LEASE_ACQUIRE, db_number(state->id), db_number(request->liveness_token)) &&
           db_command(db, error, SQL_LEASE_SET_WRITER_COUNT, db_number(state->id), db_number((int64_t)writer_count)) &&
           dimension_state_refresh(db, arena, spec, state, error);
}

bool lease_claim(Db *db, Arena *arena, const TableSpec *spec, const ClaimRequest *request, DimensionState *state,
                 Error *error) {
    return state_migrate(db, error) && dimension_state_read(db, arena, spec, state, error) &&
           (state->id || dimension_state_register(db, arena, spec, state, error)) &&
           check_claim_allowed(request, state, error) &&
           db_end_transaction(db, acquire_ownership(db, arena, spec, request, state, error), error);
}

bool lease_release(Db *db, const DimensionState *state, Error *error) {
    return db_command(db, error, "update tidemark.state_dimensions set owner = null where id = $1 and epoch = $2",
                      db_number(state->id), db_number(state->epoch));
}

bool lease_begin_transaction(Db *db, const DimensionState *state, const char *setup_sql, Error *error) {
    Buffer sql = {};
    buffer_printf(&sql,
                  "begin; set local lock_timeout = '5s'; %s; select pg_advisory_xact_lock_shared(" LOCK_CLASS ", %d); "
                  "select d.epoch, c.owner from tidemark.state_dimensions d "
                  "left join tidemark.state_claims c on c.dimension_id = d.id where d.id = %d",
                  setup_sql, state->id, state->id);
    SCOPED_RESULT claim = db_check_result(db, PQexec(db, buffer_get_cstring(&sql)), error);
    buffer_free(&sql);
    if (!claim)
        return false;
    if (PQntuples(claim) && PQgetisnull(claim, 0, 1))
        return fail(error, ERROR_TRANSIENT, "PostgreSQL has crashed or failed over");
    /* The token is compared too, because an epoch can be issued twice after lost commits. */
    if (!PQntuples(claim) || db_get_number(claim, 0, 0) != state->epoch ||
        db_get_number(claim, 0, 1) != state->owner_token)
        return fail(error, ERROR_FENCED, "another process has taken it over");
    return true;
}
