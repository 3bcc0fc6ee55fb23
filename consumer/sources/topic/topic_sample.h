/* TOPIC_SOURCE's `read_sample`. */
#pragma once

#include "consumer/sources/sample.h"

[[nodiscard]] bool topic_read_sample(Sample *sample, Error *error);
