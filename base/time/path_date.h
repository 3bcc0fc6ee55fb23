/* Finds the date in a file's path. */
#pragma once

#include "base/time/timestamp.h"

/* Searches the file's name for text that matches `format` and is not part of a longer number, and then each directory
 * above it. Fails with ERROR_FATAL if there is no such date, or if the first component that has one has two. */
[[nodiscard]] bool path_date_find(const char *path, const char *format, ParsedTimestamp *date, Error *error);
