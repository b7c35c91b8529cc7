#include "support/random_objects.h"

#define TEXT(...) arena_printf(dice->arena, __VA_ARGS__)
#define PICK(...) pick(dice, (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))
#define MAYBE(percent, text) (dice_chance(dice, (percent)) ? (text) : "")

#define ZONE "topology.kubernetes.io/zone"
#define HOST "kubernetes.io/hostname"
#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static const char *pick(Dice *dice, const char *const *options, size_t n)
{
    return options[rng_below(&dice->rng, n)];
}

static int between(Dice *dice, int least, int most)
{
    return least + (int)rng_below(&dice->rng, most - least + 1);
}

static const char *zone(Dice *dice)
{
    return PICK("z1", "z2", "z3");
}

static const char *app(Dice *dice)
{
    return PICK("web", "db", "cache");
}

static const char *topology_key(Dice *dice)
{
    return PICK(HOST, HOST, ZONE, ZONE, "rack");
}

const char *random_node_name(Dice *dice)
{
    return TEXT("n%zu", rng_below(&dice->rng, dice->n_node_names));
}

const char *random_node(Dice *dice, const char *name)
{
    const char *labels = TEXT("%s%s%s%s", MAYBE(95, TEXT(HOST ": %s, ", dice_chance(dice, 95) ? name : "shared")),
                              MAYBE(85, TEXT(ZONE ": '%s', ", dice_chance(dice, 95) ? zone(dice) : "")),
                              MAYBE(70, TEXT("rack: r%d, ", between(dice, 1, 12))),
                              MAYBE(60, TEXT("gen: '%s', ", PICK("2", "3", "10", "x"))));
    const char *taints =
        TEXT("%s%s", MAYBE(15, TEXT("{key: gpu, effect: %s}, ", PICK("NoSchedule", "NoExecute"))),
             MAYBE(15, TEXT("{key: spot, value: '%d', effect: PreferNoSchedule}", between(dice, 1, 2))));
    const char *room = TEXT("cpu: %s, pods: %s, %s%s", PICK("2", "3900m", "8", "15.5"), PICK("110", "110", "3"),
                            MAYBE(97, TEXT("memory: %s, ", PICK("4Gi", "16G", "7903412Ki", "32Gi"))),
                            MAYBE(40, TEXT("example.com/gpu: %s", PICK("1", "4", "4", "4", "1Pi"))));
    const char *images = TEXT("%s%s", MAYBE(40, "{names: ['web:1'], sizeBytes: 900000000}, "),
                              MAYBE(20, "{names: ['db:latest', 'db:latest'], sizeBytes: 2600000000}"));
    return TEXT("{kind: Node, metadata: {name: %s, labels: {%s}}, spec: {%s taints: [%s]}, "
                "status: {allocatable: {%s}, images: [%s]}}",
                name, labels, MAYBE(8, "unschedulable: true,"), taints, room, images);
}

static const char *node_term(Dice *dice)
{
    switch (between(dice, 0, 5)) {
    case 0:
        return TEXT("{matchFields: [{key: metadata.name, operator: %s, values: [%s]}]}", PICK("In", "NotIn"),
                    random_node_name(dice));
    case 1:
        return TEXT("{matchExpressions: [{key: gen, operator: %s, values: ['%s']}]}", PICK("Gt", "Lt"),
                    PICK("2", "9", "x"));
    case 2:
        return TEXT("{matchExpressions: [{key: rack, operator: %s}]}", PICK("Exists", "DoesNotExist"));
    default:
        return TEXT("{matchExpressions: [{key: " ZONE ", operator: %s, values: [%s, %s]}]}", PICK("In", "NotIn"),
                    zone(dice), zone(dice));
    }
}

static const char *node_affinity(Dice *dice)
{
    return TEXT(
        "{%s%s}",
        MAYBE(50, TEXT(REQUIRED ": {nodeSelectorTerms: [%s, %s]}, ", node_term(dice), MAYBE(40, node_term(dice)))),
        MAYBE(60, TEXT(PREFERRED ": [{weight: %d, preference: %s}, {weight: 7, preference: %s}]", between(dice, 1, 100),
                       node_term(dice), node_term(dice))));
}

static const char *selector(Dice *dice)
{
    if (dice_chance(dice, 65))
        return TEXT("{matchLabels: {app: %s}}", app(dice));
    if (dice_chance(dice, 15))
        return PICK("{}", "null");
    return TEXT("{matchExpressions: [{key: app, operator: %s, values: [%s, %s]}]}", PICK("In", "NotIn"), app(dice),
                app(dice));
}

