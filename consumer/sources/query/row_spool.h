/* Keeps a query's rows in an unnamed file in $TMPDIR, so that a second pass reads the same rows in the same order.
 * The file is encrypted with a key that exists only in memory, because the rows are not masked yet. */
#pragma once

#include <openssl/types.h>
#include <stdio.h>

#include "base/value/value.h"

/* Zero-initialize it. */
typedef struct {
    FILE *file;
    EVP_CIPHER_CTX *cipher;
    Buffer record, values;
} RowSpool;

[[nodiscard]] bool row_spool_open(RowSpool *spool, Error *error);
void row_spool_close(RowSpool *spool);
[[nodiscard]] bool row_spool_write(RowSpool *spool, const Value *values, size_t count, Error *error);
/* Call it after the last write. */
[[nodiscard]] bool row_spool_rewind(RowSpool *spool, Error *error);
/* Sets `values` to the next row, which is valid until the next call, or to nullptr after the last one. */
[[nodiscard]] bool row_spool_read(RowSpool *spool, Value **values, Error *error);
