/* Parses PowerCenter parameter files, which consist of [section] headings and $$NAME=value lines. */
#pragma once

#include "base/time/instant.h"
#include "consumer/config/diagnostics.h"

typedef struct {
    const char *name; /* without the $$ prefix */
    const char *value;
    size_t line; /* 0 if the parameter is from --set */
    bool is_used;
} Parameter;

/* If a name occurs more than once, its first occurrence has precedence. */
typedef struct {
    Parameter *items;
    size_t count;
} Parameters;

/* Appends the parameters of `section`, then those of its enclosing worklets and workflow, then those of [Global].
 * `section` is a full heading or a session name. It may be nullptr if the file has at most one section besides
 * [Global]. */
void parameters_parse(Diagnostics *diagnostics, Bytes text, const char *section, Parameters *parameters);
/* Returns the first parameter named `name`, ignoring case, or nullptr. With `skip_empty`, skips those with an empty
 * value. Sets `is_used` on every parameter of that name. */
const Parameter *parameters_find(Parameters *parameters, const char *name, size_t length, bool skip_empty);
/* Returns the length of the parameter name that `text` starts with, or 0 if there is none. */
size_t parameter_get_name_length(const char *text);
/* Returns the length of the $$NAME that `text` starts with, including the $$, or 0 if there is none. */
size_t parameter_get_reference_length(const char *text);
/* Returns `name` without its $$ prefix, if it has one. */
const char *parameter_strip_prefix(const char *name);
/* Parses MM/DD/YYYY [HH24:MI:SS[.US]] or ISO 8601. `zone` applies if `text` has no UTC offset. */
[[nodiscard]] bool parameter_parse_instant(const char *text, const Zone *zone, Instant *instant, Error *error);
