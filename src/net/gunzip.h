/* Undoes gzip piece by piece, as an answer arrives. */
#pragma once
#include <stdbool.h>

#include "base/bytes.h"

typedef struct Gunzip Gunzip;

Gunzip *gunzip_new(void);
void gunzip_free(Gunzip *gunzip); /* Accepts NULL. */

/* Takes from the start of input, and gives a piece that lasts until the next call. It is empty once input is used up,
 * or has turned out to be damaged. */
Bytes gunzip_next(Gunzip *gunzip, Bytes *input);

bool gunzip_is_damaged(const Gunzip *gunzip);
bool gunzip_is_whole(const Gunzip *gunzip); /* Nothing is damaged, and nothing is cut short. */
