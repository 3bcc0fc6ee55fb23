/* The input is an ODBC connection string, and also a `file_date` format followed by a NUL and a path. */
#include <stdlib.h>

#include "base/time/date_format.h"
#include "base/time/path_date.h"
#include "consumer/config/odbc_string.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {};
    const char *text = arena_strndup(&arena, data, size);
    Error error;
    OdbcAttributes attributes;
    if (odbc_string_parse(&arena, text, &attributes, &error) && odbc_string_find(&attributes, "pwd") &&
        !attributes.secret_count)
        abort();
    ParsedTimestamp date;
    if (strlen(text) < size && date_format_check(text, &error))
        (void)path_date_find(text + strlen(text) + 1, text, &date, &error);
    arena_free(&arena);
    return 0;
}
