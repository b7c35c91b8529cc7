/* The first step of each verb, and what the verbs borrow from one another. */
#pragma once
#include "registry/fields/fields.h"
#include "server/call.h"

/* read.c */
Step read_object, read_list;
bool read_query(Call *call, Arena *arena, Query *query);
bool read_number(Call *call, const char *parameter, int64_t *number); /* Leaves it alone if it is absent. */
bool read_check_revision(Call *call, int64_t revision);               /* Refuses one that is yet to come. */
Step answer_scale;                                                    /* Of call->record. */

/* create.c */
Step create_object;
void create_from(Call *call, Value *object);               /* Decoded, and with its managedFields. */
bool create_check_namespace(Call *call, const char *name); /* That it is there, and is not being deleted. */
FieldWrite field_write_of(const Call *call);
void warn_of_pod_spec(Call *call, const Request *request, const Value *object, bool is_spec_new);

/* The end of a create or an update, once the registry has had its say. old and stored are NULL for a new object. */
void admit_and_commit(Call *call, const Request *request, const Record *old, const Value *stored, Value *object,
                      Step *then);

/* update.c and patch.c */
Step update_object;
bool patch_check_request(Call *call);
bool patch_is_apply(const Call *call);
Value *patch_object(Call *call, const Value *live); /* Decoded. live is NULL only for an apply. */

/* delete.c */
Step delete_object, delete_collection;
bool delete_check_options(Call *call, const Value *options);
bool delete_check_preconditions(Call *call, const Value *object, const Value *preconditions);
void delete_opened(Call *call, const Record *old, Value *object, const Value *options);

/* pods.c */
Step bind_pod, evict_pod;

/* streams.c */
bool route_leads_to_node(const Route *route);
Step stream_from_node;

/* reviews.c */
Step answer_review;

/* paths.c: all that is no resource. */
Step answer_path;
