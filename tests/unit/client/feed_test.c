#include "client/feed.h"

#include "client/listing.h"
#include "client/mirror.h"
#include "doc/protobuf.h"
#include "script.h"

#define POD(name, uid, version) \
    "{'metadata':{'namespace':'x','name':'" name "','uid':'" uid "','resourceVersion':'" version "'}}"
#define PAGE(metadata, items) "{'kind':'PodList','metadata':{" metadata "},'items':[" items "]}"
#define LIST(version, items) PAGE("'resourceVersion':'" version "'", items)
#define EVENT(type, object) "{'type':'" type "','object':" object "}\n"
#define FIRST_PAGE "GET /api/v1/pods?limit=500"
#define WATCH_FROM(version) "GET /api/v1/pods?watch=true&*&resourceVersion=" version

typedef struct {
    char heard[256];
    Following *following;
    bool leaves;
} Listener;

static void hear(Listener *listener, const char *sign, const Value *object)
{
    const char *word = arena_printf(&script.arena, "%s%s%s ", sign, value_text_at(object, "metadata.name"),
                                    value_text_at(object, "metadata.uid"));
    g_strlcat(listener->heard, word, sizeof listener->heard);
    if (listener->leaves)
        feed_leave(g_steal_pointer(&listener->following));
}

static void on_put(void *context, G_GNUC_UNUSED const Resource *resource, const Value *object)
{
    assert_string_equal(value_text_at(object, "kind"), "Pod");
    assert_null(value_at(object, "metadata.managedFields"));
    hear(context, "+", object);
}

static void on_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *object)
{
    hear(context, "-", object);
}

static void on_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    hear(context, "synced", NULL);
}

static void follow(Listener *listener)
{
    listener->following =
        feed_follow(script.client, kind_resource(KIND_POD), NULL, (Follower){on_put, on_gone, on_synced, listener});
}

static void assert_heard(Listener *listener, const char *text)
{
    assert_string_equal(listener->heard, text);
    listener->heard[0] = 0;
}

static Request *open_watch(const char *pattern)
{
    Request *watch = script_await(pattern);
    script_head(watch, 200, "Content-Type", "application/json");
    return watch;
}

static Request *follow_two_pods(Listener *listener)
{
    follow(listener);
    script_answer(script_take(FIRST_PAGE), 200, LIST("10", POD("a", "1", "5") "," POD("b", "2", "6")));
    assert_heard(listener, "+a1 +b2 synced ");
    return open_watch(WATCH_FROM("10"));
}

TEST(pages_are_followed_to_the_end)
{
    Listener listener = {0};
    listener.following = feed_follow(script.client, kind_resource(KIND_POD), "spec.nodeName=a&b",
                                     (Follower){on_put, on_gone, on_synced, &listener});
    script_answer(script_take(FIRST_PAGE "&fieldSelector=spec.nodeName%3Da%26b"), 200,
                  PAGE("'continue':'t+1'", "{'metadata':{'name':'a','managedFields':[{'x':']'}]}}"));
    assert_heard(&listener, "+a ");
    script_answer(script_take(FIRST_PAGE "&fieldSelector=*&continue=t%2B1"), 200, LIST("10", POD("b", "2", "6")));
    assert_heard(&listener, "+b2 synced ");
    script_take("*watch=true*&fieldSelector=spec.nodeName%3Da%26b&resourceVersion=10");
    feed_leave(listener.following);
}

TEST(a_watch_resumes_from_the_last_event_or_bookmark)
{
    Listener listener = {0};
    Request *watch = follow_two_pods(&listener);
    Bytes events = script_json(EVENT("ADDED", POD("c", "3", "11")) "\r\n" EVENT("DELETED", POD("a", "1", "12")) "{'ty");
    for (size_t i = 0; i < events.size; i++)
        script_bytes(watch, (Bytes){events.data + i, 1});
    assert_heard(&listener, "+c3 -a1 ");
    script_close(watch, "reset");
    watch = open_watch(WATCH_FROM("12"));
    script_bytes(watch, script_json(EVENT("BOOKMARK", "{'metadata':{'resourceVersion':'40'}}")));
    script_close(watch, NULL);
    script_take(WATCH_FROM("40"));
    assert_heard(&listener, "");
    feed_leave(listener.following);
}

