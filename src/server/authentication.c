#include "server/authentication.h"

#include "server/access.h"
#include "server/enrolment.h"
#include "server/status.h"
#include "server/tokens.h"

#define AUTHENTICATION_GROUP "authentication.k8s.io"
#define HEADER_EXTRA "Impersonate-Extra-"

static bool starts_in_any_case(const char *text, const char *start)
{
    return g_ascii_strncasecmp(text, start, strlen(start)) == 0;
}

const char *authentication_bearer(const Call *call)
{
    const char *header = call_header(call, "Authorization");
    return header && starts_in_any_case(header, "Bearer ") ? header + strlen("Bearer ") : NULL;
}

bool authentication_is_master(const Call *call)
{
    const Identity *certified = &call->exchange->identity;
    return user_is_in(&(User){.groups = {certified->groups.items, certified->groups.n}}, GROUP_MASTERS);
}

static bool identify(Call *call)
{
    const Identity *certified = &call->exchange->identity;
    if (certified->user) {
        call->user = (User){certified->user};
        SPAN_EACH (group, certified->groups) {
            if (!enrolment_is_mark(*group))
                span_append(&call->arena, call->user.groups, *group);
        }
        user_complete(&call->arena, &call->user);
        enrolment_mend(call);
        return enrolment_stands(call->server, certified) ||
               call_refuse(call, REASON_UNAUTHORIZED, "Unauthorized: this node's name has been given to another key");
    }
    const char *token = authentication_bearer(call);
    const TokenVerdict verdict = token ? tokens_judge(call->server, &call->arena, token, NULL) : (TokenVerdict){0};
    call->user = verdict.user;
    return !verdict.refusal || call_refuse(call, REASON_UNAUTHORIZED, "Unauthorized");
}

static bool may_pose(Call *call, Deed deed)
{
    deed.verb = "impersonate";
    deed.subresource = deed.subresource ? deed.subresource : "";
    deed.namespace = deed.namespace ? deed.namespace : "";
    return access_require(call, &deed);
}

static bool pose_as_user(Call *call, const char *name, User *pose)
{
    const char *namespace, *account;
    *pose = (User){name};
    if (!user_names_account(&call->arena, name, &namespace, &account))
        return may_pose(call, (Deed){.group = "", .resource = "users", .name = name});
    if (!call_header(call, "Impersonate-Group"))
        *pose = user_of_account(&call->arena, namespace, account);
    return may_pose(call, (Deed){.group = "", .resource = "serviceaccounts", .namespace = namespace, .name = account});
}

static bool pose_with(Call *call, const Header *header, User *pose)
{
    Arena *arena = &call->arena;
    if (g_ascii_strcasecmp(header->name, "Impersonate-Group") == 0) {
        span_append(arena, pose->groups, header->value);
        return may_pose(call, (Deed){.group = "", .resource = "groups", .name = header->value});
    }
    if (g_ascii_strcasecmp(header->name, "Impersonate-Uid") == 0) {
        pose->uid = header->value;
        return may_pose(call, (Deed){.group = AUTHENTICATION_GROUP, .resource = "uids", .name = header->value});
    }
    if (!starts_in_any_case(header->name, HEADER_EXTRA))
        return true;
    g_autofree char *escaped = g_ascii_strdown(header->name + strlen(HEADER_EXTRA), -1);
    g_autofree char *plain = g_uri_unescape_string(escaped, NULL);
    const char *key = arena_strdup(arena, plain ? plain : escaped);
    user_add_extra(arena, pose, key, header->value);
    return may_pose(
        call,
        (Deed){.group = AUTHENTICATION_GROUP, .resource = "userextras", .subresource = key, .name = header->value});
}

static bool impersonates(Headers headers)
{
    SPAN_EACH (header, headers) {
        if (starts_in_any_case(header->name, "Impersonate-") && *header->value)
            return true;
    }
    return false;
}

static bool impersonate(Call *call)
{
    const Headers headers = call->exchange->request.headers;
    if (!impersonates(headers))
        return true;
    if (!call->user.name)
        return call_refuse(call, REASON_UNAUTHORIZED, "Unauthorized");
    const char *name = call_header(call, "Impersonate-User");
    if (!name || !*name)
        return call_refuse(call, REASON_BAD_REQUEST, "a group, a uid or an extra can be impersonated only with a user");
    User pose;
    if (!pose_as_user(call, name, &pose))
        return false;
    SPAN_EACH (header, headers) {
        if (!pose_with(call, header, &pose))
            return false;
    }
    user_complete(&call->arena, &pose);
    call->user = pose;
    return true;
}

bool authenticate(Call *call)
{
    return identify(call) && impersonate(call);
}
