/* The flags of all commands, spelled as kubectl and kube-scheduler spell theirs. */
#pragma once
#include "cli/settings.h"
#include "plan/audit/audit.h"
#include "report/record.h"

/* A command takes the flags of some of these sets, and --help. */
typedef enum {
    FLAGS_INPUT = 1 << 0,
    FLAGS_OUTPUT = 1 << 1,
    FLAGS_SETTLING = 1 << 2,
    FLAGS_CLUSTER = 1 << 3,
    FLAGS_LIVE = 1 << 4, /* With FLAGS_CLUSTER: the cluster is read only on request. */
    FLAGS_SNAPSHOT = 1 << 5,
    FLAGS_HTML = 1 << 6, /* No flag, but one more format for -o. */
    FLAGS_CAPACITY = 1 << 7,
    FLAGS_STEPS = 1 << 8,
    FLAGS_AUDIT = 1 << 9,
} FlagSets;

enum { FIRST_LONG_KEY = 0x100 };

typedef struct {
    const char *name;
    const char *value; /* What the help calls it; NULL for a switch. */
    int key;           /* Its letter, if it has one. */
    FlagSets set;
    const char *help;       /* NULL for a flag that the help leaves out. */
    const Setting *setting; /* What it stands for, if it is one of a command's own. */
} Flag;
typedef SPAN(Flag) Flags;

typedef enum { FORMAT_TABLE, FORMAT_WIDE, FORMAT_JSON, FORMAT_YAML, FORMAT_HTML } Format;

enum { DEFAULT_MAX_REPLICAS = 50000 };

typedef struct Live Live;

/* A zeroed one has the defaults. It borrows from argv. */
typedef struct {
    Texts arguments; /* The words that are not flags. */
    Texts files, steps;
    const char *namespace, *config, *kubeconfig, *context; /* NULL when not given. */
    Duration request_timeout;                              /* 0 when not given. */
    Live *live;                                            /* The cluster to read, or NULL. */
    uint64_t seed;
    int64_t max; /* 0 when not given. */
    Format format;
    Words ignore;
    Severity fail_on; /* SEVERITY_COUNT for never. */
    Settings settings;
    bool recursive, scheduler_only, wants_live, help;
    Arena arena;
} Options;

/* argv[0] is the command's name. */
bool options_parse(Options *options, FlagSets sets, const Setting *const *tables, int argc, char **argv,
                   GError **error);
void options_clear(Options *options);

/* All that a command takes. Parsing, the help, the manual and completion read this one list. */
Flags options_offered(Arena *arena, FlagSets sets, const Setting *const *tables);

/* Empty unless the flag's value is one of a few words. */
Texts options_choices(Arena *arena, FlagSets sets, const Flag *flag);

static inline bool flag_has_letter(const Flag *flag)
{
    return flag->key < FIRST_LONG_KEY;
}

/* The pod or workload that the arguments name, or NULL. kubectl takes `sts zk` as well as `sts/zk`. */
const char *options_name(const Options *options, Arena *arena);

/* The flags that give another command the same cluster, ready for a shell: " -f a.yaml -n shop". */
const char *options_repeat(const Options *options, Arena *arena);

/* Those that point kubectl at the cluster: " --context prod". */
const char *options_repeat_for_kubectl(const Options *options, Arena *arena);

bool options_read_stdin(const Options *options);

static inline const char *options_namespace(const Options *options)
{
    return options->namespace ? options->namespace : "default";
}

static inline bool options_want_record(const Options *options)
{
    return options->format == FORMAT_JSON || options->format == FORMAT_YAML;
}

static inline Record options_record(const Options *options, Page *page)
{
    return (Record){.page = page, .syntax = options->format == FORMAT_YAML ? RECORD_YAML : RECORD_JSON};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
