"""Thirty-six everyday scenarios, as a user of kubectl meets them. They hold for Kubernetes 1.34.3 and for berth alike.

Each starts with no pods and the simulated nodes n1, n2 and the tainted cp, of 4 CPUs and 8Gi. Timings are shortened.
"""

import itertools
import json
import re
import time

from kubectl_case import acting, condition, is_leaving, is_ready, name_of, seconds_between
from scenario import CONTROL_PLANE, HOST, budget, daemon_set, deployment, job, pod, priority_class, taint, tolerates

from kube import make

SILENCE_SECONDS = 10
NODE_FLAGS = ["--node-heartbeat-period=1s", "--min-container-restart-period=1s", "--max-container-restart-period=4s"]
CONTROLLER_FLAGS = [f"--node-monitor-grace-period={SILENCE_SECONDS}s", "--node-eviction-rate=100"]

SYSTEM = "node.kubernetes.io/"
REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))
NO_MATCH = (
    "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 node(s) didn't match Pod's node affinity/selector."
    " no new claims to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."
)
ON_N1 = {HOST: "n1"}
CHECK = {"exec": {"command": ["cat", "/tmp/healthy"]}}


def aside(test):
    """It changes no node and runs pods only on cp, so it can share a cluster with any other."""
    test.is_aside = True
    return test


def expression(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, **({"values": values} if values else {})}]}


def node_affinity(required=None, preferred=()):
    rules = {REQUIRED: {"nodeSelectorTerms": [required]}} if required else {}
    if preferred:
        rules[PREFERRED] = [{"weight": weight, "preference": term} for weight, term in preferred]
    return {"nodeAffinity": rules}


def near(app, key):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def requesting(**amounts):
    return {"resources": {"requests": amounts}}


def on_cp(name, **spec):
    return pod(name, nodeName="cp", **spec)


def default_toleration(kind, effect="NoExecute", **limit):
    return {"key": SYSTEM + kind, "operator": "Exists", "effect": effect, **limit}


class Placement:
    def test_01_life_of_a_pod(self):
        self.submit(on_cp("first"))  # Its line shows that the watch has begun.
        with self.watching("get pods -w -o wide --no-headers") as lines:
            next(lines)
            self.assertEqual(self.apply(deployment(2)), "deployment.apps/web created\n")
            seen = {}
            while sum(states[-1][0] == "Running" for states in seen.values()) < 2:
                name, _, status, _, _, _, node, *_ = next(lines).split()
                if name != "first":
                    seen.setdefault(name, []).append((status, node))
        for name, states in seen.items():
            node = states[-1][1]
            steps = [state for state, _ in itertools.groupby(states)]
            self.assertEqual(steps, [("Pending", "<none>"), ("Pending", node), ("Running", node)])
            self.assert_event(name, f"Scheduled: Successfully assigned {self.namespace}/{name} to {node}")
        self.assertRegex(self.kubectl(f"describe pod {name}"), r"Normal +Scheduled .* default-scheduler +Successfully")
        self.assertEqual(self.apply(deployment(2)), "deployment.apps/web unchanged\n")
        self.assert_fails("get bindings", "MethodNotAllowed")

    def test_02_labels(self):
        self.assertEqual(self.kubectl("label node n1 tier=a"), "node/n1 labeled\n")
        labels = dict(self.table("get nodes --show-labels", "NAME", "LABELS"))
        self.assertEqual({name for name in labels if "tier=a" in labels[name].split(",")}, {"n1"})
        self.assertEqual(self.table("get nodes -l tier=a", "NAME"), [("n1",)])
        self.assert_fails("label node n1 tier=b", "'tier' already has a value (a), and --overwrite is false")
        self.assertEqual(self.kubectl("label node n1 tier-"), "node/n1 unlabeled\n")
        self.assertEqual(self.table("get nodes -l tier", "NAME"), [])

        self.submit(deployment(1), pod("other", labels={"role": "none"}))
        name = name_of(*self.await_running("web"))
        self.assertEqual(self.table("get pod -l app", "NAME"), [(name,)])
        everywhere = self.table("get pod -A --show-labels", "NAMESPACE", "NAME", "LABELS")
        self.assertIn((self.namespace, "other", "role=none"), everywhere)
        self.kubectl(f"label pod {name} app-")
        self.assertNotEqual(name_of(*self.await_running("web")), name)
        self.assert_stay({name})

    def test_03_node_name(self):
        self.apply(deployment(3, nodeName="n1"), on_cp("pinned"))
        names = self.assert_runs(web={"n1": 3}, pinned="cp")
        self.inform_scheduler()
        for name in names:
            self.assert_event(name, "Started")
            self.assertEqual([event for event in self.events(name) if "Schedul" in event], [])

    @aside
    def test_03_node_name_of_a_missing_node(self):
        with self.watching("get pods -w --output-watch-events --no-headers") as lines:
            self.apply(pod(nodeName="nowhere"))
            self.assertEqual(next(lines).split()[:4], ["ADDED", "p", "0/1", "Pending"])
            self.assertEqual(self.events("p"), [])
            self.assertTrue(any(line.startswith("DELETED") for line in lines))

    def test_04_node_selector(self):
        self.submit(deployment(3, nodeSelector={"tier": "a"}))
        self.assert_waits("web", NO_MATCH, count=3)
        self.kubectl("label node n1 tier=a")
        names = self.assert_runs(web={"n1": 3})
        self.kubectl("label node n1 tier-")
        self.assert_stay(names)

    def test_05_resources(self):
        self.submit(pod("big", cpu="5"), pod("half", nodeName="n1", container=requesting(cpu="2", memory="4Gi")))
        self.assert_waits("big", "2 Insufficient cpu")
        self.submit(pod("small", cpu="100m"))
        self.assert_runs(half="n1", small="n2")

    def test_06_ports_and_disks(self):
        disk = {
            "name": "disk",
            "iscsi": {"targetPortal": "192.0.2.1:3260", "iqn": "iqn.2001-04.com.example:a", "lun": 0},
        }
        ports = {"ports": [{"containerPort": 80, "hostPort": 8080}]}
        self.submit(deployment(3, container=ports), deployment(3, "db", volumes=[disk]))
        self.assert_runs(web={"n1": 1, "n2": 1}, db={"n1": 1, "n2": 1})
        self.assert_waits("web", "2 node(s) didn't have free ports for the requested pod ports")
        self.assert_waits("db", "2 node(s) had no available disk")

    def test_07_images_and_spreading(self):
        self.set_status("n1", images=[{"names": ["big:1"], "sizeBytes": 900_000_000}])
        self.submit(*(pod(f"big-{i}", {"app": "big"}, container={"image": "big:1"}) for i in range(3)))
        self.assert_runs(big={"n1": 3})
        self.clear()
        self.submit(deployment(4))
        self.assert_runs(web={"n1": 2, "n2": 2})


