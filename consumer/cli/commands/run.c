/* tidemark run: starts the jobs, and supervises them until they end or a signal arrives. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/core/log.h"

#include "consumer/cli/commands/command.h"
#include "consumer/cli/config_file.h"
#include "consumer/cli/progress.h"
#include "consumer/cli/summary.h"
#include "consumer/config/parameters.h"
#include "consumer/service/group.h"
#include "consumer/service/listener.h"
#include "consumer/service/notify.h"
#include "consumer/service/process_limits.h"

constexpr int64_t DEFAULT_DRY_RUN_EVENTS = 20;

/* Exiting without the final commit is safe, because uncommitted events are read again. */
constexpr int64_t SHUTDOWN_TIMEOUT_US = 20 * SECOND;

typedef struct {
    const Invocation *invocation;
    Service *service;
    Group *group;
} Supervisor;

/* The clients, the pool and the listener were made from the settings outside `dimensions`. */
static bool replace_plan(Supervisor *supervisor, Config *config, Error *error) {
    const Invocation *invocation = supervisor->invocation;
    const Runtime *runtime = supervisor->service->runtime;
    if (config->digest != runtime->config->digest) {
        error_set(error, ERROR_CONFIG, "a setting outside `dimensions` has changed");
        return fail_with_hint(error, "Restart the process to apply it.");
    }
    RunPlan *plan = run_plan_new(config, invocation->dimensions, invocation->dimension_count, &runtime->options, error);
    if (!plan)
        return false;
    plan->owned_config = config;
    service_set_plan(supervisor->service, plan);
    if (!group_start(supervisor->service, &supervisor->group, error))
        log_error(LOG_LEVEL_ERROR, nullptr, error);
    log_line(LOG_LEVEL_INFO, nullptr, "reloaded the config: %zu dimension%s", plan->count, plan->count == 1 ? "" : "s");
    return true;
}

static void reload_config(Supervisor *supervisor) {
    char state[64];
    snprintf(state, sizeof state, "RELOADING=1\nMONOTONIC_USEC=%lld", (long long)monotonic_now());
    notify_systemd(state);
    log_progress(nullptr);
    ExitStatus status;
    Error error;
    Config *config = config_file_load(supervisor->invocation, false, &status);
    if (config && !replace_plan(supervisor, config, &error)) {
        log_error(LOG_LEVEL_ERROR, nullptr, &error);
        config_free(config);
        config = nullptr;
    }
    if (!config)
        log_line(LOG_LEVEL_ERROR, nullptr, "the config was not reloaded, and nothing has changed");
    notify_systemd("READY=1");
}

/* Returns whether a signal stopped it. */
static bool supervise_jobs(Supervisor *supervisor, const sigset_t *signals) {
    Service *service = supervisor->service;
    int64_t deadline_us = 0;
    ProgressReporter *reporter = progress_new(service, isatty(STDERR_FILENO) && !supervisor->invocation->json_log);
    while (!service_has_ended(service)) {
        int signal_number = sigtimedwait(signals, nullptr, &(struct timespec){.tv_nsec = 250 * MILLISECOND * 1000});
        bool is_stop_signal = signal_number == SIGTERM || signal_number == SIGINT;
        if (deadline_us && (is_stop_signal || monotonic_now() > deadline_us)) {
            log_progress(nullptr);
            log_line(LOG_LEVEL_WARNING, nullptr,
                     "exiting without the last commit; the next run reads those events again");
            _exit(EXIT_FAILED);
        }
        if (is_stop_signal) {
            service_stop(service);
            deadline_us = monotonic_now() + SHUTDOWN_TIMEOUT_US;
            notify_systemd("STOPPING=1");
        } else if (signal_number == SIGHUP && !deadline_us) {
            reload_config(supervisor);
        }
        service_update(service);
        progress_report(reporter);
    }
    progress_free(reporter);
    return deadline_us;
}

