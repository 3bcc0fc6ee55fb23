#include "consumer/cli/progress.h"

#include <stdlib.h>

#include "base/core/log.h"
#include "base/terminal/output.h"
#include "consumer/cli/summary.h"

constexpr int64_t FIRST_LOG_DELAY_US = 5 * SECOND;
constexpr int64_t LOG_INTERVAL_US = 30 * SECOND;
constexpr int64_t SAMPLE_INTERVAL_US = 200 * MILLISECOND;

/* Batches commit in bursts, so speeds are taken over several seconds. */
constexpr int SAMPLE_CAPACITY = 32;
constexpr int BAR_WIDTH = 20;

typedef struct {
    int64_t time_us, event_count, lag;
    double progress;
} RateSample;

typedef struct {
    RateSample samples[SAMPLE_CAPACITY]; /* a ring */
    size_t sample_count;
    EventCounts logged_counts;
    int64_t logged_at_us;
} RateMeter;

struct ProgressReporter {
    Service *service;
    bool is_live;
    int64_t sampled_at_us, next_log_at_us;
    uint64_t job_generation;
    RateMeter *meters; /* one for each job of that generation */
};

ProgressReporter *progress_new(Service *service, bool is_live) {
    ProgressReporter *reporter = must_calloc(1, sizeof *reporter);
    reporter->service = service;
    reporter->is_live = is_live;
    reporter->sampled_at_us = monotonic_now();
    reporter->next_log_at_us = reporter->sampled_at_us + FIRST_LOG_DELAY_US;
    return reporter;
}

/* The rates start again when a job is added or removed. */
static void reset_meters(ProgressReporter *reporter) {
    const JobList *jobs = &reporter->service->jobs;
    free(reporter->meters);
    reporter->meters = must_calloc(jobs->count, sizeof *reporter->meters);
    for (size_t i = 0; i < jobs->count; i++) {
        reporter->meters[i].logged_at_us = reporter->sampled_at_us;
        if (reporter->job_generation)
            reporter->meters[i].logged_counts = job_get_status(jobs->items[i]).counts;
    }
    reporter->job_generation = jobs->generation;
}

void progress_free(ProgressReporter *reporter) {
    log_progress(nullptr);
    free(reporter->meters);
    free(reporter);
}

static const RateSample *get_oldest_sample(const RateMeter *meter) {
    return &meter->samples[meter->sample_count < SAMPLE_CAPACITY ? 0 : meter->sample_count % SAMPLE_CAPACITY];
}

static const RateSample *get_newest_sample(const RateMeter *meter) {
    return &meter->samples[(meter->sample_count - 1) % SAMPLE_CAPACITY];
}

static void record_sample(RateMeter *meter, const JobStatus *status, int64_t now) {
    RateSample sample = {now, counts_sum_outcomes(&status->counts), status->lag, status->progress};
    if (meter->sample_count && ((get_newest_sample(meter)->lag < 0) != (sample.lag < 0) ||
                                sample.progress < get_newest_sample(meter)->progress ||
                                (get_newest_sample(meter)->progress < 0) != (sample.progress < 0)))
        meter->sample_count = 0;
    meter->samples[meter->sample_count++ % SAMPLE_CAPACITY] = sample;
}

static int64_t compute_rate(int64_t events, int64_t duration) {
    return duration > 0 ? (int64_t)((double)events * SECOND / (double)duration) : 0;
}

/* Extrapolates from the rate at which the backlog shrinks, because a topic keeps growing. */
static void add_time_left(Buffer *line, const RateMeter *meter) {
    const RateSample *oldest = get_oldest_sample(meter), *now = get_newest_sample(meter);
    double left = now->progress >= 0 ? 1 - now->progress : (double)now->lag;
    double gained = now->progress >= 0 ? now->progress - oldest->progress : (double)(oldest->lag - now->lag);
    double duration = gained > 0 ? left / gained * (double)(now->time_us - oldest->time_us) : 0;
    if (duration > 0 && duration < (double)(1000 * DAY))
        buffer_printf(line, ", %s left", format_duration((int64_t)duration + SECOND - 1).text);
}