class Affinity:
    def label_workers(self):
        self.kubectl("label node n1 tier=a gen=2")
        self.kubectl("label node n2 tier=b gen=5 ssd=")

    def test_08_required_node_affinity(self):
        self.label_workers()
        terms = {
            "elsewhere": expression(HOST, "NotIn", "n2"),
            "newer": expression("gen", "Gt", "3"),
            "older": expression("gen", "Lt", "3"),
            "fast": expression("ssd", "Exists"),
            "slow": expression("ssd", "DoesNotExist"),
            "keyless": expression("ssd", "NotIn", ""),
            "nowhere": expression("env", "In", "dev", "test"),
            "senseless": expression("gen", "Gt", "abc"),
        }
        self.submit(*(pod(name, affinity=node_affinity(term)) for name, term in terms.items()))
        self.assert_runs(elsewhere="n1", newer="n2", older="n1", fast="n2", slow="n1", keyless="n1")
        self.assert_waits("nowhere", NO_MATCH)
        self.assert_waits("senseless", NO_MATCH)

    def test_09_preferred_node_affinity(self):
        self.label_workers()
        by_name = [(5, expression(HOST, "In", "n1")), (10, expression(HOST, "In", "n2"))]
        by_label = [(60, expression("zone", "In", "none")), (30, expression("ssd", "Exists"))]
        self.submit(
            pod(affinity=node_affinity(preferred=by_name)), deployment(2, affinity=node_affinity(preferred=by_label))
        )
        self.assert_runs(p="n2", web={"n2": 2})
        for weight in (0, 101):
            bad = pod("bad", affinity=node_affinity(preferred=[(weight, expression("ssd", "Exists"))]))
            self.assert_fails("apply -f -", "must be in the range 1-100", stdin=bad)

    def test_10_both_kinds(self):
        self.label_workers()
        self.submit(
            pod(affinity=node_affinity(expression(HOST, "NotIn", "n2"), [(100, expression("tier", "In", "b"))]))
        )
        self.assert_runs(p="n1")

    def test_11_pod_affinity(self):
        self.label_workers()
        self.apply(pod("anchor", nodeName="n1"))
        terms = {
            "friend": near("anchor", "tier"),
            "lonely": near("nobody", "tier"),
            "keyless": near("anchor", "rack"),
            "founder": near("founder", "tier"),
        }
        self.submit(*(pod(name, affinity={"podAffinity": {REQUIRED: [term]}}) for name, term in terms.items()))
        self.assert_runs(friend="n1")
        self.await_running("founder")
        self.assert_waits("lonely", "2 node(s) didn't match pod affinity rules")
        self.assert_waits("keyless", "2 node(s) didn't match pod affinity rules")

    def test_12_pod_anti_affinity(self):
        self.kubectl("label node n1 n2 tier=a")
        # By their load alone, every pod would go to n1.
        self.apply(pod("anchor", nodeName="n1"), pod("ballast", nodeName="n2", cpu="2"))
        rules = {
            "shy": {PREFERRED: [{"weight": 100, "podAffinityTerm": near("anchor", HOST)}]},
            "strict": {REQUIRED: [near("anchor", "tier")]},
            "keyless": {REQUIRED: [near("anchor", "rack")]},
        }
        self.submit(*(pod(name, affinity={"podAntiAffinity": rule}) for name, rule in rules.items()))
        self.assert_waits("strict", "2 node(s) didn't match pod anti-affinity rules")
        self.kubectl("label node n2 tier=b --overwrite")
        self.assert_runs(shy="n2", strict="n2", keyless="n1")

    def test_13_one_replica_too_many(self):
        self.submit(deployment(3, affinity={"podAntiAffinity": {REQUIRED: [near("web", HOST)]}}))
        self.assert_runs(web={"n1": 1, "n2": 1})
        self.assert_waits("web", "1 node(s) had untolerated taint(s), 2 node(s) didn't match pod anti-affinity rules")
        self.kubectl(f"taint node cp {CONTROL_PLANE}:NoSchedule-")
        self.assert_runs(web={"n1": 1, "n2": 1, "cp": 1})


