"""`berth scheduler` through faults, against kube-apiserver and kube-controller-manager, under the RBAC of deploy/.

The workloads fill the nodes exactly. So room that is given out twice shows as a node over its allocatable, and room
that is never given back shows as a pod left Pending.
"""

import contextlib
import json
import signal
import urllib.request
from collections import Counter

from interference import Blindfold, Turnstile
from scheduler_process import IN_PLACE, LONG_LEASE, Scheduler, credentials, deploy, drop_lease, lease_path
from support import TestCase, needs

from kube import TOKEN, Client, ControlPlane, make, program, wait_for
from random_cluster import HOST, ZONE
from settled import condition
from workloads import REQUIRED, node, pod, spread_over, term

PODS, SETS = "/api/v1/namespaces/default/pods", "/apis/apps/v1/namespaces/default/replicasets"
N_NODES, CPUS = 9, 6
TAINT = {"key": "reserved", "effect": "NoSchedule"}
PORT = {"name": "main", "image": "port:1", "ports": [{"containerPort": 80, "hostPort": 80}]}
# Only the fillers ask for CPU, so that every order of placing works out.
WORKLOADS = {
    "filler": (N_NODES * CPUS, {"cpu": "1"}),
    "lone": (N_NODES, {"cpu": "0", "affinity": {"podAntiAffinity": {REQUIRED: [term("lone", HOST)]}}}),
    "port": (N_NODES, {"containers": [PORT]}),
    "spread": (12, {"cpu": "0", **spread_over("spread", ZONE, 1)}),
    "picky": (4, {"cpu": "0", "nodeSelector": {ZONE: "z1"}}),
}
N_PODS = sum(replicas for replicas, _ in WORKLOADS.values())
ALONE = "--leader-elect=false"


def replica_set(app, replicas, spec):
    template = {"metadata": {"labels": {"app": app}}, "spec": pod(app, app, memory="0", **spec)["spec"]}
    selector = {"matchLabels": {"app": app}}
    return make("apps/v1", "ReplicaSet", app, spec={"replicas": replicas, "selector": selector, "template": template})


def broken_rules(nodes, pods):
    on = {
        app: Counter(p["spec"]["nodeName"] for p in pods if p["metadata"]["labels"]["app"] == app) for app in WORKLOADS
    }
    open_nodes = {n["metadata"]["name"]: n for n in nodes if not n["spec"].get("taints")}
    if elsewhere := {p["spec"]["nodeName"] for p in pods} - set(open_nodes):
        yield f"pods are on {elsewhere}, tainted or gone"
        return
    zones = {name: n["metadata"]["labels"][ZONE] for name, n in open_nodes.items()}
    for name, n in open_nodes.items():
        if on["filler"][name] > int(n["status"]["allocatable"]["cpu"]):
            yield f"{name} is over its allocatable"
        if on["lone"][name] > 1 or on["port"][name] > 1:
            yield f"{name} has pods that exclude each other"
        if on["picky"][name] and zones[name] != "z1":
            yield f"{name} is not what a nodeSelector asks for"
    spread = Counter(zones[name] for name in on["spread"].elements())
    if any(max(spread.values()) - spread[zone] > 1 for zone in zones.values()):
        yield f"the spread is {spread}"


class Cluster(ControlPlane):
    def __init__(self, *apiserver_flags):
        self.apiserver_flags = apiserver_flags

    def _start(self):
        super()._start()
        flags = [
            "--controllers=replicaset-controller",
            "--kube-api-qps=1000",
            "--leader-elect=false",
            "--secure-port=0",
        ]
        self.spawn("controllers", [program("kube-controller-manager"), f"--kubeconfig={self.kubeconfig}", *flags])
        deploy(self, "in-place")


