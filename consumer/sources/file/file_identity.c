#include "consumer/sources/file/file_identity.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "base/core/text.h"

constexpr size_t DIGEST_CHUNK_BYTES = 256 << 10;

typedef struct {
    RowLoader *loader;
    Arena *arena;
    bool is_dated;
    StoredFile *stored;
    size_t stored_count;
    json_t *stored_indexes; /* by a key from format_key; the newest record wins */
    int64_t load_number;
} Resolver;

typedef enum {
    BY_PATH,
    BY_STREAM,
    BY_DIGEST,
    BY_INODE,
    BY_CONTENT_AND_TIME,
    BY_CONTENT_AND_NAME,
    LOOKUP_COUNT
} RecordLookup;

static const char *format_key(Arena *arena, RecordLookup lookup, const StoredFile *file) {
    const char *slash = strrchr(file->path, '/');
    switch (lookup) {
    case BY_PATH:
        return arena_printf(arena, "p%s", file->path);
    case BY_STREAM:
        return arena_printf(arena, "s%s%s", file->digest, file->path);
    case BY_DIGEST:
        return arena_printf(arena, "d%s", file->digest);
    case BY_INODE:
        return arena_printf(arena, "i%lld", (long long)file->inode);
    case BY_CONTENT_AND_TIME:
        return arena_printf(arena, "t%s%lld", file->digest, (long long)file->modified_at_ns);
    default:
        return arena_printf(arena, "n%s%s", file->digest, slash ? slash + 1 : file->path);
    }
}

static const StoredFile *find_record(const Resolver *resolver, RecordLookup lookup, const StoredFile *file) {
    const json_t *index = json_object_get(resolver->stored_indexes, format_key(resolver->arena, lookup, file));
    return index ? &resolver->stored[json_integer_value(index)] : nullptr;
}

static bool read_records(Resolver *resolver, Error *error) {
    const Session *session = resolver->loader->session;
    if (!file_identity_is_stored(session->config) || !session->lease.state.id)
        return true;
    Db *db = pool_acquire(session->lease.pool, error);
    bool ok = db && files_read_stored(db, resolver->arena, session->lease.state.id, &resolver->stored,
                                      &resolver->stored_count, error);
    pool_release(session->lease.pool, db);
    for (size_t i = 0; ok && i < resolver->stored_count; i++) {
        for (RecordLookup lookup = 0; lookup < LOOKUP_COUNT; lookup++)
            json_object_set_new_nocheck(resolver->stored_indexes,
                                        format_key(resolver->arena, lookup, &resolver->stored[i]),
                                        json_integer((json_int_t)i));
        resolver->load_number = resolver->stored[i].load_number;
    }
    return ok;
}

static const char *format_digest(Arena *arena, const XXH3_state_t *state) {
    Digest digest = XXH3_128bits_digest(state);
    return arena_printf(arena, "%016llx%016llx", (unsigned long long)digest.high64, (unsigned long long)digest.low64);
}

static const char *format_stream(Arena *arena, const StoredFile *record) {
    return arena_printf(arena, "%s#%s", record->path, record->digest);
}

/* Continues after the lines of `previous`, which the file starts with; `last_byte` ends them. */
static void continue_after(const Resolver *resolver, MatchedFile *file, const StoredFile *previous, int last_byte,
                           int next_byte) {
    bool is_last_line_complete = last_byte == '\n' || next_byte == '\n' || next_byte == '\r';
    file->first_line = previous->next_line - (!is_last_line_complete && previous->next_line > 1);
    file->previous_stream = format_stream(resolver->arena, previous);
}

static int peek_byte(FILE *input) {
    int byte = getc(input);
    return byte == EOF ? EOF : ungetc(byte, input);
}

static bool compute_digest(const Resolver *resolver, MatchedFile *file, Error *error) {
    FILE *input = fopen(file->listing.path, "rbe");
    if (!input)
        return fail(error, ERROR_FATAL, "%s: could not open: %s", file->listing.path, strerror(errno));
    const StoredFile *previous = find_record(resolver, BY_INODE, &file->record);
    if (!previous || previous->size >= file->record.size)
        previous = find_record(resolver, BY_PATH, &file->record);
    size_t prefix_size =
        previous && previous->next_line && previous->size < file->record.size ? (size_t)previous->size : 0;
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    if (file->listing.date != INSTANT_NONE)
        XXH3_128bits_update(state, &(uint64_t){htobe64((uint64_t)file->listing.local_date)}, sizeof(uint64_t));
    Buffer chunk = {};
    buffer_extend(&chunk, DIGEST_CHUNK_BYTES);
    bool ok = true;
    for (size_t offset = 0; ok && !feof(input);) {
        size_t size =
            fread(chunk.data, 1,
                  offset < prefix_size && prefix_size - offset < chunk.size ? prefix_size - offset : chunk.size, input);
        XXH3_128bits_update(state, chunk.data, size);
        offset += size;
        if (size && offset == prefix_size && !ferror(input) &&
            strcmp(format_digest(resolver->arena, state), previous->digest) == 0)
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): fread returns at most `chunk.size`
            continue_after(resolver, file, previous, chunk.data[size - 1], peek_byte(input));
        ok = ferror(input) ? fail(error, ERROR_FATAL, "%s: could not read: %s", file->listing.path, strerror(errno))
                           : row_loader_tick(resolver->loader, error);
    }
    file->record.digest = format_digest(resolver->arena, state);
    XXH3_freeState(state);
    buffer_free(&chunk);
    fclose(input);
    return ok;
}