class Taints:
    def test_14_taint_commands(self):
        self.assertEqual(self.kubectl("taint node n1 a=b:NoSchedule"), "node/n1 tainted\n")
        self.assert_fails("taint node n1 a=c:NoSchedule", "already has a taint(s) with same effect(s) and --overwrite")
        self.kubectl("taint node n1 a=c:NoSchedule a=:PreferNoSchedule --overwrite")
        described = re.search(r"^Taints:(.*)^Unschedulable:", self.kubectl("describe node n1"), re.M | re.S)
        self.assertCountEqual(described[1].split(), ["a=c:NoSchedule", "a:PreferNoSchedule"])
        templated = self.kubectl("get node n1 -o go-template={{.spec.taints}}")
        self.assert_says(templated, "map[effect:NoSchedule key:a value:c]", "map[effect:PreferNoSchedule key:a]")
        keys = self.table("get nodes -o 'custom-columns=NAME:.metadata.name,TAINTS:.spec.taints[*].key'", "TAINTS")
        self.assertEqual(keys, [(CONTROL_PLANE,), ("a,a",), ("<none>",)])

        self.assertEqual(self.kubectl("taint node n1 a=other:NoSchedule-"), "node/n1 untainted\n")
        self.assertEqual(self.taints("n1"), {"a:PreferNoSchedule"})
        misspelt = "node.kubernets.io/unschedulable:NoSchedule"
        self.kubectl(f"taint node n1 a:NoExecute {misspelt}")
        self.kubectl("taint node n1 a-")
        self.assertEqual(self.taints("n1"), {misspelt})
        self.kubectl("""patch node n1 -p '{"spec":{"taints":[]}}'""")
        self.assertEqual(self.taints("n1"), set())
        self.assert_fails("taint node n1 key:NoSchedule-", 'taint "key:NoSchedule" not found')
        self.assert_fails("taint node n1 a=b:NoShedule", "invalid taint effect: NoShedule, unsupported taint effect")

    def test_15_no_schedule(self):
        self.apply(pod("old", nodeSelector=ON_N1))
        old = self.assert_runs(old="n1")
        self.kubectl("taint node n1 k=v:NoSchedule")
        tolerations = {
            "equal": {"key": "k", "operator": "Equal", "value": "v", "effect": "NoSchedule"},
            "exists": {"key": "k", "operator": "Exists"},
            "any": {"operator": "Exists"},
            "valueless": {"key": "k"},
        }
        self.submit(deployment(3), *(pod(name, nodeSelector=ON_N1, tolerations=[t]) for name, t in tolerations.items()))
        self.assert_runs(web={"n2": 3}, equal="n1", exists="n1", any="n1")
        self.assert_waits("valueless", "2 node(s) had untolerated taint(s)")
        self.assert_stay(old)

    def test_16_prefer_no_schedule(self):
        self.kubectl("taint node n1 k=v:PreferNoSchedule")
        self.submit(deployment(6), pod(nodeSelector=ON_N1))
        self.assert_runs(web={"n2": 6}, p="n1")
        self.clear()
        self.submit(deployment(4, "tolerant", tolerations=tolerates("k")))
        self.assert_runs(tolerant={"n1": 2, "n2": 2})

    def test_17_no_execute(self):
        likes_n2 = node_affinity(preferred=[(100, expression(HOST, "In", "n2"))])
        self.submit(
            acting(deployment(1, affinity=likes_n2), stop_time="never"),
            budget("web", minAvailable="100%"),
            pod("bare", nodeName="n2"),
            pod("brief", nodeName="n2", tolerations=tolerates("check", 5)),
            pod("lasting", nodeName="n2", tolerations=tolerates("check")),
        )
        self.assert_runs(web="n2", bare="n2", brief="n2", lasting="n2")
        replica = name_of(*self.pods("web"))
        tainted = time.monotonic()
        self.kubectl("taint node n2 check=x:NoExecute")
        self.until(lambda: is_leaving(self.read(f"pods/{replica}")))
        self.assert_runs(web="n1")
        self.assertEqual(self.table(f"get pod {replica}", "STATUS"), [("Terminating",)])
        self.assertEqual(self.read(f"pods/{replica}")["metadata"]["deletionGracePeriodSeconds"], 30)
        self.assert_event(replica, f"TaintManagerEviction: Marking for deletion Pod {self.namespace}/{replica}")
        self.await_gone("bare", "brief")
        self.assertGreater(time.monotonic() - tainted, 4)  # Times in objects are cut to whole seconds.
        self.assert_stay({"lasting"})

        self.kubectl("taint node n1 check=x:NoExecute")
        self.assert_waits("web", "3 node(s) had untolerated taint(s)")
        self.kubectl("taint node n1 n2 check-")
        self.await_running("web")

    def test_18_node_name_against_no_execute(self):
        self.kubectl("taint node n2 check=x:NoExecute")
        self.apply(pod(nodeName="n2"))
        self.await_gone("p")
        self.assert_event("p", "TaintManagerEviction: Marking for deletion")
        with self.watching("get pods -w -o name") as lines:
            self.apply(deployment(1, nodeName="n2"))
            names = set()
            while len(names) < 5:
                names.add(next(lines))

    @aside
    def test_19_bad_tolerations(self):
        refusals = {
            "value must be empty when `operator` is 'Exists'": {"key": "k", "operator": "Exists", "value": "v"},
            "operator must be Exists when `key` is empty": {"operator": "Equal", "value": "v"},
            "effect must be 'NoExecute' when `tolerationSeconds` is set": {
                "key": "k",
                "effect": "NoSchedule",
                "tolerationSeconds": 5,
            },
            'effect: Unsupported value: "NoShedule"': {"key": "k", "effect": "NoShedule"},
            "cannot be handled as a Pod": {"key": "k", "value": True},
        }
        for words, toleration in refusals.items():
            self.assert_fails("apply -f -", words, stdin=on_cp("bad", tolerations=[toleration]))
        misplaced = on_cp("bad", container={"tolerations": tolerates("k")})
        self.assert_fails("apply -f -", 'unknown field "spec.containers[0].tolerations"', stdin=misplaced)

        self.apply(on_cp("p", tolerations=tolerates("k")))
        addition = json.dumps([{"op": "add", "path": "/spec/tolerations/-", "value": tolerates("more")[0]}])
        self.assertEqual(self.kubectl(f"patch pod p --type=json -p '{addition}'"), "pod/p patched\n")
        self.assertIn(tolerates("more")[0], self.read("pods/p")["spec"]["tolerations"])
        for changed in (on_cp("p"), on_cp("p", tolerations=tolerates("other"))):
            self.assert_fails("apply -f -", "existing toleration can not be modified", stdin=changed)
        self.apply(on_cp("q"))
        moved = on_cp("q", nodeSelector={"tier": "a"})
        self.assert_fails("apply -f -", "pod updates may not change fields other than", stdin=moved)

    def test_20_default_tolerations(self):
        def tolerations(name):
            return json.loads(self.kubectl(f"get pod {name} -o jsonpath={{.spec.tolerations}}"))

        self.submit(pod("plain"), pod("any", tolerations=[{"operator": "Exists"}]), daemon_set())
        absences = ("not-ready", "unreachable")
        self.assertEqual(tolerations("plain"), [default_toleration(kind, tolerationSeconds=300) for kind in absences])
        self.assertEqual(tolerations("any"), [{"operator": "Exists"}])
        daemon = min(self.assert_runs(agent={"n1": 1, "n2": 1}))
        troubles = ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
        expected = [*map(default_toleration, absences), *(default_toleration(kind, "NoSchedule") for kind in troubles)]
        self.assertEqual(tolerations(daemon), expected)
        self.kubectl("rollout status daemonset/agent")
        self.assertEqual(self.table("get daemonset", "DESIRED", "READY"), [("2", "2")])

    def test_21_gpu_pool(self):
        def gpu_node(name):
            meta = {"labels": {"accel": "big", "berth/simulated": "true"}}
            status = {"capacity": {"cpu": "16", "memory": "64Gi", "nvidia.com/gpu": "4"}}
            return make("v1", "Node", name, meta, spec={"taints": [taint("gpu=true:NoSchedule")]}, status=status)

        self.apply(gpu_node("g1"), gpu_node("g2"))
        self.until(lambda: [is_ready(self.node(name)) for name in ("g1", "g2")], [True, True])
        self.until(lambda: self.taints("g1") | self.taints("g2"), {"gpu:NoSchedule"})
        training = job(
            {"parallelism": 2},
            tolerations=tolerates("gpu"),
            affinity=node_affinity(expression("accel", "In", "big")),
            container={"resources": {"limits": {"nvidia.com/gpu": "2", "cpu": "8", "memory": "32Gi"}}},
        )
        training["spec"]["template"]["metadata"] = {"labels": {"app": "batch"}}
        untolerant = pod("untolerant", container={"resources": {"limits": {"nvidia.com/gpu": "1"}}})
        self.submit(deployment(4), acting(training, exit_after="never"), untolerant)
        self.assert_runs(web={"n1": 2, "n2": 2}, batch={"g1": 1, "g2": 1})
        self.assert_waits("untolerant", "2 Insufficient nvidia.com/gpu")

        self.kubectl("taint node g1 team=ml:NoSchedule")
        self.submit(
            pod("one", nodeSelector={HOST: "g1"}, tolerations=tolerates("gpu")),
            pod("both", nodeSelector={HOST: "g1"}, tolerations=tolerates("gpu") + tolerates("team")),
        )
        self.assert_runs(both="g1")
        self.assert_waits("one", "0/5 nodes are available: 2 node(s) had untolerated taint(s)")

    def test_22_a_taint_is_no_label(self):
        self.kubectl("taint node n2 storage=ssd:NoSchedule")
        self.submit(pod(tolerations=tolerates("storage"), affinity=node_affinity(expression("storage", "In", "ssd"))))
        self.assert_waits("p", NO_MATCH)
        self.kubectl("label node n2 storage=ssd")
        self.assert_runs(p="n2")


