/* What particular ODBC drivers need in order to stream their results and to return them exactly. */
#pragma once

#include "consumer/config/config.h"

typedef struct {
    const char *library;             /* a part of the name of the driver's file */
    const Setting *attributes;       /* defaults for the connection string; ends with a nullptr name */
    const char *setup_statement;     /* or nullptr */
    const char *read_only_statement; /* or nullptr */
    bool is_utf8;                    /* its narrow functions use UTF-8 in any locale, so UTF-16 is not needed */
    bool is_sqlite, is_mariadb;
} OdbcProfile;

/* Finds the driver's file through odbc.ini and odbcinst.ini. Sets `connection_string` to `text` with the profile's
 * attributes added. Fails with ERROR_CONFIG. */
[[nodiscard]] const OdbcProfile *odbc_profile_find(Arena *arena, const char *text, const char **connection_string,
                                                   Error *error);
