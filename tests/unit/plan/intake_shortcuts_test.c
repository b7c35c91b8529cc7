/* Forms, replicas, variants and the second thread must give what taking each object the long way gives. */
#include "support/test.h"

#include "base/rng.h"
#include "doc/read_ahead.h"
#include "doc/writer.h"
#include "plan/intake_digest.h"

/* Each @NAME@ becomes one of that blank's choices. */
static const char *const templates[] = {
    "{'apiVersion':'v1','kind':'Node','metadata':{'name':'@name@','labels':{'zone':'@word@','host':'@name@'}},\n"
    "'spec':{'taints':[]},'status':{'capacity':{'cpu':'@cores@','pods':'110'}}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','namespace':'@namespace@','labels':{'a':'@word@'}},\n"
    "'spec':{'nodeName':'@node@','containers':[{'name':'main','image':'web:1'}]}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','labels':{'a':'@word@'}},'spec':{\n"
    "'containers':[{'name':'main','image':'web:1'}],'topologySpreadConstraints':[{'maxSkew':1,'topologyKey':'zone',\n"
    "'whenUnsatisfiable':'DoNotSchedule','labelSelector':{},'matchLabelKeys':['a']}]}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','namespace':'@namespace@'},'spec':{\n"
    "'priorityClassName':'@class@','runtimeClassName':'@runtime@','nodeName':'@node@','containers':[{'name':'main',\n"
    "'image':'job:@serial@','ports':[{'containerPort':80,'hostPort':@port@}],\n"
    "'resources':{'requests':{'cpu':'@cpu@','memory':@bytes@}}}]}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','namespace':'default'},'spec':{\n"
    "'resources':{'limits':{'cpu':'8'}},'containers':[{'name':'main','image':'job:@serial@',\n"
    "'resources':{'limits':{'cpu':'@cpu@'}}}]}}",

    /* Its namespace is dropped, and its time may be the latest. */
    "{'apiVersion':'v1','kind':'Node','metadata':{'namespace':'@namespace@','name':'@name@','creationTimestamp':'@time@"
    "'}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'labels':{'b':'@word@','a':'@word@'},'generateName':'web-'},\n"
    "'spec':{'containers':[{'name':'main','image':'web:1'}]}}",

    /* Variants: their local parts differ, as do some that only look so. */
    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','namespace':'@namespace@','labels':{'a':'@word@'}},\n"
    "'spec':{'nodeName':'@node@','nodeSelector':{'zone':'@word@'},'containers':[{'name':'main','image':'job:@serial@',"
    "\n"
    "'args':['@word@'],'env':[{'name':'@variable@','value':'v'}],'resources':{'limits':{'cpu':'@cpu@','a.io/"
    "gpu':'@gpus@'}}}],\n"
    "'initContainers':[{'name':'init','image':'init','resources':{'requests':{'cpu':'@cpu@','memory':@bytes@}}}],\n"
    "'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[\n"
    "{'matchExpressions':[{'key':'zone','operator':'@operator@','values':['@word@']}]}]}}},\n"
    "'topologySpreadConstraints':[{'maxSkew':@skew@,'topologyKey':'zone','whenUnsatisfiable':'DoNotSchedule'}]}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','labels':{'a':'x','b':'y'}},'spec':{\n"
    "'runtimeClassName':'safe','nodeSelector':{'pool':'@pool@'},'containers':[{'name':'main','image':'job:@serial@'}],"
    "\n"
    "'topologySpreadConstraints':[{'maxSkew':@skew@,'topologyKey':'zone','whenUnsatisfiable':'DoNotSchedule',\n"
    "'labelSelector':{},'matchLabelKeys':['@key@']}]}}",

    "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'@name@','namespace':'default','uid':'u@serial@',\n"
    "'creationTimestamp':'@time@','managedFields':[{'manager':'@word@'}]},'spec':{'future':'@word@',\n"
    "'nodeName':'@node@','containers':[{'name':'main','resources':{'requests':{'cpu':'@cpu@'}}}]},\n"
    "'status':{'phase':'Running','startTime':'@time@','containerStatuses':[{'restartCount':@port@}]}}",
};

