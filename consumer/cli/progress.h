/* Reports a load's progress: as a live line on a terminal, and otherwise as periodic log lines. */
#pragma once

#include "consumer/service/service.h"

typedef struct ProgressReporter ProgressReporter;

ProgressReporter *progress_new(Service *service, bool is_live);
/* Call a few times a second. */
void progress_report(ProgressReporter *reporter);
/* Also removes the live line. */
void progress_free(ProgressReporter *reporter);
