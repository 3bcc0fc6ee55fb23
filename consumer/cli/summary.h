/* Prints each dimension's counts and watermark to standard output at the end of a run. */
#pragma once

#include "consumer/service/service.h"

int64_t counts_sum_outcomes(const EventCounts *counts);
void summary_print(const Service *service);
/* Prints an array with an object for each dimension, also one that did not start. */
void summary_print_json(const Service *service);
