"""The flags and the node annotations of simulated nodes. tests/unit/agent has the annotations of pods."""

import json

from kubectl_case import KubectlCase, SideBySide, acting, condition, is_ready, name_of
from scenario import CONTROL_PLANE, HOST, deployment, pod
from support import BERTH, TestCase, berth, needs

from berth_cluster import BerthServer, BerthUp
from kube import make

SYSTEM = "node.kubernetes.io/"
SIMULATED = {"berth/simulated": "true"}


class BadFlags(TestCase):
    def test_each_is_named_with_its_cause(self):
        causes = {
            "--simulated-nodes=-1": "--simulated-nodes.*-1",
            "--simulated-nodes=many": "--simulated-nodes.*many",
            "--simulated-capacity=cpu": 'cannot take "cpu": it must be NAME=QUANTITY',
            "--simulated-capacity=cpu=-1": "it must be NAME=QUANTITY",
            "--simulated-capacity=memory=8GB": "it must be NAME=QUANTITY",
            "--simulated-capacity=cpu=1,gpu=1": 'cannot take "gpu=1": a resource is cpu, memory',
            "--simulated-capacity=example.com/gpu=0.5": "it must be a whole number",
            "--simulated-labels=tier": "it must be KEY=VALUE",
            "--simulated-labels=a b=c": "its key ",
            "--simulated-labels=a=b c": "its value ",
            "--simulated-labels=berth/simulated=false": "berth sets that label",
            "--simulated-taints=a=b": "it must end in :NoSchedule",
            "--simulated-taints=a:NoShedule": "it must end in :NoSchedule",
            "--simulated-taints=:NoSchedule": "its key ",
            "--simulated-taints=a=1:NoSchedule,a=2:NoSchedule": "an earlier one has the same key and effect",
            "--node-heartbeat-period=10": "--node-heartbeat-period",
            "--max-container-restart-period=-1s": "--max-container-restart-period",
        }
        folder = self.folder() / "data"
        for flag, cause in causes.items():
            with self.subTest(flag):
                self.assert_refused(berth("up", f"--data-dir={folder}", "--port=0", flag), cause)
        self.assertFalse(folder.exists())


