#include "consumer/config/history.h"

#include <strings.h>

#include "consumer/config/dimension.h"
#include "consumer/config/keys.h"
#include "consumer/config/names.h"

const char *const PRESET_NAMES[] = {"powercenter-type1",
                                    "powercenter-version",
                                    "powercenter-flag",
                                    "powercenter-dates",
                                    "powercenter-type3",
                                    "iics",
                                    "dbt",
                                    nullptr};

/* In the order of PRESET_NAMES. `history` is the YAML value of the equivalent `history` key. */
static const struct {
    int32_t type;
    const char *history;
} PRESETS[] = {
    {1, "{surrogate_key: pm_primarykey, date_type: timestamp}"},
    {2, "{surrogate_key: pm_primarykey, version: pm_version_number, first_version: 0, key_multiplier: 1000,"
        " date_type: timestamp}"},
    {2, "{surrogate_key: pm_primarykey, current: pm_current_flag, current_values: [1, 0], key_multiplier: 1000,"
        " date_type: timestamp}"},
    {2, "{surrogate_key: pm_primarykey, valid_from: pm_begin_date, valid_to: pm_end_date, date_type: timestamp}"},
    {3, "{surrogate_key: pm_primarykey, valid_from: pm_effect_date, previous_prefix: pm_prev_, date_type: timestamp}"},
    {2, "{surrogate_key: scd_key, valid_from: valid_from, valid_to: valid_to, first_start: 1900-01-01,"
        " open_end: 2099-12-31, current: current_flag, current_values: [Y, N], checksum: crc_num,"
        " date_type: timestamp}"},
    {2, "{version_id: dbt_scd_id, changed_at: dbt_updated_at, valid_from: dbt_valid_from, valid_to: dbt_valid_to,"
        " hard_deletes: ignore, date_type: timestamp}"},
};

static void apply_layout(Loader *loader, DimensionBuilder *builder, int32_t type, const char *history) {
    TableSpec *spec = &builder->config.spec;
    spec->scd_type = type;
    spec->other_columns = type == 1 ? POLICY_OVERWRITE : type == 2 ? POLICY_TRACK : POLICY_PREVIOUS;
    spec->history = (HistorySpec){.current_values = {"false", "true"},
                                  .deleted_values = {"false", "true"},
                                  .first_version = 1,
                                  .open_end = INSTANT_NONE,
                                  .first_start = INSTANT_NONE,
                                  .date_type = TYPE_TIMESTAMPTZ,
                                  .zone = spec->parse_options.zone,
                                  .zone_name = spec->history.zone_name,
                                  .previous_prefix = "prev_"};
    const Node *node = document_parse(&loader->diagnostics, (Bytes){(const uint8_t *)history, strlen(history)});
    if (node)
        read_options(loader, "history", HISTORY_KEYS, node, builder);
}

void history_apply_defaults(Loader *loader, DimensionBuilder *builder) {
    int32_t type = builder->config.spec.scd_type;
    apply_layout(loader, builder, type,
                 type == 2 ? "{surrogate_key: scd_key, valid_from: valid_from, valid_to: valid_to, current: is_current,"
                             " version: scd_version}"
                           : "{surrogate_key: scd_key}");
}

void read_scd_type(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionBuilder *builder = target;
    int choice = parse_choice(loader, option, node);
    if (choice < 0)
        return;
    builder->config.spec.scd_type = choice + 1;
    history_apply_defaults(loader, builder);
}

void read_preset(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionBuilder *builder = target;
    int choice = parse_choice(loader, option, node);
    if (choice < 0)
        return;
    builder->preset = PRESET_NAMES[choice];
    if (node_get(builder->node, "type") && builder->config.spec.scd_type != PRESETS[choice].type) {
        add_diagnostic(&loader->diagnostics, node_get_line(builder->node, "type"), "the preset %s requires type %d",
                       builder->preset, PRESETS[choice].type);
        diagnostic_set_hint(&loader->diagnostics, "Remove `type`, or choose another preset.");
    }
    apply_layout(loader, builder, PRESETS[choice].type, PRESETS[choice].history);
}

void read_hard_deletes(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    DimensionBuilder *builder = target;
    TableSpec *spec = &builder->config.spec;
    read_choice(loader, option, node, &builder->hard_deletes);
    spec->delete_strategy = builder->hard_deletes == HARD_DELETES_IGNORE ? DELETES_IGNORE : DELETES_APPLY;
    if (builder->hard_deletes == HARD_DELETES_NEW_RECORD) {
        spec->history.names[ROLE_DELETED] = "dbt_is_deleted";
        spec->history.deleted_values[false] = "False";
        spec->history.deleted_values[true] = "True";
    }
}

static bool is_disabled_value(const char *text) {
    return !text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0 || strcasecmp(text, "none") == 0 ||
           strcasecmp(text, "false") == 0;
}

void read_role_column(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_scalar_string(loader, option->name, node);
    if (text && is_disabled_value(text))
        *(const char **)target = nullptr;
    else if (text && strcasecmp(text, "true") == 0)
        add_diagnostic(&loader->diagnostics, node->line, "%s must be a column name, or false to omit the column",
                       option->name);
    else if (text)
        read_column_name(loader, option, node, target);
}

void read_flag_values(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char **values = target;
    StringList strings = read_string_list(loader, option->name, node);
    if (strings.count != 2 || strcmp(strings.items[0], strings.items[1]) == 0) {
        add_diagnostic(&loader->diagnostics, node->line, "%s must be two different values", option->name);
        diagnostic_set_hint(&loader->diagnostics, "List the value for true first, as in [Y, N] or [1, 0].");
        return;
    }
    values[true] = strings.items[0];
    values[false] = strings.items[1];
}

void read_first_start(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_scalar_string(loader, option->name, node);
    if (text && is_disabled_value(text))
        *(Instant *)target = INSTANT_NONE;
    else if (text)
        read_date(loader, option->name, node, &(ParseOptions){0}, target);
}

void read_open_end(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    const char *text = read_scalar_string(loader, option->name, node);
    if (text && strcasecmp(text, "infinity") == 0)
        *(Instant *)target = INSTANT_INFINITY;
    else if (text)
        read_first_start(loader, option, node, target);
}

void read_date_type(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    static const TypeKind KINDS[] = {TYPE_TIMESTAMPTZ, TYPE_TIMESTAMP, TYPE_DATE};
    int choice = parse_choice(loader, option, node);
    if (choice >= 0)
        *(TypeKind *)target = KINDS[choice];
}

void read_precision(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    static const int64_t PRECISIONS_US[] = {1, MILLISECOND, SECOND, DAY};
    int choice = parse_choice(loader, option, node);
    if (choice >= 0)
        *(int64_t *)target = PRECISIONS_US[choice];
}

void read_history_zone(Loader *loader, const OptionDefinition *option, const Node *node, void *target) {
    HistorySpec *history = target;
    const char *name = read_nonempty_string(loader, option->name, node);
    Error error;
    if (name && !zone_open(loader->arena, name, &history->zone, &error))
        loader_report_error(loader, node->line, option->name, &error);
    else if (name)
        history->zone_name = history->zone ? name : "UTC";
}
