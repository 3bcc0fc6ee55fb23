#include "consumer/sources/file/rejected_lines.h"
#include "scd/state/rejects.h"

#include <search.h>
#include <stdlib.h>

typedef struct {
    Digest key;
    int64_t last_loaded_line;
} RejectedKey;

struct RejectedLines {
    Ingestor *ingestor;
    Arena arena;
    Buffer scratch;
    int64_t *lines; /* in order */
    size_t line_count;
    void *keys; /* a search tree of RejectedKey */
};

RejectedLines *rejected_lines_open(Ingestor *ingestor, const char *stream, Error *error) {
    const Session *session = ingest_get_session(ingestor);
    RejectedLines *rejected_lines = must_calloc(1, sizeof *rejected_lines);
    rejected_lines->ingestor = ingestor;
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && rejects_read_offsets(db, &rejected_lines->arena, session->lease.state.id, stream,
                                         &rejected_lines->lines, &rejected_lines->line_count, error);
    pool_release(session->lease.pool, db);
    if (ok)
        return rejected_lines;
    rejected_lines_close(rejected_lines);
    return nullptr;
}

static void ignore_node(void *) {
}

void rejected_lines_close(RejectedLines *rejected_lines) {
    if (!rejected_lines)
        return;
    tdestroy(rejected_lines->keys, ignore_node);
    arena_free(&rejected_lines->arena);
    buffer_free(&rejected_lines->scratch);
    free(rejected_lines);
}

static int compare_lines(const void *first, const void *second) {
    int64_t one = *(const int64_t *)first, other = *(const int64_t *)second;
    return (one > other) - (one < other);
}

static bool was_rejected(const RejectedLines *rejected_lines, int64_t line) {
    return bsearch(&line, rejected_lines->lines, rejected_lines->line_count, sizeof line, compare_lines);
}

/* Returns nullptr if the row's key is invalid, or if it is not in the tree and `adds_missing_key` is false. */
static RejectedKey *find_key(RejectedLines *rejected_lines, const Change *change, bool adds_missing_key) {
    const Value *values;
    Error ignored;
    if (!change->row_schema || !ingest_extract_key(rejected_lines->ingestor, change, &values, &ignored))
        return nullptr;
    rejected_lines->scratch.size = 0;
    key_pack(&ingest_get_session(rejected_lines->ingestor)->layout->fold_options, values, &rejected_lines->scratch);
    RejectedKey search_key = {XXH3_128bits(rejected_lines->scratch.data, rejected_lines->scratch.size), 0};
    RejectedKey **found = adds_missing_key ? tsearch(arena_copy(&rejected_lines->arena, &search_key, sizeof search_key),
                                                     &rejected_lines->keys, XXH128_cmp)
                                           : tfind(&search_key, &rejected_lines->keys, XXH128_cmp);
    return found ? *found : nullptr;
}

void rejected_lines_scan_row(RejectedLines *rejected_lines, int64_t line, const Change *change) {
    bool is_rejected = was_rejected(rejected_lines, line);
    RejectedKey *key = find_key(rejected_lines, change, is_rejected);
    if (key && !is_rejected)
        key->last_loaded_line = line;
}

bool rejected_lines_should_retry(RejectedLines *rejected_lines, int64_t line, const Change *change) {
    if (!was_rejected(rejected_lines, line))
        return false;
    const RejectedKey *key = find_key(rejected_lines, change, false);
    return !key || key->last_loaded_line < line;
}
