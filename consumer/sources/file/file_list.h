/* Finds the files of a dimension, and opens them with its settings. */
#pragma once

#include <sys/stat.h>

#include "consumer/config/config.h"

typedef struct {
    const char *path;
    struct stat status;
    Instant date;       /* by `file_date`; otherwise INSTANT_NONE */
    Instant local_date; /* the same as it is written, which does not depend on `timezone` */
} ListedFile;

/* Returns at least one file, in the order of their dates and then their paths. Fails with ERROR_FATAL. */
[[nodiscard]] bool file_list_find(const Config *config, const DimensionConfig *dimension, Arena *arena,
                                  ListedFile **files, size_t *count, Error *error);

[[nodiscard]] static inline FileReader *file_list_open(const DimensionConfig *dimension, const DecoderOptions *decoding,
                                                       const char *path, Error *error) {
    return file_reader_open(path, &(FileOptions){decoding, &dimension->csv, &dimension->fixed_width}, error);
}
