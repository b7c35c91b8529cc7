/* What both ends want of a TCP socket. */
#pragma once
#include <stdbool.h>

/* Small writes go out at once, and a peer that has vanished is noticed within 45 seconds, busy or quiet. */
void tcp_tune(int fd);

/* While it is corked, a socket sends only full packets. */
void tcp_cork(int fd, bool is_on);
