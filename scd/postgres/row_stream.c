#include "scd/postgres/row_stream.h"

#include <assert.h>

constexpr size_t COPY_HEADER_BYTES = 19;
constexpr int COPY_DONE = -1; /* a result of PQgetCopyData */

/* Returns false if `data` is the trailer. */
static bool parse_row(const uint8_t *data, Value *values, size_t column_count) {
    if (load_int16(data) < 0)
        return false;
    assert((size_t)load_int16(data) == column_count);
    data += sizeof(int16_t);
    for (size_t i = 0; i < column_count; i++) {
        int32_t size = load_int32(data);
        data += sizeof size;
        values[i] = size < 0 ? NULL_VALUE : (Value){data, size};
        data += size < 0 ? 0 : size;
    }
    return true;
}

bool db_stream_rows(Db *db, const char *select, RowVisitor *visit, void *context, Error *error) {
    Buffer sql = {};
    buffer_printf(&sql, "copy (%s) to stdout (format binary)", select);
    SCOPED_RESULT description = db_check_result(db, PQexec(db, buffer_get_cstring(&sql)), error);
    buffer_free(&sql);
    if (!description)
        return false;
    Value values[PQnfields(description)];
    char *message;
    int size;
    /* The server sends one message for each row, and the file header at the start of the first. */
    for (size_t offset = COPY_HEADER_BYTES; (size = PQgetCopyData(db, &message, false)) > 0; offset = 0) {
        bool ok =
            !parse_row((const uint8_t *)message + offset, values, COUNT_OF(values)) || visit(context, values, error);
        PQfreemem(message);
        if (!ok)
            return false;
    }
    return size == COPY_DONE ? db_finish_command(db, nullptr, error)
                             : db_clear_result(db_check_result(db, nullptr, error));
}
