/* The encryption rules of Confluent's data contracts. tidemark has no keys, so it must not store the ciphertext. */
#pragma once

#include <jansson.h>

#include "base/core/error.h"

/* Sets ENCRYPTED_ATTRIBUTE (avro/schema.h) on each field of `schema` that an ENCRYPT rule of the registry's `response`
 * covers. A rule that encrypts the entire payload is an ERROR_FATAL. */
[[nodiscard]] bool schema_rules_mark_encrypted_fields(json_t *schema, const json_t *response, Error *error);

bool schema_rules_has_encryption(const json_t *response);
