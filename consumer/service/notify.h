/* systemd's notification protocol. */
#pragma once

/* Sends `state`, such as "READY=1", to $NOTIFY_SOCKET if that is set. */
void notify_systemd(const char *state);
