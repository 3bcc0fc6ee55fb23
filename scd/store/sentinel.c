#include "scd/store/sentinel.h"

#include "scd/state/sentinels.h"
#include "scd/store/store.h"

/* `values` receives one value for each key column. */
static void unpack_key(const Layout *layout, Bytes key, Value *values) {
    for (size_t i = 0; i < layout->fold_options.key_column_count; i++)
        values[i] = key_unpack_next(&key);
}

static bool report_replaced_table(const Layout *layout, Bytes key, Error *error) {
    Buffer key_text = {};
    key_format_json(&key_text, layout, key);
    error_set(error, ERROR_FATAL,
              "the table was truncated or restored: the last row written for key %s is missing or different, and every "
              "other row is newer",
              buffer_get_cstring(&key_text));
    error->code = ERROR_CODE_TABLE_REPLACED;
    buffer_free(&key_text);
    return fail_with_hint(error,
                          "Run `tidemark reset` to load it again from the start, or `tidemark reset --keep-rows` to "
                          "continue from the rows that it has now.");
}

[[nodiscard]] static bool verify_sentinel(Db *db, const Layout *layout, const StoredSentinel *expected, Error *error) {
    Value key_values[layout->fold_options.key_column_count];
    unpack_key(layout, expected->key, key_values);
    Buffer sql = {};
    buffer_printf(&sql, "select %s", layout->statements.fingerprint);
    SCOPED_RESULT actual = db_query_binary(db, error, buffer_get_cstring(&sql), key_values, COUNT_OF(key_values));
    buffer_free(&sql);
    if (!actual || strcmp(PQgetvalue(actual, 0, 0), expected->fingerprint) == 0)
        return actual;
    bool has_older_row = false;
    if (layout->catalog.has_xmin && !sentinels_find_older_row(db, layout->state.id, expected->writer,
                                                              layout->catalog.quoted_name, &has_older_row, error))
        return false;
    return has_older_row || report_replaced_table(layout, expected->key, error);
}

bool sentinel_check_all(Db *db, const Layout *layout, Error *error) {
    Arena arena = {};
    StoredSentinel *stored;
    size_t count;
    bool ok = sentinels_read(db, &arena, layout->state.id, &stored, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        /* After a change of the writer count, another writer may update the key and so invalidate this sentinel. */
        Digest key_digest = XXH3_128bits(stored[i].key.data, stored[i].key.size);
        bool is_reassigned = store_choose_writer(key_digest, layout->state.writer_count) != stored[i].writer;
        ok = verify_sentinel(db, layout, &stored[i], error) &&
             (!is_reassigned || sentinels_delete(db, layout->state.id, stored[i].writer, error));
    }
    arena_free(&arena);
    return ok;
}

[[nodiscard]] static bool load_sentinel(Sentinel *sentinel, Db *db, Error *error) {
    Arena arena = {};
    StoredSentinel *stored;
    size_t count;
    sentinel->is_loaded = sentinels_read(db, &arena, sentinel->layout->state.id, &stored, &count, error);
    for (size_t i = 0; sentinel->is_loaded && i < count; i++) {
        if (stored[i].writer == sentinel->writer) {
            buffer_add(&sentinel->key, stored[i].key.data, stored[i].key.size);
            buffer_add_text(&sentinel->fingerprint, stored[i].fingerprint);
        }
    }
    arena_free(&arena);
    return sentinel->is_loaded;
}

bool sentinel_check(Sentinel *sentinel, Db *db, Error *error) {
    if (!sentinel->is_loaded && !load_sentinel(sentinel, db, error))
        return false;
    StoredSentinel expected = {
        sentinel->writer, {sentinel->key.data, sentinel->key.size}, buffer_get_cstring(&sentinel->fingerprint)};
    return !expected.key.size || verify_sentinel(db, sentinel->layout, &expected, error);
}

bool sentinel_read_xid(const Sentinel *sentinel, Db *db, uint32_t *xid, Error *error) {
    return sentinels_touch(db, sentinel->layout->state.id, sentinel->writer, xid, error);
}

void sentinel_mark_stale(Sentinel *sentinel, Bytes written_key) {
    sentinel->is_stale = true;
    if (written_key.data) {
        sentinel->key.size = 0;
        buffer_add(&sentinel->key, written_key.data, written_key.size);
    }
}

bool sentinel_save(Sentinel *sentinel, Db *db, Error *error) {
    const Layout *layout = sentinel->layout;
    Bytes key = {sentinel->key.data, sentinel->key.size};
    if (!sentinel->is_stale || !key.size)
        return true;
    sentinel->is_stale = false;
    Value key_values[layout->fold_options.key_column_count];
    unpack_key(layout, key, key_values);
    FingerprintExpression expression = {layout->statements.fingerprint, key_values, COUNT_OF(key_values)};
    return sentinels_save(db, layout->state.id, sentinel->writer, key, &expression, &sentinel->fingerprint, error);
}

void sentinel_free(Sentinel *sentinel) {
    buffer_free(&sentinel->key);
    buffer_free(&sentinel->fingerprint);
}
