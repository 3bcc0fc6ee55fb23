#include "scd/postgres/pooler.h"

#include <poll.h>

constexpr int PROBE_ROUND_COUNT = 3;
constexpr int PROBE_TIMEOUT_MS = 1000;
static const char BACKEND_PID_QUERY[] = "select pg_backend_pid()";

static int64_t query_backend_pid(Db *db, Error *error) {
    SCOPED_RESULT pid = db_check_result(db, PQexec(db, BACKEND_PID_QUERY), error);
    return pid ? db_get_number(pid, 0, 0) : 0;
}

/* Returns 0 on a timeout, which means that the pooler has no free backend. */
static int64_t probe_backend_pid(Db *probe) {
    int64_t pid = 0;
    if (!PQsendQuery(probe, BACKEND_PID_QUERY) ||
        poll(&(struct pollfd){.fd = PQsocket(probe), .events = POLLIN}, 1, PROBE_TIMEOUT_MS) <= 0)
        return 0;
    for (PGresult *result; (result = PQgetResult(probe)); PQclear(result))
        pid = PQntuples(result) ? db_get_number(result, 0, 0) : pid;
    return pid;
}

bool pooler_check_session_mode(Db *db, const char *const *names, const char *const *values, Error *error) {
    int64_t pid = query_backend_pid(db, error);
    /* A pooler reports a fake process id in the startup message, so equal ids mean a direct connection. */
    if (!pid || pid == PQbackendPID(db))
        return pid;
    /* In transaction mode, a second client gets this client's backend, or this client gets another one. */
    Db *probe = PQconnectdbParams(names, values, 1);
    int64_t probe_pid = -1, next_pid = pid;
    for (int round = 0; round < PROBE_ROUND_COUNT && probe_pid && probe_pid != pid && next_pid == pid; round++) {
        probe_pid = probe_backend_pid(probe);
        next_pid = query_backend_pid(db, error);
    }
    PQfinish(probe);
    if (!next_pid || (probe_pid != pid && next_pid == pid))
        return next_pid;
    error_set(error, ERROR_FATAL,
              "the connection goes through a pooler in transaction mode, which would share tidemark's locks and "
              "settings with other clients");
    return fail_with_hint(error, "Connect to PostgreSQL directly, or through a pool in session mode.");
}
