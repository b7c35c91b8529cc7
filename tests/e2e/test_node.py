"""`berth agent` as a real node: what it says of itself, how it bears pressure, and how it bears losing its servers."""

import contextlib
import socket
import subprocess
import threading
import time
import unittest
from http.server import ThreadingHTTPServer

from pod_stage import Registry
from support import BERTH, TestCase, berth, needs

import images
import isolation
import real_node
from berth_cluster import BerthServer
from kube import ApiError, Client, make, wait_for

IS_ISOLATED = isolation.isolate()
PODS = "/api/v1/namespaces/default/pods"
BRISK = ("--node-heartbeat-period=200ms", "--housekeeping-interval=100ms", "--eviction-pressure-transition-period=0s")
MEBIBYTE = 2**20


class Flags(TestCase):
    def test_a_bad_flag_is_named(self):
        causes = {
            "--hostname-override=no_name": '"no_name"',
            "--node-ip=10.1": '--node-ip: "10.1"',
            "--node-labels=disk": "KEY=VALUE",
            "--node-labels=node-role.kubernetes.io/worker=": "kubectl label",
            "--register-with-taints=gpu": "NoSchedule",
            "--extended-resources=cpu=4": "needs a domain",
            "--extended-resources=example.com/dongle=0.5": "whole number",
            "--system-reserved=pods=1": "cpu, memory or ephemeral-storage",
            "--eviction-hard=memory<1Gi": "a signal is memory.available",
            "--eviction-hard=memory.available>1Gi": "memory.available<100Mi",
            "--eviction-hard=nodefs.available<101%": "nodefs.available<10%",
            "--eviction-soft=pid.available<100": "--eviction-soft-grace-period",
            "--image-gc-high-threshold=50": "--image-gc-low-threshold, 80, is above",
            "--tls-cert-file=a.crt": "go together",
            "--simulated-labels=a=b": "without --simulated-nodes",
            "--simulated-nodes=1 --max-pods=5": "--max-pods is for a real node",
        }
        for flags, cause in causes.items():
            with self.subTest(flags):
                self.assert_refused(berth("agent", f"--kubeconfig={self.folder()}/none", *flags.split()), cause)


class Relay:
    """Passes connections on to a port until it hangs. Then it keeps them open and silent, and accepts more."""

    def __init__(self, port):
        self.listener, self.sockets, self.hangs = socket.create_server(("127.0.0.1", 0)), [], False
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                pair = self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self.sockets += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not self.hangs:
                sink.sendall(data)

    def close(self):
        for each in (self.listener, *self.sockets):
            each.close()


def condition(obj, kind):
    return next((each for each in obj["status"].get("conditions", []) if each["type"] == kind), {})


