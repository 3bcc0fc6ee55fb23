#include "consumer/sources/query/odbc/odbc_columns.h"

#include <strings.h>

#include "base/core/text.h"
#include "base/value/binary.h"
#include "consumer/sources/query/query_text.h"

/* The types of Microsoft's driver that ODBC lacks. */
constexpr SQLSMALLINT SQL_SERVER_TIME = -154;
constexpr SQLSMALLINT SQL_SERVER_DATETIMEOFFSET = -155;

constexpr size_t MAX_NAME_LENGTH = 1024;
constexpr size_t FIRST_CHUNK_BYTES = 4096;
constexpr size_t MAX_VALUE_MIB = 512;

static bool has_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static TypeKind map_type(SQLSMALLINT sql_type, bool is_unsigned) {
    switch (sql_type) {
    case SQL_BIT:
        return TYPE_BOOL;
    case SQL_TINYINT:
        return TYPE_INT2;
    case SQL_SMALLINT:
        return is_unsigned ? TYPE_INT4 : TYPE_INT2;
    case SQL_INTEGER:
        return is_unsigned ? TYPE_INT8 : TYPE_INT4;
    case SQL_BIGINT:
        return is_unsigned ? TYPE_NUMERIC : TYPE_INT8;
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        return TYPE_NUMERIC;
    case SQL_REAL:
        return TYPE_FLOAT4;
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return TYPE_FLOAT8;
    case SQL_TYPE_DATE:
        return TYPE_DATE;
    case SQL_TYPE_TIME:
    case SQL_SERVER_TIME:
        return TYPE_TIME;
    case SQL_TYPE_TIMESTAMP:
        return TYPE_TIMESTAMP;
    case SQL_SERVER_DATETIMEOFFSET:
        return TYPE_TIMESTAMPTZ;
    case SQL_GUID:
        return TYPE_UUID;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return TYPE_BYTEA;
    default:
        return TYPE_TEXT;
    }
}

static TypeKind choose_kind(const OdbcSession *session, SQLUSMALLINT number, SQLSMALLINT sql_type) {
    char type_name[64] = "";
    SQLLEN is_unsigned = false;
    SQLColAttribute(session->statement, number, SQL_DESC_TYPE_NAME, type_name, sizeof type_name, &(SQLSMALLINT){},
                    nullptr);
    SQLColAttribute(session->statement, number, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &is_unsigned);
    /* Oracle's driver describes a NUMBER without a precision as floating point, and SQLite's does so for any decimal.
     */
    if (has_prefix(type_name, "number") || has_prefix(type_name, "numeric") || has_prefix(type_name, "decimal"))
        return TYPE_NUMERIC;
    TypeKind kind = map_type(sql_type, is_unsigned && !session->profile->is_sqlite);
    return session->profile->is_sqlite && type_kind_is_integer(kind) ? TYPE_INT8 : kind;
}

/* Text is exact for decimals, and shows an invalid date that a driver's conversion would replace. */
static SQLSMALLINT choose_c_type(const OdbcProfile *profile, TypeKind kind) {
    if (kind == TYPE_BYTEA)
        return SQL_C_BINARY;
    /* In SQLite, any column can hold text, which these conversions would turn into 0 or NULL. */
    if (!profile->is_sqlite) {
        if (kind == TYPE_BOOL)
            return SQL_C_BIT;
        if (type_kind_is_integer(kind))
            return SQL_C_SBIGINT;
        if (type_kind_is_float(kind))
            return SQL_C_DOUBLE;
    }
    return kind == TYPE_TEXT && !profile->is_utf8 ? SQL_C_WCHAR : SQL_C_CHAR;
}

static bool describe_column(OdbcColumns *columns, const OdbcSession *session, OdbcColumn *column, Field *field,
                            Error *error) {
    SQLWCHAR name[MAX_NAME_LENGTH] = {};
    SQLSMALLINT length = 0, sql_type = 0, unused;
    SQLULEN size;
    bool is_utf8 = session->profile->is_utf8;
    SQLRETURN status = is_utf8 ? SQLDescribeCol(session->statement, column->number, (SQLCHAR *)name, MAX_NAME_LENGTH,
                                                &length, &sql_type, &size, &unused, &unused)
                               : SQLDescribeColW(session->statement, column->number, name, MAX_NAME_LENGTH, &length,
                                                 &sql_type, &size, &unused, &unused);
    if (!odbc_session_check(session, status, error))
        return false;
    Bytes text = is_utf8
                     ? bytes_from_cstring((const char *)name)
                     : odbc_decode_utf16(&columns->arena, name, (size_t)length < MAX_NAME_LENGTH ? (size_t)length : 0);
    if (!text.size || !text_is_valid_utf8_without_nul(text.data, text.size)) {
        error_set(error, ERROR_CONFIG, "column %d of the query has no valid name", column->number);
        return fail_with_hint(error, "Name it with AS.");
    }
    *field = (Field){.name = arena_strndup(&columns->arena, text.data, text.size),
                     .type = {.kind = choose_kind(session, column->number, sql_type)}};
    column->c_type = choose_c_type(session->profile, field->type.kind);
    column->is_padded = (sql_type == SQL_CHAR || sql_type == SQL_WCHAR) && !session->profile->is_sqlite;
    return true;
}

