#include "scd/state/corrections.h"

#include <stdlib.h>
#include <xxhash.h>

static const char SQL_CORRECTIONS_SAVE[] = {
#embed "sql/corrections_save.sql" suffix(, 0)
};
static const char SQL_CORRECTIONS_SAVE_NEW_MEMBERS[] = {
#embed "sql/corrections_save_new_members.sql" suffix(, 0)
};

static const char SQL_CORRECTIONS_DELETE_KEY[] = {
#embed "sql/corrections_delete_key.sql" suffix(, 0)
};
static const char SQL_CORRECTIONS_RENAME_KEY_COLUMN[] = {
#embed "sql/corrections_rename_key_column.sql" suffix(, 0)
};

enum { KEY, VALID_FROM, VALID_TO, NEW_SURROGATE_KEY, OLD_SURROGATE_KEY, KEY_HASH, ARRAY_COUNT };
static_assert(COUNT_OF((CorrectionList){}.arrays) == ARRAY_COUNT);
constexpr size_t NEW_MEMBER_ARRAY_COUNT = OLD_SURROGATE_KEY;

void corrections_start(CorrectionList *list, bool is_for_new_members) {
    static const TypeKind ELEMENT_KINDS[ARRAY_COUNT] = {TYPE_TEXT, TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ,
                                                        TYPE_INT8, TYPE_INT8,        TYPE_INT8};
    list->is_for_new_members = is_for_new_members;
    list->key_hashes.size = 0;
    db_arrays_start(list->arrays, ELEMENT_KINDS, ARRAY_COUNT);
}

/* These three functions define the stored Bloom filter, in which a key sets four bits of one word. The position is also
 * `key_hash`. */
static uint64_t hash_key(Bytes packed_key) {
    return XXH3_64bits(packed_key.data, packed_key.size);
}

static uint32_t get_filter_position(uint64_t hash) {
    return (uint32_t)hash;
}

static int64_t get_filter_bits(uint64_t hash) {
    uint64_t bits = 0;
    for (int shift = 40; shift < 64; shift += 6)
        bits |= UINT64_C(1) << (hash >> shift & 63);
    return (int64_t)bits;
}

/* The caller frees the result's `data`. */
static Value build_key_filter(const Buffer *key_hashes) {
    constexpr size_t KEYS_PER_WORD = 4;
    const uint64_t *hashes = (const uint64_t *)key_hashes->data;
    size_t count = key_hashes->size / sizeof *hashes, word_count = count / KEYS_PER_WORD + 1;
    int64_t *words = must_calloc(word_count, sizeof *words);
    for (size_t i = 0; i < count; i++) {
        int64_t *word = &words[get_filter_position(hashes[i]) % word_count];
        store_int64(word, load_int64(word) | get_filter_bits(hashes[i]));
    }
    return (Value){(const uint8_t *)words, (int32_t)(word_count * sizeof *words)};
}

static void add_surrogate_key(DbArray *array, const int64_t *surrogate_key) {
    if (surrogate_key)
        db_array_add_int8(array, *surrogate_key);
    else
        db_array_add(array, NULL_VALUE);
}

void corrections_add(CorrectionList *list, const StoredCorrection *correction) {
    db_array_add(&list->arrays[KEY], db_value_from_bytes(correction->key_json));
    db_array_add_time(&list->arrays[VALID_FROM], correction->valid_from);
    db_array_add_time(&list->arrays[VALID_TO], correction->valid_to);
    add_surrogate_key(&list->arrays[NEW_SURROGATE_KEY], correction->new_surrogate_key);
    uint64_t hash = hash_key(correction->packed_key);
    if (list->is_for_new_members) {
        buffer_add(&list->key_hashes, &hash, sizeof hash);
        return;
    }
    add_surrogate_key(&list->arrays[OLD_SURROGATE_KEY], correction->old_surrogate_key);
    db_array_add_int8(&list->arrays[KEY_HASH], get_filter_position(hash));
}

bool corrections_save(Db *db, int32_t dimension_id, CorrectionList *list, Error *error) {
    uint8_t id[4];
    store_int32(id, dimension_id);
    Value scalars[] = {{id, sizeof id}, NULL_VALUE};
    if (!list->is_for_new_members)
        return db_clear_result(db_query_arrays(db, error, SQL_CORRECTIONS_SAVE, scalars, 1, list->arrays, ARRAY_COUNT));
    scalars[1] = build_key_filter(&list->key_hashes);
    bool ok = db_clear_result(db_query_arrays(db, error, SQL_CORRECTIONS_SAVE_NEW_MEMBERS, scalars, COUNT_OF(scalars),
                                              list->arrays, NEW_MEMBER_ARRAY_COUNT));
    free((void *)scalars[1].data);
    return ok;
}

void corrections_free(CorrectionList *list) {
    db_arrays_free(list->arrays, ARRAY_COUNT);
    buffer_free(&list->key_hashes);
}

bool corrections_delete_key(Db *db, int32_t dimension_id, Bytes packed_key, const char *key_json, Error *error) {
    uint64_t hash = hash_key(packed_key);
    return db_command(db, error, SQL_CORRECTIONS_DELETE_KEY, db_number(dimension_id), key_json,
                      db_number(get_filter_position(hash)), db_number(get_filter_bits(hash)));
}

bool corrections_rename_key_column(Db *db, int32_t dimension_id, const char *old_name, const char *new_name,
                                   Error *error) {
    return db_command(db, error, SQL_CORRECTIONS_RENAME_KEY_COLUMN, db_number(dimension_id), old_name, new_name);
}
