/* An HTTP client for a schema registry, with one persistent connection. Not thread-safe. */
#pragma once

#include "codecs/registry/registry.h"

typedef struct RegistryHttp RegistryHttp;

/* Borrows `options`, whose `url` must be set. */
RegistryHttp *registry_http_new(const RegistryOptions *options);
void registry_http_free(RegistryHttp *http);
/* Replaces `body` with the response body, and succeeds on status 200. The registry's own "not found", and a response
 * over the size limit, are ERROR_RECORD; an invalid url and rejected credentials are ERROR_FATAL; everything else is
 * ERROR_TRANSIENT. No error contains the url's credentials. */
[[nodiscard]] bool registry_http_get(RegistryHttp *http, const char *path, Buffer *body, Error *error);
/* As registry_http_get, but posts `json`. After an error status, `body` contains the registry's explanation. */
[[nodiscard]] bool registry_http_post(RegistryHttp *http, const char *path, const char *json, Buffer *body,
                                      Error *error);
/* Appends `prefix` unchanged, and `text` percent-encoded. */
void registry_http_add_escaped(Buffer *path, const char *prefix, const char *text);
