/* The limits that Kubernetes' components put on core Events, in a fixed amount of memory. */
#pragma once
#include "net/loop.h"

typedef struct EventLimits EventLimits;

EventLimits *event_limits_new(void); /* Free it with g_free. */

/* A source may say 25 things of one type about one object, and then one more each five minutes. */
bool event_limits_allow(EventLimits *limits, uint64_t subject, Duration now);

/* Whether this is the tenth different note or a later one on a topic, with no gap of ten minutes among them. */
bool event_limits_combine(EventLimits *limits, uint64_t topic, uint64_t note, Duration now);
