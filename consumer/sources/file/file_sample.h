/* FILE_SOURCE's `read_sample`: the first rows of the first file that is not empty. */
#pragma once

#include "consumer/sources/sample.h"

[[nodiscard]] bool file_read_sample(Sample *sample, Error *error);
