/* FILE_SOURCE: loads files in the order of file_list.h. Each file is a stream with one partition whose offsets are line
 * numbers, so an interrupted load resumes at the stored line. */

#include "base/core/log.h"
#include "base/core/text.h"
#include "consumer/sources/file/file_identity.h"
#include "consumer/sources/file/file_sample.h"
#include "consumer/sources/file/rejected_lines.h"
#include "consumer/sources/row_loader.h"
#include "consumer/sources/row_queue.h"
#include "consumer/sources/source.h"
#include "scd/state/offsets.h"

constexpr uint64_t ROWS_BETWEEN_REPORTS = 4096;

typedef struct {
    RowLoader loader;
    Arena arena;
    MatchedFile *files;
    RejectedLines **rejected_lines; /* for each file; nullptr if it has no line to retry */
    size_t file_count;
    double total_bytes, loaded_bytes;
} FileLoad;

/* The indexes of the files that have one date. Without `file_date`, all files are one extract. */
typedef struct {
    size_t start, end;
} Extract;

/* One pass over one file. */
typedef struct {
    FileLoad *files;
    Pass pass;
    RowQueue queue;
    const MatchedFile *file;
    RejectedLines *rejected_lines;
    FileReader *reader;
    const RowSchema *reader_schema, *interned_schema;
    PartitionOffset *read_offset; /* nullptr if no offsets are stored */
    bool is_finished, is_excluded;
} FilePass;

static bool find_files(FileLoad *files, Error *error) {
    const Session *session = files->loader.session;
    ListedFile *listings;
    size_t count;
    if (!file_list_find(session->job->runtime->config, session->config, &files->arena, &listings, &count, error))
        return false;
    files->file_count = count;
    files->files = arena_array(&files->arena, MatchedFile, count);
    files->rejected_lines = arena_array(&files->arena, RejectedLines *, count);
    for (size_t i = 0; i < count; i++) {
        files->files[i].listing = listings[i];
        if (!listings[i].status.st_size)
            log_line(LOG_LEVEL_WARNING, session->config->spec.name, "%s is empty", listings[i].path);
    }
    return true;
}

static bool check_unchanged(const MatchedFile *file, Error *error) {
    struct stat now;
    const struct stat *original = &file->listing.status;
    if (stat(file->listing.path, &now) == 0 && now.st_ino == original->st_ino && now.st_size == original->st_size &&
        now.st_mtim.tv_sec == original->st_mtim.tv_sec && now.st_mtim.tv_nsec == original->st_mtim.tv_nsec)
        return true;
    error_set(error, ERROR_FATAL, "%s changed while it was being loaded", file->listing.path);
    return fail_with_hint(error,
                          "Run again when it is complete. Write files under another name, and rename them then.");
}

static bool is_dated(const RowLoader *loader) {
    return loader->session->layout->fold_options.order == ORDER_TIME;
}

/* `change` is nullptr if the row is rejected for its `read_error`. */
static bool load_row(RowLoader *loader, FilePass *file_pass, const SourceRow *row, const Change *change, Error *error) {
    const Message *message = &row->message;
    bool is_loaded = file_pass->read_offset && message->line_number < file_pass->read_offset->next_offset;
    RejectedLines *rejected_lines = file_pass->rejected_lines;
    bool is_retry = rejected_lines && change && change->row_schema &&
                    rejected_lines_should_retry(rejected_lines, message->line_number, change),
         ok = true;
    if (change && (!is_loaded || is_retry)) {
        ok = row_loader_load_row(loader, message, change, is_retry ? ORIGIN_RETRY : ORIGIN_SOURCE, error);
    } else if (!is_loaded) {
        ok = ingest_reject(loader->ingestor, message, row->read_error, error);
    }
    arena_reset(ingest_get_arena(loader->ingestor));
    if (ok && file_pass->read_offset && !is_loaded)
        file_pass->read_offset->next_offset = message->line_number + 1;
    file_pass->is_finished = ingest_is_limit_reached(loader->ingestor);
    return ok;
}

static bool validate_row(RowLoader *loader, const FilePass *file_pass, const Message *message, const Change *change,
                         Error *error) {
    if (change && !change->row_schema)
        return true;
    if (file_pass->rejected_lines && change && !is_dated(loader))
        rejected_lines_scan_row(file_pass->rejected_lines, message->line_number, change);
    bool ok = row_loader_validate_row(loader, message, change, &(bool){}, error);
    arena_reset(ingest_get_arena(loader->ingestor));
    return ok;
}

