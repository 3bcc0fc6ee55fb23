/* Applies a dimension's expressions and `where` to batches of changes, with one statement for each schema in a batch,
 * on a read-only connection of its own. Not thread-safe.
 *
 * A transformed change has an extended RowSchema, and is then ingested like any other. A result that cannot be computed
 * is a value that is not present, so it rejects its record only if it is used:
 *
 * | The expression                                      | Its result                      |
 * |-----------------------------------------------------|---------------------------------|
 * | Raises an error, or reads an invalid value          | SIZE_INVALID                    |
 * | Reads only values that the record omits             | SIZE_UNCHANGED or SIZE_MISSING  |
 * | Reads such a value and others                       | SIZE_INVALID; in a key, omitted |
 * | Is not needed, because the row will not be stored   | NULL                            |
 */
#pragma once

#include "consumer/pipeline/expression_plan.h"

/* Enough to make the round trip insignificant. */
constexpr size_t MAX_TRANSFORM_RECORDS = 2048;

typedef struct Transform Transform;

/* Borrows its arguments, and connects on first use. `max_batch_bytes` bounds transform_is_full. */
Transform *transform_new(const DimensionConfig *config, const char *conninfo, size_t max_batch_bytes);
/* Accepts nullptr. */
void transform_free(Transform *transform);
/* Frees the connection and the buffers until they are next needed. */
void transform_disconnect(Transform *transform);

/* These compile a schema on its first use. It must outlive the transform. See ExpressionRequest for `history`. */
[[nodiscard]] const ExpressionPlan *transform_get_row_plan(Transform *transform, const RowSchema *row_schema,
                                                           const RowSchemaHistory *history, Error *error);
[[nodiscard]] const ExpressionPlan *transform_get_key_plan(Transform *transform, const RowSchema *key_schema,
                                                           Error *error);

/* Adds `change`, which has the plan's source schema, to the batch, and replaces it with the transformed change. The
 * computed values are set by transform_evaluate. Until then, `change` and its values must stay where they are. */
void transform_add(Transform *transform, const ExpressionPlan *plan, Arena *arena, Change *change);
/* Whether the batch must be evaluated before it grows. The caller counts the records that it holds. */
bool transform_is_full(const Transform *transform, size_t record_count, size_t record_bytes);
/* Completes the changes of the batch, in `arena`, and empties it. Never fails with ERROR_RECORD. */
[[nodiscard]] bool transform_evaluate(Transform *transform, Arena *arena, Error *error);

/* Returns why a transformed row cannot be stored, or nullptr. */
const char *transform_find_error(const DimensionConfig *config, const Change *change);
