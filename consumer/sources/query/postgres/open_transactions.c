#include "consumer/sources/query/postgres/open_transactions.h"

#include "base/core/log.h"
#include "consumer/config/variable_value.h"

static const char SQL_QUERY_OLDEST_TRANSACTION[] = {
#embed "sql/query_oldest_transaction.sql" suffix(, 0)
};
static const char SQL_QUERY_HIDDEN_TRANSACTIONS[] = {
#embed "sql/query_hidden_transactions.sql" suffix(, 0)
};
static const char SQL_QUERY_PREPARED_TRANSACTIONS[] = {
#embed "sql/query_prepared_transactions.sql" suffix(, 0)
};

constexpr int MAX_SNAPSHOT_ATTEMPTS = 10;
constexpr int64_t TRANSACTION_WAIT_TIMEOUT_US = SECOND;
constexpr int64_t TRANSACTION_POLL_INTERVAL_US = 20 * MILLISECOND;

/* A transaction with an unknown start time is harmless if it ends before the read, so this waits briefly. `sql` lists
 * such transactions, restricted to those in $1 unless that is NULL. */
static bool wait_for_transactions(const Session *session, Db *source, const char *sql, bool *have_ended, Error *error) {
    int64_t deadline = monotonic_now() + TRANSACTION_WAIT_TIMEOUT_US;
    PGresult *transactions = db_query(source, error, sql, nullptr);
    while (transactions && !PQgetisnull(transactions, 0, 0) && monotonic_now() < deadline &&
           job_sleep(session->job, TRANSACTION_POLL_INTERVAL_US)) {
        SCOPED_RESULT previous = transactions;
        transactions = db_query(source, error, sql, PQgetvalue(previous, 0, 0));
    }
    *have_ended = transactions && PQgetisnull(transactions, 0, 0);
    return db_clear_result(transactions);
}

static void warn_of_unknown_start(const Session *session, const char *unprivileged_role,
                                  Instant oldest_transaction_start) {
    Error warning;
    error_set(&warning, ERROR_NONE, "the next run reads again from %s, because the source has %s",
              instant_format(oldest_transaction_start).text,
              unprivileged_role ? "an open transaction whose start is hidden" : "a prepared transaction");
    if (unprivileged_role)
        error_set_hint(&warning, "To see other roles' transactions, run on the source: GRANT pg_read_all_stats TO %s",
                       unprivileged_role);
    else
        error_set_hint(&warning, "Commit it or roll it back; pg_prepared_xacts lists it.");
    log_error(LOG_LEVEL_WARNING, session->config->spec.name, &warning);
}

/* Sets `should_retry` if the source had no open transaction, but some transaction ended before the snapshot. */
static bool try_begin_read(const Session *session, Db *source, SourceTransactions *transactions, bool *should_retry,
                           Error *error) {
    enum { OLDEST_START, ROLE, IS_STANDBY, IDLE_SNAPSHOT };
    SCOPED_RESULT oldest = db_query(source, error, SQL_QUERY_OLDEST_TRANSACTION);
    bool have_hidden_ended, have_prepared_ended;
    /* In this order, because a hidden transaction may end by being prepared. */
    if (!oldest || !wait_for_transactions(session, source, SQL_QUERY_HIDDEN_TRANSACTIONS, &have_hidden_ended, error) ||
        !wait_for_transactions(session, source, SQL_QUERY_PREPARED_TRANSACTIONS, &have_prepared_ended, error) ||
        !db_run_script(source, BEGIN_READ_ONLY, error))
        return false;
    SCOPED_RESULT snapshot = db_query(
        source, error, "select (extract(epoch from clock_timestamp()) * 1000000)::bigint, pg_current_snapshot()");
    if (!snapshot)
        return false;
    *transactions = (SourceTransactions){.start_time = db_get_time(snapshot, 0, 0),
                                         .read_time = db_get_time(snapshot, 0, 0),
                                         .oldest_transaction_start = db_get_time(oldest, 0, OLDEST_START),
                                         .is_complete = !db_get_bool(oldest, 0, IS_STANDBY)};
    bool were_all_seen = have_hidden_ended && have_prepared_ended;
    bool was_idle = were_all_seen && transactions->is_complete && !PQgetisnull(oldest, 0, IDLE_SNAPSHOT);
    /* With equal snapshots, the read sees exactly what had committed when no transaction was open. */
    transactions->is_idle = was_idle && strcmp(PQgetvalue(oldest, 0, IDLE_SNAPSHOT), PQgetvalue(snapshot, 0, 1)) == 0;
    *should_retry = was_idle && !transactions->is_idle;
    if (were_all_seen)
        return true;
    /* The transaction was either open at the last read or began after it. */
    Instant earliest = session->lease.state.oldest_transaction_start;
    if (earliest == INSTANT_NONE)
        earliest = session->job->run.start_values[0] - session->config->lookback_us;
    if (earliest < transactions->oldest_transaction_start)
        transactions->oldest_transaction_start = earliest;
    warn_of_unknown_start(session, have_hidden_ended ? nullptr : PQgetvalue(oldest, 0, ROLE),
                          transactions->oldest_transaction_start);
    return true;
}

bool open_transactions_begin_read(const Session *session, Db *source, SourceTransactions *transactions, Error *error) {
    /* Only an integer variable has a use for `is_idle`. */
    int remaining_attempts = config_find_integer_variable(session->config) ? MAX_SNAPSHOT_ATTEMPTS : 1;
    for (bool should_retry; try_begin_read(session, source, transactions, &should_retry, error);) {
        if (!should_retry || !--remaining_attempts)
            return true;
        if (!db_run_script(source, "rollback", error))
            break;
    }
    return false;
}