/* They come last, yet bear on every pod. */
static const char policies[] =
    "{'apiVersion':'scheduling.k8s.io/v1','kind':'PriorityClass','metadata':{'name':'high'},'value':7},\n"
    "{'apiVersion':'node.k8s.io/v1','kind':'RuntimeClass','metadata':{'name':'safe'},'handler':'safe',"
    "'overhead':{'podFixed':{'cpu':'10m'}},'scheduling':{'nodeSelector':{'pool':'safe'}}},\n"
    "{'apiVersion':'v1','kind':'LimitRange','metadata':{'name':'range','namespace':'shop'},"
    "'spec':{'limits':[{'type':'Container','default':{'cpu':'4'},'max':{'cpu':'8'}}]}},\n"
    "{'apiVersion':'v1','kind':'Namespace','metadata':{'name':'strict',"
    "'labels':{'pod-security.kubernetes.io/enforce':'restricted'}}}";

/* The first choice is the usual one. A # stands for the object's number, and a % for that of an earlier one. */
static const struct {
    const char *name;
    const char *sound[4], *wrong[3];
} blanks[] = {
    {"name", {"n-#"}, {"n-%", "N_#", ""}},
    {"serial", {"#"}, {"# "}},
    {"namespace", {"default", "shop", ""}, {"strict", "Shop"}},
    {"word", {"red", "green", "w#", ""}, {"not a label", "a\\u0000b"}},
    {"node", {"n-1", "n-%", ""}, {"N_1"}},
    {"class", {"high", "system-node-critical", ""}, {"low"}},
    {"runtime", {"safe"}, {"unsafe"}},
    {"cores", {"4", "4000m", "8", "#m"}, {"-1", "many"}},
    {"cpu", {"#m", "0.5", "1001u", "m"}, {"1 core", "-1", "9"}},
    {"bytes", {"1000000", "1#", "0"}, {"-5"}},
    {"port", {"8080", "1#", "0"}, {"70000", "5000000000"}},
    {"gpus", {"1", "2"}, {"0.5"}},
    {"variable", {"A", "A#"}, {"A=", ""}},
    {"operator", {"In", "NotIn", "Gt"}, {"Exists", "in"}},
    {"skew", {"1", "#"}, {"0", "-1"}},
    {"pool", {"safe"}, {"other"}},
    {"key", {"a", "b", "c"}, {"-"}},
    {"time", {"2025-03-01T10:00:00Z", "2024-02-29T23:30:00+02:00", "2025-04-01T10:00:00.#Z"}, {"noon"}},
};

static const char *choose(Rng *rng, const char *const *choices, size_t most)
{
    size_t n = 0;
    while (n < most && choices[n])
        n++;
    return choices[rng_below(rng, n)];
}

static void append_blank(GString *text, const char *name, size_t number, bool may_be_wrong, Rng *rng)
{
    size_t i = 0;
    while (!g_str_equal(blanks[i].name, name))
        i++;
    const char *choice = rng_below(rng, 3) ? blanks[i].sound[0] : choose(rng, blanks[i].sound, 4);
    if (may_be_wrong && rng_below(rng, 8) == 0)
        choice = choose(rng, blanks[i].wrong, 3);
    for (; *choice; choice++) {
        if (*choice == '#' || *choice == '%')
            g_string_append_printf(text, "%zu", *choice == '#' ? number : rng_below(rng, number));
        else
            g_string_append_c(text, *choice);
    }
}

static GString *new_list(uint64_t seed, size_t n_sound, size_t n_doubtful)
{
    Rng rng = {seed};
    GString *text = g_string_new("{'apiVersion':'v1','kind':'List','items':[\n");
    for (size_t number = 1; number <= n_sound + n_doubtful; number++) {
        g_auto(GStrv) parts = g_strsplit(templates[rng_below(&rng, G_N_ELEMENTS(templates))], "@", 0);
        for (size_t i = 0; parts[i]; i++) {
            if (i % 2)
                append_blank(text, parts[i], number, number > n_sound, &rng);
            else
                g_string_append(text, parts[i]);
        }
        g_string_append(text, ",\n");
    }
    g_string_append_printf(text, "%s]}", policies);
    g_strdelimit(text->str, "'", '"');
    return text;
}

static int compare_lines(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return (int)((const Fault *)a)->line - (int)((const Fault *)b)->line;
}

/* By line, as they are printed: with on_stored, a manifest takes its turn from the stored object that it changes. */
static void describe_faults(GString *out, FaultList faults)
{
    if (faults.n > 1)
        g_qsort_with_data(faults.items, (int)faults.n, sizeof(Fault), compare_lines, NULL);
    SPAN_EACH (fault, faults)
        g_string_append_printf(out, "%u %s %s: %s\n", fault->line, fault->object, fault->field, fault->message);
}

