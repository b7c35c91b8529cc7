"""The cases of cluster_cases.py: in `berth up`, and on a real kube-apiserver with `berth controllers` and with
kube-controller-manager.

BERTH_SLOW_CASES=1 adds those that take kube-controller-manager a minute.
"""

import concurrent.futures
import contextlib
import os

from cluster_cases import CASES, GRACE_SECONDS, Heartbeats, Scene
from support import BERTH, TestCase, needs

from berth_cluster import BerthUp
from kube import Client, ControlPlane, program

TIMINGS = [f"--node-monitor-grace-period={GRACE_SECONDS}s", "--node-monitor-period=1s"]
BERTH_TIMINGS = [*TIMINGS, "--missing-node-grace-period=2s", "--namespace-deletion-delay=1s"]
WIDGETS = {
    "group": "example.com",
    "scope": "Namespaced",
    "names": {"plural": "widgets", "kind": "Widget"},
    "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}],
}


class Cases:
    has_widgets = is_upstream = False

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.start()
        scene = Scene(cls.connect(), "steady")
        if cls.has_widgets:
            scene.make("CustomResourceDefinition", "widgets.example.com", spec=WIDGETS)
            scene.expect([], lambda: scene.list("Widget"))
        scene.delete("StorageClass", "")  # The default one of `berth up`.
        cls.heartbeats = Heartbeats(cls.connect())
        cls.heartbeats.alive.add("steady")
        cls.heartbeats.start()
        cls.addClassCleanup(cls.heartbeats.join)
        cls.addClassCleanup(cls.heartbeats.stopped.set)
        scene.node("steady")
        with concurrent.futures.ThreadPoolExecutor(len(cls.cases)) as pool:
            cls.outcomes = {case: pool.submit(cls.play, case, f"case-{CASES.index(case)}") for case in cls.cases}
        cls.cluster.check_running()

    @classmethod
    def connect(cls):
        return cls.enterClassContext(contextlib.closing(Client(cls.cluster.port)))

    @classmethod
    def play(cls, case, name):
        with contextlib.closing(Client(cls.cluster.port)) as api:
            scene = Scene(api, name)
            scene.alive, scene.root_ca = cls.heartbeats.alive, cls.cluster.authority.read_text()
            scene.has_widgets, scene.is_upstream = cls.has_widgets, cls.is_upstream
            scene.begin()
            case(scene)

    def __init_subclass__(cls):
        super().__init_subclass__()
        for case in cls.cases:
            setattr(cls, f"test_{case.__name__}", lambda self, case=case: self.outcomes[case].result())


class Up(Cases, TestCase):
    cases = CASES

    @classmethod
    def start(cls):
        return cls.enterClassContext(BerthUp(BERTH, "--simulated-nodes=0", *BERTH_TIMINGS))


class RealPlane(ControlPlane):
    disabled_admission = ""

    def run_controllers(self, *command):
        access = [f"--kubeconfig={self.kubeconfig}", "--kube-api-qps=1000", "--kube-api-burst=1000"]
        rest = [f"--root-ca-file={self.authority}", "--leader-elect=false", "--secure-port=0"]
        self.controllers = self.spawn("controllers", [*command, *access, *rest])
        return self


@needs("etcd", "openssl", "kube-apiserver")
class Berth(Cases, TestCase):
    cases = CASES
    has_widgets = True

    @classmethod
    def start(cls):
        return cls.enterClassContext(RealPlane()).run_controllers(BERTH, "controllers", *BERTH_TIMINGS)

    def test_zz_it_stops_cleanly(self):
        self.cluster.controllers.terminate()
        self.assertEqual(self.cluster.controllers.wait(), 0, (self.cluster.dir / "controllers.log").read_text())


def suits_upstream(case):
    is_too_slow = hasattr(case, "is_slow_upstream") and not os.environ.get("BERTH_SLOW_CASES")
    return not is_too_slow and not hasattr(case, "is_berth_only")


@needs("etcd", "openssl", "kube-apiserver", "kube-controller-manager")
class Upstream(Cases, TestCase):
    cases = tuple(filter(suits_upstream, CASES))
    has_widgets = is_upstream = True

    @classmethod
    def start(cls):
        command = [program("kube-controller-manager"), *TIMINGS, "--pvclaimbinder-sync-period=1s"]
        return cls.enterClassContext(RealPlane()).run_controllers(*command)
