"""A cluster on eight hosts, whose members, servers and nodes are killed and cut off."""

import contextlib
import subprocess
import unittest
from datetime import datetime, timedelta

from spread_cluster import SpreadCluster
from support import TestCase, needs
from traffic import Traffic

import images
import isolation
from kube import make

IS_ISOLATED = isolation.isolate()
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
UNREACHABLE = "node.kubernetes.io/unreachable"
TOLERATION = timedelta(seconds=5)
UNKNOWN = (None, 504)


def name_of(obj):
    return obj["metadata"]["name"]


def is_ready(pod):
    return any(each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", []))


@unittest.skipUnless(IS_ISOLATED, "needs root, for namespaces")
@needs("etcd", "containerd", "openssl")
class Faults(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(SpreadCluster())
        cls.addClassCleanup(cls.cluster.stop_cleanly)
        cls.api = cls.cluster.api

    def deploy(self, app, replicas, **settings):
        labels = {"app": app}
        spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        pod = {
            "containers": [{"name": "main", "image": images.BUSYBOX, "command": ["sleep", "3600"]}],
            "terminationGracePeriodSeconds": 1,
            "topologySpreadConstraints": [spread | {"labelSelector": {"matchLabels": labels}}],
        }
        template = {"metadata": {"labels": labels}, "spec": pod | settings}
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        self.api.call("POST", DEPLOYMENTS, make("apps/v1", "Deployment", app, spec=spec))
        self.addCleanup(self.api.attempt, "DELETE", f"{DEPLOYMENTS}/{app}")
        return self.await_replicas(app, replicas)

    def pods(self, app):
        return self.api.call("GET", f"/api/v1/namespaces/default/pods?labelSelector=app={app}")["items"]

    def await_replicas(self, app, count):
        def settled():
            pods = self.pods(app)
            is_settled = all(is_ready(pod) and "deletionTimestamp" not in pod["metadata"] for pod in pods)
            return len(pods) == count and is_settled and pods

        return self.cluster.wait_for(f"{count} pods of {app}, all ready", settled)

    def deploy_impatient(self, app):
        toleration = {"key": UNREACHABLE, "operator": "Exists", "effect": "NoExecute"}
        return self.deploy(app, 3, tolerations=[toleration | {"tolerationSeconds": TOLERATION.seconds}])

    def process_of(self, pod):
        return self.cluster.machines[pod["spec"]["nodeName"]].process_of(pod)

    @contextlib.contextmanager
    def cut_off(self, *hosts):
        for host in hosts:
            host.cut_off()
        try:
            yield
        finally:
            for host in hosts:
                host.reconnect()

    def test_writes_and_watches_outlast_each_fault(self):
        cluster = self.cluster
        self.deploy("web", 1)
        traffic = self.enterContext(contextlib.closing(Traffic(cluster)))

        def carry_on(replicas):
            self.api.call("PATCH", f"{DEPLOYMENTS}/web", {"spec": {"replicas": replicas}})
            traffic.await_progress()
            self.await_replicas("web", replicas)

        traffic.await_progress()
        leader = cluster.etcd.leader()
        with self.cut_off(cluster.host_of[leader]):
            carry_on(2)
        cluster.etcd.wait_until_whole()

        member = cluster.members_in_order[1]
        member.kill()
        carry_on(3)
        cluster.etcd.start(member)
        cluster.etcd.wait_until_whole()

        server = cluster.leading_server()
        cluster.stop(server.process)
        carry_on(4)
        server.start()
        server.wait_until_ready()
        traffic.await_progress()

        server = cluster.leading_server()
        with self.cut_off(server.host):
            carry_on(3)
            cluster.wait_for("the leader that is cut off to stand down", lambda: not server.is_leading())
        traffic.await_progress()

        self.judge(traffic, *traffic.finish())
        self.await_replicas("web", 3)

    def judge(self, traffic, count, names):
        self.assertEqual(traffic.stale_reads, [])
        history = traffic.watched[0]
        self.assertEqual([n for _, n in history], list(range(1, count + 1)))
        self.assertEqual(traffic.watched[1], history)
        acknowledged = {(name, n) for name, (status, n) in traffic.increments.items() if status == 200}
        unknown = {(name, n) for name, (status, n) in traffic.increments.items() if status in UNKNOWN}
        self.assertEqual(set(history) - unknown, acknowledged)

        created = {name for name, status in traffic.creations.items() if status == 201}
        unknown = {name for name, status in traffic.creations.items() if status in UNKNOWN}
        self.assertEqual(names - unknown - {"counter", "kube-root-ca.crt"}, created)
        self.assertNotIn(409, traffic.creations.values())

    def test_a_node_that_is_cut_off_loses_its_pods_and_keeps_their_containers_until_it_returns(self):
        pod = self.deploy_impatient("moving")[0]
        node, process = pod["spec"]["nodeName"], self.process_of(pod)

        def taint():
            taints = self.cluster.nodes()[node]["spec"].get("taints", [])
            return next((each for each in taints if (each["key"], each["effect"]) == (UNREACHABLE, "NoExecute")), None)

        def replacements():
            return [each for each in self.pods("moving") if each["spec"].get("nodeName") != node and is_ready(each)]

        with self.cut_off(self.cluster.machines[node].host):
            tainted = datetime.fromisoformat(self.cluster.wait_for("the taint", taint)["timeAdded"])
            self.cluster.wait_for("the pods to be replaced", lambda: len(replacements()) == 3)
            (stale,) = [each["metadata"] for each in self.pods("moving") if name_of(each) == name_of(pod)]
            grace = timedelta(seconds=stale["deletionGracePeriodSeconds"])
            self.assertGreaterEqual(datetime.fromisoformat(stale["deletionTimestamp"]) - grace, tainted + TOLERATION)
            self.assertTrue(process.exists())
        self.cluster.wait_for("the stale container to be stopped", lambda: not process.exists())
        self.await_replicas("moving", 3)
        self.cluster.wait_for("the taint to go", lambda: not taint())

    def test_with_all_nodes_cut_off_nothing_is_evicted(self):
        pods = self.deploy_impatient("staying")
        processes = [self.process_of(pod) for pod in pods]

        def time_of_the_controllers():
            lease = self.api.call(
                "GET", "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
            )
            return datetime.fromisoformat(lease["spec"]["renewTime"])

        with self.cut_off(*(machine.host for machine in self.cluster.machines.values())):
            self.cluster.wait_for_nodes("Unknown")
            overdue = time_of_the_controllers() + TOLERATION + timedelta(seconds=3)
            self.cluster.wait_for("the toleration to be over", lambda: time_of_the_controllers() > overdue)
        self.cluster.wait_for_nodes("True")
        self.assertEqual(list(map(name_of, self.await_replicas("staying", 3))), list(map(name_of, pods)))
        self.assertTrue(all(process.exists() for process in processes))

        verified = [f"-CAfile={self.cluster.servers[0].data}/ca.crt", "-verify_ip=10.96.0.1", "-verify_return_error"]
        greeting = [
            "nsenter",
            f"--net={processes[0]}/ns/net",
            "openssl",
            "s_client",
            "-connect=10.96.0.1:443",
            *verified,
        ]
        self.cluster.wait_for(
            "a pod to reach a server through the Service",
            lambda: subprocess.run(greeting, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0,
        )
