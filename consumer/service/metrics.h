/* Formats the status of each job in Prometheus's text format. */
#pragma once

#include "consumer/service/service.h"

void metrics_write(Buffer *out, Service *service);
