/* Turns the messages or rows of a source into events and rejects in the writers' batches. Not thread-safe.
 *
 * For each record, a source calls ingest_message or ingest_row, advances writers_get_read_offset past the record, and
 * calls writers_flush(FLUSH_FULL). It also calls session_tick regularly. An invalid record becomes a reject; a false
 * result ends the session. Events borrow nothing from the source.
 *
 * The stages, in order: decoding (ingest_messages.c), transform.h, schema_binding.h, conditions.h, message_key.h,
 * event_time.h, filter.h, and router.h or rejector.h. ingest_change.c connects them. */
#pragma once

#include "consumer/pipeline/router.h"
#include "consumer/pipeline/source_tracker.h"
#include "consumer/pipeline/transform.h"

typedef struct Ingestor Ingestor;

[[nodiscard]] Ingestor *ingestor_new(Session *session, Error *error);
/* Accepts nullptr. */
void ingestor_free(Ingestor *ingestor);
Session *ingest_get_session(const Ingestor *ingestor);
Router *ingest_get_router(Ingestor *ingestor);
SourceTracker *ingest_get_source_tracker(Ingestor *ingestor);
/* Returns nullptr if the dimension has no expression and no `where`. */
Transform *ingest_get_transform(const Ingestor *ingestor);
/* Calls transform_add for a row. `key_schema` is that of its untransformed message key, or nullptr. */
[[nodiscard]] bool ingest_add_to_transform(Ingestor *ingestor, Arena *arena, Change *change,
                                           const RowSchema *key_schema, Error *error);
/* The arena is reset after each record. A source may decode into it. */
Arena *ingest_get_arena(Ingestor *ingestor);
/* Whether a dry run has processed `max_dry_run_events` records. */
bool ingest_is_limit_reached(const Ingestor *ingestor);
/* Returns the dimension's options, with the `known_fields` that were loaded so far, and those that expressions read if
 * the config lists them. The result lives as long as the ingestor. */
const DecoderOptions *ingest_get_decoder_options(Ingestor *ingestor);
/* Rejects a record that the source could not parse. */
[[nodiscard]] bool ingest_reject(Ingestor *ingestor, const Message *message, const Error *cause, Error *error);

/* Topics. */

/* Selects which of the dimension's topics the following messages are from. `is_first` is as in StoredTopic. */
void ingest_set_topic(Ingestor *ingestor, const char *topic, bool is_first);
/* Call it after FLUSH_ALL. Frees the connections and buffers of the dimension until they are next needed. */
void ingest_release_resources(Ingestor *ingestor);

/* Sets `message`, which may borrow from `arena`. Returns false if the item at `index` is not a message. */
typedef bool MessageSource(void *context, size_t index, Arena *arena, Message *message);
/* Only for a dimension with a transform. Evaluates the expressions of the first `count` items in one batch, and lowers
 * `count`, to at least 1, if the batch is full. The messages must stay valid until they are ingested. */
[[nodiscard]] bool ingest_prepare_messages(Ingestor *ingestor, MessageSource *get_message, void *context, size_t *count,
                                           Error *error);

/* Retries while the registry is unavailable, and fails with ERROR_TRANSIENT if the process stops meanwhile. Unless
 * `is_deferred` is nullptr, it is set if the message depends on an unread one of another partition; nothing is added
 * then. */
[[nodiscard]] bool ingest_message(Ingestor *ingestor, const Message *message, bool *is_deferred, Error *error);
/* Ingests the message of a stored reject of the writers' stream, which the commit of its event deletes. If the message
 * produces no event, this sets `is_skipped` or fails with ERROR_RECORD, and the caller updates the reject. */
[[nodiscard]] bool ingest_replay_message(Ingestor *ingestor, const Message *message, bool *is_skipped, Error *error);
/* Makes the next message of each schema id check that the registry still has the same schema under that id. */
void ingest_expire_schemas(Ingestor *ingestor);
/* Closes the keys that the source table's pending snapshot lacks. Call it once every partition is past the snapshot. */
[[nodiscard]] bool ingest_complete_snapshot(Ingestor *ingestor, size_t source_table, Error *error);

/* Files and queries. The `row_schema` of every `change` must come from ingest_intern_row_schema, and the change
 * must then have passed ingest_add_metadata and the transform, if there is one. */

/* Sets the path for error locations. It is borrowed until the next call, and may be nullptr. */
void ingest_set_file(Ingestor *ingestor, const char *path);
/* Returns a copy of `row_schema` that lives as long as the ingestor, and adapts the table to it. */
[[nodiscard]] const RowSchema *ingest_intern_row_schema(Ingestor *ingestor, const RowSchema *row_schema, Error *error);
/* Adds the metadata columns, before the transform. The new values are in the ingestor's arena. */
void ingest_add_metadata(Ingestor *ingestor, const Message *message, Change *change);
/* Returns the schema that the rows of an interned `row_schema` have after the transform. */
const RowSchema *ingest_get_transformed_schema(Ingestor *ingestor, const RowSchema *row_schema);
/* `message->timestamp` is the extract time. `origin` is ORIGIN_SOURCE or ORIGIN_RETRY. */
[[nodiscard]] bool ingest_row(Ingestor *ingestor, const Message *message, const Change *change, EventOrigin origin,
                              Error *error);

/* Accepts rows that are known to have no effect, in place of ingest_row. */
void ingest_count_unchanged(Ingestor *ingestor, UnchangedRows rows);

/* The following functions inspect a row before the load, and add nothing. */

/* Whether a text field of `row_schema` is parsed as a date. */
bool ingest_has_text_dates(Ingestor *ingestor, const RowSchema *row_schema);
/* Fails with ERROR_FATAL if such a field is ambiguous without a configured date format. */
[[nodiscard]] bool ingest_check_dates(Ingestor *ingestor, const Message *message, const Change *change, Error *error);
/* Whether the row has one of the values of `skipped_when`. The row may be malformed, as a trailer is. */
bool ingest_has_skipped_value(Ingestor *ingestor, const Change *change);
/* Whether the row is ignored because it does not match `where`, and has no key that could have been loaded. Call it
 * only if the key is invalid. */
bool ingest_is_excluded_without_key(Ingestor *ingestor, const Change *change);
/* Sets `key` to the row's values for the key columns. Fails with ERROR_RECORD if they are invalid. */
[[nodiscard]] bool ingest_extract_key(Ingestor *ingestor, const Change *change, const Value **key, Error *error);
/* Sets `digest` to that of the row's stored fields. Returns false if a condition skips or rejects the row. Call it
 * after ingest_extract_key. */
bool ingest_digest_loaded_row(Ingestor *ingestor, const Change *change, int64_t *digest);
/* Returns whether ingest_row would turn the row into an upsert, and if so sets `upsert`, whose values are in the
 * ingestor's arena. Call it after ingest_extract_key, and not for a row of a log. */
bool ingest_preview_upsert(Ingestor *ingestor, const Message *message, const Change *change, Event *upsert);
/* Returns a non-negative digest of all of the row's values. */
int64_t change_compute_digest(const Change *change);
