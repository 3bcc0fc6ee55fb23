#include "consumer/service/metrics.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Buffer *out;
    const Service *service;
    const JobStatus *statuses;
} MetricsPage;

static void add_family(const MetricsPage *page, const char *name, const char *type, const char *help) {
    buffer_printf(page->out, "# HELP tidemark_%s %s\n# TYPE tidemark_%s %s\n", name, help, name, type);
}

/* `label` may be nullptr. It and `label_value` are constants that need no escaping. An unknown `value` is NaN, and is
 * omitted. */
static void add_sample(const MetricsPage *page, const char *name, size_t job_index, const char *label,
                       const char *label_value, double value) {
    if (isnan(value))
        return;
    buffer_printf(page->out, "tidemark_%s{dimension=\"", name);
    for (const char *character = page->service->jobs.items[job_index]->config->spec.name; *character; character++) {
        if (strchr("\\\"\n", *character))
            buffer_add_byte(page->out, '\\');
        buffer_add_byte(page->out, (uint8_t)(*character == '\n' ? 'n' : *character));
    }
    if (label)
        buffer_printf(page->out, "\",%s=\"%s", label, label_value);
    buffer_printf(page->out, "\"} %.16g\n", value);
}

static double convert_to_seconds(int64_t microseconds) {
    return microseconds == INSTANT_NONE ? NAN : (double)microseconds / SECOND;
}

static double get_missing_value_count(const JobStatus *status) {
    return (double)status->counts.missing_value_count;
}

static double get_lag(const JobStatus *status) {
    return status->lag < 0 ? NAN : (double)status->lag;
}

static double get_watermark(const JobStatus *status) {
    return convert_to_seconds(status->watermark);
}

static double get_last_commit_time(const JobStatus *status) {
    return convert_to_seconds(status->last_commit_time);
}

static const struct {
    const char *name, *type, *help;
    double (*read)(const JobStatus *status);
} UNLABELED_METRICS[] = {
    {"missing_values_total", "counter", "Rows loaded with NULL for a value that the source omitted.",
     get_missing_value_count},
    {"lag_messages", "gauge", "Messages of the topic that are not committed yet.", get_lag},
    {"watermark_timestamp_seconds", "gauge", "The greatest updated date committed.", get_watermark},
    {"last_commit_timestamp_seconds", "gauge", "When this process last committed a batch.", get_last_commit_time},
};

static void add_jobs(const MetricsPage *page) {
    const JobStatus *statuses = page->statuses;
    size_t count = page->service->jobs.count;
    add_family(page, "state", "gauge", "1 for the state that the dimension has in this process.");
    for (size_t job_index = 0; job_index < count; job_index++)
        for (JobState state = 0; state < JOB_STATE_COUNT; state++)
            add_sample(page, "state", job_index, "state", JOB_STATE_NAMES[state], statuses[job_index].state == state);
    add_family(page, "events_total", "counter", "Events committed, by outcome.");
    for (size_t job_index = 0; job_index < count; job_index++)
        for (size_t i = 0; i < OUTCOME_COUNT; i++)
            add_sample(page, "events_total", job_index, "outcome", OUTCOME_NAMES[i],
                       (double)statuses[job_index].counts.outcomes[i]);
    add_family(page, "batch_duration_seconds", "summary", "Time taken to fold and commit a batch.");
    for (size_t job_index = 0; job_index < count; job_index++) {
        add_sample(page, "batch_duration_seconds_sum", job_index, nullptr, nullptr,
                   convert_to_seconds(statuses[job_index].batch_duration_us));
        add_sample(page, "batch_duration_seconds_count", job_index, nullptr, nullptr,
                   (double)statuses[job_index].batch_count);
    }
    for (size_t i = 0; i < COUNT_OF(UNLABELED_METRICS); i++) {
        add_family(page, UNLABELED_METRICS[i].name, UNLABELED_METRICS[i].type, UNLABELED_METRICS[i].help);
        for (size_t job_index = 0; job_index < count; job_index++)
            add_sample(page, UNLABELED_METRICS[i].name, job_index, nullptr, nullptr,
                       UNLABELED_METRICS[i].read(&statuses[job_index]));
    }
}

void metrics_write(Buffer *out, Service *service) {
    pthread_mutex_lock(&service->jobs.lock);
    JobStatus *statuses = must_calloc(service->jobs.count, sizeof *statuses);
    for (size_t i = 0; i < service->jobs.count; i++)
        statuses[i] = job_get_status(service->jobs.items[i]);
    MetricsPage page = {out, service, statuses};
    add_family(&page, "build_info", "gauge", "The program's version.");
    buffer_add_text(out, "tidemark_build_info{version=\"" TIDEMARK_VERSION "\"} 1\n");
    add_jobs(&page);
    pthread_mutex_unlock(&service->jobs.lock);
    free(statuses);
}