@needs("etcd", "openssl", "kubectl", "kube-apiserver", "kube-controller-manager")
class FaultCase(TestCase):
    apiserver_flags = ()

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster(*cls.apiserver_flags))

    def setUp(self):
        self.api = self.enterContext(contextlib.closing(Client(self.cluster.port)))
        self.addCleanup(self.empty)
        for i in range(N_NODES):
            self.api.create(node(i, str(CPUS)))
        self.api.create(node(99, "1000", taints=[TAINT]))

    def empty(self):
        def are_gone():
            self.api.call("DELETE", PODS, {"gracePeriodSeconds": 0})
            return not self.pods()

        self.api.call("DELETE", SETS)
        wait_for("the pods to go", are_gone)
        self.api.call("DELETE", "/api/v1/nodes")
        drop_lease(self.api)

    def start(self, instance, *flags, kubeconfig=None):
        kubeconfig = kubeconfig or credentials(self.cluster, instance)
        return self.enterContext(Scheduler(IN_PLACE, f"--kubeconfig={kubeconfig}", "--kube-api-qps=-1", *flags))

    def pods(self):
        return self.api.call("GET", PODS)["items"]

    def count_pods(self):
        page = self.api.call("GET", f"{PODS}?limit=1")
        return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)

    def count_bound(self):
        return len(self.api.call("GET", f"{PODS}?fieldSelector=spec.nodeName!=")["items"])

    def are_all_bound(self):
        pending = self.api.call("GET", f"{PODS}?fieldSelector=spec.nodeName=&limit=1")["items"]
        return not pending and self.count_bound() == N_PODS

    def create_workloads(self):
        for app, (replicas, spec) in WORKLOADS.items():
            self.api.create(replica_set(app, replicas, spec))
        wait_for("the replicas", lambda: self.count_pods() == N_PODS)

    def assert_all_end_well(self, scheduler):
        scheduler.wait_for("every pod to be bound", self.are_all_bound)
        self.assertEqual(list(broken_rules(self.api.call("GET", "/api/v1/nodes")["items"], self.pods())), [])


