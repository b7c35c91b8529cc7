"""The scenarios on a real control plane with berth's simulated nodes, which shows that they describe Kubernetes.

They share it. Those that need the workers take turns, and leave them as they were.
"""

import atexit
import contextlib
import functools
import threading

from kubectl_case import KubectlCase, SideBySide, name_of
from kubectl_scenarios import CONTROLLER_FLAGS, NODE_FLAGS, Scenarios
from support import BERTH, needs

from kube import ControlPlane, program

CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"

starting = threading.Lock()


class Kubernetes(ControlPlane):
    disabled_admission = ""

    def _start(self):
        super()._start()
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000"]
        # Emptying a namespace costs many requests, and the tests remove their pods themselves.
        own = ["--controllers=*,-namespace-controller", "--node-monitor-period=500ms", *CONTROLLER_FLAGS]
        self.spawn("controllers", [program("kube-controller-manager"), *common, *own])
        config = self.scheduler_config({"podMaxBackoffSeconds": 1})
        self.spawn("scheduler", [program("kube-scheduler"), f"--config={config}", "--secure-port=0"])
        self.spawn("agent", [BERTH, "agent", "--simulated-nodes=3", f"--kubeconfig={self.kubeconfig}", *NODE_FLAGS])


@functools.cache
def shared_plane():
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(Kubernetes())


@needs("etcd", "openssl", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl")
class OnKubernetes(Scenarios, KubectlCase):
    def is_aside(self):
        return hasattr(getattr(self, self._testMethodName), "is_aside")

    def setUp(self):
        with starting:
            plane = shared_plane()
        self.connect(plane)
        if not self.is_aside():
            self.await_nodes()
            self.addCleanup(self.restore, {name: self.node(name) for name in ("cp", "n1", "n2")})
        self.addCleanup(self.clear)
        self.addCleanup(self.api.call, "DELETE", f"/api/v1/namespaces/{self.namespace}")

    def restore(self, nodes):
        for name in map(name_of, self.read(CLASSES)["items"]):
            if not name.startswith("system-"):
                self.api.call("DELETE", f"{CLASSES}/{name}")
        for node in self.read("/api/v1/nodes")["items"]:
            path, before = f"/api/v1/nodes/{name_of(node)}", nodes.get(name_of(node))
            if not before:
                self.api.call("DELETE", path)
                continue
            labels = dict.fromkeys(node["metadata"]["labels"]) | before["metadata"]["labels"]
            spec = dict.fromkeys(node["spec"]) | before["spec"]
            self.api.call("PATCH", path + "/status", {"status": {"images": None} | before["status"]})
            self.api.call("PATCH", path, {"metadata": {"labels": labels, "annotations": None}, "spec": spec})


def load_tests(loader, *_):
    tests = list(loader.loadTestsFromTestCase(OnKubernetes))
    return SideBySide(filter(OnKubernetes.is_aside, tests), 3, [test for test in tests if not test.is_aside()])
