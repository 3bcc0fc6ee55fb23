/* Expands ${NAME} (an environment variable) and $$NAME (a parameter) in config values. Expansion is a single pass, so
 * substituted text is never expanded again. Both functions return nullptr if a placeholder is invalid or unset, and
 * the loader then has a diagnostic. */
#pragma once

#include "consumer/config/loader.h"

/* If `is_secret`, diagnostics omit parameter names, because what resembles one may be part of a password. */
[[nodiscard]] const char *substitute_text(Loader *loader, const Node *node, bool is_secret);
/* Copies comments, dollar-quoted strings and references to the variables of `dimension` unchanged. Sets is_used[i] if
 * dimension->variables[i] is referenced. In a string or a quoted identifier, doubles the quotes in substituted values.
 */
[[nodiscard]] const char *substitute_sql(Loader *loader, const Node *node, const DimensionConfig *dimension,
                                         bool *is_used);
