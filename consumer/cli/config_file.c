#include "consumer/cli/config_file.h"

#include <stdio.h>

#include "base/core/log.h"
#include "consumer/config/patterns.h"
#include "consumer/kafka/topic_list.h"

/* In text mode, diagnostics bypass the log, so that each line starts with the "path:line:" that editors parse. */
static void report_diagnostics(Diagnostics *diagnostics, bool is_json) {
    if (is_json) {
        diagnostics_log(diagnostics);
        return;
    }
    Buffer text = {0};
    diagnostics_print(diagnostics, &text);
    fputs(buffer_get_cstring(&text), stderr);
    buffer_free(&text);
}

static bool is_matched(const Config *config, const DimensionConfig *template) {
    for (size_t i = 0; i < config->dimension_count; i++)
        if (config->dimensions[i].template == template)
            return true;
    return false;
}

static bool expand_patterns(Config *config, bool tolerates_outage, Error *error) {
    TopicList topics = {};
    bool is_listed = topic_list_read_once(&topics, config, error);
    if (!is_listed && (!tolerates_outage || error->kind != ERROR_TRANSIENT))
        return fail_with_context(error, "cannot list the topics for topic_pattern");
    if (!is_listed)
        log_error(LOG_LEVEL_WARNING, nullptr, error);
    bool ok = config_expand_patterns(config, topics.names, topics.count, error);
    arena_free(&topics.arena);
    for (size_t i = 0; ok && is_listed && i < config->template_count; i++)
        if (!is_matched(config, config->templates[i]))
            log_line(LOG_LEVEL_WARNING, config->templates[i]->spec.name,
                     "topic_pattern '%s' gives no dimension; it must match a topic's entire name",
                     config->templates[i]->topic_pattern);
    return ok;
}

Config *config_file_load(const Invocation *invocation, bool tolerates_outage, ExitStatus *status) {
    Arena arena = {};
    Diagnostics diagnostics = {.arena = &arena};
    Config *config = config_load(invocation->config_path, invocation->overrides, &diagnostics);
    if (!config)
        report_diagnostics(&diagnostics, invocation->json_log);
    arena_free(&arena);
    *status = EXIT_USAGE;
    Error error;
    if (!config || !config->regex_count || invocation->offline || expand_patterns(config, tolerates_outage, &error))
        return config;
    *status = command_report_error(&error);
    config_free(config);
    return nullptr;
}