static bool describe_file(const Resolver *resolver, MatchedFile *file, Error *error) {
    Buffer path = {};
    text_append_escaped(&path, file->listing.path, strlen(file->listing.path));
    file->record = (StoredFile){.path = arena_strndup(resolver->arena, path.data, path.size),
                                .digest = "",
                                .size = file->listing.status.st_size,
                                .inode = (int64_t)file->listing.status.st_ino,
                                .modified_at_ns = file->listing.status.st_mtim.tv_sec * 1'000'000'000 +
                                                  file->listing.status.st_mtim.tv_nsec};
    buffer_free(&path);
    file->first_line = 1;
    return compute_digest(resolver, file, error);
}

/* Whether the files' directory was moved or copied: every path is new, and the last loaded file is among them. */
static bool is_relocated(const Resolver *resolver, const MatchedFile *files, size_t count) {
    bool has_last_loaded = false;
    for (const MatchedFile *file = files; file < files + count; file++) {
        if (find_record(resolver, BY_PATH, &file->record))
            return false;
        const StoredFile *record = find_record(resolver, BY_CONTENT_AND_NAME, &file->record);
        has_last_loaded |= record && record->load_number == resolver->load_number;
    }
    return has_last_loaded;
}

/* `precedes_known_file`: a file that sorts after this one was loaded. */
static const StoredFile *find_loaded_record(const Resolver *resolver, const StoredFile *file,
                                            bool is_directory_relocated, bool precedes_known_file) {
    const StoredFile *same_stream = find_record(resolver, BY_STREAM, file),
                     *same_path = find_record(resolver, BY_PATH, file);
    const StoredFile *same_content = find_record(resolver, BY_DIGEST, file);
    if (same_stream && (resolver->is_dated || same_stream->load_number == same_path->load_number))
        return same_stream;
    if (resolver->is_dated || !same_content)
        return same_content;
    const StoredFile *moved = find_record(resolver, BY_CONTENT_AND_TIME, file);
    if (moved && moved != same_stream && (moved->inode == file->inode || access(moved->path, F_OK) != 0))
        return moved;
    if (is_directory_relocated)
        return find_record(resolver, BY_CONTENT_AND_NAME, file);
    /* Format 1 skipped a copy without recording it. */
    return !same_path && !same_content->load_number && precedes_known_file ? same_content : nullptr;
}

static void adopt_record(const Resolver *resolver, MatchedFile *file, const StoredFile *known) {
    StoredFile *record = &file->record;
    /* Offsets and rejects stay under the path that was loaded, so an unfinished file keeps that record. */
    if (resolver->is_dated || !known->next_line || known->has_rejects)
        record->path = known->path;
    record->load_number = known->load_number;
    record->next_line = known->next_line;
    record->has_rejects = known->has_rejects;
    const StoredFile *same_path = find_record(resolver, BY_PATH, record);
    /* A file that was moved over another becomes the newest content of that path. */
    if (strcmp(record->path, known->path) != 0 && same_path && same_path->load_number >= record->load_number)
        record->load_number = same_path->load_number + 1;
    file->is_known = true;
    file->is_record_changed =
        strcmp(record->path, known->path) != 0 || !known->size != !record->size ||
        (!resolver->is_dated && (record->inode != known->inode || record->modified_at_ns != known->modified_at_ns));
}

/* The table is at that file's last row already; its earlier rows would open false versions. */
static void skip_duplicate(MatchedFile *file, const StoredFile *original) {
    file->original = original;
    file->record.next_line = 1;
    file->is_known = file->is_record_changed = true;
}

static void classify_files(Resolver *resolver, MatchedFile *files, size_t count) {
    bool is_directory_relocated = !resolver->is_dated && is_relocated(resolver, files, count),
         precedes_known_file = false;
    for (size_t i = count; i-- > 0;) {
        const StoredFile *known =
            find_loaded_record(resolver, &files[i].record, is_directory_relocated, precedes_known_file);
        if (known)
            adopt_record(resolver, &files[i], known);
        precedes_known_file |= known != nullptr;
        if (files[i].record.load_number > resolver->load_number)
            resolver->load_number = files[i].record.load_number;
    }
    json_t *seen_digests = json_object();
    const StoredFile *last_loaded = resolver->stored_count ? &resolver->stored[resolver->stored_count - 1] : nullptr;
    if (last_loaded && (!last_loaded->next_line || last_loaded->has_rejects || !last_loaded->load_number))
        last_loaded = nullptr;
    for (MatchedFile *file = files; file < files + count; file++) {
        bool has_content_identity = resolver->is_dated || resolver->loader->session->config->spec.is_snapshot;
        if (has_content_identity && json_object_get(seen_digests, file->record.digest))
            *file = (MatchedFile){.listing = {.path = file->listing.path, .date = file->listing.date},
                                  .record = {.path = file->record.path, .digest = file->record.digest, .next_line = 1},
                                  .is_known = true};
        json_object_set_new(seen_digests, file->record.digest, json_null());
        if (!file->is_known) {
            file->record.load_number = ++resolver->load_number;
            if (last_loaded && strcmp(last_loaded->digest, file->record.digest) == 0)
                skip_duplicate(file, last_loaded);
            else
                last_loaded = &file->record;
        }
        file->stream = format_stream(resolver->arena, &file->record);
    }
    json_decref(seen_digests);
}

bool file_identity_resolve(RowLoader *loader, Arena *arena, MatchedFile *files, size_t count, Error *error) {
    Resolver resolver = {.loader = loader,
                         .arena = arena,
                         .is_dated = spec_has_dated_events(&loader->session->config->spec) ||
                                     loader->session->config->file_date,
                         .stored_indexes = json_object()};
    bool ok = read_records(&resolver, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = describe_file(&resolver, &files[i], error);
    if (ok)
        classify_files(&resolver, files, count);
    json_decref(resolver.stored_indexes);
    return ok;
}