static const char *pod_term(Dice *dice)
{
    return TEXT("{topologyKey: %s, labelSelector: %s, %s%s}", topology_key(dice), selector(dice),
                MAYBE(15, "namespaces: [other], "),
                MAYBE(20, TEXT("namespaceSelector: %s", PICK("{}", "{matchLabels: {env: prod}}"))));
}

static const char *pod_affinity(Dice *dice, size_t percent_required)
{
    return TEXT(
        "{%s%s}", MAYBE(percent_required, TEXT(REQUIRED ": [%s, %s], ", pod_term(dice), MAYBE(20, pod_term(dice)))),
        MAYBE(70, TEXT(PREFERRED ": [{weight: %d, podAffinityTerm: %s}]", between(dice, 1, 100), pod_term(dice))));
}

static const char *spread(Dice *dice)
{
    return TEXT("{topologyKey: %s, labelSelector: %s, maxSkew: %s, whenUnsatisfiable: %s, %s%s%s%s}",
                topology_key(dice), selector(dice), PICK("1", "1", "2", "5", "2147483647"),
                PICK("DoNotSchedule", "ScheduleAnyway"), MAYBE(15, "minDomains: 4, "),
                MAYBE(25, "nodeAffinityPolicy: Ignore, "), MAYBE(25, "nodeTaintsPolicy: Honor, "),
                MAYBE(20, "matchLabelKeys: [rev]"));
}

static const char *container(Dice *dice)
{
    const char *requests =
        TEXT("%s%s%s", MAYBE(85, TEXT("cpu: %s, ", PICK("0", "100m", "250m", "1", "3", "7", "15"))),
             MAYBE(75, TEXT("memory: %s, ", PICK("64Mi", "129e6", "1Gi", "6Gi"))), MAYBE(10, "example.com/gpu: 1"));
    const char *port = MAYBE(15, TEXT("{hostPort: 80, protocol: %s, hostIP: '%s'}", PICK("TCP", "UDP"),
                                      PICK("", "0.0.0.0", "127.0.0.1", "127.0.0.2")));
    return TEXT("{name: c, image: '%s', resources: {requests: {%s}}, ports: [%s]}", PICK("web:1", "db", "other:2"),
                requests, port);
}

static const char *volume(Dice *dice)
{
    if (dice_chance(dice, 20))
        return TEXT("{name: v, iscsi: {iqn: disk, readOnly: %s}}", PICK("true", "false"));
    return TEXT("{name: v, persistentVolumeClaim: {claimName: c%d}}", between(dice, 1, 3));
}

const char *random_pod_spec(Dice *dice)
{
    const char *affinity = TEXT("%s%s%s", MAYBE(30, TEXT("nodeAffinity: %s, ", node_affinity(dice))),
                                MAYBE(20, TEXT("podAffinity: %s, ", pod_affinity(dice, 40))),
                                MAYBE(25, TEXT("podAntiAffinity: %s, ", pod_affinity(dice, 25))));
    return TEXT(
        "priority: %s, containers: [%s], affinity: {%s}, %s%s%s%s", PICK("0", "0", "10", "100"), container(dice),
        affinity,
        MAYBE(30, TEXT("tolerations: [%s], ", PICK("{operator: Exists}", "{key: gpu}", "{key: spot, value: '1'}"))),
        MAYBE(10, TEXT("nodeSelector: {" ZONE ": %s}, ", zone(dice))),
        MAYBE(35, TEXT("topologySpreadConstraints: [%s, %s], ", spread(dice), MAYBE(40, spread(dice)))),
        MAYBE(20, TEXT("volumes: [%s, %s], ", volume(dice), MAYBE(30, volume(dice)))));
}

const char *random_pod(Dice *dice, const char *name, const char *spec, const char *node, const char *nominated_node)
{
    return TEXT(
        "{kind: Pod, metadata: {name: %s, namespace: %s, labels: {app: %s, rev: '%d'}, %s}, spec: {%s nodeName: '%s'}, "
        "status: {phase: %s, nominatedNodeName: '%s', startTime: '2026-01-01T00:%02d:00Z'}}",
        name, name[1] == '1' ? "other" : "default", app(dice), between(dice, 1, 2),
        MAYBE(*node ? 6 : 0, "deletionTimestamp: '2026-01-01T01:00:00Z'"), spec, node,
        *node && dice_chance(dice, 5) ? "Succeeded" : "Running", nominated_node, between(dice, 0, 59));
}

