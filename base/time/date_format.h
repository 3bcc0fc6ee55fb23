/* Explicit date formats, such as MM/DD/YYYY HH24:MI:SS, in the notation of Informatica and PostgreSQL's to_timestamp.
 */
#pragma once

#include "base/core/scanner.h"

typedef struct DateParts DateParts;

/* Validates `format`. Fails with ERROR_CONFIG. */
[[nodiscard]] bool date_format_check(const char *format, Error *error);
/* Whether all of `text` matches `format`. Fills `parts` as far as it matches, without checking their ranges. */
bool date_format_match(const char *format, Scanner text, DateParts *parts);
