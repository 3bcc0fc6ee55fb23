/* Converts the SQL of a query source into the statement that is sent to its database. */
#pragma once

#include "consumer/config/config.h"

/* Appends what replaces a reference to config->variables[variable_index]. */
typedef void VariableWriter(void *context, Buffer *out, size_t variable_index);

/* Appends config->query.sql to `out`, with each reference to a variable replaced, and without trailing semicolons and
 * comments. Errors are ERROR_CONFIG. */
[[nodiscard]] bool query_text_rewrite(Buffer *out, const DimensionConfig *config, VariableWriter *write_variable,
                                      void *context, Error *error);
/* The same with PostgreSQL's parameter $(i + 1) for config->variables[i]. Sets `has_variables` if there is one. */
[[nodiscard]] bool query_text_prepare(Buffer *out, const DimensionConfig *config, bool *has_variables, Error *error);

static inline bool query_text_report_no_columns(Error *error) {
    return fail(error, ERROR_CONFIG, "the query returns no columns; it must be a SELECT");
}
