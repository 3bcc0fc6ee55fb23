/* Evaluates `deleted_when`, `rejected_when` and `skipped_when`, and checks that the config's fields exist. */
#pragma once

#include "consumer/config/config.h"

typedef enum { DELETED_WHEN, REJECTED_WHEN, SKIPPED_WHEN, CONDITION_COUNT } ConditionKind;

const Condition *condition_get(const DimensionConfig *config, ConditionKind kind);
/* `field_index` is that of the condition's field in `change`, or NO_COLUMN. `scratch` is overwritten, and `arena`
 * holds temporary values. */
bool condition_matches(const DimensionConfig *config, ConditionKind kind, const Change *change, size_t field_index,
                       Arena *arena, Buffer *scratch);

/* A misspelled field would silently load deletes as rows, so a source's first schema must have the fields of all
 * conditions and variables. A field that only `columns` names may appear later, and is reported to `warn`. */
[[nodiscard]] bool conditions_check_fields(const DimensionConfig *config, const RowSchema *row_schema, Arena *arena,
                                           void (*warn)(const char *dimension_name, const Error *warning),
                                           Error *error);
