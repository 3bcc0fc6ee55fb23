/* Encodes JSON lines as the message keys and values that a dimension expects in its topic. */
#pragma once

#include "consumer/config/config.h"

typedef struct Encoder Encoder;

/* If a path is nullptr, uses the dimension's schema file. JSON takes no schema. Borrows `config` and `dimension`. */
[[nodiscard]] Encoder *encoder_new(const Config *config, const DimensionConfig *dimension, const char *schema_path,
                                   const char *key_schema_path, Error *error);
void encoder_free(Encoder *encoder);
/* Registers the schemas that need an id from the registry. Before this call, encoder_encode can validate lines, but its
 * messages contain placeholder ids. */
[[nodiscard]] bool encoder_register(Encoder *encoder, const char *topic, Error *error);
/* `line` must be followed by a NUL. The key and value of `message` are valid until the next call; either may be absent.
 */
[[nodiscard]] bool encoder_encode(Encoder *encoder, Bytes line, Message *message, Error *error);
