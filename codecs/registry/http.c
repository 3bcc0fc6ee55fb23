#include "codecs/registry/http.h"

#include <assert.h>
#include <curl/curl.h>
#include <stdlib.h>

#include "codecs/avro/limits.h"
#include "codecs/json/accessors.h"

constexpr long CONNECT_TIMEOUT_SECONDS = 3;
constexpr long REQUEST_TIMEOUT_SECONDS = 8;
/* Confluent's `error_code` values for a missing subject, version or schema. */
constexpr json_int_t MIN_NOT_FOUND_CODE = 40401;
constexpr json_int_t MAX_NOT_FOUND_CODE = 40406;

/* Allows for the escapes of a schema that is embedded in a JSON string. */
constexpr size_t MAX_RESPONSE_BYTES = 2 * MEBIBYTES(MAX_SCHEMA_MIB);

struct RegistryHttp {
    const RegistryOptions *options;
    CURL *curl;
    struct curl_slist *headers;
    Buffer origin; /* the scheme, host and port, for messages; empty if the url is invalid */
};

static size_t append_response_data(char *data, size_t size, size_t count, void *context) {
    Buffer *body = context;
    if (body->size + size * count > MAX_RESPONSE_BYTES)
        return 0;
    buffer_add(body, data, size * count);
    return size * count;
}

static void format_origin(Buffer *origin, const char *address) {
    CURLU *url = curl_url();
    char *scheme = nullptr, *host = nullptr, *port = nullptr;
    /* With an unescaped slash in the password, curl would parse the credentials as the host and port, which are logged.
     */
    const char *authority = strstr(address, "//"), *slash = strchr(authority ? authority + 2 : address, '/');
    if (!(slash && strchr(slash, '@')) && !curl_url_set(url, CURLUPART_URL, address, CURLU_GUESS_SCHEME) &&
        !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) && !curl_url_get(url, CURLUPART_HOST, &host, 0) &&
        !curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT))
        buffer_printf(origin, "%s://%s:%s", scheme, host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
}

static void set_credentials(CURL *curl, const RegistryOptions *options) {
    if (options->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, options->token);
    } else if (options->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, options->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, options->password ? options->password : "");
    }
    if (options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, (char *)nullptr);
    }
    curl_easy_setopt(curl, CURLOPT_SSLCERT, options->cert_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, options->key_file);
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, options->key_password);
}

