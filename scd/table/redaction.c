#include "scd/table/redaction.h"

#include <ctype.h>
#include <stdio.h>

#define POSTGRES_PREFIX "PostgreSQL: "
#define REDACTED "***"

/* Up to a colon, these messages quote only the names of objects. Any other may come from a user's function. */
static const char *const VALUELESS_POSTGRES_MESSAGES[] = {
    "new row for relation \"", "null value in column \"",       "duplicate key value violates ",
    "value too long for type", "insert or update on table \"",  "update or delete on table \"",
    "division by zero",        "invalid input syntax for type", "conflicting key value violates ",
    "value for domain ",       "numeric field overflow",        "no partition of relation \"",
};

static void append_postgres_message(Buffer *out, const char *message) {
    bool is_valueless = false;
    for (size_t i = 0; i < COUNT_OF(VALUELESS_POSTGRES_MESSAGES); i++)
        is_valueless |= bytes_has_prefix(bytes_from_cstring(message), VALUELESS_POSTGRES_MESSAGES[i]);
    buffer_printf(out, POSTGRES_PREFIX "%.*s", is_valueless ? (int)strcspn(message, ":") : (int)strlen(REDACTED),
                  is_valueless ? message : REDACTED);
}

static bool is_known_name(const Layout *layout, const char *name) {
    bool is_known = catalog_find_column(&layout->catalog, name) || spec_find_column(layout->spec, name);
    for (size_t i = 0; i < layout->row_schemas.count; i++)
        for (size_t j = 0; j < layout->row_schemas.schemas[i].field_count; j++)
            is_known |= strcmp(layout->row_schemas.schemas[i].fields[j], name) == 0;
    return is_known;
}

/* Returns the length of a prefix of `text` such as `column "email"`, or 0. */
static size_t get_name_reference_length(const Layout *layout, const char *text) {
    char name[256];
    int length = 0;
    if (sscanf(text, "column \"%255[^\"]\"%n", name, &length) != 1 &&
        sscanf(text, "field \"%255[^\"]\"%n", name, &length) != 1)
        return 0;
    return length && is_known_name(layout, name) ? (size_t)length : 0;
}

static bool starts_quotation(const char *text, const char *position) {
    return *position == '"' || (*position == '\'' && (position == text || position[-1] == ' '));
}

static void redact_text(const Layout *layout, char *text, size_t capacity) {
    Buffer out = {};
    bool is_about_value = false; /* such a message can have a number without quotes */
    for (const char *next = text; *next;) {
        size_t name_length = get_name_reference_length(layout, next);
        if (name_length) {
            buffer_add(&out, next, name_length);
            next += name_length;
            is_about_value = true;
        } else if (bytes_has_prefix(bytes_from_cstring(next), POSTGRES_PREFIX)) {
            append_postgres_message(&out, next + strlen(POSTGRES_PREFIX));
            break;
        } else if (starts_quotation(text, next)) {
            /* A value may contain quotes, or be truncated, so only the last quote is known to follow it. */
            const char *last = strrchr(next, *next);
            bool is_truncated = last == next || strlen(text) + 1 >= capacity;
            buffer_add_text(&out, REDACTED);
            next = is_truncated ? "" : last + 1;
        } else if (is_about_value && isdigit((unsigned char)*next) && (next[-1] == ' ' || next[-1] == '-')) {
            buffer_add_text(&out, REDACTED);
            next += strspn(next, "0123456789.:+-e ");
            next -= next[-1] == ' ';
        } else {
            buffer_add_byte(&out, (uint8_t)*next++);
        }
    }
    snprintf(text, capacity, "%s", buffer_get_cstring(&out));
    buffer_free(&out);
}

void redact_error(const Layout *layout, Error *error) {
    redact_text(layout, error->message, sizeof error->message);
    redact_text(layout, error->hint, sizeof error->hint);
}
