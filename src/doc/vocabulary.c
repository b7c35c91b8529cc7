#include "doc/vocabulary.h"

#include "base/symbol.h"

#define WORD(text) \
    { \
        text, sizeof(text) - 1 \
    }

/* clang-format off */
const Word vocabulary[] = {
    WORD("apiVersion"), WORD("kind"), WORD("metadata"), WORD("spec"), WORD("status"), WORD("name"), WORD("namespace"),
    WORD("uid"), WORD("labels"), WORD("annotations"), WORD("creationTimestamp"), WORD("generation"),
    WORD("resourceVersion"), WORD("Node"), WORD("capacity"), WORD("allocatable"), WORD("cpu"), WORD("memory"),
    WORD("pods"), WORD("ephemeral-storage"), WORD("conditions"), WORD("type"), WORD("reason"), WORD("message"),
    WORD("lastHeartbeatTime"), WORD("lastTransitionTime"), WORD("Ready"), WORD("True"), WORD("False"), WORD("taints"),
    WORD("images"), WORD("names"), WORD("sizeBytes"), WORD("phase"), WORD("daemonEndpoints"), WORD("kubeletEndpoint"),
    WORD("Port"), WORD("nodeInfo"), WORD("machineID"), WORD("systemUUID"), WORD("bootID"), WORD("kernelVersion"),
    WORD("osImage"), WORD("containerRuntimeVersion"), WORD("kubeletVersion"), WORD("kubeProxyVersion"),
    WORD("operatingSystem"), WORD("architecture"), WORD("kubernetes.io/hostname"), WORD("kubernetes.io/os"),
    WORD("topology.kubernetes.io/zone"), WORD("containers"), WORD("image"), WORD("resources"), WORD("requests"),
    WORD("limits"), WORD("restartPolicy"), WORD("Always"), WORD("terminationGracePeriodSeconds"), WORD("schedulerName"),
    WORD("default-scheduler"), WORD("priority"), WORD("priorityClassName"), WORD("preemptionPolicy"),
    WORD("PreemptLowerPriority"), WORD("tolerations"), WORD("key"), WORD("operator"), WORD("value"), WORD("values"),
    WORD("effect"), WORD("tolerationSeconds"), WORD("Exists"), WORD("Equal"), WORD("In"), WORD("NotIn"),
    WORD("NoSchedule"), WORD("NoExecute"), WORD("node.kubernetes.io/not-ready"), WORD("node.kubernetes.io/unreachable"),
    WORD("nodeSelector"), WORD("affinity"), WORD("nodeAffinity"), WORD("podAffinity"), WORD("podAntiAffinity"),
    WORD("requiredDuringSchedulingIgnoredDuringExecution"), WORD("preferredDuringSchedulingIgnoredDuringExecution"),
    WORD("nodeSelectorTerms"), WORD("matchExpressions"), WORD("matchLabels"), WORD("labelSelector"),
    WORD("topologyKey"), WORD("topologySpreadConstraints"), WORD("maxSkew"), WORD("whenUnsatisfiable"),
    WORD("DoNotSchedule"), WORD("nodeName"),
};
/* clang-format on */

enum { N_SLOTS = 1024 };

/* Each is an index into the vocabulary plus one, or 0. */
static uint8_t slots[N_SLOTS], slots_by_address[N_SLOTS];

static size_t first_slot(const char *text, size_t length)
{
    return (length * 67 + (size_t)(uint8_t)text[0] * 13 + (uint8_t)text[length - 1]) % N_SLOTS;
}

static size_t first_slot_by_address(const char *text)
{
    return (uint32_t)(uintptr_t)text * 0x9e3779b1U / (UINT32_MAX / N_SLOTS + 1);
}

static void place(uint8_t *table, size_t slot, size_t word)
{
    while (table[slot])
        slot = (slot + 1) % N_SLOTS;
    table[slot] = (uint8_t)(word + 1);
}

__attribute__((constructor)) static void fill_slots(void)
{
    for (size_t i = 0; i < VOCABULARY_SIZE; i++) {
        place(slots, first_slot(vocabulary[i].text, vocabulary[i].length), i);
        place(slots_by_address, first_slot_by_address(vocabulary[i].text), i);
        symbol_keep(vocabulary[i].text);
    }
}

size_t vocabulary_find_literal(const char *text)
{
    for (size_t slot = first_slot_by_address(text); slots_by_address[slot]; slot = (slot + 1) % N_SLOTS) {
        if (vocabulary[slots_by_address[slot] - 1].text == text)
            return slots_by_address[slot] - 1U;
    }
    return VOCABULARY_SIZE;
}

size_t vocabulary_find(const char *text, size_t length)
{
    if (length == 0)
        return VOCABULARY_SIZE;
    for (size_t slot = first_slot(text, length); slots[slot]; slot = (slot + 1) % N_SLOTS) {
        const Word *word = &vocabulary[slots[slot] - 1];
        if (word->length == length && memcmp(word->text, text, length) == 0)
            return slots[slot] - 1U;
    }
    return VOCABULARY_SIZE;
}

const char *vocabulary_copy(Arena *arena, const char *text)
{
    size_t length = strlen(text), word = vocabulary_find(text, length);
    return word < VOCABULARY_SIZE ? vocabulary[word].text : arena_strndup(arena, text, length);
}