static void describe_catalog(GString *out, const Catalog *catalog)
{
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        CATALOG_EACH (Object, object, catalog_all(catalog, kind)) {
            g_auto(Arena) arena = {0};
            g_string_append_printf(out, "%" G_GUINT64_FORMAT " ", object->serial);
            writer_json(out, object_document(&arena, object), JSON_COMPACT);
            writer_json(out, labels_value(&arena, object->labels), JSON_COMPACT);
            g_string_append_c(out, '\n');
        }
    }
}

static void ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Value *object)
{
}

static void add_all(Intake *intake, const char *text, Likeness *likeness, Faults *faults)
{
    Bytes unread = bytes_of_text(text);
    const ReadAheadOptions options = {intake_add, intake, likeness, .shortcut = {intake_add_lookalike, intake}};
    read_ahead(byte_source_of(&unread), &options, faults);
}

/* A line for each fault and object. Whoever asks for the documents gets no replicas and no second thread. */
static GStrv take(const GString *list, bool with_shortcuts, size_t *n_errors)
{
    g_auto(Faults) faults = {0};
    Likeness likeness = {0};
    const IntakeOptions options =
        with_shortcuts ? (IntakeOptions){.likeness = &likeness} : (IntakeOptions){.on_stored = ignore};
    g_autoptr(Intake) intake = intake_new(&options, &faults);
    add_all(intake, list->str, &likeness, &faults);
    g_autoptr(Catalog) catalog = intake_finish(intake);
    g_autoptr(GString) out = g_string_new(NULL);
    describe_faults(out, faults.errors);
    describe_faults(out, faults.warnings);
    describe_catalog(out, catalog);
    *n_errors = faults.errors.n;

    size_t n_replicas = 0;
    CATALOG_EACH (Node, node, catalog_all(catalog, KIND_NODE))
        n_replicas += node->model != NULL;
    assert_int_equal(n_replicas > 0, with_shortcuts);
    return g_strsplit(out->str, "\n", 0);
}

/* Returns the count of errors. */
static size_t expect_the_same(const GString *list)
{
    size_t n_errors;
    g_auto(GStrv) quick = take(list, true, &n_errors), plain = take(list, false, &n_errors);
    for (size_t i = 0; quick[i] && plain[i]; i++)
        assert_string_equal(quick[i], plain[i]);
    assert_int_equal(g_strv_length(quick), g_strv_length(plain));
    return n_errors;
}

/* More pods differ than the second thread has room for at once. */
TEST(shortcuts_give_the_same_objects)
{
    g_autoptr(GString) list = new_list(1, 3000, 0);
    assert_int_equal(expect_the_same(list), 0);
}

TEST(shortcuts_give_the_same_faults)
{
    g_autoptr(GString) list = new_list(2, 100, 600);
    assert_true(expect_the_same(list) > 100);
}

TEST(a_form_whose_identity_has_the_wrong_type_has_its_faults_each_time)
{
    enum { N_EACH = 4 };
    const char *const metadata[] = {"{'name':7}", "{'name':'p#','namespace':7}", "{'name':'p#','labels':{'a':7}}",
                                    "{'name':'p#','labels':['a']}", "'p#'"};
    g_autoptr(GString) list = g_string_new("{'apiVersion':'v1','kind':'List','items':[\n");
    for (size_t i = 0; i < N_EACH * G_N_ELEMENTS(metadata); i++) {
        g_string_append_printf(list,
                               "{'apiVersion':'v1','kind':'Node','metadata':{'name':'n#'}},\n"
                               "{'apiVersion':'v1','kind':'Pod','metadata':%s,"
                               "'spec':{'containers':[{'name':'a','image':'a'}]}},\n",
                               metadata[i / N_EACH]);
        g_strdelimit(list->str, "#", (char)('a' + i));
    }
    g_string_append_printf(list, "%s]}", policies);
    g_strdelimit(list->str, "'", '"');
    assert_int_equal(expect_the_same(list), N_EACH * G_N_ELEMENTS(metadata));
}

/* Empty where the digester finds a fault. */
static const char *describe_digest(Arena *arena, Digester *digester, const Entry *entry)
{
    PodDigest digest = digester_digest(digester, entry, arena).pod;
    if (!digest.essence.bytes)
        return "";
    DigestReader reader = {0};
    const ReplicaIdentity identity = {entry->name, SYMBOL_EMPTY, entry->first->node, entry->first->labels};
    AUTO_UNREF const Object *view = pod_digest_view(&reader, digest, &identity, arena);
    pod_digest_reader_clear(&reader);
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, object_document(arena, view), JSON_COMPACT);
    return arena_strdup(arena, text->str);
}

