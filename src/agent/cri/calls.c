/* The calls that several files make, and the labels in their messages. */
#include "agent/cri/state.h"

GrpcCall *cri_call(const Cri *cri, const char *method, const void *request, const ProtobufCMessageDescriptor *answer,
                   GrpcHandler *on_end, void *context)
{
    return grpc_call(cri->channel, &(GrpcRequest){method, request, answer, CALL_TIMEOUT}, on_end, context);
}

GrpcCall *cri_call_on(const Cri *cri, const char *method, const char *id, GrpcHandler *on_end, void *context)
{
    Runtime__V1__Id request = RUNTIME__V1__ID__INIT;
    request.id = (char *)id;
    return cri_call(cri, method, &request, &runtime__v1__empty__descriptor, on_end, context);
}

static Runtime__V1__StatusOfRequest status_request(const char *id, bool is_verbose)
{
    Runtime__V1__StatusOfRequest request = RUNTIME__V1__STATUS_OF_REQUEST__INIT;
    request.id = (char *)id;
    request.verbose = is_verbose;
    return request;
}

GrpcCall *cri_ask_sandbox(const Cri *cri, const char *id, bool is_verbose, GrpcHandler *on_end, void *context)
{
    Runtime__V1__StatusOfRequest request = status_request(id, is_verbose);
    return cri_call(cri, CRI_RUNTIME("PodSandboxStatus"), &request,
                    &runtime__v1__pod_sandbox_status_response__descriptor, on_end, context);
}

GrpcCall *cri_ask_container(const Cri *cri, const char *id, bool is_verbose, GrpcHandler *on_end, void *context)
{
    Runtime__V1__StatusOfRequest request = status_request(id, is_verbose);
    return cri_call(cri, CRI_RUNTIME("ContainerStatus"), &request, &runtime__v1__container_status_response__descriptor,
                    on_end, context);
}

GrpcCall *cri_stop_container(const Cri *cri, const char *id, int64_t seconds, GrpcHandler *on_end, void *context)
{
    Runtime__V1__StopContainerRequest stop = RUNTIME__V1__STOP_CONTAINER_REQUEST__INIT;
    stop.container_id = (char *)id;
    stop.timeout = seconds;
    GrpcRequest request = {CRI_RUNTIME("StopContainer"), &stop, &runtime__v1__empty__descriptor,
                           seconds * INSTANT_SECOND + CALL_TIMEOUT};
    return grpc_call(cri->channel, &request, on_end, context);
}

const char *cri_label(Runtime__V1__KeyValue *const *labels, size_t n, const char *key)
{
    for (size_t i = 0; i < n; i++) {
        if (g_str_equal(labels[i]->key, key))
            return labels[i]->value;
    }
    return "";
}

/* Of two with one key the runtime takes the last, so no label of the pod's can stand in for this one. */
void cri_add_label(Arena *arena, Runtime__V1__KeyValue ***labels, size_t *n, const char *key, const char *value)
{
    Runtime__V1__KeyValue **longer = arena_new(arena, Runtime__V1__KeyValue *, *n + 1);
    for (size_t i = 0; i < *n; i++)
        longer[i] = (*labels)[i];
    Runtime__V1__KeyValue *label = longer[(*n)++] = arena_new(arena, Runtime__V1__KeyValue, 1);
    runtime__v1__key_value__init(label);
    label->key = (char *)key;
    label->value = (char *)value;
    *labels = longer;
}
