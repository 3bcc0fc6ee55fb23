/* The rows of the view tidemark.corrections: periods in which a fact table should refer to another surrogate key. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    Bytes packed_key, key_json;
    Instant valid_from, valid_to;                         /* `valid_to` is INSTANT_NONE for an open period */
    const int64_t *old_surrogate_key, *new_surrogate_key; /* NULL if there is no such row, or no surrogate key */
} StoredCorrection;

/* Collects the parameters of one insert. Zero-initialize it; it keeps its memory between uses. */
typedef struct {
    bool is_for_new_members;
    DbArray arrays[6];
    Buffer key_hashes; /* of uint64_t, for new members */
} CorrectionList;

/* Empties `list`. New members are keys that got their first row; they have no old surrogate key, and a more compact
 * stored form. */
void corrections_start(CorrectionList *list, bool is_for_new_members);
/* Copies `correction`. */
void corrections_add(CorrectionList *list, const StoredCorrection *correction);
[[nodiscard]] bool corrections_save(Db *db, int32_t dimension_id, CorrectionList *list, Error *error);
void corrections_free(CorrectionList *list);

/* `key_json` is a result of key_format_json. */
[[nodiscard]] bool corrections_delete_key(Db *db, int32_t dimension_id, Bytes packed_key, const char *key_json,
                                          Error *error);
[[nodiscard]] bool corrections_rename_key_column(Db *db, int32_t dimension_id, const char *old_name,
                                                 const char *new_name, Error *error);
