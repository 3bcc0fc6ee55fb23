/* Collects the errors in a config, so that the user sees all of them at once. */
#pragma once

#include "base/core/buffer.h"

typedef struct {
    const char *path;
    size_t line;            /* 0 if the error concerns the entire file */
    size_t sequence_number; /* orders the diagnostics of one line */
    const char *message;
    const char *hint; /* may be empty */
} Diagnostic;

/* Set `arena` and `path`, and zero the other members. */
typedef struct {
    Arena *arena;
    const char *path; /* the file that add_diagnostic attributes errors to */
    Diagnostic *items;
    size_t count;
    size_t total_count; /* the number of add_diagnostic calls; exceeds `count` if the limit on `items` was reached */
} Diagnostics;

void add_diagnostic(Diagnostics *diagnostics, size_t line, const char *format, ...) PRINTF_LIKE(3, 4);
/* Sets the hint of the last diagnostic. */
void diagnostic_set_hint(Diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sets the hint of the last diagnostic to the candidate that is closest to `name`, or to a list of all candidates if
 * none is close. `candidates` ends with nullptr. */
void diagnostic_suggest_name(Diagnostics *diagnostics, const char *name, const char *const *candidates);
/* Replaces the items of `destination` with a deep copy of those of `source`, allocated in destination->arena. */
void diagnostics_copy(Diagnostics *destination, const Diagnostics *source);

/* These two sort the diagnostics by file and line, omit duplicates and mask secrets. */

/* Appends a "path:line: message" line for each diagnostic, and a "hint: " line if it has a hint. */
void diagnostics_print(Diagnostics *diagnostics, Buffer *out);
/* Writes a log entry for each diagnostic. */
void diagnostics_log(Diagnostics *diagnostics);
