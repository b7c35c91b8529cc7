"""The rules of `berth audit` that need no scenario. Each test has the near misses on which its rule is silent."""

from audit_objects import (
    HOST,
    PREFERRED,
    REQUIRED,
    ZONE,
    AuditCase,
    apart,
    budget,
    cron_job,
    job,
    node,
    pod,
    requires,
    spread,
    term,
    tolerates,
    workload,
)

NODES = [node("n1"), node("n2"), node("n3")]
UNREACHABLE = "node.kubernetes.io/unreachable"


def owned_by(kind, name):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": True}
    return {"ownerReferences": [owner]}


def probes(**timings):
    return {f"{name}Probe": {"tcpSocket": {"port": 80}, **timing} for name, timing in timings.items()}


class Mistakes(AuditCase):
    def expect(self, rule, objects, expected):
        """`expected` maps each id of the rule, less the rule, to its severity and to words that the finding has."""
        found = {
            id.split(":", 1)[1]: finding for id, finding in self.findings(objects).items() if finding["rule"] == rule
        }
        self.assertEqual(sorted(found), sorted(expected))
        for id, (severity, words) in expected.items():
            with self.subTest(id):
                self.assertEqual(found[id]["severity"], severity)
                self.assertIn(words, f"{found[id]['message']} {found[id]['cause']}")
        return found

    def test_toleration_keys(self):
        tainted = node("t", taints=["dedicated", "example.com/fpga", "team-a", "pool1", "gpu"])
        typos = {
            "dedicatd": "dedicated",
            "Dedicated": "dedicated",
            "gup": "gpu",
            "fpga": "example.com/fpga",
            "unreachable": UNREACHABLE,
            "node.alpha.kubernetes.io/notReady": "node.kubernetes.io/not-ready",
            "node.kubernets.io/unschedulable": "node.kubernetes.io/unschedulable",
            "node.kubernetes.io/control-plane": "node-role.kubernetes.io/control-plane",
            "CriticalAddonOnly": "CriticalAddonsOnly",
        }
        sound = ["dedicated", "team-b", "pool2", "pool12", "tpu", "spot", "node-role.kubernetes.io/master"]
        objects = [
            *NODES,
            tainted,
            *(workload(f"w{i}", 3, tolerations=tolerates(key)) for i, key in enumerate(typos)),
            workload("sound", tolerations=tolerates(*sound)),
            workload("both", tolerations=tolerates("dedicated", "dedicate")),
        ]
        expected = {f"Deployment/w{i}:{key}": ("warning", f"mean {typos[key]}?") for i, key in enumerate(typos)}
        self.expect("toleration-typo", objects, expected)

    def test_toleration_values(self):
        values = {"slip": "bacth", "none": "", "filler": "true", "right": "batch", "other": "web"}
        objects = [workload(name, tolerations=[{"key": "pool", "value": value}]) for name, value in values.items()]
        expected = {f"Deployment/{name}:pool": ("warning", 'mean "batch"?') for name in ("slip", "none", "filler")}
        self.expect("toleration-typo", [*NODES, node("t", taints=["pool=batch"]), *objects], expected)

    def test_the_spelling_of_rke_is_a_typo_only_in_another_cluster(self):
        usual, of_rke = "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane"
        workloads = [
            workload("w", tolerations=tolerates(of_rke)),
            workload("both", tolerations=tolerates(usual, of_rke)),
        ]
        expected = {f"Deployment/w:{of_rke}": ("warning", f"mean {usual}?")}
        self.expect("toleration-typo", [*NODES, node("cp", taints=[usual]), *workloads], expected)
        self.expect("toleration-typo", [*NODES, node("cp", taints=[of_rke]), *workloads], {})
        self.expect("taint-typo", [*NODES, node("cp", taints=[of_rke])], {})

    def test_two_taint_keys_in_equal_use_are_one_finding(self):
        nodes = [node("a", taints=["dedicated", "team-a"]), node("b", taints=["dedicatde", "team-b"])]
        for order in (nodes, nodes[::-1]):
            self.expect("taint-typo", order, {"Taint/dedicated": ("warning", "and dedicatde are one typo apart")})

    def test_a_dump_of_nodes_and_pods_gets_notes_on_what_it_lacks_and_no_false_alarm(self):
        volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
        audit = self.audit([*NODES, pod("db-0", owned_by("StatefulSet", "db"), nodeName="n1", volumes=volumes)])
        self.assertEqual([finding["rule"] for finding in audit["findings"]], ["not-replaced"])
        notes = " ".join(note["message"] for note in audit["notes"])
        self.assertRegex(notes, "no rollout was tried for 1 workload .* claims of its pods are not in the input")

    def test_taint_keys(self):
        objects = [
            node("a", taints=["node.kubernets.io/unschedulable", "dedicated", "rack-1"]),
            node("b", taints=["node.kubernets.io/unschedulable", "dedicated", "rack-1"]),
            node("c", taints=["dedicatde", "rack-2", "databse", "nvidia.com/gpu"]),
            *(workload(name, tolerations=tolerates("database")) for name in ("x", "y")),
        ]
        expected = {
            "Taint/node.kubernets.io/unschedulable": ("warning", "mean node.kubernetes.io/unschedulable?"),
            "Taint/dedicatde": ("warning", "mean dedicated?"),
            "Taint/databse": ("warning", "mean database?"),
        }
        found = self.expect("taint-typo", objects, expected)
        self.assertEqual(found["Taint/node.kubernets.io/unschedulable"]["nodes"], ["a", "b"])
        self.expect("toleration-typo", objects, {})

    def test_topology_keys(self):
        wish = {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term("wish", ZONE)}]}}
        objects = [
            *NODES,
            workload("anti", affinity=apart("anti", "kubernetes.io/hostnme")),
            workload("near", affinity={"podAffinity": {REQUIRED: [term("anti", "rack")]}}),
            workload("hard", topologySpreadConstraints=spread("hard", ZONE, "DoNotSchedule")),
            workload("soft", topologySpreadConstraints=spread("soft", "hostname")),
            workload("wish", affinity=wish),
            workload("sound", affinity=apart("sound")),
        ]
        expected = {
            "Deployment/anti:kubernetes.io/hostnme": ("error", f"mean {HOST}? the rule does nothing"),
            "Deployment/near:rack": ("error", "no node can satisfy"),
            f"Deployment/hard:{ZONE}": ("error", "no node can satisfy"),
            "Deployment/soft:hostname": ("warning", f"mean {HOST}?"),
            f"Deployment/wish:{ZONE}": ("info", "does nothing"),
        }
        self.expect("unknown-topology-key", objects, expected)

    def test_taint_as_label(self):
        objects = [
            *NODES,
            node("t", taints=["storage=ssd", "pool=batch"], labels={"pool": "batch"}),
            workload("selects", nodeSelector={"storage": "ssd"}),
            workload("seeks", affinity=requires("storage", "Exists")),
            workload("avoids", affinity=requires("storage", "NotIn", "ssd")),
            workload("labelled", nodeSelector={"pool": "batch"}),
            workload("neither", nodeSelector={"storage": "tape"}),
        ]
        expected = {
            "Deployment/selects:storage": ("error", "storage=ssd is only a taint"),
            "Deployment/seeks:storage": ("error", "no node's labels match"),
            "Deployment/avoids:storage": ("warning", "rules out no node"),
        }
        self.expect("taint-as-label", objects, expected)

    def test_comparisons(self):
        objects = [
            node("n1", labels={"gen": "2", "kernel": "5.15", "cores": "8"}),
            node("n2", labels={"gen": "5", "kernel": "6.1", "cores": "many"}),
            workload("bound", affinity=requires("gen", "Gt", "abc")),
            workload("all", affinity=requires("kernel", "Gt", "5")),
            workload("some", affinity=requires("cores", "Lt", "9")),
            workload("sound", affinity=requires("gen", "Gt", "3")),
        ]
        expected = {
            "Deployment/bound:gen": ("error", '"abc"'),
            "Deployment/all:kernel": ("error", "kernel=5.15 never matches"),
            "Deployment/some:cores": ("warning", "cores=many never matches"),
        }
        self.expect("not-a-number", objects, expected)

    def test_node_names(self):
        objects = [
            node("worker-1"),
            pod("bare", nodeName="wroker-1"),
            workload("pinned", 3, nodeName="gone"),
            cron_job("nightly", nodeName="gone"),
            pod("sound", nodeName="worker-1"),
        ]
        expected = {
            "Pod/bare": ("error", "mean worker-1?"),
            "Deployment/pinned": ("error", "gone"),
            "CronJob/nightly": ("error", "gone"),
        }
        self.expect("missing-node", objects, expected)
        self.expect("broken-now", objects, {})

    def test_dead_node_tolerations(self):
        everything = [{"operator": "Exists"}]

        def for_seconds(seconds):
            return [{"key": UNREACHABLE, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}]

        objects = [
            *NODES,
            workload("all", tolerations=everything),
            workload("named", tolerations=tolerates(UNREACHABLE)),
            workload("week", tolerations=for_seconds(604800)),
            workload("brief", tolerations=for_seconds(600)),
            workload("placing", tolerations=[{"operator": "Exists", "effect": "NoSchedule"}]),
            workload("agent", kind="DaemonSet", tolerations=everything),
            pod("daemon", owned_by("DaemonSet", "absent"), nodeName="n1", tolerations=everything),
            pod("static", {"annotations": {"kubernetes.io/config.mirror": "x"}}, nodeName="n1", tolerations=everything),
        ]
        expected = {
            "Deployment/all": ("warning", "no key"),
            "Deployment/named": ("warning", "for ever"),
            "Deployment/week": ("warning", "for 604800 s"),
        }
        self.expect("dead-node-toleration", objects, expected)

    def test_budgets(self):
        specs = {
            "zero": {"maxUnavailable": 0},
            "whole": {"minAvailable": "100%"},
            "equal": {"minAvailable": 3},
            "rounded": {"minAvailable": "70%"},
            "one": {"maxUnavailable": 1},
            "little": {"maxUnavailable": "1%"},
            "most": {"minAvailable": 2},
        }
        objects = [
            *NODES,
            *(made for name, spec in specs.items() for made in (workload(name, 3), budget(name, name, **spec))),
            job("batch"),
            budget("batch", "batch", maxUnavailable=1),
            budget("idle", "absent", minAvailable=1),
            workload("slow", 5, "StatefulSet", cpu="99"),
            budget("slow", "slow", minAvailable=4),
            budget("second", "one", minAvailable=1),
        ]
        expected = {
            "PodDisruptionBudget/zero": ("error", "maxUnavailable is 0"),
            "PodDisruptionBudget/whole": ("error", "100%"),
            "PodDisruptionBudget/equal": ("error", "covers 3 pods"),
            "PodDisruptionBudget/rounded": ("error", "rounds up to 3"),
            "PodDisruptionBudget/batch": ("error", "needs a number of replicas"),
        }
        self.expect("budget-never-allows", objects, expected)
        self.expect("budget-overlap", objects, {"Deployment/one": ("error", "one and second")})

    def test_probes(self):
        early = probes(liveness={}, readiness={"initialDelaySeconds": 60})
        objects = [
            *NODES,
            workload("early", container=early),
            workload("patient", container=probes(liveness={}, readiness={"failureThreshold": 30})),
            cron_job("nightly", container=early),
            pod("bare", container=early),
            *(pod(f"replica-{i}", owned_by("ReplicaSet", "absent"), container=early) for i in range(2)),
            workload("guarded", container=early | probes(startup={"failureThreshold": 30})),
            workload("late", container=early | probes(liveness={"initialDelaySeconds": 60})),
            workload("quick", container=probes(liveness={"periodSeconds": 2}, readiness={})),
            workload("alone", container=probes(liveness={})),
        ]
        expected = {
            "Deployment/early:main": ("warning", "kill container main 20 s after"),
            "Deployment/patient:main": ("info", "allows it 290 s"),
            "CronJob/nightly:main": ("warning", "before 60 s"),
            "Pod/bare:main": ("warning", "before 60 s"),
            "ReplicaSet/absent:main": ("warning", "before 60 s"),
        }
        self.expect("early-liveness", objects, expected)

    def test_manifests_with_no_nodes_get_only_the_rules_that_need_none(self):
        web = workload("web", nodeName="n1", affinity=apart("web"), tolerations=tolerates("unreachable"))
        audit = self.audit([web])
        self.assertEqual([finding["rule"] for finding in audit["findings"]], ["toleration-typo"])
        self.assertIn("no nodes", audit["notes"][0]["message"])
