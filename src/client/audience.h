/* The followers of one feed, and what they have been told: so each hears of a change once, and a new list comes down to
 * its differences. Of an object it keeps the name, the uid and a hash of the version. */
#pragma once
#include "base/table.h"
#include "client/feed.h"

struct Following {
    struct Feed *feed;
    Follower follower;
    GList link;
    uint32_t first_list;   /* The first that began after it joined. It hears nothing before that. */
    uint32_t awaited_list; /* It is synced once this one, or a later, is whole. */
    bool is_synced, has_left;
};

/* Ready for use once it has its resource. */
typedef struct {
    const Resource *resource;
    GQueue followings;
    Table known;
    uint32_t list; /* The number of the latest. */
} Audience;

Following *audience_join(Audience *audience, Follower follower);

/* Frees the followings that have left, which must wait until no follower is being called. False if none remains. */
bool audience_prune(Audience *audience);

void audience_put(Audience *audience, const Value *object);
void audience_remove(Audience *audience, const Value *object);

/* What is not put between these two is gone. */
void audience_begin_list(Audience *audience);
void audience_end_list(Audience *audience);

void audience_tell_forbidden(const Audience *audience);

void audience_clear(Audience *audience);
