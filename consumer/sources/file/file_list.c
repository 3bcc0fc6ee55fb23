#include "consumer/sources/file/file_list.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>

#include "base/time/path_date.h"

/* A date in the name of the config's own directory is not the date of an extract. */
static const char *strip_config_directory(const Config *config, const char *path) {
    const char *slash = config->path ? strrchr(config->path, '/') : nullptr;
    size_t length = slash ? (size_t)(slash + 1 - config->path) : 0;
    return length && strncmp(path, config->path, length) == 0 ? path + length : path;
}

static bool read_date(const Config *config, const DimensionConfig *dimension, ListedFile *file, Error *error) {
    ParsedTimestamp date;
    if (!path_date_find(strip_config_directory(config, file->path), dimension->file_date, &date, error))
        return false;
    file->local_date = (Instant)date.local_time;
    file->date = (Instant)timestamp_to_utc(&date, dimension->spec.parse_options.zone);
    if (file->date <= instant_now() + DAY || dimension->applies_future_events)
        return true;
    error_set(error, ERROR_FATAL, "its date, %s, is in the future", instant_format(file->date).text);
    return fail_with_hint(error, "Correct `file_date` or the name. If future dates are intended, set `future: apply`.");
}

static bool describe_file(const Config *config, const DimensionConfig *dimension, ListedFile *file, Error *error) {
    if (stat(file->path, &file->status) != 0) {
        error_set(error, ERROR_FATAL, "%s: %s", file->path,
                  errno == ENOENT ? "there is no such file" : strerror(errno));
        return fail_with_hint(error, "Check `file`. A relative path is resolved against the config's directory.");
    }
    if (!S_ISREG(file->status.st_mode)) {
        error_set(error, ERROR_FATAL, "%s is not a regular file", file->path);
        return fail_with_hint(error,
                              "For a directory, name its files with a glob such as *.csv. Save a pipe's output first.");
    }
    return !dimension->file_date || read_date(config, dimension, file, error) ||
           fail_with_context(error, "%s", file->path);
}

static int compare_files(const void *first, const void *second) {
    const ListedFile *one = first, *other = second;
    return one->date != other->date ? (one->date > other->date) - (one->date < other->date)
                                    : strcmp(one->path, other->path);
}

bool file_list_find(const Config *config, const DimensionConfig *dimension, Arena *arena, ListedFile **files,
                    size_t *count, Error *error) {
    struct stat status;
    glob_t matches = {};
    bool is_literal = stat(dimension->file, &status) == 0;
    bool ok = is_literal || glob(dimension->file, GLOB_NOCHECK | GLOB_NOSORT, nullptr, &matches) == 0 ||
              fail(error, ERROR_FATAL, "cannot list %s", dimension->file);
    *count = is_literal ? 1 : matches.gl_pathc;
    *files = arena_array(arena, ListedFile, *count);
    for (size_t i = 0; ok && i < *count; i++) {
        (*files)[i] = (ListedFile){.path = is_literal ? dimension->file : arena_strdup(arena, matches.gl_pathv[i]),
                                   .date = INSTANT_NONE};
        ok = describe_file(config, dimension, &(*files)[i], error);
    }
    globfree(&matches);
    if (ok)
        qsort(*files, *count, sizeof **files, compare_files);
    return ok;
}
