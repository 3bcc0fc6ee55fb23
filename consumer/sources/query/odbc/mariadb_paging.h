/* MariaDB's driver before 3.1.17, which Debian 12 has, holds an entire result in memory. To bound that, the server
 * copies the result to a temporary table of the session, which is read in pages. */
#pragma once

#include "consumer/sources/query/odbc/odbc_session.h"

/* Zero-initialize it. */
typedef struct {

    size_t page_size, row_count, byte_count; /* the counts are of the current page */
    OdbcParameter limit;
} MariadbPaging;

bool mariadb_paging_is_needed(const OdbcSession *session);
/* Runs `statement` into the temporary table, and selects the first page. */
[[nodiscard]] bool mariadb_paging_start(MariadbPaging *paging, OdbcSession *session, const OdbcStatement *statement,
                                        Error *error);
/* Fetches the next row, from the next page if necessary. The caller adds the row's size to `byte_count`. */
[[nodiscard]] bool mariadb_paging_fetch(MariadbPaging *paging, OdbcSession *session, bool *has_row, Error *error);
