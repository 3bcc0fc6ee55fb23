/* tidemark verify --repair. Each table is repaired in one transaction, so an interrupted repair leaves it unchanged. */
#pragma once

#include "consumer/cli/commands/command.h"

/* Prints up to `limit` of the changes, asks, and applies all of them. */
[[nodiscard]] bool verify_repair_dimension(const Invocation *invocation, const TableSpec *spec, size_t limit,
                                           Error *error);
