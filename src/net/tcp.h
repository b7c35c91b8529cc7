/* What both ends want of a TCP socket. */
#pragma once
#include "base/arena.h"

/* Small writes go out at once, and a peer that has vanished is noticed within 45 seconds, busy or quiet. */
void tcp_tune(int fd);

/* Undoes the part of that which would also cut off a peer that is there, and only slow to read: a pager, say. */
void tcp_allow_stalls(int fd);

/* The bytes written that the peer's kernel has not yet confirmed. */
size_t tcp_unconfirmed(int fd);

/* ADDRESS:PORT of this end. */
const char *tcp_own_end(Arena *arena, int fd);
