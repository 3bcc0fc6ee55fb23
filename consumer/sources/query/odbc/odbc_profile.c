#include "consumer/sources/query/odbc/odbc_profile.h"

#include <limits.h>
#include <odbcinst.h>

#include "consumer/config/odbc_string.h"

#define ATTRIBUTES(...) .attributes = ((const Setting[]){__VA_ARGS__ __VA_OPT__(, ){}})

static const OdbcProfile PROFILES[] = {
    /* NO_CACHE makes version 3.1.17 and later stream. For earlier ones, see mariadb_paging.h. */
    {"maodbc", ATTRIBUTES({"NO_CACHE", "1"}, {"FORWARDONLY", "1"}),
     .setup_statement =
         "set character_set_client = utf8mb4, character_set_connection = utf8mb4, character_set_results = utf8mb4",
     .read_only_statement = "set session transaction read only", .is_utf8 = true, .is_mariadb = true},
    /* Without NoCreat, a wrong path would create a database. */
    {"sqlite3odbc", ATTRIBUTES({"StepAPI", "1"}, {"NoCreat", "1"}), .read_only_statement = "pragma query_only = on",
     .is_utf8 = true, .is_sqlite = true},
    {"psqlodbc", ATTRIBUTES({"UseDeclareFetch", "1"}, {"Fetch", "1000"}, {"BoolsAsChar", "0"})},
    {"", ATTRIBUTES()},
};

/* Returns `section` itself if the file has no such entry: a driver may be named by its path. */
static const char *read_driver_entry(Arena *arena, const char *section, const char *file) {
    char value[PATH_MAX] = "";
    SQLGetPrivateProfileString(section, "Driver", "", value, sizeof value, file);
    return *value ? arena_strdup(arena, value) : section;
}

const OdbcProfile *odbc_profile_find(Arena *arena, const char *text, const char **connection_string, Error *error) {
    OdbcAttributes attributes;
    if (!odbc_string_parse(arena, text, &attributes, error))
        return nullptr;
    const char *driver = odbc_string_find(&attributes, "DRIVER"), *dsn = odbc_string_find(&attributes, "DSN");
    if (!driver && dsn)
        driver = read_driver_entry(arena, dsn, "odbc.ini");
    const char *library = driver ? read_driver_entry(arena, driver, "odbcinst.ini") : "";
    const OdbcProfile *profile = PROFILES;
    while (!strstr(library, profile->library))
        profile++;
    for (const Setting *attribute = profile->attributes; attribute->name; attribute++)
        if (!odbc_string_find(&attributes, attribute->name))
            text = arena_printf(arena, "%s%s%s=%s", text, text[strlen(text) - 1] == ';' ? "" : ";", attribute->name,
                                attribute->value);
    *connection_string = text;
    return profile;
}
