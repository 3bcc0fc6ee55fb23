/* Adds the fields of a dimension's `metadata` columns to its rows, and to its message keys if the dimension's key has
 * them. They replace source fields of the same name, and expressions can read them. */
#pragma once

#include "consumer/config/config.h"

typedef struct ExtendedSchema ExtendedSchema;

/* Set `config` and `run_id`, and zero-initialize the rest. */
typedef struct {
    const DimensionConfig *config;
    int64_t run_id;
    const char *stream_name; /* the topic or the path of the file that is being read */
    Arena arena;
    ExtendedSchema *schemas;
} MetadataAppender;

/* Whether metadata_extend_row needs the decoded message key. */
bool metadata_reads_key(const DimensionConfig *config);
/* Returns the schema that metadata_extend_row gives a row of a file or query. */
const RowSchema *metadata_extend_schema(MetadataAppender *appender, const RowSchema *row_schema);
/* `key` may be nullptr. Fails with ERROR_CONFIG if the key or the `source` block lacks a field that a column names. */
[[nodiscard]] bool metadata_extend_row(MetadataAppender *appender, const Message *message, const Change *key,
                                       Arena *arena, Change *change, Error *error);
[[nodiscard]] bool metadata_extend_key(MetadataAppender *appender, const Message *message, Arena *arena, Change *key,
                                       Error *error);
