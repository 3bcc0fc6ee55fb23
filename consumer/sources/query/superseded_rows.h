/* Orders the undated rows of a query by its integer variable.
 *
 * Undated rows apply as they arrive, and each read starts below the variable's value. If the source lists several
 * states of a key, reading the earlier ones again would open false versions. Of a key's rows that are not above the
 * value that was loaded before, only the last is therefore loaded. */
#pragma once

#include "consumer/pipeline/ingest.h"

typedef struct SupersededRows SupersededRows;

/* `loaded_value` is the variable's value before this read, or INSTANT_NONE. */
[[nodiscard]] SupersededRows *superseded_rows_open(Ingestor *ingestor, const VariableConfig *variable,
                                                   int64_t loaded_value, Error *error);
/* Accepts nullptr. */
void superseded_rows_close(SupersededRows *rows);

/* Call it for each row of the first pass. `index` counts the rows from 0. */
void superseded_rows_add(SupersededRows *rows, size_t index, const Change *change);
/* Call it after the first pass. Fails if a new row follows a row of its key with a greater value. */
[[nodiscard]] bool superseded_rows_resolve(SupersededRows *rows, Error *error);
bool superseded_rows_contains(const SupersededRows *rows, size_t index);
