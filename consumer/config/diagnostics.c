#include "consumer/config/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/core/log.h"
#include "base/core/text.h"

constexpr size_t MAX_DIAGNOSTICS = 200;
constexpr size_t MAX_LISTED_CANDIDATES = 40;

static const char *format_message(Arena *arena, const char *format, va_list arguments) {
    char text[sizeof((Error){0}.message)];
    vsnprintf(text, sizeof text, format, arguments);
    return arena_strndup(arena, text, strlen(text));
}

void add_diagnostic(Diagnostics *diagnostics, size_t line, const char *format, ...) {
    if (++diagnostics->total_count > MAX_DIAGNOSTICS)
        return;
    va_list arguments;
    va_start(arguments, format);
    Diagnostic diagnostic = {diagnostics->path, line, diagnostics->total_count,
                             format_message(diagnostics->arena, format, arguments), ""};
    va_end(arguments);
    arena_append(diagnostics->arena, diagnostics->items, diagnostics->count, diagnostic);
}

void diagnostic_set_hint(Diagnostics *diagnostics, const char *format, ...) {
    if (diagnostics->total_count > MAX_DIAGNOSTICS)
        return;
    va_list arguments;
    va_start(arguments, format);
    diagnostics->items[diagnostics->count - 1].hint = format_message(diagnostics->arena, format, arguments);
    va_end(arguments);
}

void diagnostic_suggest_name(Diagnostics *diagnostics, const char *name, const char *const *candidates) {
    if (diagnostics->total_count > MAX_DIAGNOSTICS)
        return;
    size_t count = 0;
    while (candidates[count])
        count++;
    const char *closest_match = text_find_closest_match(name, candidates, count);
    if (closest_match) {
        diagnostic_set_hint(diagnostics, "Did you mean \"%s\"?", closest_match);
    } else if (count > 0 && count <= MAX_LISTED_CANDIDATES) {
        Buffer list = {0};
        for (size_t i = 0; i < count; i++)
            buffer_printf(&list, "%s%s", i ? ", " : "", candidates[i]);
        diagnostic_set_hint(diagnostics, "Choose from: %s.", buffer_get_cstring(&list));
        buffer_free(&list);
    }
}

void diagnostics_copy(Diagnostics *destination, const Diagnostics *source) {
    Arena *arena = destination->arena;
    *destination = (Diagnostics){.arena = arena, .path = destination->path, .total_count = source->total_count};
    for (size_t i = 0; i < source->count; i++) {
        Diagnostic copy = source->items[i];
        copy.path = arena_printf(arena, "%s", copy.path);
        copy.message = arena_printf(arena, "%s", copy.message);
        copy.hint = arena_printf(arena, "%s", copy.hint);
        arena_append(arena, destination->items, destination->count, copy);
    }
}

static int compare_locations(const void *left, const void *right) {
    const Diagnostic *first = left, *second = right;
    int path_order = strcmp(first->path, second->path);
    if (path_order != 0)
        return path_order;
    if (first->line != second->line)
        return first->line < second->line ? -1 : 1;
    return first->sequence_number < second->sequence_number ? -1 : first->sequence_number > second->sequence_number;
}

/* An error in an anchored node is reported once for each alias of that node. */
static bool is_duplicate(const Diagnostic *items, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (items[i].line == items[index].line && strcmp(items[i].message, items[index].message) == 0)
            return true;
    return false;
}

/* Receives one diagnostic as display text. `hint` may be empty. */
typedef void DiagnosticWriter(void *context, const char *message, const char *hint);

static void write_diagnostic(const Diagnostic *item, DiagnosticWriter *write, void *context) {
    Error error;
    error_set(&error, ERROR_CONFIG, "%s", item->message);
    error_set_hint(&error, "%s", item->hint);
    log_mask_secrets(&error);
    Buffer message = {0}, hint = {0};
    text_append_escaped(&message, item->path, strlen(item->path));
    if (item->line)
        buffer_printf(&message, ":%zu", item->line);
    buffer_add_text(&message, ": ");
    text_append_escaped(&message, error.message, strlen(error.message));
    text_append_escaped(&hint, error.hint, strlen(error.hint));
    write(context, buffer_get_cstring(&message), buffer_get_cstring(&hint));
    buffer_free(&message);
    buffer_free(&hint);
}

static void write_diagnostics(Diagnostics *diagnostics, DiagnosticWriter *write, void *context) {
    if (diagnostics->count)
        qsort(diagnostics->items, diagnostics->count, sizeof *diagnostics->items, compare_locations);
    for (size_t i = 0; i < diagnostics->count; i++)
        if (!is_duplicate(diagnostics->items, i))
            write_diagnostic(&diagnostics->items[i], write, context);
    if (diagnostics->total_count > diagnostics->count)
        write(context, arena_printf(diagnostics->arena, "and %zu more", diagnostics->total_count - diagnostics->count),
              "");
}

static void write_to_buffer(void *out, const char *message, const char *hint) {
    buffer_printf(out, "%s\n", message);
    if (hint[0])
        buffer_printf(out, "hint: %s\n", hint);
}

static void write_to_log(void *, const char *message, const char *hint) {
    Error error;
    error_set(&error, ERROR_CONFIG, "%s", message);
    error_set_hint(&error, "%s", hint);
    log_error(LOG_LEVEL_ERROR, nullptr, &error);
}

void diagnostics_print(Diagnostics *diagnostics, Buffer *out) {
    write_diagnostics(diagnostics, write_to_buffer, out);
}

void diagnostics_log(Diagnostics *diagnostics) {
    write_diagnostics(diagnostics, write_to_log, nullptr);
}
