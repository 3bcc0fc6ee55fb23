/* A config's text. One that has no problem must be complete. */
#include <stdlib.h>

#include "consumer/config/loader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* With this override the input cannot make the loader open a file. */
    static const ConfigOverrides OVERRIDES = {.parameter_file = "/dev/null"};
    Loader loader;
    loader_start(&loader, "fuzz.yaml", &OVERRIDES);
    loader_read(&loader, (Bytes){data, size});
    const Config *config = loader.config;
    if (!loader.diagnostics.total_count && (!config->conninfo || !config->dimension_count))
        abort();
    for (size_t i = 0; !loader.diagnostics.total_count && i < config->dimension_count; i++) {
        const DimensionConfig *dimension = &config->dimensions[i];
        if (!dimension->spec.table ||
            !!dimension->topic + !!dimension->topic_pattern + !!dimension->file + !!dimension->query.sql != 1)
            abort();
    }
    Buffer printed = {0};
    diagnostics_print(&loader.diagnostics, &printed);
    buffer_free(&printed);
    config_free(loader.config);
    return 0;
}
