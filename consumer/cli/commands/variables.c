/* tidemark variables list, set and reset. */
#include <strings.h>

#include "base/terminal/output.h"
#include "consumer/cli/commands/command.h"
#include "consumer/config/parameters.h"
#include "consumer/config/variable_value.h"
#include "consumer/pipeline/dimension_lease.h"
#include "consumer/pipeline/runs.h"
#include "scd/state/variables.h"

/* The dimensions and variables that the command line names. */
typedef struct {
    const DimensionConfig *dimensions;
    size_t dimension_count;
    const char *name; /* nullptr selects all */
} VariableSelection;

typedef struct {
    TextTable table;
    json_t *json; /* nullptr without --json */
} Report;

static bool is_selected(const VariableSelection *selection, const VariableConfig *variable) {
    return !selection->name || strcasecmp(selection->name, variable->name) == 0;
}

static bool select_variables(const Invocation *invocation, bool requires_single_dimension, VariableSelection *selection,
                             Error *error) {
    const Config *config = invocation->config;
    *selection =
        (VariableSelection){config->dimensions, config->dimension_count,
                            invocation->argument_count ? parameter_strip_prefix(invocation->arguments[0]) : nullptr};
    if (requires_single_dimension || invocation->dimension) {
        selection->dimensions = config_find_dimension(config, invocation->dimension, error);
        selection->dimension_count = 1;
        if (!selection->dimensions)
            return false;
    }
    for (size_t d = 0; d < selection->dimension_count; d++)
        for (size_t i = 0; i < selection->dimensions[d].variable_count; i++)
            if (is_selected(selection, &selection->dimensions[d].variables[i]))
                return true;
    error_set(error, ERROR_CONFIG, "there is no variable %s", selection->name);
    return fail_with_hint(error, "`tidemark variables list` shows the names.");
}

static json_t *encode_value(const VariableConfig *variable, int64_t value) {
    return variable->is_integer && value != INSTANT_NONE ? json_integer(value) : json_from_instant(value);
}

static void report_variable(Report *report, const char *dimension, const VariableConfig *variable,
                            const VariableValues *values) {
    if (report->json) {
        json_array_append_new(report->json, json_pack("{so so so so so}", "dimension", json_from_text(dimension),
                                                      "name", json_from_text(variable->name), "value",
                                                      encode_value(variable, values->current), "saved_value",
                                                      encode_value(variable, values->saved), "next_start_value",
                                                      encode_value(variable, values->start)));
        return;
    }
    text_table_add_text(&report->table, dimension);
    text_table_add_text(&report->table, variable->name);
    text_table_add_text(&report->table, variable_format(variable, values->current).text);
    text_table_add_text(&report->table, variable_format(variable, values->saved).text);
    text_table_add_text(&report->table, variable_format(variable, values->start).text);
    text_table_end_row(&report->table);
}

static bool report_dimension(Db *db, const VariableSelection *selection, const DimensionConfig *dimension,
                             Report *report, Error *error) {
    Arena arena = {};
    DimensionState state;
    bool ok = dimension_state_read(db, &arena, &dimension->spec, &state, error);
    for (size_t i = 0; ok && i < dimension->variable_count; i++) {
        VariableValues values;
        ok = variable_read(db, &state, &dimension->variables[i], &values, error);
        if (ok && is_selected(selection, &dimension->variables[i]))
            report_variable(report, dimension->spec.name, &dimension->variables[i], &values);
    }
    arena_free(&arena);
    return ok;
}

static ExitStatus print_variables(const Invocation *invocation, const VariableSelection *selection) {
    Error error;
    Report report = {.json = invocation->json ? json_array() : nullptr};
    if (!report.json)
        text_table_add_header(&report.table, "dimension|name|current|saved|next run starts at");
    Db *db = db_connect(invocation->config->conninfo, &error);
    bool ok = db;
    for (size_t i = 0; ok && i < selection->dimension_count; i++)
        ok = report_dimension(db, selection, &selection->dimensions[i], &report, &error);
    PQfinish(db);
    if (!ok) {
        json_decref(report.json);
        arena_free(&report.table.arena);
        return command_report_error(&error);
    }
    if (report.json)
        output_print_json(report.json);
    else
        text_table_print(&report.table);
    return EXIT_DONE;
}

/* Claims the dimension, so that a concurrent run cannot overwrite `value` with its own. */
static ExitStatus store_variables(const Invocation *invocation, const VariableSelection *selection, int64_t value) {
    Error error;
    const DimensionConfig *dimension = selection->dimensions;
    DimensionLease lease;
    bool ok = dimension_lease_open_standalone(&lease, invocation->config, &dimension->spec, LEASE_FORCED, &error);
    for (size_t i = 0; ok && i < dimension->variable_count; i++)
        if (is_selected(selection, &dimension->variables[i]))
            ok = dimension_lease_write(&lease, &error, variables_set_value, variable_get_key(&dimension->variables[i]),
                                       value);
    dimension_lease_close(&lease);
    return ok ? print_variables(invocation, selection) : command_report_error(&error);
}

ExitStatus command_variables_list(const Invocation *invocation) {
    Error error;
    VariableSelection selection;
    return select_variables(invocation, false, &selection, &error) ? print_variables(invocation, &selection)
                                                                   : command_report_error(&error);
}

ExitStatus command_variables_set(const Invocation *invocation) {
    Error error;
    VariableSelection selection;
    int64_t value;
    if (!select_variables(invocation, true, &selection, &error))
        return command_report_error(&error);
    const VariableConfig *variable = selection.dimensions->variables;
    while (!is_selected(&selection, variable))
        variable++;
    if (!variable_parse(variable, invocation->arguments[1], selection.dimensions->spec.parse_options.zone, &value,
                        &error))
        return command_report_error(&error);
    if (!variable->is_integer && value > instant_now()) {
        error_set(&error, ERROR_CONFIG, "%s is in the future, so changes until then would never be read",
                  instant_format(value).text);
        error_set_hint(&error, "Give a time that has passed, in the dimension's `timezone`.");
        return command_report_error(&error);
    }
    return store_variables(invocation, &selection, value);
}

ExitStatus command_variables_reset(const Invocation *invocation) {
    Error error;
    VariableSelection selection;
    return select_variables(invocation, true, &selection, &error)
               ? store_variables(invocation, &selection, INSTANT_NONE)
               : command_report_error(&error);
}