static bool intern_row_schema(RowLoader *loader, FilePass *file_pass, Change *change, Error *error) {
    if (change->row_schema && change->row_schema != file_pass->reader_schema) {
        if (!row_queue_flush(&file_pass->queue, error))
            return false;
        file_pass->reader_schema = change->row_schema;
        file_pass->interned_schema = ingest_intern_row_schema(loader->ingestor, change->row_schema, error);
        if (!file_pass->interned_schema)
            return false;
        file_pass->is_excluded = !spec_loads_record(&loader->session->config->spec, file_pass->interned_schema);
        file_pass->is_finished = file_pass->pass == PASS_VALIDATE && !loader->snapshot && !file_pass->rejected_lines &&
                                 !file_pass->is_excluded &&
                                 !ingest_has_text_dates(loader->ingestor, file_pass->interned_schema);
    }
    change->row_schema = change->row_schema && !file_pass->is_excluded ? file_pass->interned_schema : nullptr;
    return true;
}

static bool process_row(void *context, const SourceRow *row, Error *error) {
    FilePass *file_pass = context;
    FileLoad *files = file_pass->files;
    RowLoader *loader = &files->loader;
    const Change *change =
        !row->read_error || ingest_has_skipped_value(loader->ingestor, &row->change) ? &row->change : nullptr;
    if (!(file_pass->pass == PASS_VALIDATE ? validate_row(loader, file_pass, &row->message, change, error)
                                           : load_row(loader, file_pass, row, change, error)) ||
        !row_loader_finish_row(loader, error))
        return false;
    if (file_pass->pass == PASS_LOAD && loader->row_count % ROWS_BETWEEN_REPORTS == 0) {
        double read_bytes =
            file_reader_get_progress(file_pass->reader) * (double)file_pass->file->listing.status.st_size;
        job_set_backlog(loader->session->job, -1, (files->loaded_bytes + read_bytes) / files->total_bytes);
    }
    return true;
}

static bool read_rows(FilePass *file_pass, Error *error) {
    RowLoader *loader = &file_pass->files->loader;
    while (!file_pass->is_finished) {
        SourceRow row = {};
        Error read_error;
        FileReadResult result = file_reader_read_row(file_pass->reader, ingest_get_arena(loader->ingestor),
                                                     &row.message, &row.change, &read_error);
        if (result == FILE_END)
            break;
        if (result == FILE_FAILED) {
            if (!row_queue_flush(&file_pass->queue, error))
                return false;
            *error = read_error;
            error->kind = ERROR_FATAL;
            return fail_with_context(error, "%s", file_pass->file->listing.path);
        }
        row.message.timestamp = loader->extract_time;
        row.read_error = result == FILE_BAD_ROW ? &read_error : nullptr;
        /* The fields of a malformed row serve only to recognize a trailer. */
        if (row.read_error && !loader->session->config->skipped_when.value_count)
            row.change.row_schema = nullptr;
        if (!intern_row_schema(loader, file_pass, &row.change, error) || !row_queue_add(&file_pass->queue, &row, error))
            return false;
    }
    return row_queue_flush(&file_pass->queue, error);
}

/* A checksum follows the data that it covers, so corrupt rows would be loaded before it is compared. */
static bool verify_checksums(FilePass *file_pass, Error *error) {
    if (file_pass->pass != PASS_VALIDATE || !file_reader_is_compressed(file_pass->reader))
        return true;
    FileReadResult result;
    while ((result = file_reader_skip_chunk(file_pass->reader, error)) == FILE_ROW)
        if (!row_loader_tick(&file_pass->files->loader, error))
            return false;
    return result == FILE_END || fail_with_context(error, "%s", file_pass->file->listing.path);
}

