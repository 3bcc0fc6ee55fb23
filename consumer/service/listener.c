#include "consumer/service/listener.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>

#include "base/core/text.h"
#include "consumer/service/metrics.h"

constexpr unsigned MAX_CONNECTIONS = 64;
constexpr unsigned IDLE_TIMEOUT_SECONDS = 10;

/* A standby is ready: it would otherwise block a rolling restart. An outage affects most dimensions, whereas one that
 * has failed, or waits for its topic, says nothing about the process. */
static unsigned write_readiness(Buffer *body, Service *service) {
    size_t counts[JOB_STATE_COUNT] = {};
    pthread_mutex_lock(&service->jobs.lock);
    for (size_t i = 0; i < service->jobs.count; i++) {
        const char *name = service->jobs.items[i]->config->spec.name;
        JobState state = job_get_status(service->jobs.items[i]).state;
        counts[state]++;
        text_append_escaped(body, name, strlen(name));
        buffer_printf(body, ": %s\n", JOB_STATE_NAMES[state]);
    }

    /* There is no job until the first has been added, or while no topic matches. */
    counts[JOB_STARTING] += !service->jobs.count;
    pthread_mutex_unlock(&service->jobs.lock);
    size_t working_count = counts[JOB_STANDBY] + counts[JOB_LOADING] + counts[JOB_IDLE];
    size_t blocked_count = counts[JOB_STARTING] + counts[JOB_WAITING];
    bool is_ready = working_count > blocked_count || !(blocked_count + counts[JOB_FAILED]);
    return is_ready && !service->runtime->is_stopping ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned route_request(Buffer *body, Service *service, const char *path) {
    if (strcmp(path, "/readyz") == 0)
        return write_readiness(body, service);
    if (strcmp(path, "/metrics") == 0) {
        metrics_write(body, service);
        return MHD_HTTP_OK;
    }
    bool is_health_check = strcmp(path, "/healthz") == 0;
    buffer_add_text(body, is_health_check ? "ok\n" : "There are /metrics, /healthz and /readyz.\n");
    return is_health_check ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;
}

static enum MHD_Result handle_request(void *service, struct MHD_Connection *connection, const char *path,
                                      const char *method, const char *, const char *, size_t *upload_size, void **) {
    *upload_size = 0;
    Buffer body = {};
    bool is_read_method = strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    unsigned status = is_read_method ? route_request(&body, service, path) : MHD_HTTP_METHOD_NOT_ALLOWED;
    struct MHD_Response *response = MHD_create_response_from_buffer(body.size, body.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&body);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

Listener *listener_start(Service *service, Error *error) {
    const Config *config = service->runtime->config;
    struct addrinfo *address;
    Listener *listener = nullptr;
    int lookup_status = getaddrinfo(config->http_host, db_number(config->http_port),
                                    &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    const char *cause = gai_strerror(lookup_status);
    if (!lookup_status) {
        unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
        listener =
            MHD_start_daemon(flags, (uint16_t)config->http_port, nullptr, nullptr, handle_request, service,
                             MHD_OPTION_SOCK_ADDR, address->ai_addr, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
                             MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_SECONDS, MHD_OPTION_END);
        cause = strerror(errno);
        freeaddrinfo(address);
    }
    if (!listener) {
        error_set(error, ERROR_FATAL, "cannot listen on %s port %lld: %s", config->http_host,
                  (long long)config->http_port, cause);
        error_set_hint(error, "Check `http.listen`. Each process on a machine needs a port of its own.");
    }
    return listener;
}

void listener_stop(Listener *listener) {
    if (listener)
        MHD_stop_daemon(listener);
}
