#include "agent/network/firewall.h"

#include <unistd.h>

#include "agent/network/netfilter.h"
#include "net/log.h"
#include "net/process.h"

static const Duration inspection_period = INSTANT_SECOND, retry_period = 5 * INSTANT_SECOND;

struct Firewall {
    Loop *loop;
    FirewallOptions options;
    Ruleset *applied; /* NULL while it is not known what the kernel has. */
    Ruleset *under_way;
    Process *nft;
    uint32_t generation; /* At which the kernel was last seen to have what is applied. */
    bool has_changed;
    Timer *turn;
    char *fault;
};

static void note_outcome(Firewall *firewall, const char *failure)
{
    g_autofree char *earlier = firewall->fault;
    firewall->fault =
        failure ? g_strdup_printf("cannot write the rules for Services: %.*s", (int)strcspn(failure, "\n"), failure)
                : NULL;
    if (failure && g_strcmp0(earlier, firewall->fault) != 0)
        log_error("cannot write the rules for Services", "cause", failure);
    timer_start(firewall->turn, failure ? retry_period : firewall->has_changed ? 0 : inspection_period);
    firewall->options.on_tried(firewall->options.context);
}

static void on_nft_ended(void *context, int status, const char *output)
{
    Firewall *firewall = context;
    g_autoptr(Ruleset) before = g_steal_pointer(&firewall->applied), after = g_steal_pointer(&firewall->under_way);
    firewall->nft = NULL;
    if (status != 0 && before) { /* Someone has changed the table, so it is written whole. */
        timer_soon(firewall->turn);
        return;
    }
    if (status != 0) {
        note_outcome(firewall, *output ? output : "nft failed");
        return;
    }
    int failure = ruleset_may_outdate(before, after) ? netfilter_forget_flows(before, after) : 0;
    if (failure)
        log_warning("cannot forget the flows to former endpoints", "cause", g_strerror(failure));
    firewall->applied = g_steal_pointer(&after);
    note_outcome(firewall, NULL);
}

static void apply(Firewall *firewall)
{
    g_autoptr(Ruleset) wanted = firewall->options.want(firewall->options.context);
    g_autoptr(GString) script = ruleset_script(firewall->applied, wanted);
    firewall->has_changed = false;
    if (script->len == 0)
        return;
    g_autoptr(GError) error = NULL;
    int input = process_input(script->str);
    firewall->nft =
        process_start(firewall->loop, (Launch){(const char *const[]){"nft", "-f", "-", NULL}, .input = input},
                      on_nft_ended, firewall, &error);
    close(input);
    if (firewall->nft) {
        firewall->under_way = g_steal_pointer(&wanted);
        return;
    }
    g_clear_pointer(&firewall->applied, ruleset_free);
    note_outcome(firewall, error->message);
}

/* A firewall's reload often begins with `flush ruleset`. */
static void inspect(Firewall *firewall)
{
    uint32_t generation = netfilter_generation();
    if (generation != firewall->generation && netfilter_count_rules() != firewall->applied->n_rules) {
        log_warning("the rules for Services were changed by another program, and are restored");
        g_clear_pointer(&firewall->applied, ruleset_free);
    }
    firewall->generation = generation;
}

static void on_turn(void *context)
{
    Firewall *firewall = context;
    if (firewall->nft)
        return;
    timer_start(firewall->turn, inspection_period);
    if (firewall->applied && !firewall->has_changed)
        inspect(firewall);
    if (!firewall->applied || firewall->has_changed)
        apply(firewall);
}

Firewall *firewall_new(Loop *loop, FirewallOptions options)
{
    Firewall *firewall = g_new(Firewall, 1);
    *firewall = (Firewall){loop, options, .turn = timer_new(loop, on_turn, firewall)};
    return firewall;
}

void firewall_free(Firewall *firewall)
{
    if (!firewall)
        return;
    process_end(firewall->nft, 0);
    ruleset_free(firewall->applied);
    ruleset_free(firewall->under_way);
    timer_free(firewall->turn);
    g_free(firewall->fault);
    g_free(firewall);
}

void firewall_note_change(Firewall *firewall)
{
    firewall->has_changed = true;
    if (!firewall->fault)
        timer_soon(firewall->turn);
}

const char *firewall_fault(const Firewall *firewall)
{
    return firewall->fault;
}