bool odbc_columns_describe(OdbcColumns *columns, const OdbcSession *session, Error *error) {
    SQLSMALLINT total_count = 0;
    if (!odbc_session_check(session, SQLNumResultCols(session->statement, &total_count), error))
        return false;
    if (total_count <= 0)
        return query_text_report_no_columns(error);
    size_t count = (size_t)total_count;
    Field *fields = arena_array(&columns->arena, Field, count);
    columns->columns = arena_array(&columns->arena, OdbcColumn, count);
    columns->row_schema = (RowSchema){.fields = fields, .field_count = count};
    if (!session->profile->is_sqlite)
        columns->parse_options = (ParseOptions){};
    for (size_t i = 0; i < count; i++) {
        columns->columns[i].number = (SQLUSMALLINT)(i + 1);
        if (!describe_column(columns, session, &columns->columns[i], &fields[i], error))
            return false;
    }
    return true;
}

void odbc_columns_free(OdbcColumns *columns) {
    arena_free(&columns->arena);
    buffer_free(&columns->data);
}

/* Reads the value in parts until the driver reports that none is left. */
static bool read_data(const OdbcSession *session, const OdbcColumn *column, Buffer *data, bool *is_null, Error *error) {
    size_t terminator_size = column->c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : column->c_type == SQL_C_CHAR;
    data->size = 0;
    *is_null = false;
    for (size_t capacity = FIRST_CHUNK_BYTES; data->size <= MAX_VALUE_MIB << 20; capacity = data->size) {
        size_t start = data->size;
        SQLLEN size = 0;
        SQLRETURN status =
            SQLGetData(session->statement, column->number, column->c_type,
                       buffer_extend(data, capacity + terminator_size), (SQLLEN)(capacity + terminator_size), &size);
        data->size = start;
        if (status == SQL_NO_DATA)
            return true;
        if (!odbc_session_check(session, status, error))
            return false;
        *is_null = size == SQL_NULL_DATA;
        bool is_truncated = size == SQL_NO_TOTAL || size > (SQLLEN)capacity;
        data->size += is_truncated ? capacity : *is_null ? 0 : (size_t)size;
        if (!is_truncated)
            return true;
    }
    error_set(error, ERROR_FATAL, "a value exceeds the limit of %zu MiB", MAX_VALUE_MIB);
    return fail_with_hint(error, "Leave the column or the row out of the query.");
}

static Value convert_text(const OdbcColumns *columns, const OdbcColumn *column, Arena *arena, Bytes data) {
    Bytes text = column->c_type == SQL_C_WCHAR
                     ? odbc_decode_utf16(arena, (const SQLWCHAR *)data.data, data.size / sizeof(SQLWCHAR))
                     : (Bytes){arena_copy(arena, data.data, data.size), data.size};
    if (!text.data || !text_is_valid_utf8_without_nul(text.data, text.size)) {
        if (!text.data || !columns->replaces_invalid_text)
            return value_make_invalid("the text has a NUL or is not valid Unicode; `bad_text: mend` replaces a NUL");
        Buffer sanitized = {};
        text_sanitize_utf8(&sanitized, text.data, text.size);
        text = buffer_move_to_arena(&sanitized, arena);
    }
    return column->is_padded ? value_trim_padding(value_from_bytes(text)) : value_from_bytes(text);
}

static Value parse_value(const OdbcColumns *columns, Type type, Arena *arena, Bytes text) {
    Error cause;
    Value value;
    /* A driver may format numbers for a locale, and 1,500 must not be read as 1500. */
    if (type_kind_is_number(type.kind) && memchr(text.data, ',', text.size))
        error_set(&cause, ERROR_RECORD,
                  "the number \"%s\" has a comma; set the source's session to use a decimal point",
                  text_truncate_for_message(text.data, text.size).text);
    else if (value_convert(arena, (Type){.kind = TYPE_TEXT}, value_from_bytes(text), type, &columns->parse_options,
                           &value, &cause))
        return value;
    return value_make_invalid(arena_strdup(arena, cause.message));
}

static Value convert_data(const OdbcColumns *columns, size_t index, Arena *arena) {
    const OdbcColumn *column = &columns->columns[index];
    Type type = columns->row_schema.fields[index].type;
    Bytes data = {columns->data.data, columns->data.size};
    if (column->c_type == SQL_C_BINARY)
        return value_copy(arena, value_from_bytes(data));
    if (column->c_type == SQL_C_SBIGINT) {
        int64_t number;
        memcpy(&number, data.data, sizeof number);
        Error cause;
        Value value;
        return value_from_integer(arena, number, type.kind, &value, &cause)
                   ? value
                   : value_make_invalid(arena_strdup(arena, cause.message));
    }
    if (column->c_type == SQL_C_BIT)
        return (Value){arena_copy(arena, &(uint8_t){*data.data != 0}, 1), 1};
    if (column->c_type == SQL_C_DOUBLE) {
        double number;
        memcpy(&number, data.data, sizeof number);
        return value_from_float(arena, number, type.kind);
    }
    return type.kind == TYPE_TEXT ? convert_text(columns, column, arena, data)
                                  : parse_value(columns, type, arena, data);
}

bool odbc_columns_read_row(OdbcColumns *columns, const OdbcSession *session, Arena *arena, Value *values,
                           Error *error) {
    for (size_t i = 0; i < columns->row_schema.field_count; i++) {
        bool is_null;
        if (!read_data(session, &columns->columns[i], &columns->data, &is_null, error))
            return fail_with_context(error, "field \"%s\"", columns->row_schema.fields[i].name);
        values[i] = is_null ? NULL_VALUE : convert_data(columns, i, arena);
    }
    return true;
}