static void add_live_status(Buffer *line, const RateMeter *meter, const JobStatus *status) {
    const RateSample *oldest = get_oldest_sample(meter), *now = get_newest_sample(meter);
    if (status->state != JOB_LOADING) {
        buffer_add_text(line, JOB_STATE_NAMES[status->state]);
        return;
    }
    if (now->progress >= 0) {
        int filled = (int)(now->progress * BAR_WIDTH);
        buffer_printf(line, "[%.*s%*s] %d%%, ", filled, "####################", BAR_WIDTH - filled, "",
                      (int)(now->progress * 100));
    }
    buffer_printf(line, "%s event%s", format_count(now->event_count).text, get_plural_suffix(now->event_count));
    if (now->event_count > oldest->event_count)
        buffer_printf(
            line, ", %s/s",
            format_count(compute_rate(now->event_count - oldest->event_count, now->time_us - oldest->time_us)).text);
    if (now->lag > 0)
        buffer_printf(line, ", lag %s", format_count(now->lag).text);
    if (now->lag == 0)
        buffer_add_text(line, ", up to date");
    add_time_left(line, meter);
}

/* The live line shows the dimension with the largest backlog. */
static int64_t get_display_priority(const JobStatus *status) {
    if (status->state == JOB_LOADING)
        return status->lag < 0 ? INT64_MAX : 1 + 2 * status->lag;
    return status->state == JOB_WAITING ? 2 : job_state_is_final(status->state) ? -1 : 0;
}

static void print_live_line(ProgressReporter *reporter) {
    Service *service = reporter->service;
    size_t chosen_index = 0;
    JobStatus status = job_get_status(service->jobs.items[0]);
    for (size_t i = 1; i < service->jobs.count; i++) {
        JobStatus other = job_get_status(service->jobs.items[i]);
        if (get_display_priority(&other) > get_display_priority(&status)) {
            chosen_index = i;
            status = other;
        }
    }
    Buffer line = {};
    buffer_printf(&line, "%s: ", service->jobs.items[chosen_index]->config->spec.name);
    add_live_status(&line, &reporter->meters[chosen_index], &status);
    if (service->jobs.count > 1)
        buffer_printf(&line, " (1 of %zu dimensions)", service->jobs.count);
    log_progress(buffer_get_cstring(&line));
    buffer_free(&line);
}

/* Logs nothing, and returns false, if no event was committed since the last line. */
static bool log_progress_line(Job *job, RateMeter *meter, int64_t now) {
    JobStatus status = job_get_status(job);
    int64_t events = counts_sum_outcomes(&status.counts) - counts_sum_outcomes(&meter->logged_counts),
            duration = now - meter->logged_at_us;
    if (events <= 0)
        return false;
    Buffer line = {};
    buffer_printf(&line, "read %lld in %s (", (long long)events, format_duration(duration).text);
    for (size_t i = 0, shown = 0; i < OUTCOME_COUNT; i++)
        if (status.counts.outcomes[i] > meter->logged_counts.outcomes[i])
            buffer_printf(&line, "%s%s %lld", shown++ ? ", " : "", OUTCOME_NAMES[i],
                          (long long)(status.counts.outcomes[i] - meter->logged_counts.outcomes[i]));
    buffer_add_text(&line, ")");
    if (status.lag >= 0)
        buffer_printf(&line, ", lag %lld", (long long)status.lag);
    if (status.progress >= 0)
        buffer_printf(&line, ", %d%% done", (int)(status.progress * 100));
    add_time_left(&line, meter);
    if (status.watermark != INSTANT_NONE)
        buffer_printf(&line, ", watermark %s", instant_format(status.watermark).text);
    log_line(LOG_LEVEL_INFO, job->config->spec.name, "%s", buffer_get_cstring(&line));
    buffer_free(&line);
    meter->logged_counts = status.counts;
    meter->logged_at_us = now;
    return true;
}

void progress_report(ProgressReporter *reporter) {
    Service *service = reporter->service;
    int64_t now = monotonic_now();
    if (service->runtime->options.dry_run || now - reporter->sampled_at_us < SAMPLE_INTERVAL_US)
        return;
    if (reporter->job_generation != service->jobs.generation)
        reset_meters(reporter);
    reporter->sampled_at_us = now;
    bool is_log_due = !reporter->is_live && now >= reporter->next_log_at_us, has_logged = false;
    for (size_t i = 0; i < service->jobs.count; i++) {
        JobStatus status = job_get_status(service->jobs.items[i]);
        record_sample(&reporter->meters[i], &status, now);
        has_logged |= is_log_due && log_progress_line(service->jobs.items[i], &reporter->meters[i], now);
    }
    if (has_logged)
        reporter->next_log_at_us = now + LOG_INTERVAL_US;
    if (reporter->is_live && service->jobs.count)
        print_live_line(reporter);
}
