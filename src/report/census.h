/* What `berth validate` tells people about input that has no error: how much of each kind it checked. */
#pragma once
#include "doc/value.h"
#include "report/page.h"

typedef struct Census Census;

Census *census_new(Page *page);
void census_free(Census *census);

/* Give each object as it was read to the first, and as it would be stored to the second. */
void census_read(void *census, const Value *object);
void census_stored(void *census, const Value *object);

/* config is the name of the scheduler configuration that was checked too, or NULL. */
void census_print(Census *census, const char *config, size_t warnings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)