@needs("kubectl")
class Up(KubectlCase):
    def start(self, *flags):
        self.connect(self.enterContext(BerthUp(BERTH, *flags)))

    def start_usual(self, *flags):
        self.start(*flags)
        self.await_nodes()

    def test_size_labels_and_taints(self):
        self.start(
            "--simulated-nodes=2",
            "--simulated-capacity=cpu=16,example.com/gpu=4",
            "--simulated-labels=tier=a,ssd=",
            "--simulated-taints=gpu=true:NoSchedule,spot:PreferNoSchedule",
        )
        room = {"cpu": "16", "example.com/gpu": "4", "memory": "8Gi", "pods": "110", "ephemeral-storage": "100Gi"}
        platform = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        platform |= {f"beta.{key}": value for key, value in platform.items()}
        nodes = self.read("/api/v1/nodes")["items"]
        self.assertEqual(list(map(name_of, nodes)), ["n1", "n2"])
        for node in nodes:
            labels = {HOST: name_of(node), "tier": "a", "ssd": ""} | platform | SIMULATED
            self.assertEqual(node["metadata"]["labels"], labels)
            self.assertEqual((node["status"]["capacity"], node["status"]["allocatable"]), (room, room))
            self.assertIn({"key": "gpu", "value": "true", "effect": "NoSchedule"}, node["spec"]["taints"])
            self.until(lambda node=node: self.taints(name_of(node)), {"gpu:NoSchedule", "spot:PreferNoSchedule"})
        self.assertEqual(
            self.table("get nodes -o wide", "STATUS", "INTERNAL-IP", "OS-IMAGE"),
            [("Ready", "198.18.0.2", "Simulated by berth"), ("Ready", "198.18.0.3", "Simulated by berth")],
        )

    def test_the_control_plane_node_can_be_left_out(self):
        self.start("--simulated-control-plane=false")
        self.assertEqual(self.table("get nodes", "NAME", "ROLES"), [(f"n{i}", "<none>") for i in (1, 2, 3)])

    def test_the_control_plane_node_can_be_the_only_one_and_tainted_twice(self):
        self.start("--simulated-nodes=1", "--simulated-control-plane", f"--simulated-taints={CONTROL_PLANE}:NoSchedule")
        self.assertEqual(self.table("get nodes", "NAME", "ROLES"), [("cp", "control-plane")])
        self.until(lambda: self.taints("cp"), {f"{CONTROL_PLANE}:NoSchedule"})

    def test_pressure_and_readiness_come_and_go_with_their_annotations(self):
        self.start_usual()
        self.kubectl("annotate node n1 berth/pressure=memory,disk,pid,network")
        keys = ("memory-pressure", "disk-pressure", "pid-pressure", "network-unavailable")
        self.until(lambda: self.taints("n1"), {f"{SYSTEM}{key}:NoSchedule" for key in keys})
        self.kubectl("annotate node n1 berth/pressure=disk --overwrite")
        self.until(lambda: self.taints("n1"), {f"{SYSTEM}disk-pressure:NoSchedule"})
        self.kubectl("annotate node n1 berth/pressure- berth/ready=false")
        self.until(lambda: self.taints("n1"), {f"{SYSTEM}not-ready:NoSchedule", f"{SYSTEM}not-ready:NoExecute"})
        self.kubectl("annotate node n1 berth/ready-")
        self.until(lambda: self.taints("n1"), set())
        reasons = {"NodeHasInsufficientMemory", "NodeHasNoDiskPressure", "NodeNotReady", "NodeReady"}
        self.until(lambda: reasons - {event.split(":")[0] for event in self.events("n1", "default")}, set())

    def test_a_node_without_heartbeat_does_nothing_until_it_is_back(self):
        def renewal(name):
            return (self.read(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}") or {}).get(
                "spec"
            )

        def await_beats(name):
            for _ in range(3):
                before = renewal(name)
                self.until(lambda: renewal(name), lambda now, before=before: now != before)

        self.start_usual("--node-heartbeat-period=100ms")
        self.kubectl("annotate node n1 berth/heartbeat=false")
        await_beats("n2")
        last = renewal("n1")
        self.apply(pod(nodeName="n1"))
        await_beats("n2")
        self.assertEqual((renewal("n1"), self.phase("p")), (last, "Pending"))
        self.kubectl("annotate node n1 berth/heartbeat=true --overwrite")
        await_beats("n1")
        self.assert_runs(p="n1")

    def test_a_bad_annotation_gets_an_event_and_changes_nothing(self):
        self.start_usual()
        self.kubectl("annotate node n1 berth/pressure=cpu berth/ready=no berth/heartbeats=false")
        self.apply(acting(pod(nodeName="n1"), exit_code="three"))
        complaints = {
            f"InvalidAnnotation: Ignoring the annotation berth/{text}"
            for text in (
                'pressure: it takes one or more of memory,disk,pid,network, not "cpu"',
                'ready: it takes true or false, not "no"',
                "heartbeats: did you mean berth/heartbeat?",
            )
        }
        self.until(lambda: complaints - set(self.events("n1", "default")), set())
        self.assertIn("did you mean berth/heartbeat?", self.kubectl("describe node n1"))
        self.assert_event("p", "InvalidAnnotation: Ignoring the annotation berth/exit-code: it takes a whole number")
        self.assert_runs(p="n1")
        self.assertEqual(self.taints("n1"), set())

    def test_a_node_is_simulated_from_when_it_has_the_label(self):
        self.start_usual()
        extra = make("v1", "Node", "extra", spec={"podCIDR": "10.9.0.0/24"}, status={"capacity": {"cpu": "64"}})
        self.apply(extra, pod(nodeName="extra"), pod("later", nodeName="n1"))
        self.await_running("later")
        self.assertEqual((self.phase("p"), condition(self.node("extra"), "Ready")), ("Pending", {}))
        self.kubectl("label node extra berth/simulated=true")
        (running,) = self.await_running("p")
        self.assertEqual(running["status"]["podIP"], "10.9.0.2")
        node = self.node("extra")
        self.assertTrue(is_ready(node))
        self.assertEqual(node["metadata"]["labels"][HOST], "extra")
        self.assertLessEqual({"cpu": "64", "memory": "8Gi"}.items(), node["status"]["allocatable"].items())

    def test_a_pod_waits_for_its_config_map_and_its_secret(self):
        self.start_usual()
        mounted = {"volumes": [{"name": "v", "configMap": {"name": "settings"}}]}
        variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}}
        picked = {"name": "v", "secret": {"secretName": "keys", "items": [{"key": "a", "path": "a"}]}}
        self.apply(
            pod("mounts", nodeName="n1", **mounted),
            pod("reads", nodeName="n1", container={"env": [variable]}),
            pod("picks", nodeName="n1", volumes=[picked]),
            pod("assumes", nodeName="n2", volumes=[{"name": "v", "secret": {"secretName": "none"}}]),
            pod("shrugs", nodeName="n1", volumes=[{"name": "v", "configMap": {"name": "none", "optional": True}}]),
        )
        self.assert_event("mounts", 'FailedMount: MountVolume.SetUp failed for volume "v" : configmap "settings" not')
        self.assert_event("reads", 'Failed: Error: secret "keys" not found')
        self.kubectl("create secret generic keys --from-literal=b=1")
        self.assert_event("reads", f"Failed: Error: couldn't find key a in Secret {self.namespace}/keys")
        lack = "references non-existent secret key: a"
        self.assert_event("picks", f'FailedMount: MountVolume.SetUp failed for volume "v" : {lack}')
        self.until(lambda: self.container("mounts")["state"], bool)
        rows = self.table("get pod mounts reads", "STATUS")
        self.assertEqual(rows, [("ContainerCreating",), ("CreateContainerConfigError",)])
        self.kubectl("create configmap settings")
        self.kubectl(f"patch secret keys -p '{json.dumps({'stringData': {'a': '1'}})}'")
        self.kubectl("annotate node n2 berth/assume-config=true")
        self.assert_runs(mounts="n1", reads="n1", picks="n1", assumes="n2", shrugs="n1")

    def test_logs_and_exec_say_why_there_are_none(self):
        self.start_usual()
        self.apply(pod(nodeName="n1"))
        self.await_running("p")
        self.assert_fails("logs p", "which runs no containers")
        self.assert_fails("exec p -- ls", "which runs no containers")

    def test_a_restart_of_the_cluster_changes_no_pod_and_brings_no_node_back(self):
        self.start_usual()
        self.kubectl("delete node n2")
        self.submit(deployment(3))
        before = self.await_running("web", 3)
        self.plane.terminate()
        self.plane.start_apiserver()
        self.api.close()
        self.apply(pod())
        self.await_running("p")
        self.assertEqual(self.pods("web"), before)
        self.assertIsNone(self.node("n2"))