TEST(a_new_list_comes_down_to_its_differences)
{
    Listener listener = {0};
    Request *watch = follow_two_pods(&listener);
    script_bytes(watch, script_json(EVENT("ADDED", POD("c", "3", "11")) EVENT("ADDED", POD("d", "4", "12"))
                                        EVENT("ERROR", "{'code':410}") EVENT("ADDED", POD("z", "9", "13"))));
    assert_false(watch->is_open);
    assert_heard(&listener, "+c3 +d4 ");
    script_answer(script_await(FIRST_PAGE), 200,
                  LIST("30", POD("a", "1", "5") "," POD("b", "7", "20") "," POD("d", "4", "21")));
    assert_heard(&listener, "-b2 +b7 +d4 -c3 ");
    script_take(WATCH_FROM("30"));
    feed_leave(listener.following);
}

TEST(a_lost_version_or_a_garbled_event_means_a_list)
{
    static const struct {
        int status;
        const char *body;
    } cases[] = {
        {410, "{}"},
        {504, "{'details':{'causes':[{'reason':'ResourceVersionTooLarge'}]}}"},
        {200, EVENT("ERROR", "{'code':504,'message':'Timeout: Too large resource version: 10, current: 3'}")},
        {200, "not JSON\n"},
        {200, EVENT("SURPRISE", "{}")},
    };
    Listener listener = {0};
    follow(&listener);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        script_answer(script_await(FIRST_PAGE), 200, LIST("10", ""));
        Request *watch = script_take(WATCH_FROM("10"));
        script_head(watch, cases[i].status, NULL, NULL);
        script_bytes(watch, script_json(cases[i].body));
        if (watch->is_open)
            script_close(watch, NULL);
    }
    script_await(FIRST_PAGE);
    feed_leave(listener.following);
}

TEST(a_list_that_fails_loses_no_object)
{
    Listener listener = {0};
    script_bytes(follow_two_pods(&listener), script_json(EVENT("ERROR", "{'code':410}")));
    script_answer(script_await(FIRST_PAGE), 404, "");
    script_answer(script_await(FIRST_PAGE), 200, "{'kind':'Status'}");
    script_answer(script_await(FIRST_PAGE), 200, "{'kind':'PodList','items':[" POD("a", "1", "5"));
    script_answer(script_await(FIRST_PAGE), 200, PAGE("'continue':'t'", POD("c", "3", "11")));
    script_answer(script_take("*continue=t"), 410, "{'metadata':{'continue':'newer'}}");
    assert_heard(&listener, "+c3 ");
    script_answer(script_await("GET /api/v1/pods?limit=2000"), 200,
                  LIST("30", POD("a", "1", "5") "," POD("b", "2", "6")));
    assert_heard(&listener, "-c3 ");
    feed_leave(listener.following);
}

TEST(failures_are_tried_again_ever_more_slowly)
{
    Listener listener = {0};
    Request *watch = follow_two_pods(&listener);
    script_close(watch, NULL);
    for (Duration least = SECONDS(0.1); least < SECONDS(60); least *= 2) {
        Request *next = script_await(WATCH_FROM("10"));
        assert_in_range(next->sent - watch->sent, MIN(least, SECONDS(8)), 2.2 * MIN(least, SECONDS(8)) + SECONDS(0.02));
        script_close(watch = next, "refused");
    }
    feed_leave(listener.following);
}

