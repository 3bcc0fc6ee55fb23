/* The queue through which a parent dimension tells its lookup columns, in any process, which keys have changed.
 *
 * The parent publishes the keys in the transaction that changes them. The child deletes an entry only after it has
 * committed the affected rows, and updating a row twice is harmless. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    int32_t id;                  /* 0 if the column is not subscribed */
    const char *checked_version; /* see lookups_save_checked_version; nullptr if there is none */
    int32_t parent_id;           /* 0 if the parent has never been claimed */
    int64_t pending_key_count;
} LookupSubscription;

typedef struct {
    int64_t id;
    int32_t parent_id;
    Bytes packed_keys; /* concatenated results of key_pack */
} LookupChange;

/* Functions of the child. The read functions and lookups_wait_for_parent need no claim. */

/* `unresolved_key` is the text of the column's value if there is no parent row, or nullptr for NULL. */
[[nodiscard]] bool lookups_subscribe(Db *db, int32_t dimension_id, const char *column_name, const char *parent_name,
                                     const char *const *key_columns, size_t key_column_count, const char *quoted_table,
                                     const char *unresolved_key, Error *error);
[[nodiscard]] bool lookups_rename_column(Db *db, int32_t dimension_id, const char *old_name, const char *new_name,
                                         Error *error);
[[nodiscard]] bool lookups_read_subscription(Db *db, Arena *arena, int32_t dimension_id, const char *column_name,
                                             const char *parent_name, LookupSubscription *subscription, Error *error);
/* Waits for the parent's open transactions, which may not have seen a new subscription. Call it outside a
 * transaction. */
[[nodiscard]] bool lookups_wait_for_parent(Db *db, int32_t parent_id, Error *error);
/* Records that every row was checked against `version`, which identifies the lookup's definition and parent table. */
[[nodiscard]] bool lookups_save_checked_version(Db *db, int32_t dimension_id, int32_t lookup_id, const char *version,
                                                Error *error);
/* Reads the oldest entries, up to a bounded number of keys. */
[[nodiscard]] bool lookups_read_changes(Db *db, Arena *arena, int32_t lookup_id, LookupChange **changes, size_t *count,
                                        Error *error);
[[nodiscard]] bool lookups_delete_changes(Db *db, int32_t dimension_id, int32_t lookup_id, const LookupChange *changes,
                                          size_t count, Error *error);

/* Functions of the parent. */

[[nodiscard]] bool lookups_publish_changes(Db *db, int32_t parent_id, const char *parent_name, Bytes packed_keys,
                                           size_t key_count, Error *error);
/* Call it before deleting the rows with `surrogate_keys`, an array of bigint. */
[[nodiscard]] bool lookups_detach_children(Db *db, const char *parent_name, Oid parent_table, DbArray *surrogate_keys,
                                           Error *error);

/* Unresolves every lookup of one key, and sets `row_count` to the number of updated rows. `arrays` are the key's
 * surrogate keys as bigint, and its columns as text. Blocks the children's writers until the transaction ends. */
[[nodiscard]] bool lookups_detach_key(Db *db, const char *parent_name, DbArray arrays[2], int64_t *row_count,
                                      Error *error);
/* Removes one key, which has `key_column_count` columns, from the queue. */
[[nodiscard]] bool lookups_remove_queued_key(Db *db, int32_t parent_id, Bytes packed_key, size_t key_column_count,
                                             Error *error);
