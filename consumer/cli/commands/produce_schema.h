/* The Avro schema with which `produce` encodes keys or values, and the framing header that identifies it in a message.
 */
#pragma once

#include "codecs/avro/writer.h"
#include "consumer/config/config.h"

typedef struct {
    const char *side; /* "key" or "value" */
    Framing framing;
    json_t *json;
    DatumWriter *writer;
    int64_t id;
    bool needs_registration;
} ProduceSchema;

/* Set schema->side and schema->framing first. If `path` is nullptr, `serde` must have exactly one schema file, which is
 * used. Fails if the dimension could not decode the messages. Call produce_schema_close even after a failure. */
[[nodiscard]] bool produce_schema_open(ProduceSchema *schema, const char *path, const SerdeOptions *serde,
                                       const ParseOptions *parse_options, const RegistryOptions *registry,
                                       Error *error);
void produce_schema_close(ProduceSchema *schema);
/* If schema->needs_registration, registers the schema under the subject TOPIC-SIDE and sets schema->id. */
[[nodiscard]] bool produce_schema_register(ProduceSchema *schema, const RegistryOptions *registry, const char *topic,
                                           Error *error);
/* Replaces the contents of `out` with the framing header and the Avro encoding of `value`. */
[[nodiscard]] bool produce_schema_write(const ProduceSchema *schema, const ExactJson *json, const json_t *value,
                                        Buffer *out, Error *error);
