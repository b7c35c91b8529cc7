"""The real kube-scheduler and the real kube-controller-manager, each against `berth server`.

Both keep their defaults: protobuf, leader election, and whatever lists and watches they start with.
"""

import contextlib
import re

from support import BERTH, TestCase, needs

from berth_cluster import BerthServer
from kube import ApiError, Client, program, wait_for

ROOM = {"cpu": "4", "memory": "8Gi", "pods": "110"}


def named(name, **members):
    return {"metadata": {"name": name}, **members}


def pod_spec(cpu="100m", **members):
    return {"containers": [{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}], **members}


def workload(name, **members):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec()}
    return named(name, spec={"selector": {"matchLabels": {"app": name}}, "template": template, **members})


def condition(obj, kind):
    return next((c for c in obj["status"].get("conditions", []) if c["type"] == kind), {})


class SwapCase(TestCase):
    """Each test has a namespace of its own."""

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(BerthServer(BERTH))
        cls.api = cls.enterClassContext(contextlib.closing(Client(cls.server.port)))

    @classmethod
    def start(cls, name, *argv):
        cls.server.spawn(name, [*argv, f"--kubeconfig={cls.server.kubeconfig}", "--secure-port=0"])

    def setUp(self):
        self.namespace = self.api.call("POST", "/api/v1/namespaces", {"metadata": {"generateName": "t"}})["metadata"][
            "name"
        ]
        self.core = f"/api/v1/namespaces/{self.namespace}"

    def tearDown(self):
        log = (self.server.dir / "real.log").read_text()
        self.assertEqual(re.findall(r"(?im)^.*(?:failed to (?:watch|list)|unable to decode|panic).*$", log), [])

    def group(self, name):
        return f"/apis/{name}/v1/namespaces/{self.namespace}"

    def until(self, path, holds):
        """Returns the object or list at path once it satisfies `holds`."""

        def look():
            self.server.check_running()
            with contextlib.suppress(ApiError, KeyError):
                return holds(found := self.api.call("GET", path)) and found

        return wait_for(path, look)

    def until_gone(self, path):
        collection, name = path.rsplit("/", 1)
        self.until(f"{collection}?fieldSelector=metadata.name={name}", lambda found: not found["items"])

    def until_event(self, reason):
        return self.until(f"{self.core}/events?fieldSelector=reason={reason}", lambda found: found["items"])["items"][0]


