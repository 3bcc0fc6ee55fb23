#include "base/time/path_date.h"

#include "base/time/date_parse.h"
#include "base/time/date_parts.h"

/* A month's name and a fraction can be longer than their patterns. */
constexpr size_t MAX_LENGTH_OVER_FORMAT = 32;

static bool is_inside_number(const char *path, const char *position) {
    return position > path && ascii_is_digit(position[-1]) && ascii_is_digit(*position);
}

/* Returns the length of the longest date at `start`, or 0. */
static size_t match_date(const char *path, const char *start, const char *format, ParsedTimestamp *date) {
    if (is_inside_number(path, start))
        return 0;
    for (size_t length = strnlen(start, strlen(format) + MAX_LENGTH_OVER_FORMAT); length > 0; length--) {
        Scanner text = scanner_from_bytes(start, length);
        Error ignored;
        if (!is_inside_number(path, start + length) && date_format_match(format, text, &(DateParts){}))
            return timestamp_parse(text, &(ParseOptions){.date_format = format}, date, &ignored) ? length : 0;
    }
    return 0;
}

bool path_date_find(const char *path, const char *format, ParsedTimestamp *date, Error *error) {
    bool is_found = false;
    for (const char *end = path + strlen(path); !is_found && end > path;) {
        const char *slash = memrchr(path, '/', (size_t)(end - path));
        for (const char *start = slash ? slash + 1 : path; start < end;) {
            ParsedTimestamp candidate;
            size_t length = match_date(path, start, format, &candidate);
            start += length ? length : 1;
            if (length && is_found && candidate.local_time != date->local_time) {
                error_set(error, ERROR_FATAL, "the path has two dates in the format of `file_date`, %s", format);
                return fail_with_hint(error, "Add the text next to the right one to `file_date`, in double quotes, as "
                                             "in '\"to_\"YYYYMMDD'.");
            }
            if (length)
                *date = candidate;
            is_found |= length > 0;
        }
        end = slash ? slash : path;
    }
    if (is_found)
        return true;
    error_set(error, ERROR_FATAL, "the path has no date in the format of `file_date`, %s", format);
    return fail_with_hint(error, "Correct `file_date`, rename the file, or make `file` exclude it.");
}
