/* Makes the process ready for the descriptors, threads and memory that its dimensions need. */
#pragma once

#include "consumer/service/run_plan.h"

[[nodiscard]] bool process_limits_prepare(const RunPlan *plan, Error *error);
