#include "consumer/config/masks.h"

#include <strings.h>

void read_mask(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    *(bool *)target = parse_choice(loader, option, node) >= 0;
}

static bool is_same_field(const char *field, const char *other) {
    return other && strcasecmp(field, other) == 0;
}

/* Returns the setting that needs the unmasked value of `field` in PostgreSQL, or nullptr. */
static const char *find_setting_that_stores(const DimensionConfig *dimension, const char *field) {
    const TableSpec *spec = &dimension->spec;
    if (is_same_field(field, spec->updated_at))
        return "updated_at";
    for (size_t i = 0; i < dimension->variable_count; i++)
        if (is_same_field(field, dimension->variables[i].field))
            return "variables";
    for (size_t i = 0; i < spec->lookup_count; i++)
        if (is_same_field(field, spec->lookups[i].as_of))
            return "as_of";
    return nullptr;
}

void apply_masks(Loader *loader, DimensionBuilder *builder) {
    TableSpec *spec = &builder->config.spec;
    for (size_t i = 0; i < spec->column_count; i++) {
        const char *field = spec->columns[i].field;
        if (!spec->columns[i].is_masked)
            continue;
        spec->mask_secret = loader->config->mask_secret;
        const char *setting = find_setting_that_stores(&builder->config, field);
        if (setting) {
            add_diagnostic(&loader->diagnostics, builder->column_lines[i],
                           "\"%s\" cannot be masked, because `%s` needs its value", field, setting);
        } else if (!spec->mask_secret) {
            add_diagnostic(&loader->diagnostics, builder->column_lines[i],
                           "the mask of \"%s\" needs the top-level key \"mask_secret\"", field);
            diagnostic_set_hint(&loader->diagnostics,
                                "Add mask_secret: ${MASK_SECRET}, with a random value such as that of `openssl rand "
                                "-hex 32`.");
        }
    }
}
