/* Prints the statements, row changes and rejects that a dry run would have written. */
#pragma once

#include "scd/store/write_set.h"
#include "scd/table/plan.h"

void dry_run_print_statements(const Plan *plan);
void dry_run_print_changes(WriteSet *write_set, Event *const *events, size_t count);
void dry_run_print_reject(const char *dimension, const Error *cause);
