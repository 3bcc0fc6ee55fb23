/* Turns a record's ERROR_RECORD into a logged and stored reject, and enforces `stop_after_rejects`. */
#pragma once

#include "consumer/pipeline/router.h"

/* Zero-initialize it, except for `session`. The caller maintains the members up to `has_accepted_record`. */
typedef struct {
    Session *session;
    const char *path;         /* of the current file, or nullptr */
    const Change *row;        /* the current row of a file or query, or nullptr */
    int64_t event_digest;     /* of that row, once its key and time are known; otherwise 0 */
    bool has_accepted_record; /* disables `stop_after_rejects` */
    int64_t reject_count, logged_at_us;
    Event keyed_event; /* see rejector_set_key */
} Rejector;

/* Prefixes `error` with the topic, partition and offset, or with the file and line. */
void rejector_add_location(const Rejector *rejector, const Message *message, Error *error);
/* Tells the next call of rejector_add_reject the key of the message of `event`. Borrows `packed_key` until then. */
void rejector_set_key(Rejector *rejector, const Event *event, Bytes packed_key);
/* Adds the reject to every writer's open batch, so that the first commit past its offset stores it. Fails with
 * ERROR_CODE_ONLY_REJECTS instead if `stop_after_rejects` is reached. */
[[nodiscard]] bool rejector_add_reject(Rejector *rejector, const Message *message, const Error *cause,
                                       EventOrigin origin, Error *error);
