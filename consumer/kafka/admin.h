/* Properties of a topic that only Kafka's admin requests give. A broker or its ACLs may refuse them. */
#pragma once

#include "consumer/kafka/client.h"

typedef enum { COMPACTION_UNKNOWN, COMPACTION_DISABLED, COMPACTION_ENABLED } Compaction;

Compaction kafka_get_compaction(KafkaClient *client, const char *topic);
/* Returns the id that tells a topic from an earlier one of its name, or nullptr. Needs librdkafka 2.3 and Kafka 2.8. */
const char *kafka_get_topic_id(KafkaClient *client, Arena *arena, const char *topic);
