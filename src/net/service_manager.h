/* What berth tells systemd, where that has started it as a service of Type=notify. */
#pragma once

/* Does nothing without $NOTIFY_SOCKET. A failure is logged. */
void service_manager_announce_ready(void);
