/* Decides which of the matched files are loaded already.
 *
 * Dated rows give the same history however often they are read, so such a file is identified by its content. Undated
 * rows apply in their order of arrival, so earlier content that arrives again is a new extract: such a file is
 * identified by its path too, unless it was only moved. In both cases, a file that has grown continues after its loaded
 * lines. A file's date under `file_date` counts as part of its content. */
#pragma once

#include "consumer/sources/file/file_list.h"
#include "consumer/sources/row_loader.h"
#include "scd/state/files.h"

typedef struct {
    ListedFile listing;
    StoredFile record; /* as it is to be stored */
    const char *stream;
    bool is_known; /* an earlier run has loaded it, or begun to */
    bool is_record_changed;
    int64_t first_line;          /* of a file that is not known */
    const StoredFile *original;  /* of an undated file that repeats the one loaded just before it, or nullptr */
    const char *previous_stream; /* the one that it has grown from, or nullptr */
} MatchedFile;

/* A snapshot is read in every run, unless `file_date` tells which ones are loaded. */
static inline bool file_identity_is_stored(const DimensionConfig *config) {
    return !config->spec.is_snapshot || config->file_date;
}

/* Reads every file, and sets all members after `listing`. */
[[nodiscard]] bool file_identity_resolve(RowLoader *loader, Arena *arena, MatchedFile *files, size_t count,
                                         Error *error);
