/* The rows of the view tidemark.erasures. They identify a dimension by its name, so that they outlive a reset. */
#pragma once

#include "scd/postgres/db.h"

constexpr size_t ERASURE_HASH_BYTES = 32;

/* The members of type `const char *` are JSON, or nullptr. */
typedef struct {
    uint8_t key_hash[ERASURE_HASH_BYTES];
    int64_t id;
    const char *columns; /* an array of names; nullptr if the rows were removed */
    Instant erased_at;
    Instant max_event_time;  /* of the key */
    const char *end_offsets; /* for each topic, an array of its partitions' end offsets */
    const char *versions;    /* for an undated source: `columns`, and the `hashes` of their values in each version */
} Erasure;

typedef struct {
    const char *digest;
    int64_t erasure_id; /* the first erasure after the file was loaded */
} ErasedFile;

typedef struct {
    Bytes salt;
    Erasure *erasures; /* sorted by `key_hash`, then by `id` */
    size_t count;
    const Erasure *last; /* the newest, or nullptr */
    ErasedFile *files;   /* sorted by `digest` */
    size_t file_count;
} ErasureList;

[[nodiscard]] bool erasures_read(Db *db, Arena *arena, const char *dimension_name, ErasureList *list, Error *error);
/* Ignores `id` and `erased_at`. Also records the files that the dimension has loaded. */
[[nodiscard]] bool erasures_save(Db *db, const char *dimension_name, Bytes salt, const Erasure *erasure,
                                 DbArray *surrogate_keys, int64_t row_count, Error *error);
[[nodiscard]] bool erasures_clear_versions(Db *db, int64_t id, Error *error);
[[nodiscard]] bool erasures_rename_column(Db *db, const char *dimension_name, const char *old_name,
                                          const char *new_name, Error *error);

typedef struct {
    int32_t dimension_id;
    int64_t key_digest; /* as in Reject */
    bool removes_key;
    /* Arrays of bytea. A reject whose key is unknown may be the key's if its message has one of `value_patterns`, if
     * its message key ends in `key_suffix`, or if that key or else its value has one of `key_patterns` as a word. */
    DbArray value_patterns, key_patterns;
    Value key_suffix; /* may be NULL */
} ErasureSearch;

typedef struct {
    int64_t deleted_count, redacted_count;
    int64_t unidentified_count; /* those that keep their bytes, and whose key is unknown */
} ErasedRejectCounts;

/* Deletes the key's rejects if `removes_key`. Deletes the bytes of its other rejects, and of those that may be its.
 * Also clears the stored errors that have one of `value_patterns`. */
[[nodiscard]] bool erasures_clear_rejects(Db *db, ErasureSearch *search, ErasedRejectCounts *counts, Error *error);