class MidBinding(FaultCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.turnstile = cls.enterClassContext(Turnstile(cls.cluster))
        with contextlib.closing(Client(cls.cluster.port)) as api:
            cls.turnstile.install(api, pod("trial", "trial"))

    def tearDown(self):
        self.turnstile.allow()

    def burst(self, instance, *flags, passing=15):
        """Starts a scheduler, and returns once some of its bindings have landed and others are held."""
        self.create_workloads()
        self.turnstile.allow(passing)
        scheduler = self.start(instance, *flags)
        scheduler.wait_for("held bindings", lambda: self.turnstile.holding(instance) and self.count_bound() == passing)
        return scheduler

    def test_kill_and_restart(self):
        first = self.burst("killed", ALONE)
        first.process.kill()
        first.expect_exit(-signal.SIGKILL)
        self.assertLess(self.count_bound(), N_PODS)
        self.turnstile.allow()
        self.assert_all_end_well(self.start("restarted", ALONE))

    def test_a_pod_deleted(self):
        scheduler = self.burst("bereft", ALONE)
        held = wait_for("a filler", lambda: [b for b in self.turnstile.holding("bereft") if b.pod.startswith("filler")])
        self.api.call("DELETE", f"{PODS}/{held[0].pod}")
        self.turnstile.allow()
        self.assert_all_end_well(scheduler)
        self.assertNotIn(held[0].pod, [p["metadata"]["name"] for p in self.pods()])

    def test_a_node_deleted(self):
        """The API server would take a binding to a node that is gone."""
        scheduler = self.burst("orphaned", ALONE, passing=0)
        held = self.turnstile.holding("orphaned")[0]
        self.api.call("DELETE", f"/api/v1/nodes/{held.node}")
        scheduler.wait_for_line(rf"{held.pod} .*{held.node}\W+ was deleted while the pod was being bound")
        self.turnstile.allow()
        self.api.create(node(int(held.node.removeprefix("node-")) + 30, str(CPUS)))  # In the same zone.
        self.assert_all_end_well(scheduler)

    def test_the_leader_frozen_and_then_thawed(self):
        short_lease = ("--leader-elect-lease-duration=9s", "--leader-elect-renew-deadline=7s")
        first = self.burst("frozen", *LONG_LEASE, *short_lease)
        second = self.start("successor", *LONG_LEASE)
        first.process.send_signal(signal.SIGSTOP)
        self.addCleanup(first.process.send_signal, signal.SIGCONT)
        identity = second.wait_to_lead()
        second.wait_for("the successor's bindings", lambda: self.turnstile.holding("successor"))
        # The held bindings of two different plans now race. The frozen leader's must have lapsed.
        stale = self.turnstile.holding("frozen")
        self.turnstile.allow(len(stale))
        second.wait_for("held bindings again", lambda: self.turnstile.holding("successor"))
        first.process.send_signal(signal.SIGCONT)
        first.expect_exit(1)
        self.assertIn("lost the lease", first.log())
        self.turnstile.allow()
        self.assert_all_end_well(second)
        self.assertEqual(self.api.call("GET", lease_path())["spec"]["holderIdentity"], identity)
        planned = {(b.pod, b.node) for b in self.turnstile.seen if b.instance == "successor"}
        ended = {p["metadata"]["name"]: p["spec"]["nodeName"] for p in self.pods()}
        self.assertEqual([b for b in stale if (b.pod, ended[b.pod]) not in planned], [])
        order = [b.instance for b in self.turnstile.seen]
        self.assertNotIn("frozen", order[order.index("successor") :])

    def test_sigterm_keeps_the_lease_until_its_bindings_have_landed(self):
        first = self.burst("stopped", *LONG_LEASE)
        identity, held = first.wait_to_lead(), self.turnstile.holding("stopped")
        first.process.terminate()
        first.wait_for_line("msg=stopping")
        self.assertEqual(first.get("/readyz")[0], 500)
        self.assertEqual(self.api.call("GET", lease_path())["spec"]["holderIdentity"], identity)
        self.turnstile.allow()
        first.expect_exit(0)
        self.assertEqual(self.api.call("GET", lease_path())["spec"]["holderIdentity"], "")
        self.assertLessEqual(
            {b[:2] for b in held}, {(p["metadata"]["name"], p["spec"].get("nodeName")) for p in self.pods()}
        )
        self.assertLess(self.count_bound(), N_PODS)  # It decided no more.
        self.assert_all_end_well(self.start("next", *LONG_LEASE))

    def test_while_the_api_server_restarts(self):
        """Last by its name, because the controller manager takes long to recover."""
        scheduler = self.burst("abandoned", *LONG_LEASE)
        self.cluster.stop(self.cluster.apiserver)
        self.api.close()
        scheduler.wait_for_line("cannot reach the lease")
        self.assertEqual(scheduler.get("/livez")[0], 200)
        self.turnstile.allow()
        self.cluster.start_apiserver()
        self.assert_all_end_well(scheduler)


class StaleWatches(FaultCase):
    apiserver_flags = ("--watch-cache=false",)  # So that a compaction of etcd is felt at once.

    def setUp(self):
        super().setUp()
        token = self.cluster.account_token("kube-system", "berth-scheduler")
        self.blindfold = self.enterContext(Blindfold(self.cluster, token))

    def tearDown(self):
        self.blindfold.take_off()

    def compact(self):
        revision = self.api.call("GET", PODS)["metadata"]["resourceVersion"]
        request = json.dumps({"revision": revision, "physical": True}).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{self.cluster.etcd_url}/v3/kv/compaction", request).close()

    def test_a_compacted_watch(self):
        self.api.create(node(50, "1000"))
        gone = self.api.create(pod("gone", "filler", str(CPUS), on=0))
        scheduler = self.start("blind", ALONE, kubeconfig=self.blindfold.kubeconfig)
        scheduler.wait_for_line("msg=ready")
        self.blindfold.put_on()
        # No event will ever tell of these.
        self.api.remove(gone)
        self.api.remove(node(50))
        self.api.call("PATCH", "/api/v1/nodes/node-1", {"spec": {"taints": [TAINT]}})
        self.api.create(node(31, str(CPUS)))
        self.api.create(node(98, "1000", taints=[TAINT]))
        self.compact()
        self.blindfold.take_off()
        for resource in "nodes", "pods":
            scheduler.wait_for_line(f'"listing again" resource={resource} .*too old')
        listed = (f'{{type="nodes"}} {N_NODES + 3}\n', '{type="pods"} 0\n')
        scheduler.wait_for("the new lists", lambda: all(size in scheduler.get("/metrics", TOKEN)[1] for size in listed))
        self.create_workloads()
        self.assert_all_end_well(scheduler)

    def test_a_new_leader_whose_watch_lags_gives_no_room_out_twice(self):
        spec = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
        self.api.call("POST", lease_path(""), make("coordination.k8s.io/v1", "Lease", "kube-scheduler", spec=spec))
        self.api.create(pod("late", "a", str(CPUS), nodeSelector={HOST: "node-0"}))
        scheduler = self.start("lagging", *LONG_LEASE, kubeconfig=self.blindfold.kubeconfig)
        scheduler.wait_for_line("another leads")
        self.blindfold.put_on()
        self.api.create(pod("early", "a", str(CPUS), on=0))
        self.api.call("PATCH", lease_path(), {"spec": {"holderIdentity": ""}})
        verdict = scheduler.wait_for(
            "a verdict", lambda: condition(self.api.call("GET", f"{PODS}/late"), "PodScheduled")
        )
        self.assertIn("1 Insufficient cpu", verdict.get("message", "bound"))