@needs("kubectl")
class Agent(KubectlCase):
    """Alone with an API server, so every write is the agent's or the test's."""

    def setUp(self):
        self.connect(self.enterContext(BerthServer(BERTH)), has_controllers=False)
        self.kubectl("create serviceaccount default")

    def start_agent(self, *flags):
        return self.plane.spawn("agent", [BERTH, "agent", f"--kubeconfig={self.plane.kubeconfig}", *flags])

    def test_it_writes_a_pod_once_and_goes_on_after_a_kill(self):
        agent = self.start_agent("--simulated-nodes=2")
        self.until(lambda: self.node("n2"), bool)
        created = self.api.call("POST", self.path("pods"), pod(nodeName="n2"))
        (running,) = self.await_running("p")
        self.plane.stop(agent)

        self.apply(pod("meanwhile", nodeName="n2"))
        agent = self.start_agent("--simulated-nodes=0")
        (meanwhile,) = self.await_running("meanwhile")
        self.assertNotEqual(meanwhile["status"]["podIP"], running["status"]["podIP"])
        self.kubectl("label pod p last=change")
        since = f"watch=true&resourceVersion={created['metadata']['resourceVersion']}&labelSelector=app%3Dp"
        changes = self.api.send("GET", self.path(f"pods?{since}"))
        first, second = (json.loads(next(changes))["object"] for _ in range(2))
        self.assertEqual(first["status"], running["status"])
        self.assertEqual((second["status"], second["metadata"]["labels"].get("last")), (running["status"], "change"))
        agent.terminate()
        self.assertEqual(agent.wait(), 0)

    def test_it_outlasts_its_api_server(self):
        self.start_agent("--simulated-nodes=1", "--node-heartbeat-period=100ms")
        self.apply(pod(nodeName="n1", restartPolicy="Never"))
        self.await_running("p")
        self.plane.stop(self.plane.apiserver)
        self.until(lambda: "cannot renew a node's lease" in (self.plane.dir / "agent.log").read_text())
        self.plane.start_apiserver()
        self.api.close()
        self.kubectl("annotate pod p berth/exit-code=0")
        self.until(lambda: self.phase("p"), "Succeeded")


def load_tests(_loader, tests, _pattern):
    return SideBySide((test for case in tests for test in case), width=3)