TEST(a_resource_that_is_not_served_counts_as_empty_until_it_is)
{
    Listener listener = {0};
    Following *nodes = feed_follow(script.client, kind_resource(KIND_NODE), NULL, (Follower){0});
    Request *first = script_take("GET /api/v1/nodes?*");
    follow(&listener);
    /* Until the server has served something, it may be a proxy that says 404 to everything. */
    script_answer(script_take(FIRST_PAGE), 404, "");
    Request *early = script_await(FIRST_PAGE);
    script_answer(first, 200, "{'kind':'NodeList','metadata':{'resourceVersion':'9'}}");
    script_take("GET /api/v1/nodes?watch=*");
    script_answer(early, 404, "");
    assert_heard(&listener, "");
    script_answer(script_await(FIRST_PAGE), 404, "");
    assert_heard(&listener, "synced ");
    feed_leave(nodes);
    script_answer(script_await(FIRST_PAGE), 200, LIST("10", POD("a", "1", "5")));
    assert_heard(&listener, "+a1 ");
    feed_leave(listener.following);
}

TEST(a_late_follower_catches_up_and_the_others_hear_nothing_twice)
{
    Listener early = {0}, late = {0};
    Request *watch = follow_two_pods(&early);
    follow(&late);
    script_bytes(watch, script_json(EVENT("ADDED", POD("c", "3", "11"))));
    script_answer(script_take(FIRST_PAGE), 200, LIST("20", POD("a", "1", "5") "," POD("c", "3", "11")));
    assert_heard(&early, "+c3 -b2 ");
    assert_heard(&late, "+a1 +c3 synced ");
    watch = open_watch(WATCH_FROM("20"));
    feed_leave(early.following);
    script_bytes(watch, script_json(EVENT("DELETED", POD("a", "1", "21"))));
    assert_heard(&early, "");
    assert_heard(&late, "-a1 ");
    feed_leave(late.following);
    assert_false(watch->is_open);
}

TEST(a_follower_may_leave_while_it_is_called)
{
    Listener listener = {.leaves = true};
    follow(&listener);
    script_answer(script_take(FIRST_PAGE), 200, PAGE("'continue':'t'", POD("a", "1", "5") "," POD("b", "2", "6")));
    assert_heard(&listener, "+a1 ");
    assert_int_equal(script_count(), 0);

    listener.leaves = false;
    Request *watch = follow_two_pods(&listener);
    listener.leaves = true;
    script_bytes(watch, script_json(EVENT("DELETED", POD("a", "1", "11")) EVENT("DELETED", POD("b", "2", "12"))));
    assert_heard(&listener, "-a1 ");
    assert_false(watch->is_open);
}

static Bytes protobuf_pod(const char *name, const char *version)
{
    Bytes metadata = script_field(script_field((Bytes){0}, 1, bytes_of_text(name)), 6, bytes_of_text(version));
    return script_field((Bytes){0}, 1, metadata);
}

static void send_frame(const Request *watch, const char *type, Bytes body, size_t piece)
{
    Bytes event = script_field(script_field((Bytes){0}, 1, bytes_of_text(type)), 2, script_field((Bytes){0}, 1, body));
    g_autoptr(GString) frame = g_string_new_len((char[]){0, 0, 0, (char)event.size}, 4);
    g_string_append_len(frame, event.data, (gssize)event.size);
    for (size_t i = 0; i < frame->len; i += piece)
        script_bytes(watch, (Bytes){frame->str + i, MIN(piece, frame->len - i)});
}

TEST(lists_and_watches_come_as_protobuf_too)
{
    Listener listener = {0};
    follow(&listener);
    Request *request = script_take(FIRST_PAGE);
    Bytes list = script_field((Bytes){0}, 1, script_field((Bytes){0}, 2, bytes_of_text("10")));
    list = script_field(script_field(list, 2, protobuf_pod("a", "5")), 2, protobuf_pod("b", "6"));
    script_head(request, 200, "Content-Type", PROTOBUF_MEDIA_TYPE);
    script_bytes(request, script_envelope("PodList", list));
    script_close(request, NULL);
    request = script_take(WATCH_FROM("10"));
    script_head(request, 200, "Content-Type", PROTOBUF_MEDIA_TYPE ";stream=watch");
    send_frame(request, "ADDED", script_envelope("Pod", protobuf_pod("c", "11")), 1);
    send_frame(request, "MODIFIED", script_envelope("Pod", protobuf_pod("c", "12")), 3);
    send_frame(request, "DELETED", script_envelope("Pod", protobuf_pod("a", "13")), 1000);
    assert_heard(&listener, "+a +b synced +c +c -a ");
    send_frame(request, "ERROR", script_envelope("Status", (Bytes){"\x30\xad\x03", 3}), 1000); /* Code 429. */
    script_await(WATCH_FROM("13"));
    feed_leave(listener.following);
}

