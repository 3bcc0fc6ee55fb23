#include "consumer/config/odbc_string.h"

#include <strings.h>

#include "base/core/scanner.h"

static bool is_secret_attribute(const char *name) {
    static const char *const KEYWORDS[] = {"pwd", "pass", "secret", "token", "apikey", "credential"};
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (strcasestr(name, KEYWORDS[i]))
            return true;
    return false;
}

static const char *copy_trimmed(Arena *arena, const char *text, size_t length) {
    Scanner trimmed = scanner_trim(scanner_from_bytes(text, length));
    return arena_strndup(arena, trimmed.next, scanner_count_remaining(trimmed));
}

/* Advances `next` to the semicolon or the NUL after the value. Returns nullptr if its braces are malformed. */
static const char *read_value(Arena *arena, const char **next) {
    const char *start = *next + strspn(*next, " ");
    if (*start != '{') {
        *next = start + strcspn(start, ";");
        return copy_trimmed(arena, start, (size_t)(*next - start));
    }
    Buffer value = {};
    for (start++; *start && (*start != '}' || start[1] == '}'); start += 1 + (*start == '}'))
        buffer_add_byte(&value, (uint8_t)*start);
    const char *text = arena_strndup(arena, value.data, value.size);
    buffer_free(&value);
    if (!*start)
        return nullptr;
    *next = start + 1 + strspn(start + 1, " \t\r\n");
    return **next && **next != ';' ? nullptr : text;
}

static bool report_malformed(size_t index, Error *error) {
    error_set(error, ERROR_CONFIG, "attribute %zu of the connection string is not NAME=VALUE", index + 1);
    return fail_with_hint(error, "Write DSN=NAME;UID=USER;PWD=PASSWORD. Put a value that contains a semicolon in "
                                 "braces, and write a closing brace in it twice.");
}

bool odbc_string_parse(Arena *arena, const char *text, OdbcAttributes *attributes, Error *error) {
    *attributes = (OdbcAttributes){};
    for (const char *next = text; *(next += strspn(next, "; \t\r\n"));) {
        size_t name_length = strcspn(next, "=;");
        if (next[name_length] != '=')
            return report_malformed(attributes->count, error);
        const char *name = copy_trimmed(arena, next, name_length), *start = next += name_length + 1;
        const char *value = read_value(arena, &next);
        if (!value)
            return report_malformed(attributes->count, error);
        arena_append(arena, attributes->items, attributes->count, (Setting){name, value});
        if (is_secret_attribute(name)) {
            arena_append(arena, attributes->secrets, attributes->secret_count, value);
            arena_append(arena, attributes->secrets, attributes->secret_count,
                         copy_trimmed(arena, start, (size_t)(next - start)));
        }
    }
    if (odbc_string_find(attributes, "DSN") || odbc_string_find(attributes, "DRIVER") ||
        odbc_string_find(attributes, "FILEDSN"))
        return true;
    error_set(error, ERROR_CONFIG, "the connection string has neither DSN nor DRIVER");
    return fail_with_hint(error, "Write DSN=NAME for a data source of odbc.ini, or DRIVER={NAME};... for a driver of "
                                 "odbcinst.ini.");
}

const char *odbc_string_find(const OdbcAttributes *attributes, const char *name) {
    for (size_t i = 0; i < attributes->count; i++)
        if (strcasecmp(attributes->items[i].name, name) == 0)
            return attributes->items[i].value;
    return nullptr;
}
