/* A parameter file; then optionally a NUL and a section; then optionally a NUL and SQL to fill in. */
#include <stdlib.h>

#include "consumer/config/substitute.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Loader loader;
    loader_start(&loader, "fuzz.par", NULL);
    const char *text = arena_strndup(loader.arena, data, size), *end = text + size;
    const char *section = text + strlen(text) < end ? text + strlen(text) + 1 : end;
    const char *sql = section + strlen(section) < end ? section + strlen(section) + 1 : end;
    parameters_parse(&loader.diagnostics, (Bytes){data, strlen(text)}, section[0] ? section : NULL, &loader.parameters);
    for (size_t i = 0; i < loader.parameters.count; i++) {
        const Parameter *parameter = &loader.parameters.items[i];
        if (!parameters_find(&loader.parameters, parameter->name, strlen(parameter->name), false))
            abort();
        (void)parameter_parse_instant(parameter->value, NULL, &(Instant){0}, &(Error){0});
    }
    DimensionConfig dimension = {.variables = &(VariableConfig){.name = "V"}, .variable_count = 1};
    const char *filled = substitute_sql(&loader, &(Node){.text = sql}, &dimension, &(bool){false});
    if (!strchr(sql, '$') && (!filled || strcmp(filled, sql) != 0))
        abort();
    config_free(loader.config);
    return 0;
}
