#include "consumer/cli/summary.h"

#include <stdio.h>

#include "base/core/log.h"
#include "base/core/text.h"
#include "base/terminal/output.h"

int64_t counts_sum_outcomes(const EventCounts *counts) {
    int64_t total = 0;
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        total += counts->outcomes[i];
    return total;
}

static Instant get_final_watermark(const Run *run) {
    return run->watermark_after > run->watermark_before ? run->watermark_after : run->watermark_before;
}

static void add_job(Buffer *out, const Job *job) {
    const Run *run = &job->run;
    const int64_t *outcomes = run->counts.outcomes;
    int64_t read = counts_sum_outcomes(&run->counts);
    double seconds = (double)run->duration_us / SECOND;
    text_append_escaped(out, job->config->spec.name, strlen(job->config->spec.name));
    buffer_printf(out, ": %sread %lld in %.2f s (%.0f events/s)\n ",
                  job->error.kind                 ? "failed; "
                  : job->runtime->options.dry_run ? "dry run, nothing written; "
                                                  : "",
                  (long long)read, seconds, (double)read / seconds);
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        if (outcomes[i] || (i != OUTCOME_REPEATED && i != OUTCOME_SKIPPED))
            buffer_printf(out, "%s %s %lld", i ? "," : "", OUTCOME_NAMES[i], (long long)outcomes[i]);
    if (run->counts.missing_value_count)
        buffer_printf(out, ", with a missing value %lld", (long long)run->counts.missing_value_count);
    const char *variable = job->config->variables[0].name;
    buffer_add_text(out, "\n  watermark ");
    text_append_escaped(out, variable, strlen(variable));
    buffer_printf(out, ": %s -> %s\n", instant_format(run->watermark_before).text,
                  instant_format(get_final_watermark(run)).text);
    if ((outcomes[OUTCOME_REJECTED] || run->counts.missing_value_count) && !job->runtime->options.dry_run)
        buffer_add_text(out, "  `tidemark rejects list` shows the rejects.\n");
}

void summary_print(const Service *service) {
    Buffer out = {};
    for (size_t i = 0; i < service->jobs.count; i++)
        if (service->jobs.items[i]->run.duration_us)
            add_job(&out, service->jobs.items[i]);
    fputs(buffer_get_cstring(&out), stdout);
    fflush(stdout);
    buffer_free(&out);
}

static json_t *convert_job_to_json(const Job *job) {
    const Run *run = &job->run;
    Error error = job->error;
    log_mask_secrets(&error);
    json_t *object =
        json_pack("{sosssosfsI}", "dimension", json_from_text(job->config->spec.name), "outcome",
                  error.kind ? "failed" : "succeeded", "run_id", run->id ? json_integer(run->id) : json_null(),
                  "seconds", (double)run->duration_us / SECOND, "read", (json_int_t)counts_sum_outcomes(&run->counts));
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        json_object_set_new(object, OUTCOME_NAMES[i], json_integer(run->counts.outcomes[i]));
    json_object_update_new(
        object, json_pack("{sIsosososo}", "missing_values", (json_int_t)run->counts.missing_value_count,
                          "watermark_before", json_from_instant(run->id ? run->watermark_before : INSTANT_NONE),
                          "watermark_after", json_from_instant(run->id ? get_final_watermark(run) : INSTANT_NONE),
                          "error", json_from_text(error.kind ? error.message : nullptr), "hint",
                          json_from_text(error.kind && *error.hint ? error.hint : nullptr)));
    return object;
}

void summary_print_json(const Service *service) {
    json_t *list = json_array();
    for (size_t i = 0; i < service->jobs.count; i++)
        if (!service->jobs.items[i]->is_follower || service->jobs.items[i]->error.kind)
            json_array_append_new(list, convert_job_to_json(service->jobs.items[i]));
    output_print_json(list);
}
