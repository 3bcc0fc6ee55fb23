#include "scd/state/migrate.h"

#include "scd/state/locks.h"

static const char MIGRATION_1[] = {
#embed "migrations/001_create.sql" suffix(, 0)
};
static const char MIGRATION_2[] = {
#embed "migrations/002_typed_settings.sql" suffix(, )
#embed "migrations/002_topics.sql" suffix(, )
#embed "migrations/002_integer_variables.sql" suffix(, )
#embed "migrations/002_personal_data.sql" suffix(, 0)
};
/* The element at index N upgrades version N. A released migration never changes. */
static const char *const MIGRATIONS[] = {MIGRATION_1, MIGRATION_2};
static_assert(COUNT_OF(MIGRATIONS) == STATE_FORMAT_VERSION);

/* An advisory lock does not refresh the session's catalog cache, so CREATE SCHEMA IF NOT EXISTS could miss the previous
 * holder's commit. The transaction's first lock on any table does. */
bool state_lock_schema(Db *db, Error *error) {
    return acquire_exclusive_lock(db, 0, error) && db_run_script(db, "select from pg_conversion limit 0", error);
}

bool state_read_format_version(Db *db, int *version, Error *error) {
    *version = 0;
    if (PQserverVersion(db) < 140000)
        return fail(error, ERROR_FATAL, "tidemark needs PostgreSQL 14 or newer");
    /* A catalog query sees another process's commit immediately, whereas to_regclass may use a stale cache. */
    SCOPED_RESULT table =
        db_query(db, error, "select from pg_tables where schemaname = 'tidemark' and tablename = 'format'");
    if (!PQntuples(table))
        return table;
    SCOPED_RESULT format = db_query(db, error, "select max(version) from tidemark.format");
    *version = format ? (int)db_get_number(format, 0, 0) : 0;
    if (*version <= STATE_FORMAT_VERSION)
        return format;
    error_set(error, ERROR_FATAL, "the schema tidemark has format version %d, and this program reads up to version %d",
              *version, STATE_FORMAT_VERSION);
    return fail_with_hint(error, "Upgrade tidemark.");
}

/* "if not exists" would need the privilege to create schemas even if an administrator has created this one. */
[[nodiscard]] static bool create_namespace(Db *db, Error *error) {
    SCOPED_RESULT schema = db_query(db, error, "select from pg_namespace where nspname = 'tidemark'");
    return schema && (PQntuples(schema) || db_run_script(db, "create schema tidemark", error));
}

/* A fenced process claims its dimension again, and so finds the new format version. */
[[nodiscard]] static bool fence_all_owners(Db *db, Error *error) {
    SCOPED_RESULT dimensions = db_query(db, error, "select id from tidemark.state_dimensions order by id");
    for (int i = 0; i < PQntuples(dimensions); i++) {
        int32_t id = (int32_t)db_get_number(dimensions, i, 0);
        if (!acquire_exclusive_lock(db, -id, error) || !evict_owner(db, id, error))
            return false;
    }
    return dimensions &&
           db_run_script(db, "update tidemark.state_dimensions set epoch = epoch + 1, owner = null", error);
}

[[nodiscard]] static bool run_migrations(Db *db, Error *error) {
    int version;
    if (!db_run_script(db, BEGIN_WITH_IDLE_TIMEOUT, error) || !state_lock_schema(db, error) ||
        !state_read_format_version(db, &version, error))
        return false;
    if (version == STATE_FORMAT_VERSION)
        return true;
    if (!db_run_script(db, "set local lock_timeout = '5s'", error) ||
        !(version ? fence_all_owners(db, error) : create_namespace(db, error)))
        return false;
    for (; version < STATE_FORMAT_VERSION; version++)
        if (!db_run_script(db, MIGRATIONS[version], error))
            return false;
    return true;
}

bool state_migrate(Db *db, Error *error) {
    int version;
    if (!state_read_format_version(db, &version, error))
        return false;
    return version == STATE_FORMAT_VERSION || db_end_transaction(db, run_migrations(db, error), error) ||
           fail_with_context(error, "cannot %s the schema tidemark", version ? "upgrade" : "create");
}