static void hear_item(void *context, Value *object, G_GNUC_UNUSED Arena *arena)
{
    hear(context, "+", object);
}

static void hear_end(void *context, const Answer *failure, const char *version)
{
    hear(context, failure ? failure->message : version, NULL);
}

TEST(a_listing_may_go_on_past_an_expired_version)
{
    Listener listener = {0};
    const ListingOptions options = {kind_resource(KIND_POD),   "x",
                                    .may_span_versions = true, .on_item = hear_item,
                                    .on_end = hear_end,        .context = &listener};
    Listing *listing = listing_new(script.client, &options);
    script_answer(script_take("GET /api/v1/namespaces/x/pods?limit=500"), 200,
                  PAGE("'continue':'t'", POD("a", "1", "5")));
    script_answer(script_take("*continue=t"), 410, "{'metadata':{'continue':'u'}}");
    script_answer(script_take("*continue=u"), 200, PAGE("'continue':'u'", ""));
    assert_heard(&listener, "+a1 the answer cannot be read: its pages go round in a circle ");
    listing_free(listing);
}

static void observe(void *context, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    hear(context,
         arena_printf(&script.arena, "%s%s@%d",
                      !after   ? "-"
                      : before ? "~"
                               : "+",
                      object->name, (int)object->version),
         NULL);
}

static void hear_synced(void *context)
{
    hear(context, "synced", NULL);
}

TEST(a_mirror_keeps_a_catalog)
{
    Listener listener = {0};
    Mirror *mirror = mirror_new(script.client, &(MirrorOptions){observe, NULL, hear_synced, &listener});
    mirror_follow(mirror, KIND_POD, NULL);
    mirror_follow(mirror, KIND_NODE, NULL);
    assert_int_equal(script_count(), 2);
    bool pods_first = strstr(script.requests.items[0]->target, "pods");
    script.n_taken = 2;
    script_answer(script.requests.items[!pods_first], 200, LIST("10", POD("a", "1", "5")));
    assert_false(mirror_is_synced(mirror));
    script_answer(script.requests.items[pods_first], 200, "{'kind':'NodeList'}");
    assert_true(mirror_is_synced(mirror));
    AUTO_UNREF const Object *assumed = test_object("{kind: Pod, metadata: {namespace: x, name: a}}");
    mirror_assume(mirror, assumed);
    assert_ptr_equal(catalog_find(mirror_catalog(mirror), KIND_POD, "x", "a"), assumed);
    script_bytes(open_watch(WATCH_FROM("10")),
                 script_json(EVENT("MODIFIED", POD("a", "1", "11")) EVENT("DELETED", POD("a", "1", "12"))));
    assert_heard(&listener, "+a@5 synced ~a@0 ~a@11 -a@11 ");
    assert_int_equal(catalog_all(mirror_catalog(mirror), KIND_POD)->n, 0);
    mirror_free(mirror);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(pages_are_followed_to_the_end),
        SCRIPTED(a_watch_resumes_from_the_last_event_or_bookmark),
        SCRIPTED(a_new_list_comes_down_to_its_differences),
        SCRIPTED(a_lost_version_or_a_garbled_event_means_a_list),
        SCRIPTED(a_list_that_fails_loses_no_object),
        SCRIPTED(failures_are_tried_again_ever_more_slowly),
        SCRIPTED(a_resource_that_is_not_served_counts_as_empty_until_it_is),
        SCRIPTED(a_late_follower_catches_up_and_the_others_hear_nothing_twice),
        SCRIPTED(a_follower_may_leave_while_it_is_called),
        SCRIPTED(lists_and_watches_come_as_protobuf_too),
        SCRIPTED(a_listing_may_go_on_past_an_expired_version),
        SCRIPTED(a_mirror_keeps_a_catalog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
