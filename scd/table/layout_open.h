/* Creates layouts from the config and the database. Each constructor returns NULL on failure. */
#pragma once

#include "scd/table/layout.h"
#include "scd/table/plan.h"

/* For the dimension's owner. Checks the config against the stored settings, then creates, adopts or alters the table
 * for `schemas`, in one transaction. `max_surrogate_number` is the greatest sequence number that this process has
 * allocated. */
[[nodiscard]] const Layout *layout_open(Db *db, const TableSpec *spec, const DimensionState *claim,
                                        SourceSchemas schemas, int64_t max_surrogate_number, Error *error);
/* Returns the layout that layout_open would return, but writes nothing and needs no claim. Only the layout's read
 * statements are usable. `plan` lives as long as the layout. */
[[nodiscard]] const Layout *layout_open_dry_run(Db *db, const TableSpec *spec, SourceSchemas schemas, Plan *plan,
                                                Error *error);
/* For commands that query the existing table. Fails if there is no table. If tidemark has never loaded it, the layout
 * has only the key and the history columns that the config names. */
[[nodiscard]] const Layout *layout_inspect(Db *db, const TableSpec *spec, Error *error);
/* Returns the stored layout without comparing the config with the stored settings. */
[[nodiscard]] const Layout *layout_read_unchecked(Db *db, const TableSpec *spec, Error *error);
/* Accepts NULL. */
void layout_free(const Layout *layout);

/* Whether `layout` can load `schemas` without a change. If not, layout_open returns a new layout or reports the
 * error. */
bool layout_is_compatible(Db *db, const Layout *layout, SourceSchemas schemas);