@unittest.skipUnless(IS_ISOLATED, "needs root")
@needs("containerd", "runc", "busybox")
class RealNode(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = cls.enterClassContext(BerthServer(BERTH))
        cls.api = cls.enterClassContext(contextlib.closing(Client(cls.plane.port)))
        cls.node = real_node.Node(cls.plane, "n")
        cls.root = cls.node.folder / "agent"
        cls.root.mkdir()
        isolation.run("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", cls.root)
        for name, value in {"low": -1, "high": 1}.items():
            cls.api.create(make("scheduling.k8s.io/v1", "PriorityClass", name, value=value))

    def tearDown(self):
        self.api.call("DELETE", PODS, {"gracePeriodSeconds": 0})
        if self.is_running():
            self.until(lambda: not self.node.ctr("containers", "list", "--quiet"))
            self.stop()
        with contextlib.suppress(ApiError):
            self.api.call("DELETE", "/api/v1/nodes/n")

    def is_running(self):
        return getattr(self.node, "agent", None) in self.plane.children

    def start(self, *flags):
        if self.is_running():
            self.stop()
        self.node.start_agent(BERTH, *BRISK, *flags)

    def stop(self):
        self.node.agent.terminate()
        status = self.node.agent.wait()
        self.plane.stop(self.node.agent)
        self.assertEqual(status, 0, self.log())

    def log(self):
        return (self.plane.dir / "n.log").read_text()

    def until(self, look):
        def attempt():
            self.plane.check_running()
            with contextlib.suppress(ApiError):
                return look()

        try:
            return wait_for("the node", attempt)
        except TimeoutError:
            self.fail(f"gave up waiting; the agent's log:\n{self.log()[-3000:]}")

    def stored(self, name="n"):
        return self.api.call("GET", f"/api/v1/nodes/{name}")

    def await_condition(self, kind, status):
        return self.until(lambda: (found := condition(self.stored(), kind))["status"] == status and found)

    def await_event(self, reason, note=""):
        def is_told():
            events = self.api.call("GET", "/api/v1/events")["items"]
            return any(event["reason"] == reason and note in event["message"] for event in events)

        self.until(is_told)

    def run_pod(self, name, script="", resources=None, image=images.BUSYBOX, scratch=None, **spec):
        """It runs script in an emptyDir, and then stays."""
        container = {
            "name": "c",
            "image": image,
            "command": ["sh", "-c", f"trap exit TERM; {script}\ntouch /scratch/done; sleep 86400 & wait"],
            "resources": resources or {},
            "workingDir": "/scratch",
            "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
        }
        spec |= {
            "nodeName": "n",
            "containers": [container],
            "volumes": [{"name": "scratch", "emptyDir": scratch or {}}],
        }
        spec |= {"automountServiceAccountToken": False, "hostNetwork": True}
        return self.api.create(make("v1", "Pod", name, spec=spec))

    def pod(self, name):
        return self.api.call("GET", f"{PODS}/{name}")

    def scratch(self, pod):
        return self.root / "pods" / pod["metadata"]["uid"] / "volumes/kubernetes.io~empty-dir/scratch"

    def await_scripts(self, *pods):
        for pod in pods:
            self.until((self.scratch(pod) / "done").exists)
            self.await_phase(pod["metadata"]["name"], "Running")

    def await_phase(self, name, phase):
        return self.until(lambda: (pod := self.pod(name))["status"]["phase"] == phase and pod)

    def await_evictions(self, *names):
        """The pods in the order in which the node chose them."""
        pods = [self.await_phase(name, "Failed") for name in names]
        self.assertEqual({pod["status"]["reason"] for pod in pods}, {"Evicted"})
        return sorted(pods, key=lambda pod: self.log().find(f"pod={pod['metadata']['name']} "))

    def test_it_says_what_is_missing(self):
        self.start()
        runtime, root = f"--container-runtime-endpoint={self.node.socket}", f"--root-dir={self.folder()}"
        usual = ["agent", f"--kubeconfig={self.plane.kubeconfig}", runtime, root, "--hostname-override=other"]
        deaf = self.enterContext(socket.socket(socket.AF_UNIX))
        deaf.bind("/run/deaf.sock")
        causes = {
            "--container-runtime-endpoint=unix:///run/none.sock": "no container runtime at /run/none.sock: start cont",
            "--container-runtime-endpoint=unix:///run/deaf.sock": "runtime at /run/deaf.sock: .*connection refused",
            f"--root-dir={self.root}": "another agent uses",
            "--node-ip=10.200.0.99": "10.200.0.99 is not an address of this machine",
            "--system-reserved=memory=1Ei": "cannot reserve 1Ei of memory",
            f"--port={self.node.port}": f"{self.node.port}.*in use",
            "--client-ca-file=/run/none.crt": "cannot read /run/none.crt",
            "--server=https://127.0.0.1:1,http://127.0.0.1:2": "each server must be a URL such as https",
        }
        for flag, cause in causes.items():
            with self.subTest(flag):
                self.assert_refused(berth(*usual, flag), cause)
        as_nobody = subprocess.run(["unshare", "--user", BERTH, *usual], capture_output=True, text=True)
        self.assert_refused(as_nobody, "needs root")
        self.assertEqual([node["metadata"]["name"] for node in self.api.call("GET", "/api/v1/nodes")["items"]], ["n"])

    @needs("kubelet")
    def test_it_describes_the_machine_as_the_kubelet_does(self):
        def facts(node):
            status = node["status"]
            status["nodeInfo"].pop("swap", None)
            conditions = [(c["type"], c["status"], c["reason"], c["message"]) for c in status["conditions"]]
            same = ("capacity", "allocatable", "nodeInfo", "addresses", "daemonEndpoints")
            return node["metadata"]["labels"], conditions, {key: status[key] for key in same}

        reserved = {"cpu": "300m", "memory": "200Mi", "ephemeral-storage": "1Mi"}
        hard = {"memory.available": "1%", "nodefs.available": "10%"}
        self.node.start_kubelet(systemReserved=reserved, evictionHard=hard, maxPods=7)
        self.plane.stop(self.node.agent)
        expected = facts(self.api.call("GET", "/api/v1/nodes/n"))
        self.api.call("DELETE", "/api/v1/nodes/n")
        self.start(
            "--system-reserved=cpu=100m,memory=200Mi",
            "--kube-reserved=cpu=200m,ephemeral-storage=1Mi",
            "--eviction-hard=memory.available<1%,nodefs.available<10%",
            "--max-pods=7",
        )
        self.assertEqual(facts(self.stored()), expected)
        listed = self.until(lambda: self.stored()["status"].get("images"))
        self.assertLessEqual({images.BUSYBOX, images.PAUSE}, {name for image in listed for name in image["names"]})

    def test_it_registers_with_its_flags_and_again_when_deleted(self):
        self.start("--node-labels=disk=ssd", "--register-with-taints=a=b:NoSchedule", "--extended-resources=a.test/x=2")
        self.await_scripts(self.run_pod("p"))
        first = self.stored()
        self.api.call("DELETE", "/api/v1/nodes/n")
        again = self.node.wait_until_ready()
        self.assertNotEqual(again["metadata"]["uid"], first["metadata"]["uid"])
        self.assertEqual(again["metadata"]["labels"]["disk"], "ssd")
        self.assertIn({"key": "a", "value": "b", "effect": "NoSchedule"}, again["spec"]["taints"])
        self.assertEqual(again["status"]["allocatable"]["a.test/x"], "2")
        lease = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/n"
        self.until(
            lambda: self.api.call("GET", lease)["metadata"]["ownerReferences"][-1]["uid"] == again["metadata"]["uid"]
        )

        self.api.call("PATCH", "/api/v1/nodes/n/status", {"status": {"capacity": {"b.test/y": "3", "cpu": "999"}}})
        self.until(lambda: self.stored()["status"]["allocatable"].get("b.test/y") == "3")
        self.start()
        self.until(lambda: "a.test/x" not in self.stored()["status"]["capacity"])
        last = self.stored()
        self.assertEqual(last["status"]["capacity"]["cpu"], first["status"]["capacity"]["cpu"])
        self.assertEqual(last["status"]["allocatable"]["b.test/y"], "3")
        self.assertEqual(self.pod("p")["status"]["containerStatuses"][0]["restartCount"], 0)

    def test_a_restart_renews_the_heartbeat_and_leaves_the_node_ready(self):
        self.start()
        self.stop()
        status, lately = self.stored()["status"], time.strftime("%FT%TZ", time.gmtime(time.time() - 60))
        status["conditions"][-1] |= {"lastHeartbeatTime": lately, "lastTransitionTime": lately}
        self.api.call("PATCH", "/api/v1/nodes/n/status", {"status": status})
        self.start("--node-heartbeat-period=1m")
        self.until(lambda: condition(self.stored(), "Ready")["lastHeartbeatTime"] != lately)
        self.assertEqual(condition(self.stored(), "Ready")["lastTransitionTime"], lately)

    def test_ready_follows_the_runtime_and_its_network(self):
        self.start()
        self.plane.stop(self.node.containerd)
        down = self.await_condition("Ready", "False")
        self.assertEqual((down["reason"], down["message"]), ("KubeletNotReady", "container runtime is down"))
        network = self.node.folder / "cni/10-pods.conflist"
        settings = network.read_text()
        network.unlink()
        self.node.start_containerd()
        self.until(
            lambda: "NetworkReady=false reason:NetworkPluginNotReady" in condition(self.stored(), "Ready")["message"]
        )
        network.write_text(settings)
        self.await_condition("Ready", "True")
        self.await_event("NodeNotReady", "Node n status is now: NodeNotReady")

    def test_a_node_that_may_not_list_endpoints_warns_and_turns_ready(self):
        rules = [
            {"apiGroups": [""], "resources": ["nodes", "nodes/status", "pods", "pods/status"], "verbs": ["*"]},
            {"apiGroups": ["", "coordination.k8s.io"], "resources": ["services", "events", "leases"], "verbs": ["*"]},
        ]
        rbac, user = "rbac.authorization.k8s.io/v1", {"kind": "User", "name": "meek"}
        self.api.create(make(rbac, "ClusterRole", "meek", rules=rules))
        self.api.create(
            make(rbac, "ClusterRoleBinding", "meek", roleRef={"kind": "ClusterRole", "name": "meek"}, subjects=[user])
        )
        kubeconfig = self.folder() / "kubeconfig"
        kubeconfig.write_text(berth("kubeconfig", f"--data-dir={self.plane.data}", "--user=meek").stdout)
        self.start(f"--kubeconfig={kubeconfig}", "--node-heartbeat-period=1h")
        self.await_scripts(self.run_pod("p"))
        self.await_event("NetworkForbidden", "may not list")

    def test_short_of_memory_it_evicts_in_order(self):
        self.start()
        hoard = "dd if=/dev/zero of=/dev/shm/hoard bs=1M count=16"
        self.await_scripts(
            self.run_pod("within", resources={"requests": {"memory": "1Gi"}}, priorityClassName="low"),
            self.run_pod("important", hoard, priorityClassName="high"),
            self.run_pod("small"),
            self.run_pod("large", hoard),
            self.run_pod("critical", priorityClassName="system-node-critical"),
        )
        self.start("--eviction-hard=memory.available<1Ei")
        evicted = self.await_evictions("within", "important", "small", "large")
        self.assertEqual([pod["metadata"]["name"] for pod in evicted], ["large", "small", "important", "within"])
        message = evicted[0]["status"]["message"]
        self.assertRegex(
            message,
            r"^The node was low on resource: memory\. Threshold quantity: 1Ei, available: \d+[KMG]i\. "
            r"Container c was using \d+[KM]i, request is 0, has larger consumption of memory\. $",
        )
        target = condition(evicted[0], "DisruptionTarget")
        self.assertEqual(
            (target["status"], target["reason"], target["message"]), ("True", "TerminationByKubelet", message)
        )
        self.await_event("Evicted", message)
        self.await_event("EvictionThresholdMet", "Attempting to reclaim memory")
        self.assertEqual(self.await_condition("MemoryPressure", "True")["reason"], "KubeletHasInsufficientMemory")
        self.assertEqual(self.pod("critical")["status"]["phase"], "Running")

    def test_a_soft_threshold_keeps_pods_out_before_it_evicts(self):
        self.start("--eviction-soft=memory.available<1Ei", "--eviction-soft-grace-period=memory.available=1h")
        self.run_pod("best-effort")
        self.await_scripts(self.run_pod("burstable", resources={"requests": {"cpu": "1m"}}))
        (refused,) = self.await_evictions("best-effort")
        self.assertEqual(refused["status"]["message"], "Pod was rejected: The node had condition: [MemoryPressure]. ")

    def test_a_hard_threshold_cuts_short_the_grace_of_a_soft_one(self):
        soft = ["--eviction-soft=nodefs.available<24Mi", "--eviction-soft-grace-period=nodefs.available=0s"]
        self.start(*soft, "--eviction-max-pod-grace-period=-1", "--eviction-hard=nodefs.available<8Mi")
        script = "trap 'touch told' TERM; touch done; while true; do sleep 86400 & wait; done"
        pod = self.run_pod("p", script, terminationGracePeriodSeconds=86400)
        self.await_scripts(pod)
        (self.scratch(pod) / "some").write_bytes(bytes(12 * MEBIBYTE))
        self.until((self.scratch(pod) / "told").exists)
        (self.scratch(pod) / "more").write_bytes(bytes(14 * MEBIBYTE))
        self.await_evictions("p")

    def test_short_of_process_ids_it_evicts_the_pod_with_most(self):
        self.start()
        self.await_scripts(self.run_pod("few"), self.run_pod("many", "for i in 1 2 3 4 5 6; do sleep 86400 & done"))
        self.start("--eviction-hard=pid.available<1G")
        evicted = self.await_evictions("few", "many")
        self.assertEqual([pod["metadata"]["name"] for pod in evicted], ["many", "few"])
        self.assertRegex(
            evicted[0]["status"]["message"], r"resource: pids\. Threshold quantity: 1G, available: \w+\. $"
        )
        self.await_condition("PIDPressure", "True")

    def pull_images(self):
        """One that the pod `bystander` uses, and one that nothing does."""
        registry = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Registry))
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        self.addCleanup(registry.shutdown)
        used, unused = (f"127.0.0.1:{registry.server_port}/open:{tag}" for tag in ("used", "unused"))
        registry.blobs = {}
        for name in (used, unused):
            image = images.busybox(name, Labels={"name": name})
            registry.blobs |= image.blobs | {name.rpartition(":")[2]: image.manifest}
        self.await_scripts(self.run_pod("bystander", image=used), self.run_pod("gone", image=unused))
        self.api.call("DELETE", f"{PODS}/gone", {"gracePeriodSeconds": 0})
        self.until(lambda: unused not in self.node.ctr("containers", "list"))
        return used, unused

    def missing_images(self, *names):
        return set(names) - set(self.node.ctr("images", "list", "--quiet").split())

    def test_it_spares_the_images_of_foreign_containers_and_those_that_were_loaded(self):
        self.start()
        used, unused = self.pull_images()
        self.stop()
        own = [f"--{flag}=/run/other/{flag}" for flag in ("root-dir", "pod-logs-dir")] + ["--cgroup-root=/other"]
        full = ["--image-gc-high-threshold=0", "--image-gc-low-threshold=0"]
        self.addCleanup(self.api.call, "DELETE", "/api/v1/nodes/other")
        self.start("--hostname-override=other", *own, *full)
        self.await_event("FreeDiskSpaceFailed", "Attempted to free")
        self.assertEqual(self.missing_images(used, unused, images.BUSYBOX, images.PAUSE), {unused})
        self.assertIn(used, self.node.ctr("containers", "list"))
        self.start()

    def test_short_of_disk_it_removes_unused_images_and_evicts_only_the_culprit(self):
        self.start("--eviction-hard=nodefs.available<16Mi", "--minimum-image-ttl-duration=0s")
        culprit = self.run_pod("culprit")
        used, unused = self.pull_images()
        self.await_scripts(culprit)
        (self.scratch(culprit) / "hoard").write_bytes(bytes(20 * MEBIBYTE))
        (evicted,) = self.await_evictions("culprit")
        self.assertRegex(evicted["status"]["message"], r"^The node was low on resource: ephemeral-storage\. .* 16Mi, ")
        self.await_event("NodeHasDiskPressure")
        self.await_condition("DiskPressure", "False")
        self.assertEqual(self.pod("bystander")["status"]["phase"], "Running")
        self.assertEqual(self.missing_images(used, unused), {unused})

    def test_a_pod_that_breaks_its_own_limit_on_disk_is_evicted(self):
        self.start()
        fill, limit = "dd if=/dev/zero of=hoard bs=1M count=2", {"limits": {"ephemeral-storage": "1Mi"}}
        self.await_scripts(
            self.run_pod("within", f"{fill}; ln hoard again; ln -s / root", scratch={"sizeLimit": "3Mi"})
        )
        self.run_pod("volume", fill, scratch={"sizeLimit": "1Mi"})
        self.run_pod("logs", "head -c 2000000 /dev/zero | tr '\\0' x", resources=limit)
        evicted = {pod["metadata"]["name"]: pod for pod in self.await_evictions("volume", "logs")}
        self.assertEqual(
            {name: (pod["status"]["message"], condition(pod, "DisruptionTarget")) for name, pod in evicted.items()},
            {
                "volume": ('Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". ', {}),
                "logs": ("Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. ", {}),
            },
        )
        self.assertEqual(self.pod("within")["status"]["phase"], "Running")

    def test_it_restarts_containers_while_the_api_server_is_away(self):
        self.start()
        pod = self.run_pod("p", "echo >> runs; touch done; while ! rm crash; do usleep 50000; done 2>&-; exit 1")
        self.await_scripts(pod)
        self.api.close()
        self.plane.terminate()
        (self.scratch(pod) / "crash").touch()
        self.until(lambda: (self.scratch(pod) / "runs").read_text() == "\n\n")
        self.plane.start_apiserver()
        self.until(lambda: self.pod("p")["status"]["containerStatuses"][0]["restartCount"] == 1)

    def test_it_passes_over_a_server_that_refuses_and_leaves_one_that_hangs(self):
        relay = self.enterContext(contextlib.closing(Relay(self.plane.port)))
        self.start(*(f"--server=https://127.0.0.1:{port}" for port in (1, relay.port, self.plane.port)))
        relay.hangs = True
        self.await_scripts(self.run_pod("p"))
        self.assertRegex(self.log(), rf"turning to another API server.* to=\S*:{self.plane.port}")
