/* Serves /metrics, /healthz and /readyz from a thread of its own. */
#pragma once

#include "consumer/service/service.h"

typedef struct MHD_Daemon Listener;

/* Listens on the config's `http_host` and `http_port`. */
[[nodiscard]]
Listener *listener_start(Service *service, Error *error);
/* Accepts nullptr. */
void listener_stop(Listener *listener);
