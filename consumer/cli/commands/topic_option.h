/* The option --topic of the commands that act on one topic of a dimension. */
#pragma once

#include "consumer/cli/commands/command.h"

/* Returns the topic that --topic names, or else the dimension's only topic. Fails with ERROR_CONFIG. */
[[nodiscard]] const char *topic_option_resolve(const Invocation *invocation, const DimensionConfig *dimension,
                                               Error *error);
