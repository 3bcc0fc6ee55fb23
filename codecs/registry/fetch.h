/* Fetches a schema, and those that it refers to, through Confluent's or Apicurio's API. */
#pragma once

#include "codecs/registry/http.h"

/* Appends one valid schema to `text`, with its references inlined. Fails as registry_find_schema does. */
[[nodiscard]] bool registry_fetch_schema(RegistryHttp *http, RegistryApi api, SchemaId id, const char *subject,
                                         Buffer *text, Error *error);
