/* Keeps erased data from being loaded again. An event precedes an erasure of its key if one of these holds:
 *
 * - its time is not after that of the key's newest event at the erasure;
 * - its message was in the topic by then, or its file had been loaded;
 * - its source has no dates, it equals an erased version, and the key has not changed since.
 */
#pragma once

#include <jansson.h>

#include "scd/fold/key_history.h"
#include "scd/store/batch.h"
#include "scd/table/layout.h"

/* Hashes the key's text, so that the result survives a change of the key columns' types. */
void erasure_hash_key(const Layout *layout, Bytes salt, Bytes packed_key, uint8_t hash[ERASURE_HASH_BYTES]);
/* Returns the value of Erasure.versions for `rows`. */
json_t *erasure_describe_versions(const Layout *layout, Bytes salt, const Version *rows, size_t row_count);
/* Sets `is_erased` for the columns in the JSON array `names`, and for those that are derived from them. */
void erasure_select_columns(const Layout *layout, const char *names, bool *is_erased);

/* Removes the events that precede an erasure of their rows from `events`, and lowers `count`. In those that precede an
 * erasure of columns, sets these to NULL. `stream` is the batch's. `db` is nullptr in a dry run. */
[[nodiscard]] bool erasure_filter_events(Db *db, const Layout *layout, const char *stream, Event **events,
                                         size_t *count, Error *error);

typedef enum { REJECT_STORE, REJECT_REDACT, REJECT_DROP } RejectAction;

/* Decides what may be stored of a rejected event. Its `key.data` is nullptr, and its `time` INSTANT_NONE, if those are
 * unknown. */
RejectAction erasure_filter_reject(const Layout *layout, const char *stream, const Event *event);