static bool read_file(FileLoad *files, FilePass *file_pass, Pass pass, Error *error) {
    const DimensionConfig *config = files->loader.session->config;
    const MatchedFile *file = file_pass->file;
    if (!file->listing.status.st_size)
        return true;
    if (!check_unchanged(file, error))
        return false;
    file_pass->reader =
        file_list_open(config, ingest_get_decoder_options(files->loader.ingestor), file->listing.path, error);
    if (!file_pass->reader && error->kind == ERROR_RECORD)
        error->kind = ERROR_FATAL;
    ingest_set_file(files->loader.ingestor, file->listing.path);
    file_pass->files = files;
    file_pass->pass = pass;
    file_pass->queue = (RowQueue){.ingestor = files->loader.ingestor, .handle_row = process_row, .context = file_pass};
    bool ok = file_pass->reader && read_rows(file_pass, error) && verify_checksums(file_pass, error) &&
              check_unchanged(file, error);
    row_queue_free(&file_pass->queue);
    ingest_set_file(files->loader.ingestor, nullptr);
    file_reader_close(file_pass->reader);
    return ok;
}

static bool needs_reading(const FileLoad *files, size_t index) {
    return !files->files[index].record.next_line || files->rejected_lines[index];
}

static Extract get_extract(const FileLoad *files, size_t start) {
    Extract extract = {start, start};
    while (extract.end < files->file_count &&
           files->files[extract.end].listing.date == files->files[start].listing.date)
        extract.end++;
    return extract;
}

/* A snapshot is read entirely or not at all. Its rejects are retried only while it is the last one. */
static void plan_snapshots(FileLoad *files) {
    Instant last_date = files->loader.session->lease.state.snapshot_at;
    for (Extract extract = {}; extract.end < files->file_count;) {
        extract = get_extract(files, extract.end);
        bool is_pending = false;
        for (const MatchedFile *file = files->files + extract.start; file < files->files + extract.end; file++)
            is_pending |= !file->record.next_line || (file->record.has_rejects && file->listing.date == last_date);
        for (size_t i = extract.start; is_pending && i < extract.end; i++)
            if (files->files[i].listing.status.st_size)
                files->files[i].record.next_line = 0;
    }
}

static bool plan_retries(FileLoad *files, Error *error) {
    int64_t last_load_number = 0;
    size_t known_end = 0;
    for (size_t i = 0; i < files->file_count; i++) {
        known_end = files->files[i].is_known ? i + 1 : known_end;
        if (files->files[i].is_known && files->files[i].record.load_number > last_load_number)
            last_load_number = files->files[i].record.load_number;
    }
    for (size_t i = 0; i < files->file_count; i++) {
        const MatchedFile *file = &files->files[i];
        /* Rows without a date must not be applied after those of a later file. */
        bool is_superseded =
            !is_dated(&files->loader) && (i + 1 < known_end || file->record.load_number < last_load_number);
        if (file->record.has_rejects && !is_superseded &&
            !(files->rejected_lines[i] = rejected_lines_open(files->loader.ingestor, file->stream, error)))
            return false;
    }
    return true;
}

static bool validate_files(FileLoad *files, Extract extract, Error *error) {
    for (size_t i = extract.start; i < extract.end; i++)
        if (needs_reading(files, i) &&
            !read_file(files, &(FilePass){.file = &files->files[i], .rejected_lines = files->rejected_lines[i]},
                       PASS_VALIDATE, error))
            return false;
    return true;
}

static bool validate_extract(FileLoad *files, Extract extract, Error *error) {
    Snapshot *snapshot = files->loader.snapshot;
    if (!validate_files(files, extract, error) ||
        (snapshot && snapshot_is_stale(snapshot) &&
         !(snapshot_restart(snapshot, error) && validate_files(files, extract, error))))
        return false;
    if (!snapshot || snapshot_validate(snapshot, error))
        return true;
    if (files->loader.session->config->file_date)
        error_add_context(error, "%s", files->files[extract.start].listing.path);
    return false;
}

static bool save_record(Session *session, const MatchedFile *file, bool starts_stream, Error *error) {
    if (!session->lease.is_held || !file_identity_is_stored(session->config))
        return true;
    Db *db = dimension_lease_begin(&session->lease, error);
    bool ok = db && files_save(db, session->lease.state.id, &file->record, error) &&
              (!starts_stream || files_restart_stream(db, session->lease.state.id, file->stream, file->first_line,
                                                      file->previous_stream, error));
    return dimension_lease_commit(&session->lease, db, ok, error);
}