RegistryHttp *registry_http_new(const RegistryOptions *options) {
    assert(options->url);
    RegistryHttp *http = must_calloc(1, sizeof *http);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    http->options = options;
    http->curl = curl_easy_init();
    format_origin(&http->origin, options->url);
    for (size_t i = 0; i < options->header_count; i++)
        http->headers = curl_slist_append(http->headers, options->headers[i]);
    /* Keep curl's default of not following redirects: it would send the extra headers to any host. */
    curl_easy_setopt(http->curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(http->curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(http->curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(http->curl, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_SECONDS);
    curl_easy_setopt(http->curl, CURLOPT_USERAGENT, "tidemark");
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(http->curl, CURLOPT_WRITEFUNCTION, append_response_data);
    set_credentials(http->curl, options);
    return http;
}

void registry_http_free(RegistryHttp *http) {
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    curl_slist_free_all(http->headers);
    curl_global_cleanup();
    buffer_free(&http->origin);
    free(http);
}

void registry_http_add_escaped(Buffer *path, const char *prefix, const char *text) {
    char *escaped = curl_easy_escape(nullptr, text, 0);
    buffer_printf(path, "%s%s", prefix, escaped ? escaped : "");
    curl_free(escaped);
}

/* A proxy, or a registry that is called at the wrong path, also returns 404, but without these codes and names. */
static bool is_registry_not_found(Buffer *body) {
    json_t *response = json_loads(buffer_get_cstring(body), 0, nullptr);
    json_int_t code = json_integer_value(json_object_get(response, "error_code"));
    const char *name = json_get_member_text(response, "name");
    bool is_not_found =
        (code >= MIN_NOT_FOUND_CODE && code <= MAX_NOT_FOUND_CODE) ||
        (name && (strcmp(name, "ContentNotFoundException") == 0 || strcmp(name, "ArtifactNotFoundException") == 0 ||
                  strcmp(name, "VersionNotFoundException") == 0));
    json_decref(response);
    return is_not_found;
}

static bool is_access_denied(long status) {
    return status == 401 || status == 403;
}

static const char *get_status_hint(long status) {
    if (is_access_denied(status))
        return "Check the registry's user and password or token, and that they may read schemas.";
    if (status >= 300 && status < 400)
        return "Redirects are not followed. Set the registry's url to the target of the redirect.";
    if (status == 408 || status == 429 || status >= 500)
        return "The registry is overloaded or failing. Check its log.";
    return "This is not a schema registry response. Check the registry's url and api. Apicurio serves Confluent's API "
           "under "
           "/apis/ccompat/v7.";
}

static const char *get_transfer_hint(CURLcode code) {
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return "Check that the url has a name on the registry's certificate, and that ca_file contains its certificate "
               "authority.";
    case CURLE_SSL_CERTPROBLEM:
        return "Check the registry's cert_file, key_file and key_password.";
    case CURLE_UNSUPPORTED_PROTOCOL:
        return "The registry's url must begin with http:// or https://.";
    default:
        return "Check that the registry is running, that its url is correct, and whether it requires a client "
               "certificate.";
    }
}

static CURLcode perform_request(RegistryHttp *http, const char *path, Buffer *body, long *status) {
    const RegistryOptions *options = http->options;
    Buffer url = {};
    buffer_add_text(&url, options->url);
    while (url.size && url.data[url.size - 1] == '/')
        url.size--;
    if (options->api != REGISTRY_CONFLUENT && !strstr(options->url, "/apis/registry/"))
        buffer_add_text(&url, options->api == REGISTRY_APICURIO_V2 ? "/apis/registry/v2" : "/apis/registry/v3");
    buffer_add_text(&url, path);
    body->size = 0;
    curl_easy_setopt(http->curl, CURLOPT_URL, buffer_get_cstring(&url));
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, body);
    CURLcode code = curl_easy_perform(http->curl);
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, status);
    buffer_free(&url);
    return code;
}

bool registry_http_get(RegistryHttp *http, const char *path, Buffer *body, Error *error) {
    if (!http->origin.size) {
        error_set(error, ERROR_FATAL, "the registry's url is not a valid http or https address");
        return fail_with_hint(error, "Set the credentials as the registry's user and password, not inside its url.");
    }
    long status = 0;
    CURLcode code = perform_request(http, path, body, &status);
    const char *origin = buffer_get_cstring(&http->origin);
    if (code == CURLE_WRITE_ERROR && status == 200)
        return fail(error, ERROR_RECORD, "the schema is larger than the limit of %d MiB", MAX_SCHEMA_MIB);
    if (code != CURLE_OK) {
        error_set(error, ERROR_TRANSIENT, "could not reach the registry at %s: %s", origin, curl_easy_strerror(code));
        return fail_with_hint(error, "%s", get_transfer_hint(code));
    }
    if (status == 200)
        return true;
    if (status == 404 && is_registry_not_found(body)) {
        error_set(error, ERROR_RECORD, "the id is not registered at %s", origin);
        error->code = ERROR_CODE_SCHEMA_NOT_FOUND;
        return fail_with_hint(error, "Check that the producer uses the same registry, and the configured framing.");
    }
    error_set(error, is_access_denied(status) ? ERROR_FATAL : ERROR_TRANSIENT,
              "the registry at %s returned HTTP status %ld", origin, status);
    return fail_with_hint(error, "%s", get_status_hint(status));
}

bool registry_http_post(RegistryHttp *http, const char *path, const char *json, Buffer *body, Error *error) {
    struct curl_slist *headers = curl_slist_append(nullptr, "Content-Type: application/vnd.schemaregistry.v1+json");
    for (const struct curl_slist *header = http->headers; header; header = header->next)
        headers = curl_slist_append(headers, header->data);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, json);
    bool ok = registry_http_get(http, path, body, error);
    curl_easy_setopt(http->curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
    curl_slist_free_all(headers);
    return ok;
}