static ExitStatus compute_exit_status(Service *service, bool is_interrupted) {
    ExitStatus status = is_interrupted ? EXIT_FAILED : EXIT_DONE;
    bool has_reached_end = service->runtime->options.once || !service->runtime->is_stopping;
    for (size_t i = 0; i < service->jobs.count; i++) {
        const Job *job = service->jobs.items[i];
        const EventCounts *counts = &job->run.counts;
        if (job->error.kind == ERROR_CONFIG && status != EXIT_FAILED)
            status = EXIT_USAGE;
        else if (job->error.kind != ERROR_NONE)
            status = EXIT_FAILED;
        else if (has_reached_end && status == EXIT_DONE && !service->runtime->options.dry_run &&
                 (counts->outcomes[OUTCOME_REJECTED] || counts->missing_value_count))
            status = EXIT_REJECTS;
    }
    return status;
}

static bool read_options(const Invocation *invocation, RunOptions *options, Error *error) {
    *options = (RunOptions){.once = invocation->once || invocation->dry_run,
                            .dry_run = invocation->dry_run,
                            .max_dry_run_events =
                                invocation->limit ? strtoll(invocation->limit, nullptr, 10) : DEFAULT_DRY_RUN_EVENTS,
                            .allow_deletes = invocation->allow_deletes,
                            .refreshes_schemas = invocation->refresh_schemas,
                            .as_of = invocation->as_of};
    if (invocation->limit && !invocation->dry_run)
        return fail(error, ERROR_CONFIG, "--limit requires --dry-run");
    return !invocation->json || (invocation->once && !invocation->dry_run) ||
           fail(error, ERROR_CONFIG, "--json requires --once, without --dry-run");
}

static bool check_as_of(const Invocation *invocation, const RunPlan *plan, Error *error) {
    if (!invocation->as_of)
        return true;
    bool has_extract = false;
    for (size_t i = 0; i < plan->count && i < plan->first_follower_index; i++)
        has_extract |= plan->dimensions[i]->source != SOURCE_TOPIC;
    Instant time;
    if (has_extract ? parameter_parse_instant(invocation->as_of, nullptr, &time, error)
                    : fail(error, ERROR_CONFIG, "it dates the rows of files and queries, but only topics are read"))
        return true;
    error->kind = ERROR_CONFIG;
    return fail_with_context(error, "--as-of");
}

static ExitStatus run_service(const Invocation *invocation, Service *service) {
    const RunOptions *options = &service->runtime->options;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGUSR1);
    if (!options->once)
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    Supervisor supervisor = {.invocation = invocation, .service = service};
    Listener *listener = nullptr;
    Error error;
    /* --once starts no listener, so that it can use the config of a daemon that has bound the port. */
    if ((invocation->config->http_port && !options->once && !(listener = listener_start(service, &error))) ||
        (!options->dry_run && !group_start(service, &supervisor.group, &error))) {
        listener_stop(listener);
        return command_report_error(&error);
    }
    if (!options->once)
        log_line(LOG_LEVEL_INFO, nullptr, "tidemark " TIDEMARK_VERSION " started with %zu dimension%s",
                 service->plan->count, service->plan->count == 1 ? "" : "s");
    service_update(service);
    notify_systemd("READY=1");
    bool is_stopped = supervise_jobs(&supervisor, &signals);
    (invocation->json ? summary_print_json : summary_print)(service);
    group_stop(supervisor.group);
    listener_stop(listener);
    return compute_exit_status(service, is_stopped && options->once);
}

ExitStatus command_run(const Invocation *invocation) {
    Error error;
    RunOptions options;
    RunPlan *plan = nullptr;
    if (!read_options(invocation, &options, &error) ||
        !(plan =
              run_plan_new(invocation->config, invocation->dimensions, invocation->dimension_count, &options, &error)))
        return command_report_error(&error);
    Service *service = service_new(plan, &options);
    ExitStatus status = check_as_of(invocation, plan, &error) && process_limits_prepare(plan, &error)
                            ? run_service(invocation, service)
                            : command_report_error(&error);
    service_free(service);
    return status;
}
