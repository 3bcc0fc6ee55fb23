#include "scd/state/files.h"

static const char SQL_FILES_READ[] = {
#embed "sql/files_read.sql" suffix(, 0)
};
static const char SQL_FILES_SAVE[] = {
#embed "sql/files_save.sql" suffix(, 0)
};
static const char SQL_FILES_RESTART_STREAM[] = {
#embed "sql/files_restart_stream.sql" suffix(, 0)
};

bool files_read_stored(Db *db, Arena *arena, int32_t dimension_id, StoredFile **files, size_t *count, Error *error) {
    SCOPED_RESULT rows = db_query(db, error, SQL_FILES_READ, db_number(dimension_id));
    *count = (size_t)PQntuples(rows);
    *files = arena_array(arena, StoredFile, *count);
    for (int i = 0; i < PQntuples(rows); i++)
        (*files)[i] =
            (StoredFile){db_get_text(arena, rows, i, 0), db_get_text(arena, rows, i, 1), db_get_number(rows, i, 2),
                         db_get_number(rows, i, 3),      db_get_number(rows, i, 4),      db_get_number(rows, i, 5),
                         db_get_number(rows, i, 6),      db_get_bool(rows, i, 7)};
    return rows;
}

bool files_save(Db *db, int32_t dimension_id, const StoredFile *file, Error *error) {
    return db_command(db, error, SQL_FILES_SAVE, db_number(dimension_id), file->path, file->digest,
                      db_number(file->load_number), db_number(file->size), db_number(file->inode),
                      db_number(file->modified_at_ns), db_number(file->next_line));
}

bool files_restart_stream(Db *db, int32_t dimension_id, const char *stream, int64_t first_line,
                          const char *previous_stream, Error *error) {
    return db_command(db, error, SQL_FILES_RESTART_STREAM, db_number(dimension_id), stream, db_number(first_line),
                      previous_stream);
}

bool files_delete_all(Db *db, const char *dimension_name, Error *error) {
    return db_command(db, error, "delete from tidemark.state_files where dimension = $1", dimension_name);
}
