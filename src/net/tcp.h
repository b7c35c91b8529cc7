/* What both ends want of a TCP socket. */
#pragma once

/* Small writes go out at once, and a peer that has vanished is noticed within 45 seconds, busy or quiet. */
void tcp_tune(int fd);
