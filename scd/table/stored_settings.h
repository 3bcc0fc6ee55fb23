/* The settings that determine what the stored history means. They are stored as a JSON object, and must not change
 * while that history is kept. */
#pragma once

#include "scd/table/layout.h"

const char *settings_to_json(Arena *arena, const Layout *layout);
/* Fails with ERROR_FATAL if a configured setting differs from the stored one. Sets `is_new_source` if a topic now
 * follows a backfill from a file or a query, and `is_incomplete` if an older format did not store some setting. */
[[nodiscard]] bool settings_check(Arena *scratch, const Layout *layout, bool *is_new_source, bool *is_incomplete,
                                  Error *error);
/* Returns the column name of `role` in the JSON `settings`, or NULL. */
const char *settings_get_role_name(Arena *arena, const char *settings, Role role);
/* Returns a copy of the JSON `settings` with another column name for `role`. */
const char *settings_set_role_name(Arena *arena, const char *settings, Role role, const char *name);

/* Returns a copy of the JSON `settings` with the fingerprint of the `mask_secret` of `spec`. */
const char *settings_set_secret(Arena *arena, const char *settings, const TableSpec *spec);
/* Fails if `settings`, which may be NULL, and `spec` both have a `mask_secret`, and those differ. */
[[nodiscard]] bool settings_check_secret(const char *settings, const TableSpec *spec, Error *error);

/* Sets the hint for a changed setting, and returns false. */
bool settings_add_hint(Error *error, bool can_migrate);
