/* The files that a dimension has loaded. Each is a stream of offsets and rejects, named PATH#DIGEST. */
#pragma once

#include "scd/postgres/db.h"

typedef struct {
    const char *path, *digest;
    int64_t load_number; /* 0 for a file that was loaded under format 1, which also stored no size, inode or
                            modification time */
    int64_t size, inode, modified_at_ns;
    int64_t next_line; /* 0 until the file is loaded completely */
    bool has_rejects;
} StoredFile;

/* Returns the files in ascending order of `load_number`. */
[[nodiscard]] bool files_read_stored(Db *db, Arena *arena, int32_t dimension_id, StoredFile **files, size_t *count,
                                     Error *error);

/* The remaining functions must run in the owner's transaction. */
[[nodiscard]] bool files_save(Db *db, int32_t dimension_id, const StoredFile *file, Error *error);
/* Makes every writer read `stream` from `first_line`. Unless `previous_stream` is NULL, its rejects from earlier lines
 * move to `stream`. */
[[nodiscard]] bool files_restart_stream(Db *db, int32_t dimension_id, const char *stream, int64_t first_line,
                                        const char *previous_stream, Error *error);
[[nodiscard]] bool files_delete_all(Db *db, const char *dimension_name, Error *error);
