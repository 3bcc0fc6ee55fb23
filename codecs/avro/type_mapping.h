/* Maps Avro, Kafka Connect and Debezium types to PostgreSQL types. To support a new logical type, add a row to one of
 * the tables in type_mapping.c. */
#pragma once

#include "codecs/avro/schema.h"

/* Sets `decode_kind`, `type` and their parameters on a node whose children are complete. A logical type that is
 * unknown, or invalid for its base type, is decoded as the base type, as the Avro specification requires. */
void avro_assign_decode_kind(Arena *arena, AvroNode *node, const json_t *attributes);
