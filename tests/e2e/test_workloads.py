"""The cases of workload_cases.py, whose every step must leave what kube-controller-manager 1.34.3 leaves."""

import contextlib
import os
import unittest

from support import BERTH, TestCase, needs
from workload_cases import CASES
from workload_stage import Stage, read_recording, write_recording

from berth_cluster import BerthServer
from berth_process import SANITIZER_SETTINGS
from kube import Client, ControlPlane, is_served, program, wait_for

BERTH_CONTROLLERS = ["env", *(f"{name}={value}" for name, value in SANITIZER_SETTINGS.items()), BERTH, "controllers"]
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
STEADY = [case for case in CASES if hasattr(case, "is_steady")]
FLAGS = [
    "--node-monitor-grace-period=24h",
    "--node-startup-grace-period=24h",
    "--kube-api-qps=1000",
    "--kube-api-burst=1000",
    "--secure-port=0",
    "--leader-elect-lease-duration=600s",  # No slow machine loses it.
    "--leader-elect-renew-deadline=300s",
    "--leader-elect-retry-period=500ms",
]

needs_upstream = needs("etcd", "openssl", "kube-apiserver", "kube-controller-manager", "kubectl")


def start_upstream(cluster):
    return cluster.spawn("upstream", [program("kube-controller-manager"), f"--kubeconfig={cluster.kubeconfig}", *FLAGS])


def start_berth(cluster):
    return cluster.spawn("controllers", [*BERTH_CONTROLLERS, f"--kubeconfig={cluster.kubeconfig}", *FLAGS])


def wait_for_a_leader(cluster):
    try:
        with contextlib.closing(Client(cluster.port)) as api:
            wait_for("a leader", lambda: is_served(api, LEASE))
    except TimeoutError as error:
        error.add_note("\n".join(log.read_text()[-2000:] for log in cluster.dir.glob("*.log")))
        raise


class Played(TestCase):
    def assert_played(self, outcomes):
        for name, outcome in outcomes.items():
            with self.subTest(name):
                outcome.result()

    def assert_ends_cleanly(self, cluster, berth):
        cluster.children.remove(berth)
        berth.terminate()
        self.assertEqual(berth.wait(), 0, (cluster.dir / "controllers.log").read_text())


@needs_upstream
class Swap(Played):
    """On one real kube-apiserver, the two take turns under one Lease."""

    def setUp(self):
        self.cluster = self.enterContext(ControlPlane())
        self.stage = self.enterContext(Stage(self.cluster))
        self.recording = read_recording()

    def call(self, method, path):
        with contextlib.closing(Client(self.cluster.port)) as api:
            return api.call(method, path)

    def versions(self):
        with self.stage.lock:
            return {
                (namespace.name, *key): obj["metadata"]["resourceVersion"]
                for namespace in self.stage.namespaces.values()
                for key, obj in namespace.objects.items()
                if key[0] != "Event"
            }

    def play_beside_the_others_work(self, cases, prefix, **options):
        """Whoever takes over finds nothing to change in what the other has left."""
        before = self.versions()
        self.assert_played(self.stage.play(cases, prefix, self.recording, **options))
        after = self.versions()
        self.assertEqual([key for key in before if before[key] != after.get(key)], [])
        self.assertEqual([key for key in after if key not in before and not key[0].startswith(prefix)], [])

    def test_each_takes_over_from_the_other_and_does_the_same(self):
        upstream = start_upstream(self.cluster)
        wait_for_a_leader(self.cluster)
        berth = start_berth(self.cluster)
        self.assert_played(self.stage.play(STEADY, "first", self.recording, is_lenient=True))
        self.assertEqual(self.call("GET", LEASE)["spec"]["leaseTransitions"], 0)

        self.cluster.stop(upstream)
        self.call("DELETE", LEASE)  # In place of waiting for it to run out.
        self.play_beside_the_others_work(CASES, "second")

        start_upstream(self.cluster)
        self.assert_ends_cleanly(self.cluster, berth)  # It hands the Lease back.
        self.play_beside_the_others_work(STEADY, "third", is_lenient=True)


@needs("kubectl")
class OwnServer(Played):
    def test_the_cases(self):
        with BerthServer(BERTH) as cluster, Stage(cluster) as stage:
            berth = start_berth(cluster)
            wait_for_a_leader(cluster)
            self.assert_played(stage.play(CASES, "own", read_recording()))
            self.assert_ends_cleanly(cluster, berth)


if os.environ.get("BERTH_RECORD"):

    @needs_upstream
    class Record(unittest.TestCase):
        def test_record(self):
            with ControlPlane() as cluster, Stage(cluster) as stage:
                start_upstream(cluster)
                outcomes = stage.play(CASES, "case")
                write_recording({name: outcome.result() for name, outcome in outcomes.items()})
