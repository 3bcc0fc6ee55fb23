/* Loads the config for a command, with the dimensions that its patterns give for the topics that exist. */
#pragma once

#include "consumer/cli/commands/command.h"

/* Logs the errors, sets `status` and returns nullptr on failure. With `tolerates_outage`, an unreachable Kafka gives no
 * topics instead. */
[[nodiscard]] Config *config_file_load(const Invocation *invocation, bool tolerates_outage, ExitStatus *status);
