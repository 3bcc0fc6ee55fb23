/* Parses dates and timestamps. Without a `date_format`, it accepts ISO 8601 and the other unambiguous formats, and
 * never guesses: 03/04/2020 is an error. Every failure is an ERROR_RECORD. */
#pragma once

#include "base/time/date_format.h"
#include "base/time/timestamp.h"

[[nodiscard]] bool timestamp_parse(Scanner text, const ParseOptions *parse_options, ParsedTimestamp *timestamp,
                                   Error *error);

/* Whether `text` is a date that needs a `date_format`, or has its day where `date_format` has the month. That is a
 * misconfiguration of the entire source, and not one invalid row. If so, `error` says what to set. */
[[nodiscard]] bool date_needs_format(const char *text, size_t length, const ParseOptions *parse_options, Error *error);
