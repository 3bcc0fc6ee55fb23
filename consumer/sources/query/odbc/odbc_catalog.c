#include "consumer/sources/query/odbc/odbc_catalog.h"

#include <ctype.h>

#include "consumer/sources/query/odbc/odbc_session.h"

/* The columns of the result of SQLPrimaryKeys. */
enum { KEY_COLUMN_NAME = 4 };

/* `name` loses the quotes of any dialect. Returns nullptr if it is empty. */
static char *unquote(Arena *arena, const char *name, size_t length) {
    size_t quote_count = length > 2 && strchr("\"`[", *name);
    return length ? arena_strndup(arena, name + quote_count, length - 2 * quote_count) : nullptr;
}

static void select_key_columns(const OdbcSession *session, Arena *arena, char *schema, char *table,
                               StringList *columns) {
    char *catalog = session->profile->is_mariadb ? schema : nullptr;
    schema = catalog ? nullptr : schema;
    char name[1024];
    bool ok = SQL_SUCCEEDED(SQLPrimaryKeys(session->statement, (SQLCHAR *)catalog, catalog ? SQL_NTS : 0,
                                           (SQLCHAR *)schema, schema ? SQL_NTS : 0, (SQLCHAR *)table, SQL_NTS));
    while (ok && SQL_SUCCEEDED(SQLFetch(session->statement)) &&
           SQLGetData(session->statement, KEY_COLUMN_NAME, SQL_C_CHAR, name, sizeof name, &(SQLLEN){}) == SQL_SUCCESS)
        arena_append(arena, columns->items, columns->count, arena_strdup(arena, name));
    SQLFreeStmt(session->statement, SQL_CLOSE);
}

static char *convert_to_upper_case(char *text) {
    for (char *character = text; character && *character; character++)
        *character = (char)toupper((unsigned char)*character);
    return text;
}

bool odbc_catalog_read_primary_key(Arena *arena, const char *connection_string, const char *table, StringList *columns,
                                   Error *error) {
    *columns = (StringList){};
    OdbcSession session = {};
    const OdbcProfile *profile = odbc_profile_find(arena, connection_string, &connection_string, error);
    bool ok = profile && odbc_session_open(&session, profile, connection_string, error);
    const char *dot = strrchr(table, '.'), *last_part = dot ? dot + 1 : table;
    char *schema = unquote(arena, table, dot ? (size_t)(dot - table) : 0),
         *name = unquote(arena, last_part, strlen(last_part));
    if (ok && name)
        select_key_columns(&session, arena, schema, name, columns);
    /* Oracle and Db2 store unquoted names in upper case. */
    if (ok && name && !columns->count)
        select_key_columns(&session, arena, convert_to_upper_case(schema), convert_to_upper_case(name), columns);
    odbc_session_close(&session);
    return ok;
}