@needs("kube-scheduler")
class RealScheduler(SwapCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.start("real", program("kube-scheduler"))

    def add_node(self):
        """One that only this test's pods select. It keeps the not-ready taint that it is given."""
        metadata = {"name": self.namespace, "labels": {"test": self.namespace}}
        self.api.call("POST", "/api/v1/nodes", {"metadata": metadata, "status": {"allocatable": ROOM}})

    def untaint(self):
        self.api.call("PATCH", f"/api/v1/nodes/{self.namespace}", {"spec": {"taints": None}})

    def add_pod(self, name, **members):
        spec = pod_spec("3", nodeSelector={"test": self.namespace}, **members)
        self.api.call("POST", self.core + "/pods", named(name, spec=spec))
        return f"{self.core}/pods/{name}"

    def test_a_pod_waits_and_is_then_bound(self):
        self.add_node()
        pod = self.add_pod("web")
        self.until(pod, lambda found: "untolerated taint" in condition(found, "PodScheduled")["message"])
        self.assertEqual(self.until_event("FailedScheduling")["involvedObject"]["name"], "web")
        self.untaint()
        bound = self.until(pod, lambda found: found["spec"]["nodeName"] == self.namespace)
        self.assertEqual(condition(bound, "PodScheduled")["status"], "True")
        self.assertEqual(
            self.until_event("Scheduled")["message"], f"Successfully assigned {self.namespace}/web to {self.namespace}"
        )
        self.until(
            "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler",
            lambda lease: lease["spec"]["renewTime"] > lease["spec"]["acquireTime"],
        )

    def test_preemption(self):
        self.add_node()
        self.untaint()
        self.api.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", named("high", value=1000))
        low = self.add_pod("low")
        self.until(low, lambda found: found["spec"]["nodeName"])
        high = self.add_pod("high", priorityClassName="high")
        victim = self.until(low, lambda found: found["metadata"]["deletionTimestamp"])
        self.assertEqual(condition(victim, "DisruptionTarget")["reason"], "PreemptionByScheduler")
        self.until(high, lambda found: found["status"]["nominatedNodeName"] == self.namespace)
        self.api.call("DELETE", low, {"gracePeriodSeconds": 0})
        self.until(high, lambda found: found["spec"]["nodeName"] == self.namespace)
        self.assertEqual(self.until_event("Preempted")["related"]["name"], "high")


@needs("kube-controller-manager")
class RealControllers(SwapCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.start("agent", BERTH, "agent", "--simulated-nodes=2")
        cls.start("scheduler", BERTH, "scheduler", "--scheduler-name=default-scheduler")
        limits = ("--kube-api-qps=1000", "--kube-api-burst=1000", "--controller-start-interval=0")
        cls.start("real", program("kube-controller-manager"), *limits)

    def deploy(self, replicas):
        self.api.call("POST", self.group("apps") + "/deployments", workload("web", replicas=replicas))
        path = self.group("apps") + "/deployments/web"
        self.until(path, lambda found: found["status"]["availableReplicas"] == replicas)
        return path

    def test_a_deployment_rolls_scales_and_is_collected(self):
        deployment = self.deploy(3)
        self.api.call("PATCH", deployment, {"spec": {"template": {"metadata": {"labels": {"release": "2"}}}}})
        self.api.call("PATCH", deployment + "/scale", {"spec": {"replicas": 2}})
        self.until(
            self.core + "/pods",
            lambda found: [pod["metadata"]["labels"]["release"] for pod in found["items"]] == ["2", "2"],
        )
        self.assertEqual(self.until_event("ScalingReplicaSet")["source"]["component"], "deployment-controller")
        self.api.call("DELETE", deployment, {"propagationPolicy": "Foreground"})
        self.until_gone(deployment)
        self.until(self.core + "/pods", lambda found: not found["items"])
        self.assertEqual(self.api.call("GET", self.group("apps") + "/replicasets")["items"], [])

    def test_endpoints_a_quota_and_a_budget_follow_the_pods(self):
        self.deploy(2)
        selector = {"app": "web"}
        self.api.call(
            "POST", self.core + "/services", named("web", spec={"selector": selector, "ports": [{"port": 80}]})
        )
        self.api.call("POST", self.core + "/resourcequotas", named("all", spec={"hard": {"pods": "2"}}))
        budgets = self.group("policy") + "/poddisruptionbudgets"
        self.api.call("POST", budgets, named("web", spec={"selector": {"matchLabels": selector}, "minAvailable": 1}))
        self.until(self.core + "/endpoints/web", lambda found: len(found["subsets"][0]["addresses"]) == 2)
        self.until(
            self.group("discovery.k8s.io") + "/endpointslices",
            lambda found: [len(s["endpoints"] or []) for s in found["items"]] == [2],
        )
        self.until(self.core + "/resourcequotas/all", lambda found: found["status"]["used"] == {"pods": "2"})
        self.until(budgets + "/web", lambda found: found["status"]["disruptionsAllowed"] == 1)
        name = self.api.call("GET", self.core + "/pods")["items"][0]["metadata"]["name"]
        self.api.call("POST", f"{self.core}/pods/{name}/eviction", named(name))
        self.until_gone(f"{self.core}/pods/{name}")
        self.until(budgets + "/web", lambda found: found["status"]["disruptionsAllowed"] == 1)

    def test_the_other_workloads(self):
        apps, jobs = self.group("apps"), self.group("batch") + "/jobs"
        self.api.call("POST", apps + "/statefulsets", workload("db", replicas=2))
        self.api.call("POST", apps + "/daemonsets", workload("logs"))
        template = {
            "metadata": {"annotations": {"berth/exit-code": "0", "berth/exit-after": "0s"}},
            "spec": pod_spec(restartPolicy="Never"),
        }
        self.api.call("POST", jobs, named("once", spec={"template": template}))
        self.until(apps + "/statefulsets/db", lambda found: found["status"]["readyReplicas"] == 2)
        self.until(apps + "/daemonsets/logs", lambda found: found["status"]["numberReady"] == 2)
        self.until(jobs + "/once", lambda found: condition(found, "Complete"))
        self.assertEqual(len(self.api.call("GET", apps + "/controllerrevisions")["items"]), 2)

    def test_a_namespace_is_emptied_and_removed(self):
        self.until(self.core + "/serviceaccounts/default", bool)
        self.api.call("POST", self.core + "/secrets", named("key"))
        self.api.call("DELETE", self.core)
        self.until_gone(self.core)
        self.assertEqual(self.api.call("GET", self.core + "/secrets")["items"], [])