class NodeTrouble:
    def test_23_pressure(self):
        def report(status, *kinds):
            self.set_status("n1", conditions=[{"type": kind, "status": status} for kind in kinds])

        keys = {
            "MemoryPressure": "memory-pressure",
            "DiskPressure": "disk-pressure",
            "PIDPressure": "pid-pressure",
            "NetworkUnavailable": "network-unavailable",
        }
        taints = {f"{SYSTEM}{key}:NoSchedule" for key in keys.values()}
        self.apply(pod("old", nodeName="n1"))
        old = self.assert_runs(old="n1")
        report("True", *keys, "OutOfDisk")
        self.until(lambda: self.taints("n1"), taints)
        self.kubectl("""patch node n1 -p '{"spec":{"taints":[]}}'""")
        self.until(lambda: self.taints("n1"), taints)
        self.assert_stay(old)

        report("False", "DiskPressure", "PIDPressure", "NetworkUnavailable")
        self.until(lambda: self.taints("n1"), {f"{SYSTEM}memory-pressure:NoSchedule"})
        self.submit(pod(nodeSelector=ON_N1, container=requesting(cpu="100m", memory="64Mi")))
        self.assert_waits("p", "2 node(s) had untolerated taint(s)")
        report("False", "MemoryPressure")
        self.assert_runs(p="n1")

    def test_24_not_ready(self):
        self.apply(pod(nodeName="n1", tolerations=tolerates(SYSTEM + "not-ready", 2)), pod("plain", nodeName="n1"))
        self.assert_runs(p="n1", plain="n1")
        self.set_status("n1", conditions=[{"type": "Ready", "status": "False"}])
        self.until(lambda: self.taints("n1"), {f"{SYSTEM}not-ready:NoSchedule", f"{SYSTEM}not-ready:NoExecute"})
        self.assertEqual(self.table("get node n1", "STATUS"), [("NotReady",)])
        self.await_gone("p")
        self.assertFalse(is_leaving(self.read("pods/plain")))
        self.set_status("n1", conditions=[{"type": "Ready", "status": "True"}])
        self.until(lambda: self.taints("n1"), set())

        created = json.loads(self.kubectl("create -f - -o json", make("v1", "Node", "new")))
        self.assertEqual(created["spec"]["taints"], [{"key": SYSTEM + "not-ready", "effect": "NoSchedule"}])

    def test_25_lost_node(self):
        brief = pod("brief", nodeName="n2", tolerations=tolerates(SYSTEM + "unreachable", 1))
        self.apply(pod(nodeName="n2"), brief)
        self.assert_runs(p="n2", brief="n2")
        self.kubectl("annotate node n2 berth/heartbeat=false")
        ready = self.until(lambda: condition(self.node("n2"), "Ready"), lambda ready: ready["status"] == "Unknown")
        self.assertEqual(ready["message"], "Kubelet stopped posting node status.")
        renewed = self.kubectl("get lease n2 -n kube-node-lease -o jsonpath={.spec.renewTime}")
        self.assertGreater(seconds_between(renewed, ready["lastTransitionTime"]), SILENCE_SECONDS - 1)
        self.until(lambda: self.taints("n2"), {f"{SYSTEM}unreachable:NoSchedule", f"{SYSTEM}unreachable:NoExecute"})

        self.until(lambda: condition(self.read("pods/p"), "Ready")["status"], "False")
        self.until(lambda: is_leaving(self.read("pods/brief")))
        self.inform_scheduler()
        rows = self.table("get pods", "NAME", "READY", "STATUS")
        self.assertEqual(rows, [("brief", "1/1", "Terminating"), ("p", "1/1", "Running")])
        self.assertEqual(self.phase("p"), "Running")

        self.kubectl("annotate node n2 berth/heartbeat-")
        self.await_gone("brief")
        self.until(lambda: self.taints("n2"), set())
        self.await_running("p")

    def test_26_cordon(self):
        self.assertEqual(self.kubectl("cordon n1"), "node/n1 cordoned\n")
        self.assertEqual(self.table("get node n1", "STATUS"), [("Ready,SchedulingDisabled",)])
        self.until(lambda: self.taints("n1"), {f"{SYSTEM}unschedulable:NoSchedule"})
        self.submit(pod(nodeSelector=ON_N1))
        self.assert_waits("p", "1 node(s) were unschedulable")
        self.assertEqual(self.kubectl("uncordon n1"), "node/n1 uncordoned\n")
        self.assertEqual(self.table("get node n1", "STATUS"), [("Ready",)])
        self.until(lambda: self.taints("n1"), set())
        self.assert_runs(p="n1")

    def test_27_drain(self):
        flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--force"]
        self.submit(
            deployment(1, affinity=node_affinity(preferred=[(100, expression(HOST, "In", "n1"))])),
            daemon_set(),
            pod("bare", nodeName="n1"),
            pod("scratch", nodeName="n1", volumes=[{"name": "tmp", "emptyDir": {}}]),
        )
        daemons = self.assert_runs(agent={"n1": 1, "n2": 1})
        self.assert_runs(web="n1", bare="n1", scratch="n1")
        self.assert_fails("drain n1", *(f"(use {flag} to" for flag in flags))
        self.assertEqual(self.table("get node n1", "STATUS"), [("Ready,SchedulingDisabled",)])

        self.inform_scheduler()
        self.assert_says(self.kubectl(f"drain n1 {' '.join(flags)}"), "pod/bare evicted", "node/n1 drained")
        replica = self.assert_runs(web="n2")
        self.assertEqual(set(map(name_of, self.pods())), replica | daemons)

        self.apply(budget("web", minAvailable="100%"))
        self.until(lambda: self.read("poddisruptionbudgets/web", "apis/policy/v1")["status"].get("currentHealthy"), 1)
        self.assert_fails(
            "drain n2 --ignore-daemonsets --timeout=4s",
            "(will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.",
            "global timeout reached: 4s",
        )
        self.kubectl("uncordon n1 n2")
        self.until(lambda: self.taints("n1") | self.taints("n2"), set())
        self.assert_stay(replica | daemons)


