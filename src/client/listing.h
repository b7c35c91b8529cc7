/* Reads all objects of a resource as they are now, a page at a time, and never holds more than one as a tree. */
#pragma once
#include "client/client.h"

typedef struct Listing Listing;

typedef struct {
    const Resource *resource;
    const char *namespace;      /* NULL for all. */
    const char *field_selector; /* Or NULL. */
    size_t page_size;           /* 0 for 500. */
    Duration timeout;           /* For each page; 0 for 90 seconds. */
    /* When the version being paged through expires, it goes on from the newest in place of failing with 410. The pages
     * then show no one moment. */
    bool may_span_versions;

    /* The object has its apiVersion and kind, and no managedFields. It may be changed. This must not free the listing.
     */
    void (*on_item)(void *context, Value *object, Arena *arena);
    /* After each page but the last. May be NULL, and may free the listing. */
    void (*on_page)(void *context);
    /* The last call, which may free the listing. failure is NULL, and version set, when the list is whole. */
    void (*on_end)(void *context, const Answer *failure, const char *version);
    void *context;
} ListingOptions;

Listing *listing_new(Client *client, const ListingOptions *options);
void listing_free(Listing *listing); /* Accepts NULL. */