static const char *random_volume(Dice *dice)
{
    return TEXT(
        "{kind: PersistentVolume, metadata: {name: v%d, labels: {%s}}, status: {phase: Available}, spec: {"
        "storageClassName: late, capacity: {storage: %dGi}, accessModes: [ReadWriteOnce], "
        "csi: {driver: disk, volumeHandle: h%d}, %s}}",
        between(dice, 1, 4),
        MAYBE(50, TEXT("%s: %s__%s", PICK(ZONE, "failure-domain.beta.kubernetes.io/zone"), zone(dice), zone(dice))),
        between(dice, 1, 4), between(dice, 1, 4),
        MAYBE(60, TEXT("nodeAffinity: {required: {nodeSelectorTerms: [%s]}}", node_term(dice))));
}

static const char *random_claim(Dice *dice)
{
    return TEXT("{kind: PersistentVolumeClaim, metadata: {name: c%d, namespace: default, annotations: {"
                "pv.kubernetes.io/bind-completed: 'yes', %s}}, spec: {storageClassName: late, accessModes: [%s], "
                "resources: {requests: {storage: %dGi}}, %s}}",
                between(dice, 1, 3), MAYBE(15, TEXT("volume.kubernetes.io/selected-node: %s", random_node_name(dice))),
                PICK("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"), between(dice, 1, 3),
                MAYBE(50, TEXT("volumeName: v%d", between(dice, 1, 4))));
}

const char *random_other(Dice *dice)
{
    switch (between(dice, 0, 9)) {
    case 0:
        return TEXT("{kind: Namespace, metadata: {name: %s, labels: {env: %s}}}", PICK("default", "other"),
                    PICK("prod", "dev"));
    case 1:
        return TEXT("{kind: Service, metadata: {name: s%d, namespace: default}, spec: {selector: {app: %s}}}",
                    between(dice, 1, 2), app(dice));
    case 2:
        return TEXT("{kind: PodDisruptionBudget, metadata: {name: b, namespace: default}, spec: {selector: %s}, "
                    "status: {disruptionsAllowed: %d}}",
                    selector(dice), between(dice, 0, 1));
    case 3:
        return TEXT("{kind: StorageClass, metadata: {name: late}, volumeBindingMode: WaitForFirstConsumer, "
                    "provisioner: %s, %s}",
                    PICK("disk", "disk", "kubernetes.io/no-provisioner"),
                    MAYBE(50, TEXT("allowedTopologies: [{matchLabelExpressions: [{key: " ZONE ", values: [%s]}]}]",
                                   zone(dice))));
    case 4:
        return TEXT("{kind: CSINode, metadata: {name: %s}, spec: {drivers: [{name: disk, allocatable: {count: %d}}]}}",
                    random_node_name(dice), between(dice, 0, 2));
    case 5:
    case 6:
        return random_volume(dice);
    default:
        return random_claim(dice);
    }
}

const char *random_scheduler_config(Dice *dice)
{
    const char *strategy =
        PICK("type: LeastAllocated", "type: MostAllocated",
             "type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: ["
             "{utilization: 0, score: 2}, {utilization: 60, score: 10}, {utilization: 100, score: 0}]}");
    const char *arguments = TEXT(
        "%s%s%s",
        MAYBE(50, TEXT("{name: NodeResourcesFit, args: {scoringStrategy: {%s, resources: [{name: cpu, weight: %d}, "
                       "{name: memory, weight: 1}, {name: example.com/gpu, weight: 3}]}}}, ",
                       strategy, between(dice, 1, 100))),
        MAYBE(20, "{name: NodeResourcesBalancedAllocation, args: {resources: [{name: cpu}, {name: memory}, {name: "
                  "example.com/gpu}]}}, "),
        MAYBE(20, "{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: ["
                  "{maxSkew: 2, topologyKey: " ZONE ", whenUnsatisfiable: DoNotSchedule}]}}"));
    return TEXT("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{"
                "plugins: {score: {enabled: [{name: %s, weight: %s}], disabled: [%s]}}, pluginConfig: [%s]}]}",
                PICK("ImageLocality", "NodeResourcesFit"), PICK("1", "1", "1", "5", "2000000000"),
                MAYBE(10, "{name: NodeResourcesBalancedAllocation}"), arguments);
}
