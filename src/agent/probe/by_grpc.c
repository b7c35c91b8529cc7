/* The grpc probe: one health check, without TLS. */
#include "agent/probe/call.h"
#include "agent/probe/health.pb-c.h"
#include "net/grpc.h"

enum { LARGEST_ANSWER = 64 * 1024 };
#define RETRY_DELAY INSTANT_SECOND

typedef struct {
    ProbeCall *call;
    GrpcChannel *channel;
    Duration start;
    Timer *retry;
    Grpc__Health__V1__HealthCheckRequest question;
} GrpcProbe;

static ProbeOutcome judge(Arena *arena, const Grpc__Health__V1__HealthCheckResponse *answer)
{
    if (answer->status == GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING)
        return (ProbeOutcome){RESULT_SUCCESS, "service healthy"};
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(
        &grpc__health__v1__health_check_response__serving_status__descriptor, answer->status);
    const char *status = known ? known->name : arena_printf(arena, "%d", (int)answer->status);
    return (ProbeOutcome){RESULT_FAILURE, arena_printf(arena, "service unhealthy (responded with \"%s\")", status)};
}

static const char *explain(ProbeCall *call, const GrpcResult *result)
{
    Arena *arena = &call->arena;
    if (result->code == GRPC_UNIMPLEMENTED)
        return arena_printf(
            arena, "error: this server does not implement the grpc health protocol (grpc.health.v1.Health): %s",
            result->message);
    if (result->code == GRPC_DEADLINE_EXCEEDED)
        return arena_printf(arena, "timeout: health rpc did not complete within %s",
                            duration_format(arena, call->timeout));
    return arena_printf(arena, "error: health rpc probe failed: %s", grpc_describe(arena, result));
}

static Duration time_left(const GrpcProbe *probe)
{
    return MAX(probe->call->timeout - (loop_uptime() - probe->start), 1);
}

/* Like the kubelet, it tries to connect until its time is up, and then says only that. */
static void on_answer(void *context, const GrpcResult *result)
{
    GrpcProbe *probe = context;
    ProbeCall *call = probe->call;
    if (result->code == GRPC_OK)
        probe_finish(call, judge(&call->arena, result->answer));
    else if (grpc_channel_is_ready(probe->channel))
        probe_finish(call, (ProbeOutcome){RESULT_FAILURE, explain(call, result)});
    else if (time_left(probe) > RETRY_DELAY)
        timer_start(probe->retry, RETRY_DELAY);
    else
        timer_start(call->deadline, time_left(probe));
}

static void ask(void *context)
{
    GrpcProbe *probe = context;
    const GrpcRequest request = {"/grpc.health.v1.Health/Check", &probe->question,
                                 &grpc__health__v1__health_check_response__descriptor, time_left(probe),
                                 .largest_answer = LARGEST_ANSWER};
    grpc_call(probe->channel, &request, on_answer, probe);
}

static void stop(void *context)
{
    GrpcProbe *probe = context;
    grpc_channel_free(probe->channel);
    timer_free(probe->retry);
}

void probe_by_grpc(ProbeCall *call, const Value *grpc)
{
    Arena *arena = &call->arena;
    Header agent = {"user-agent", probe_user_agent(call)};
    GrpcProbe *probe = arena_new(arena, GrpcProbe, 1);
    *probe = (GrpcProbe){
        .call = call,
        .channel = grpc_channel_new(call->loop, &call->to, (Headers){&agent, 1}),
        .start = loop_uptime(),
        .retry = timer_new(call->loop, ask, probe),
        .question = GRPC__HEALTH__V1__HEALTH_CHECK_REQUEST__INIT,
    };
    probe->question.service = arena_strdup(arena, value_text_at(grpc, "service"));
    arena_defer(arena, stop, probe);
    call->at_deadline.output =
        arena_printf(arena, "timeout: failed to connect service \"%s\" within %s: context deadline exceeded",
                     destination_authority(arena, &call->to), duration_format(arena, call->timeout));
    timer_stop(call->deadline); /* That of each try stands for it. */
    ask(probe);
}
