/* Base64, into an arena. What is decoded has a NUL after it, and characters outside the alphabet are passed over. */
#pragma once
#include "base/arena.h"
#include "base/bytes.h"

char *base64_encode(Arena *arena, Bytes bytes);
Bytes base64_decode(Arena *arena, const char *text);

/* The kind for URLs and tokens: with - and _, and no padding. */
char *base64_url_encode(Arena *arena, Bytes bytes);
Bytes base64_url_decode(Arena *arena, Bytes text);