class Priority:
    def await_classes(self, *names):
        """An API server's admission reads them from a cache."""
        for name in names:
            trial = pod(priorityClassName=name)
            self.until(lambda trial=trial: self.attempt("create -f - --dry-run=server", trial).returncode, 0)

    def test_28_classes(self):
        created = self.kubectl("create priorityclass high --value=1000")
        self.assertEqual(created, "priorityclass.scheduling.k8s.io/high created\n")
        self.kubectl("create priorityclass low --value=100")
        self.assert_fails("create priorityclass huge --value=1000000001", "user defined priority is 1000000000")
        unknown = pod(priorityClassName="unknown")
        self.assert_fails("apply -f -", "no PriorityClass with name unknown was found", stdin=unknown)
        self.assertEqual(
            dict(self.table("get priorityclass", "NAME", "VALUE")),
            {
                "high": "1000",
                "low": "100",
                "system-cluster-critical": "2000000000",
                "system-node-critical": "2000001000",
            },
        )

        self.await_classes("low")
        self.apply(pod("blocker", cpu="3", nodeName="n1", priorityClassName="high"))
        self.submit(deployment(1, "early", cpu="3", nodeSelector=ON_N1, priorityClassName="low"))
        self.assert_waits("early", "1 Insufficient cpu")
        self.apply(pod("late", cpu="3", nodeSelector=ON_N1, priorityClassName="high"))
        self.assert_waits("late", "1 Insufficient cpu")
        self.kubectl("delete pod blocker")
        self.assert_runs(late="n1")
        self.assert_waits("early", "1 Insufficient cpu")

    def test_29_preemption(self):
        polite = priority_class("polite", 1000, preemptionPolicy="Never")
        self.apply(priority_class("low", 100), priority_class("high", 1000), polite)
        self.await_classes("polite")
        self.submit(acting(deployment(2, cpu="3", priorityClassName="low"), stop_time="never"))
        self.assert_runs(web={"n1": 1, "n2": 1})
        self.apply(pod("urgent", cpu="3", priorityClassName="high"))
        node = self.until(lambda: self.read("pods/urgent")["status"].get("nominatedNodeName"), bool)
        self.assertEqual(self.table("get pod urgent -o wide", "STATUS", "NOMINATED NODE"), [("Pending", node)])
        (victim,) = self.until(lambda: list(filter(is_leaving, self.pods("web"))), bool)
        self.assertEqual(victim["spec"]["nodeName"], node)
        uid = self.read("pods/urgent")["metadata"]["uid"]
        self.assert_event(name_of(victim), f"Preempted: Preempted by pod {uid} on node {node}")

        self.kubectl(f"annotate pod {name_of(victim)} berth/stop-time-")
        self.assert_runs(urgent=node, web={"n1": "n2", "n2": "n1"}[node])
        self.assert_waits("web", "2 No preemption victims found for incoming pod")
        self.apply(pod("patient", cpu="3", priorityClassName="polite"))
        self.assert_waits("patient", "not eligible due to preemptionPolicy=Never")


