/* Parses the settings of PostgreSQL, Kafka, the schema registry and the HTTP listener. Opens no connection. Values may
 * contain secrets, which are passed to loader_add_secret and omitted from diagnostics. */
#pragma once

#include "consumer/config/loader.h"

OptionParser read_conninfo;                              /* const char * */
OptionParser read_kafka_properties, read_listen_address; /* Config */
OptionParser read_registry_url, read_http_headers;       /* RegistryOptions */

/* Whether the value of the librdkafka property `name` is a secret. */
bool is_secret_property(const char *name);
/* Reports conflicting or incomplete credentials. `node` is the value of the `registry` key, or nullptr. */
void check_registry(Loader *loader, const Node *node);
