"""Commands to try on small clusters, for test_what_if.py. Each has a namespace and three nodes of 4 CPUs to itself.

A case returns its objects and its commands, in which @ stands for the name of the case and FILE for a file of
the objects that follow the commands. A case is named blocked if kubectl fails on its first command.
No count may depend on how the scheduler breaks a tie.
"""

from dataclasses import dataclass

import support  # noqa: F401  (It puts tools/ on the path.)
from controller_cases import HOST, Site, rolling

from kube import make

DRAIN = "drain @-0 --ignore-daemonsets --delete-emptydir-data --force"
ONE_PER_NODE = "3"  # CPUs
CASES = []


@dataclass
class Case:
    site: Site
    objects: list
    commands: list
    file: list
    is_blocked: bool


def case(function):
    site = Site(function.__name__.replace("_", "-"))
    objects, commands, *file = function(site)
    commands = [f"{command.replace('@', site.name)} -n {site.name}" for command in commands]
    CASES.append(Case(site, objects, commands, file, "blocked" in site.name))
    return function


def bare(site, name, **spec):
    pod = site.template(name, where={HOST: f"{site.name}-0"}, **spec)
    return make("v1", "Pod", name, {"namespace": site.name, **pod["metadata"]}, spec=pod["spec"])


def spread(app="app"):
    """One replica on each node, however they arrive."""
    rule = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOST}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}}


def first_node(site):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [f"{site.name}-0"]}]}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}}


def budget(site, **spec):
    return site.make(
        "policy/v1", "PodDisruptionBudget", "app", spec={"selector": {"matchLabels": {"app": "app"}}, **spec}
    )


def tolerates(**limit):
    return [{"key": "k", "operator": "Exists", "effect": "NoExecute", **limit}]


def ranked(site, name, value, **fields):
    return make("scheduling.k8s.io/v1", "PriorityClass", f"{site.name}-{name}", value=value, **fields)


@case
def taint_evicts_despite_a_budget(site):
    objects = [site.deployment(2, affinity=first_node(site)), budget(site, minAvailable="100%"), bare(site, "bare")]
    return objects, ["taint nodes @-0 k=v:NoExecute"]


@case
def taint_with_seconds(site):
    other = site.deployment(1, affinity=first_node(site), tolerations=[{"key": "other", "operator": "Exists"}])
    pods = [
        bare(site, "brief", tolerations=tolerates(tolerationSeconds=3)),
        bare(site, "stays", tolerations=tolerates()),
    ]
    return [other, *pods], ["taint nodes @-0 k=v:NoExecute"]


@case
def taint_all_and_lift_one(site):
    objects = [site.deployment(3, cpu=ONE_PER_NODE), site.daemon_set(app="agent")]
    return objects, ["taint nodes -l site=@ k=v:NoExecute", "taint nodes @-1 k-"]


@case
def taint_without_eviction(site):
    return [site.deployment(2, affinity=first_node(site))], [
        "taint nodes -l site=@ k:NoSchedule",
        "scale deployment app --replicas=5",
    ]


@case
def taint_fails_a_job(site):
    return [site.job({"backoffLimit": 0}, affinity=first_node(site))], ["taint nodes @-0 k:NoExecute"]


@case
def drain_with_room(site):
    scratch = site.deployment(2, affinity=first_node(site), volumes=[{"name": "v", "emptyDir": {}}])
    return [scratch, site.daemon_set(app="agent"), bare(site, "bare")], [DRAIN, "uncordon @-0"]


@case
def drain_without_room(site):
    return [site.stateful_set(3, affinity=spread()), budget(site, maxUnavailable=1)], [DRAIN]


@case
def drain_one_at_a_time(site):
    return [site.deployment(2, affinity=first_node(site)), budget(site, maxUnavailable=1)], [DRAIN]


@case
def drain_blocked_by_a_budget(site):
    objects = [site.deployment(3, affinity=spread()), budget(site, minAvailable=3), bare(site, "bare")]
    return objects, [DRAIN + " --timeout=15s"]


@case
def drain_blocked_halfway(site):
    pinned = site.deployment(3, where={HOST: f"{site.name}-0"})
    return [pinned, budget(site, minAvailable=2)], [DRAIN + " --timeout=15s"]


@case
def drain_blocked_for_flags(site):
    objects = [site.deployment(3, affinity=spread()), bare(site, "bare")]
    return objects, ["drain @-0", "delete pods -l app=app"]


@case
def rollout_healthy(site):
    return [site.deployment(5)], ["set image deployment/app c=app:2"]


@case
def rollout_stuck_and_freed(site):
    freeing = """patch deployment app -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}'"""
    return [site.deployment(3, affinity=spread())], ["rollout restart deployment/app", freeing]


@case
def rollout_to_nowhere(site):
    patch = """patch deployment app -p '{"spec":{"template":{"spec":{"nodeSelector":{"disk":"ssd"}}}}}'"""
    return [site.deployment(8, rolling(maxSurge=1, maxUnavailable="25%"))], [patch]


@case
def rollout_of_sets(site):
    objects = [site.stateful_set(3, rolling("updateStrategy", partition=1)), site.daemon_set(app="agent")]
    return objects, ["set image statefulset/app c=app:2", "rollout restart daemonset/agent"]


@case
def rollout_of_a_set_stuck(site):
    return [site.stateful_set(3)], ["apply -f FILE"], site.stateful_set(3, cpu="5")


@case
def scale_past_the_room(site):
    return [site.deployment(2, cpu="1500m")], ["scale deploy/app --replicas=8", "scale deploy/app --replicas=6"]


@case
def scale_in_order(site):
    return [site.stateful_set(2, affinity=spread())], ["scale sts app --replicas=6", "scale sts app --replicas=1"]


@case
def preemption(site):
    objects = [ranked(site, "high", 1000), site.deployment(3, cpu=ONE_PER_NODE)]
    urgent = site.deployment(1, app="urgent", cpu=ONE_PER_NODE, priorityClassName=f"{site.name}-high")
    return objects, ["apply -f FILE", "delete deployment urgent"], urgent


@case
def preemption_declined(site):
    objects = [ranked(site, "high", 1000, preemptionPolicy="Never"), site.deployment(3, cpu=ONE_PER_NODE)]
    return objects, ["apply -f FILE"], site.deployment(1, app="polite", cpu="2", priorityClassName=f"{site.name}-high")


@case
def label_nodes(site):
    objects = [site.daemon_set(app="agent", where={"disk": "ssd"}), site.deployment(2, where={"disk": "ssd"})]
    return objects, ["label nodes @-0 @-1 disk=ssd", "label nodes @-0 disk=hdd --overwrite"]


@case
def label_pods(site):
    return [site.deployment(2)], ["label pods -l app=app app=debug --overwrite"]


@case
def cordon_and_delete(site):
    """kubectl can wait for ever for a pod that a StatefulSet has already replaced."""
    objects = [site.stateful_set(3, affinity=spread()), site.daemon_set(app="agent")]
    return objects, ["cordon -l site=@", "delete pods --all --wait=false"]