class PodLife:
    @aside
    def test_30_probe_fields(self):
        web = {"httpGet": {"path": "/healthz", "port": 80}}
        handlers = {
            "exec [cat /tmp/healthy]": CHECK,
            "http-get http://:80/healthz": web,
            "tcp-socket :80": {"tcpSocket": {"port": 80}},
            "grpc <pod>:80 ": {"grpc": {"port": 80}},
        }
        containers = [{"name": f"c{i}", "image": "app:1", "readinessProbe": h} for i, h in enumerate(handlers.values())]
        self.apply(
            on_cp("all", containers=containers),
            *(acting(on_cp(f"s{s}", container={"readinessProbe": web}), http_status=s) for s in (200, 399, 400)),
            acting(
                on_cp("unknown", container={"livenessProbe": CHECK | {"periodSeconds": 1, "failureThreshold": 1}}),
                break_probe="liveness",
            ),
        )
        defaults = "delay=0s timeout=1s period=10s #success=1 #failure=3"
        self.assert_says(self.kubectl("describe pod all"), *(f"{handler} {defaults}" for handler in handlers))
        for app in ("all", "s200", "s399"):
            self.await_running(app)
        self.assert_event("s400", "Unhealthy: Readiness probe failed: HTTP probe failed with statuscode: 400")
        self.assert_event("unknown", "Unhealthy: Liveness probe errored and resulted in unknown state")

        for words, container in (
            ("is invalid: spec.containers[0].livenessProbe.httpGet: ", {"livenessProbe": CHECK | web}),
            ("is invalid: spec.containers[0].livenessProbe: ", {"livenessProbe": {"periodSeconds": 5}}),
            (
                "livenessProbe.successThreshold: Invalid value: 2: must be 1",
                {"livenessProbe": CHECK | {"successThreshold": 2}},
            ),
            (
                "startupProbe.successThreshold: Invalid value: 2: must be 1",
                {"startupProbe": CHECK | {"successThreshold": 2}},
            ),
        ):
            self.assert_fails("apply -f -", words, stdin=on_cp("bad", container=container))
        rows = self.table("get pod s400 unknown", "READY", "STATUS", "RESTARTS")
        self.assertEqual(rows, [("0/1", "Running", "0"), ("1/1", "Running", "0")])

    @aside
    def test_31_liveness(self):
        probed = {"livenessProbe": CHECK | {"periodSeconds": 1}}
        pods = on_cp("always", container=probed), on_cp("never", container=probed, restartPolicy="Never")
        self.apply(*(acting(p, fail_probe="liveness", fail_probe_after="2s") for p in pods))
        self.until(lambda: self.container("always")["restartCount"] > 0)
        self.assert_event(
            "always",
            "Unhealthy: Liveness probe failed",
            "Killing: Container c failed liveness probe, will be restarted",
        )
        self.until(lambda: self.phase("never"), "Failed")
        run = self.container("never")["state"]["terminated"]
        self.assertGreaterEqual(seconds_between(run["startedAt"], run["finishedAt"]), 4)  # Failures at 2, 3 and 4 s.
        self.assertEqual(self.table("get pod never", "STATUS", "RESTARTS"), [("Error", "0")])

    @aside
    def test_32_readiness(self):
        def readiness():
            slices = self.read("endpointslices", "apis/discovery.k8s.io/v1")["items"]
            return {e["targetRef"]["name"]: e["conditions"]["ready"] for s in slices for e in s["endpoints"] or []}

        def addresses():
            subsets = (self.read("endpoints/web") or {}).get("subsets", [])
            return sum(len(subset.get("addresses", [])) for subset in subsets)

        self.apply(deployment(2, nodeName="cp", container={"readinessProbe": CHECK | {"periodSeconds": 1}}))
        self.kubectl("expose deployment web --port=80")
        well, sick = self.await_running("web", 2)
        self.until(readiness, {name_of(well): True, name_of(sick): True})
        self.until(addresses, 2)
        self.kubectl(f"annotate pod {name_of(sick)} berth/fail-probe=readiness")
        self.until(readiness, {name_of(well): True, name_of(sick): False})
        self.until(addresses, 1)
        self.assertIn("ready: false", self.kubectl("get endpointslices -o yaml"))
        self.assertEqual(self.table("get endpoints web", "ENDPOINTS"), [(well["status"]["podIP"] + ":80",)])
        self.assertEqual(
            self.table(f"get pod {name_of(sick)}", "READY", "STATUS", "RESTARTS"), [("0/1", "Running", "0")]
        )

    @aside
    def test_33_startup(self):
        def probes(threshold):
            strict = CHECK | {"periodSeconds": 1, "failureThreshold": 1}
            startup = strict | {"failureThreshold": threshold}
            return {"startupProbe": startup, "livenessProbe": strict, "readinessProbe": strict}

        self.apply(
            acting(on_cp("slow", container=probes(30)), warm_up="3s"),
            acting(on_cp("stuck", container=probes(2)), fail_probe="startup"),
        )
        (slow,) = self.await_running("slow")
        self.assertGreaterEqual(
            seconds_between(slow["status"]["startTime"], condition(slow, "Ready")["lastTransitionTime"]), 3
        )
        self.assertEqual(self.table("get pod slow", "READY", "RESTARTS"), [("1/1", "0")])
        self.assert_event("stuck", "Killing: Container c failed startup probe, will be restarted")
        self.until(lambda: self.container("stuck")["restartCount"] > 0)
        for name in ("slow", "stuck"):
            self.assertNotRegex("\n".join(self.events(name)), "Liveness|Readiness")

    @aside
    def test_34_restart_policy(self):
        never = deployment(1, restartPolicy="Never")
        self.assert_fails("apply -f -", 'Unsupported value: "Never": supported values: "Always"', stdin=never)
        policies = {"default": {}, "retry": {"restartPolicy": "OnFailure"}, "never": {"restartPolicy": "Never"}}
        self.apply(
            *(
                acting(on_cp(f"{name}-{code}", **policy), exit_code=code, exit_after="0s")
                for name, policy in policies.items()
                for code in (0, 3)
            )
        )
        waits = []
        message = r"""jsonpath='{.status.containerStatuses[0].state.waiting.message}{"\n"}'"""
        with self.watching(f"get pod default-3 -w -o {message}") as lines:
            while waits.count("4s") < 2:
                waits += re.findall(r"back-off (\w+) restarting failed container=c", next(lines))
        # On a busy machine the short ones may pass unseen.
        self.assertEqual(waits, [wait for wait in ("1s", "2s", "4s", "4s") if wait in waits])

        self.assertEqual(self.read("pods/default-0")["spec"]["restartPolicy"], "Always")
        rows = self.table("get pods", "NAME", "STATUS", "RESTARTS")
        self.assertEqual(
            {name: (status, restarts != "0") for name, status, restarts in rows},
            {
                "default-0": ("CrashLoopBackOff", True),
                "default-3": ("CrashLoopBackOff", True),
                "retry-0": ("Completed", False),
                "retry-3": ("CrashLoopBackOff", True),
                "never-0": ("Completed", False),
                "never-3": ("Error", False),
            },
        )

    @aside
    def test_35_phases(self):
        two = [{"name": name, "image": "app:1"} for name in ("a", "b")]
        held = on_cp("stubborn", terminationGracePeriodSeconds=3), on_cp("obedient")
        for p in held:
            p["metadata"]["finalizers"] = ["example.com/held"]
        self.apply(
            acting(job({}, nodeName="cp"), exit_after="1s"),
            acting(on_cp("pulling"), pull_time="never"),
            acting(on_cp("pair", containers=two, restartPolicy="Never"), **{"exit_code.a": 1}),
            acting(held[0], stop_time="never"),
            held[1],
        )
        self.kubectl("wait --for=condition=Complete job/batch --timeout=3m")
        self.assertEqual(self.table("get job batch", "STATUS", "COMPLETIONS"), [("Complete", "1/1")])
        self.assertEqual(self.kubectl("get pod -l job-name=batch -o jsonpath={..phase}"), "Succeeded")

        self.assert_event("pulling", 'Pulling: Pulling image "app:1"')
        self.assertEqual(self.phase("pulling"), "Pending")
        self.kubectl("annotate pod pulling berth/pull-time-")
        self.await_running("pulling")

        self.until(lambda: "terminated" in self.container("pair")["state"])
        self.assertEqual(self.phase("pair"), "Running")
        self.kubectl("annotate pod pair berth/exit-code.b=0")
        self.until(lambda: self.phase("pair"), "Failed")

        self.assertEqual(self.read("pods/obedient")["spec"]["terminationGracePeriodSeconds"], 30)
        deleted = time.monotonic()
        self.kubectl("delete pod obedient stubborn --wait=false")
        for name, phase, code in (("obedient", "Succeeded", 0), ("stubborn", "Failed", 137)):
            self.until(lambda name=name: self.phase(name), phase)
            self.assertEqual(self.container(name)["state"]["terminated"]["exitCode"], code)
            self.assert_event(name, "Killing: Stopping container c")
        self.assertGreater(time.monotonic() - deleted, 3)
        self.kubectl("""patch pod obedient stubborn -p '{"metadata":{"finalizers":null}}'""")
        self.await_gone("obedient", "stubborn")

    @aside
    def test_36_looking_around(self):
        self.assertRegex(self.kubectl("cluster-info"), rf"control plane.* is running at .*127.0.0.1:{self.plane.port}")
        self.assertLessEqual(
            {("cp", "control-plane", "v1.34.3"), ("n1", "<none>", "v1.34.3"), ("n2", "<none>", "v1.34.3")},
            set(self.table("get nodes", "NAME", "ROLES", "VERSION")),
        )
        self.apply(on_cp("p"), on_cp("q"))
        for name in ("p", "q"):
            self.assert_event(name, "Started")
        told = self.table("events --for pod/p", "REASON", "OBJECT")
        self.assertIn(("Started", "Pod/p"), told)
        self.assertEqual({about for _, about in told}, {"Pod/p"})
        explained = self.kubectl("explain pod.spec.tolerations")
        self.assert_says(
            explained, "FIELD: tolerations <[]Toleration>", "tolerationSeconds\t<integer>", "effect\t<string>"
        )
        self.assertEqual(self.kubectl("delete pod --all").count(" deleted"), 2)
        self.assertEqual(self.pods(), [])
        self.assert_fails("top nodes", "Metrics API not available")


class Scenarios(Placement, Affinity, Taints, NodeTrouble, Priority, PodLife):
    """To be mixed with a KubectlCase that provides the cluster."""
