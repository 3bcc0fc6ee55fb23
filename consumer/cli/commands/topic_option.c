#include "consumer/cli/commands/topic_option.h"

#include "scd/state/topics.h"

const char *topic_option_resolve(const Invocation *invocation, const DimensionConfig *dimension, Error *error) {
    if (invocation->topic ? config_reads_topic(dimension, invocation->topic) : dimension->topic_count == 1)
        return invocation->topic ? invocation->topic : dimension->topic;
    Buffer names = {};
    error_set(error, ERROR_CONFIG, "--topic must name a topic of %s: %s", dimension->spec.name,
              topics_format_list(&names, dimension->topics, dimension->topic_count));
    buffer_free(&names);
    return nullptr;
}