/* The intake stops digesting at its first error, so this asks the digester itself. A new one knows no family. */
TEST(a_variant_is_digested_and_refused_as_it_would_be_alone)
{
    g_auto(Faults) faults = {0};
    Likeness likeness = {0};
    g_autoptr(GString) only_policies = new_list(3, 0, 0), list = new_list(3, 0, 2000);
    g_autoptr(Intake) of_policies = intake_new(&(IntakeOptions){0}, &faults);
    add_all(of_policies, only_policies->str, &likeness, &faults);
    g_autoptr(Catalog) catalog = intake_finish(of_policies);
    g_autoptr(Intake) intake = intake_new(&(IntakeOptions){.likeness = &likeness}, &faults);
    add_all(intake, list->str, &likeness, &faults);

    const Request setting = {catalog, intake_now(intake), .keeps_status = true};
    g_autoptr(Digester) seasoned = digester_new(&setting);
    size_t n_refused = 0;
    SPAN_EACH (entry, intake->of_kind[KIND_POD]) {
        g_auto(Arena) arena = {0};
        g_autoptr(Digester) fresh = digester_new(&setting);
        const char *alone = describe_digest(&arena, fresh, *entry);
        assert_string_equal(describe_digest(&arena, seasoned, *entry), alone);
        n_refused += !*alone;
    }
    assert_in_range(n_refused, 300, intake->of_kind[KIND_POD].n - 300);
}

/* Each pod is valid, and all are of one family. Only the LimitRange has anything against one of them. */
TEST(a_variant_answers_to_admission)
{
    enum { N_PODS = 200, GREEDY = 150, TOO_MANY_MILLIS = 9000 };
    g_autoptr(GString) list = g_string_new("{'apiVersion':'v1','kind':'List','items':[\n"
                                           "{'apiVersion':'v1','kind':'Node','metadata':{'name':'a'}},\n"
                                           "{'apiVersion':'v1','kind':'Node','metadata':{'name':'b'}},\n");
    for (int i = 1; i <= N_PODS; i++)
        g_string_append_printf(list,
                               "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'p%d','namespace':'shop'},'spec':"
                               "{'containers':[{'name':'a','image':'a','resources':{'limits':{'cpu':'%dm'}}}]}},\n",
                               i, i == GREEDY ? TOO_MANY_MILLIS : i);
    g_string_append_printf(list, "%s]}", policies);
    g_strdelimit(list->str, "'", '"');
    size_t n_errors;
    g_auto(GStrv) lines = take(list, true, &n_errors);
    assert_int_equal(n_errors, 1);
    assert_non_null(strstr(lines[0], "maximum cpu usage per Container is 8, but limit is 9"));
}

/* The last pod repeats the first, but its name makes `db-tmp` the claim of its own ephemeral volume. */
TEST(a_replica_answers_for_the_claims_named_after_it)
{
    g_autoptr(GString) list = g_string_new("{'apiVersion':'v1','kind':'List','items':[\n");
    const char *const names[] = {"web", "cache", "queue", "db"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(
            list,
            "{'apiVersion':'v1','kind':'Node','metadata':{'name':'n%zu'}},\n"
            "{'apiVersion':'v1','kind':'Pod','metadata':{'name':'%s'},'spec':{'containers':[{'name':'a','image':'a'}],"
            "'volumes':[{'name':'data','persistentVolumeClaim':{'claimName':'db-tmp'}},{'name':'tmp','ephemeral':{"
            "'volumeClaimTemplate':{'spec':{'accessModes':['ReadWriteOnce'],"
            "'resources':{'requests':{'storage':'1Gi'}}}}}}]}},\n",
            i, names[i]);
    g_string_append_printf(list, "%s]}", policies);
    g_strdelimit(list->str, "'", '"');
    size_t n_errors;
    g_auto(GStrv) lines = take(list, true, &n_errors);
    assert_int_equal(n_errors, 1);
    assert_non_null(strstr(lines[0], "the claim of one of the pod's ephemeral volumes"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_give_the_same_objects),
        cmocka_unit_test(shortcuts_give_the_same_faults),
        cmocka_unit_test(a_form_whose_identity_has_the_wrong_type_has_its_faults_each_time),
        cmocka_unit_test(a_variant_is_digested_and_refused_as_it_would_be_alone),
        cmocka_unit_test(a_variant_answers_to_admission),
        cmocka_unit_test(a_replica_answers_for_the_claims_named_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
