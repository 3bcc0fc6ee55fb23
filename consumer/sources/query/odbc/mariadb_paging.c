#include "consumer/sources/query/odbc/mariadb_paging.h"

constexpr size_t FIRST_PAGE_SIZE = 16;
constexpr size_t TARGET_PAGE_BYTES = 1 << 20;
constexpr size_t MAX_PAGE_SIZE = 8192;

bool mariadb_paging_is_needed(const OdbcSession *session) {
    char version[32] = ""; /* zero-padded, as in 03.01.0015 */
    return session->profile->is_mariadb &&
           SQL_SUCCEEDED(SQLGetInfo(session->connection, SQL_DRIVER_VER, version, sizeof version, &(SQLSMALLINT){})) &&
           strcmp(version, "03.01.0017") < 0;
}

/* HANDLER continues a scan, in which a MyISAM table has the order of insertion, so no index is needed. */
static bool select_page(MariadbPaging *paging, OdbcSession *session, size_t page_size, Error *error) {
    *paging = (MariadbPaging){.page_size = page_size};
    /* Without a parameter, the driver would assume that the statement has no result. */
    OdbcStatement statement = {"handler tidemark_result read next limit ?", &paging->limit, 1};
    paging->limit = (OdbcParameter){.is_integer = true, .value = (int64_t)page_size};
    return odbc_session_execute(session, &statement, error);
}

bool mariadb_paging_start(MariadbPaging *paging, OdbcSession *session, const OdbcStatement *statement, Error *error) {
    Buffer sql = {};
    buffer_printf(&sql, "create temporary table tidemark_result engine = MyISAM as %s", statement->sql);
    OdbcStatement copy = {buffer_get_cstring(&sql), statement->parameters, statement->parameter_count};
    /* Under a stricter isolation level, the copy would lock the rows that it reads. */
    bool ok = odbc_session_run(session, "set session transaction isolation level read committed", error) &&
              odbc_session_execute(session, &copy, error) &&
              odbc_session_run(session, "handler tidemark_result open", error) &&
              select_page(paging, session, FIRST_PAGE_SIZE, error);
    buffer_free(&sql);
    return ok;
}

static size_t choose_page_size(const MariadbPaging *paging) {
    size_t size = TARGET_PAGE_BYTES / (paging->byte_count / paging->row_count + 1) + 1;
    size_t limit = paging->page_size * 2 < MAX_PAGE_SIZE ? paging->page_size * 2 : MAX_PAGE_SIZE;
    return size < limit ? size : limit;
}

bool mariadb_paging_fetch(MariadbPaging *paging, OdbcSession *session, bool *has_row, Error *error) {
    if (paging->row_count == paging->page_size && !select_page(paging, session, choose_page_size(paging), error))
        return false;
    paging->row_count++;
    return odbc_session_fetch(session, has_row, error);
}