static bool load_file(FileLoad *files, MatchedFile *file, RejectedLines *rejected_lines, Error *error) {
    Session *session = files->loader.session;
    size_t partition_count = files->loader.snapshot ? 0 : 1;
    int64_t first_line = file->is_known ? file->record.next_line + !file->record.next_line : file->first_line;
    if ((!file->is_known && partition_count && !save_record(session, file, true, error)) ||
        !writers_set_stream(session->writers, file->stream, &first_line, partition_count, error))
        return false;
    FilePass file_pass = {.file = file,
                          .rejected_lines = rejected_lines,
                          .read_offset = partition_count ? writers_get_read_offset(session->writers, 0) : nullptr};
    if (!read_file(files, &file_pass, PASS_LOAD, error))
        return false;
    if (file_pass.read_offset) {
        file_pass.read_offset->is_at_end = true;
        file->record.next_line = file_pass.read_offset->next_offset;
    }
    files->loaded_bytes += (double)file->listing.status.st_size;
    return writers_flush(session->writers, FLUSH_ALL, error) &&
           (!partition_count || save_record(session, file, false, error));
}

/* The files are recorded last, so that an interrupted snapshot is read again. */
static bool finish_snapshot(FileLoad *files, Extract extract, Error *error) {
    Session *session = files->loader.session;
    if (!snapshot_close_absent_keys(files->loader.snapshot, error) ||
        !writers_flush(session->writers, FLUSH_ALL, error))
        return false;
    for (MatchedFile *file = files->files + extract.start; file < files->files + extract.end; file++) {
        file->record.next_line = 1;
        if (!file->is_known && !save_record(session, file, false, error))
            return false;
    }
    return true;
}

static bool load_extract(FileLoad *files, Extract extract, Error *error) {
    RowLoader *loader = &files->loader;
    const ListedFile *first_unread = nullptr;
    bool has_unloaded_file = false;
    for (size_t i = extract.end; i-- > extract.start;) {
        first_unread = needs_reading(files, i) ? &files->files[i].listing : first_unread;
        has_unloaded_file |= !files->files[i].record.next_line;
    }
    if (first_unread && !((first_unread->date == INSTANT_NONE ||
                           row_loader_start_dated_extract(loader, first_unread->date, first_unread->path, error)) &&
                          validate_extract(files, extract, error) &&
                          (!has_unloaded_file || row_loader_record_extract_time(loader, error))))
        return false;
    for (size_t i = extract.start; i < extract.end && !ingest_is_limit_reached(loader->ingestor); i++) {
        MatchedFile *file = &files->files[i];
        if (file->original)
            file->record.next_line = file->original->next_line;
        if (needs_reading(files, i) ? !load_file(files, file, files->rejected_lines[i], error)
                                    : file->is_record_changed && !save_record(loader->session, file, false, error))
            return false;
    }
    return !first_unread || !loader->snapshot || finish_snapshot(files, extract, error);
}

static bool load_files(FileLoad *files, Error *error) {
    Session *session = files->loader.session;
    bool is_snapshot = session->config->spec.is_snapshot;
    if (is_snapshot)
        plan_snapshots(files);
    else if (!plan_retries(files, error))
        return false;
    size_t loaded_count = 0;
    for (size_t i = 0; i < files->file_count; i++) {
        loaded_count += files->files[i].record.next_line > 0;
        files->total_bytes += needs_reading(files, i) ? (double)files->files[i].listing.status.st_size : 0;
    }
    for (Extract extract = {}; extract.end < files->file_count && !ingest_is_limit_reached(files->loader.ingestor);)
        if (!load_extract(files, extract = get_extract(files, extract.end), error))
            return false;
    if (loaded_count)
        log_line(LOG_LEVEL_INFO, session->config->spec.name, "%zu file%s loaded already", loaded_count,
                 loaded_count == 1 ? " was" : "s were");
    return is_snapshot || dimension_lease_write(&session->lease, error, offsets_finish_files);
}

static bool load_file_source(Ingestor *ingestor, Error *error) {
    FileLoad files = {};
    Job *job = ingest_get_session(ingestor)->job;
    job_set_backlog(job, -1, 0);
    bool ok = row_loader_open(&files.loader, ingestor, false, error) && find_files(&files, error) &&
              file_identity_resolve(&files.loader, &files.arena, files.files, files.file_count, error) &&
              load_files(&files, error);
    job_set_backlog(job, -1, -1);
    for (size_t i = 0; i < files.file_count; i++)
        rejected_lines_close(files.rejected_lines[i]);
    row_loader_close(&files.loader);
    arena_free(&files.arena);
    return ok;
}

const Source FILE_SOURCE = {"file", load_file_source, file_read_sample};
