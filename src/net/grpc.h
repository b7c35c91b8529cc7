/* A gRPC client: calls and streams over one HTTP/2 connection, which is opened when one needs it. */
#pragma once
#include <protobuf-c/protobuf-c.h>

#include "net/dial.h"

typedef struct GrpcChannel GrpcChannel;
typedef struct GrpcCall GrpcCall;

typedef enum {
    GRPC_OK,
    GRPC_CANCELED,
    GRPC_UNKNOWN,
    GRPC_INVALID_ARGUMENT,
    GRPC_DEADLINE_EXCEEDED,
    GRPC_NOT_FOUND,
    GRPC_ALREADY_EXISTS,
    GRPC_PERMISSION_DENIED,
    GRPC_RESOURCE_EXHAUSTED,
    GRPC_FAILED_PRECONDITION,
    GRPC_ABORTED,
    GRPC_OUT_OF_RANGE,
    GRPC_UNIMPLEMENTED,
    GRPC_INTERNAL,
    GRPC_UNAVAILABLE,
    GRPC_DATA_LOSS,
    GRPC_UNAUTHENTICATED,
} GrpcCode;

/* Valid during the handler only. */
typedef struct {
    GrpcCode code;
    const char *message; /* Says why it failed. Else "". */
    const void *answer;  /* Of a call that succeeded. */
    bool was_sent;       /* If not, it surely had no effect. */
} GrpcResult;

/* Handlers run on a later turn of the loop. They may call any function here, and free the channel. */
typedef void GrpcHandler(void *context, const GrpcResult *result);

typedef struct {
    const char *method;  /* "/package.Service/Method" */
    const void *request; /* A message of protobuf-c. It is copied. */
    const ProtobufCMessageDescriptor *answer;
    Duration timeout; /* 0 for none. */
    /* Makes it a stream: each answer comes here, valid during the call only, and grpc_send adds requests. */
    void (*on_answer)(void *context, const void *answer);
    size_t largest_answer; /* 0 for 256 MiB. */
} GrpcRequest;

/* Copies destination, whose tls must speak HTTP/2. Each call has headers, which are copied too. */
GrpcChannel *grpc_channel_new(Loop *loop, const Destination *destination, Headers headers);
void grpc_channel_free(GrpcChannel *channel); /* Accepts NULL. Cancels every call. */

/* Fails every call as unavailable and closes the connection, for a caller that has found it dead. */
void grpc_channel_reset(GrpcChannel *channel, const char *why);

/* Whether the connection is open, and the server has shown that it speaks HTTP/2. */
bool grpc_channel_is_ready(const GrpcChannel *channel);

/* on_end may be NULL; else it is called once, and the call is then no more. Nothing is ever repeated. */
GrpcCall *grpc_call(GrpcChannel *channel, const GrpcRequest *request, GrpcHandler *on_end, void *context);
void grpc_send(GrpcCall *stream, const void *request);
void grpc_cancel(GrpcCall *call); /* Accepts NULL. Its handlers hear no more. */

/* A failure as Go's programs print it: "rpc error: code = NotFound desc = ...". */
const char *grpc_describe(Arena *arena, const GrpcResult *result);
