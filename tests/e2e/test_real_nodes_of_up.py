"""`berth up --nodes`: what a user does first, what survives a restart, and that nothing is left behind."""

import contextlib
import gzip
import http.server
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

from real_cluster import IDLE, PODS, RealCluster, container, needs_real_nodes, pod, service, workload
from support import BERTH, TestCase, berth, needs

import images
import isolation
from etcd_cluster import Etcd
from kube import ApiError, make, wait_for
from settled import holds

QUICK_RESTARTS = ("--min-container-restart-period=1s", "--max-container-restart-period=2s")


def state_of_the_machine():
    def output(*argv):
        return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout

    def living():
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if command := (folder / "cmdline").read_text():
                    yield command

    return {
        "links": [link["ifname"] for link in json.loads(output("ip", "-json", "link"))],
        "routes": output("ip", "route"),
        "rules": output("nft", "list", "ruleset"),
        "mounts": Path("/proc/self/mounts").read_text(),
        "cgroups": sorted(folder for folder, _, _ in os.walk(isolation.CGROUPS)),
        "processes": sorted(living()),
    }


def kill(processes):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):  # It has ended with an earlier one.
            os.kill(process, signal.SIGKILL)


def status(found):
    return (found["status"].get("containerStatuses") or [{}])[0]


def restarts(found):
    return status(found).get("restartCount", 0)


def in_phase(phase):
    return lambda found: found["status"]["phase"] == phase


def probe(command, **timings):
    return {"exec": {"command": ["sh", "-c", command]}, "periodSeconds": 1, "timeoutSeconds": 60, **timings}


@contextlib.contextmanager
def registry_of(image):
    """Gives the port of a registry on loopback that has one image, under any name."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            blob = image.blobs.get(self.path.rpartition("/")[2], image.manifest)
            self.send_response(200)
            self.send_header("Content-Type", f"{images.MEDIA}.manifest.v1+json")
            self.send_header("Content-Length", str(len(blob)))
            self.send_header("Docker-Content-Digest", images.digest(blob))
            self.end_headers()
            self.wfile.write(blob if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@needs_real_nodes
class FirstSteps(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.registry = cls.enterClassContext(registry_of(images.busybox(Env=["PATH=/bin", "FROM=registry"])))
        cls.cluster = cls.enterClassContext(
            RealCluster("--nodes=1", f"--local-registry={cls.registry}", *QUICK_RESTARTS)
        )
        cls.cluster.load(images.busybox())
        never, on_failure = {"restartPolicy": "Never"}, {"restartPolicy": "OnFailure"}
        cls.cluster.create(
            pod("live", f"touch /tmp/well; echo hello; {IDLE}", livenessProbe=probe("test ! -e /tmp/sick")),
            pod("ready", readinessProbe={"exec": {"command": ["test", "!", "-e", "/tmp/sick"]}}),
            pod(
                "slow",
                startupProbe=probe("test -e /tmp/up", failureThreshold=300),
                livenessProbe=probe("test -e /tmp/up"),
            ),
            pod("stuck", startupProbe=probe("false", failureThreshold=2), spec=never),
            pod("always", "true"),
            pod(
                "retried",
                "test -e /v/ran || { touch /v/ran; exit 3; }",
                volumeMounts=[{"name": "v", "mountPath": "/v"}],
                spec=on_failure | {"volumes": [{"name": "v", "emptyDir": {}}]},
            ),
            pod("failed", "exit 3", spec=never),
            pod("deaf", "sleep 9999", labels={"kind": "deaf"}, spec={"terminationGracePeriodSeconds": 1}),
            pod("pulled", "echo $FROM", spec=never, image=f"127.0.0.1:{cls.registry}/tool:1"),
            workload("Job", "job", {"containers": [container("true")], **never}),
        )

    def test_the_node_is_real_and_alone(self):
        (node,) = self.cluster.call("GET", "/api/v1/nodes")["items"]
        self.assertEqual((node["metadata"]["name"], node["spec"]["podCIDR"]), ("node1", "10.42.0.0/24"))
        self.assertRegex(self.cluster.kubectl("get", "nodes", "-owide"), r"node1 +Ready .* containerd://")
        self.assertIn("is running at", self.cluster.kubectl("cluster-info"))

    def test_probes_have_their_defaults_and_one_handler(self):
        self.cluster.await_pod("ready")
        self.assertIn(
            "delay=0s timeout=1s period=10s #success=1 #failure=3", self.cluster.kubectl("describe", "pod/ready")
        )
        for wrong in (probe("true", tcpSocket={"port": 80}), probe("true", successThreshold=2)):
            with self.assertRaisesRegex(ApiError, "422.*livenessProbe"):
                self.cluster.create(pod("wrong", livenessProbe=wrong))

    def test_a_failing_liveness_probe_restarts_the_container(self):
        self.cluster.await_pod("live")
        self.assertEqual(self.cluster.kubectl("exec", "live", "--", "ls", "/tmp"), "well\n")
        self.cluster.run_in("live", "touch /tmp/sick")
        self.cluster.await_pod("live", lambda found: restarts(found) == 1 and holds(found, "Ready"))
        self.assertEqual(self.cluster.kubectl("logs", "live", "-c", "c", "--previous"), "hello\n")
        wait_for("the event", lambda: "failed liveness probe" in self.cluster.kubectl("events", "--for=pod/live"))

    def test_a_failing_readiness_probe_takes_a_pod_out_of_its_service_only(self):
        check = probe("test ! -e /tmp/sick", failureThreshold=1)
        pair = [pod(name, labels={"app": "pair"}, readinessProbe=check) for name in ("well", "sick")]
        self.cluster.create(*pair, service("pair", selector={"app": "pair"}, ports=[{"port": 80}]))
        well, sick = (self.cluster.await_pod(name)["status"]["podIP"] for name in ("well", "sick"))
        self.cluster.run_in("sick", "touch /tmp/sick")
        self.assertEqual(restarts(self.cluster.await_pod("sick", lambda found: not holds(found, "Ready"))), 0)

        def readiness():
            slices = "/apis/discovery.k8s.io/v1/endpointslices?labelSelector=kubernetes.io/service-name=pair"
            entries = [e for found in self.cluster.call("GET", slices)["items"] for e in found["endpoints"] or []]
            return {entry["addresses"][0]: entry["conditions"]["ready"] for entry in entries}

        wait_for("the slice", lambda: readiness() == {well: True, sick: False})
        wait_for("one address", lambda: f"{well}:80" in self.cluster.kubectl("get", "endpoints", "pair").split())

    def test_looking_around(self):
        self.cluster.kubectl("create", "namespace", "tour")
        idle = ("--image", images.BUSYBOX, "--command", "--", "sh", "-c", IDLE)
        wait_for("the account", lambda: "default" in self.cluster.kubectl("get", "sa", "-n", "tour", "-oname"))
        self.cluster.kubectl("run", "p", "-n", "tour", *idle)
        wait_for("the event", lambda: "Started" in self.cluster.kubectl("events", "-n", "tour", "--for=pod/p"))
        self.assertIn("tolerations <[]Toleration>", self.cluster.kubectl("explain", "pod.spec.tolerations"))
        self.assertIn('"p" deleted', self.cluster.kubectl("delete", "pod", "--all", "-n", "tour"))
        self.assertEqual(self.cluster.call("GET", "/api/v1/namespaces/tour/pods")["items"], [])

    def test_a_startup_probe_holds_the_others_back_and_kills_in_the_end(self):
        self.cluster.await_pod("stuck", lambda found: "terminated" in status(found).get("state", {}))
        self.assertFalse(status(self.cluster.await_pod("slow", in_phase("Running")))["started"])
        self.cluster.run_in("slow", "touch /tmp/up")
        self.assertEqual(restarts(self.cluster.await_pod("slow")), 0)

    def test_restart_policies_and_phases(self):
        self.assertEqual(
            self.cluster.await_pod("always", lambda found: restarts(found) >= 2)["status"]["phase"], "Running"
        )
        self.cluster.call("DELETE", f"{PODS}/always")
        self.assertEqual(restarts(self.cluster.await_pod("retried", in_phase("Succeeded"))), 1)
        self.assertEqual(
            status(self.cluster.await_pod("failed", in_phase("Failed")))["state"]["terminated"]["exitCode"], 3
        )
        self.cluster.kubectl("wait", "--for=condition=Complete", "job/job", "--timeout=170s")

    def test_a_pod_that_ignores_sigterm_is_killed(self):
        self.cluster.await_pod("deaf")
        self.cluster.kubectl("delete", "pod", "-l", "kind=deaf")
        self.assertEqual(self.cluster.call("GET", f"{PODS}?labelSelector=kind=deaf")["items"], [])

    def test_a_registry_on_the_callers_loopback(self):
        self.cluster.await_pod("pulled", in_phase("Succeeded"))
        self.assertEqual(self.cluster.kubectl("logs", "pulled"), "registry\n")

    def test_archives_of_both_kinds_give_short_names(self):
        folder, image = self.folder(), images.busybox("short:1")
        config = next(blob for blob in image.blobs.values() if b"diff_ids" in blob[:999])
        listing = [{"Config": "c.json", "RepoTags": ["team/saved:2"], "Layers": ["l.tar"]}]
        saved = images.tar(
            {"manifest.json": json.dumps(listing).encode(), "c.json": config, "l.tar": images.busybox_layer()}
        )
        index = {
            "schemaVersion": 2,
            "manifests": [
                images.describe("manifest.v1+json", image.manifest)
                | {"annotations": {"org.opencontainers.image.ref.name": "3"}}
            ],
        }
        blobs = {f"blobs/{key.replace(':', '/')}": blob for key, blob in image.blobs.items()}
        bare = images.tar(
            blobs | {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}', "index.json": json.dumps(index).encode()}
        )
        (folder / "bare.tar").write_bytes(bare)
        archives = [images.write_archive(folder / "short.tar", image), "-", folder / "bare.tar"]
        loading = berth("image", "load", "--data-dir", self.cluster.data, *archives, stdin=gzip.compress(saved, 1))
        self.assertRegex(loading.stdout, r"(?s)short:1 into 1 node.*team/saved:2.*bare:3", loading.stderr)
        names = ["short:1", "team/saved:2", "bare:3"]
        containers = [
            container("true", name=f"c{i}", image=name, imagePullPolicy="Never") for i, name in enumerate(names)
        ]
        self.cluster.create(pod("short", spec={"containers": containers, "restartPolicy": "Never"}))
        self.cluster.await_pod("short", in_phase("Succeeded"))

    def test_what_is_no_archive_is_refused(self):
        self.assert_refused(berth("image", "load", "--data-dir", self.cluster.data, __file__), "cannot load", "node1")
        self.assert_refused(berth("image", "load", "--data-dir", self.cluster.data, "none.tar"), "No such file")
        self.assert_refused(berth("image", "load", "--data-dir", self.folder(), __file__), "no cluster with real nodes")

    def test_a_second_up_on_the_folder_is_refused(self):
        self.assert_refused(berth("up", "--port=0", "--data-dir", self.cluster.data), "another berth")


@needs_real_nodes
class Lifetime(TestCase):
    def test_what_is_missing_is_said_before_anything_is_made(self):
        data = self.folder() / "data"
        hide = 'mount --bind /dev/null "$(command -v runc)" && mount -t tmpfs none /usr/lib/cni && exec "$@"'
        argv = ["unshare", "-m", "sh", "-c", hide, "sh", BERTH, "up", "--nodes=1", f"--data-dir={data}"]
        self.assert_refused(
            subprocess.run(argv, capture_output=True, text=True), "apt install runc", "containernetworking-plugins"
        )
        self.assertFalse(data.exists())

    def test_an_agent_that_cannot_start_ends_it(self):
        before = state_of_the_machine()
        run = berth("up", "--nodes=1", "--port=0", "--agent-flag=--max-pods=many", "--data-dir", self.folder())
        self.assert_refused(run, "the agent does not start", "--max-pods")
        self.assertEqual(state_of_the_machine(), before)

    @needs("etcd")
    def test_it_does_not_take_the_nodes_of_another_up_on_the_same_etcd(self):
        with Etcd() as etcd, RealCluster("--simulated-nodes=0", etcd.flag) as first:
            first.create(make("v1", "Node", "node1"))
            second = berth("up", "--nodes=1", "--port=0", etcd.flag, "--data-dir", self.folder())
        self.assertEqual(second.returncode, 2)
        self.assertIn("has the nodes of another", second.stderr)

    def test_it_survives_kills_leaves_nothing_and_goes_on(self):
        data = self.folder() / ("long " * 40) / "data"
        before = state_of_the_machine()
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
        keeper = pod(
            "keeper",
            "echo start >>/v/log; trap 'echo stop >>/v/log; exit' TERM; sleep 9999 & wait",
            spec={
                "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}],
                "nodeSelector": {"kubernetes.io/hostname": "node1"},
            },
            volumeMounts=[{"name": "v", "mountPath": "/v"}],
        )
        with RealCluster("--nodes=2", *QUICK_RESTARTS, data=data) as cluster:
            cluster.load(images.busybox())
            cluster.create(make("v1", "PersistentVolumeClaim", "v", {"namespace": "default"}, spec=claim), keeper)
            cluster.await_pod("keeper")

            for words in (["berth", "agent"], ["containerd"]):
                killed = cluster.processes(*words)
                kill(killed)
                wait_for(
                    f"two new {words}", lambda w=words, old=killed: len(set(cluster.processes(*w)) - set(old)) == 2
                )
            cluster.create(pod("later", spec={"nodeName": "node1"}))
            cluster.await_pod("later")
            self.assertEqual(cluster.run_in("keeper", "cat /v/log"), "start\n")

            self.assertEqual(berth("down", "--data-dir", data).returncode, 0)
            self.assertEqual(state_of_the_machine(), before)
            self.assertEqual(cluster.apiserver.wait(), 0)
            cluster.stop(cluster.apiserver)

            cluster.flags = ["--nodes=1", *QUICK_RESTARTS]
            cluster.start_apiserver()
            cluster.await_pod("keeper", lambda found: restarts(found) == 1 and holds(found, "Ready"))
            self.assertEqual(cluster.run_in("keeper", "cat /v/log").split(), ["start", "stop", "start"])
            self.assertEqual(cluster.kubectl("get", "nodes", "-oname"), "node/node1\n")

            kill(cluster.processes("berth", "keep-node"))
            cluster.await_pod("keeper", lambda found: restarts(found) == 2 and holds(found, "Ready"))

            subnet = cluster.call("GET", "/api/v1/nodes/node1")["spec"]["podCIDR"]
            cluster.create(make("v1", "Node", "usurper", spec={"podCIDR": subnet}))
            cluster.call("DELETE", "/api/v1/nodes/node1")
            moved = cluster.await_pod("keeper", lambda found: restarts(found) == 3 and holds(found, "Ready"))
            self.assertFalse(moved["status"]["podIP"].startswith(subnet.removesuffix("0/24")))

            cluster.stop(cluster.apiserver)
            wait_for("all to be gone after kill -9", lambda: state_of_the_machine() == before)

            cluster.flags = []
            cluster.start_apiserver()
            kill(cluster.processes("berth"))
            cluster.stop(cluster.apiserver)
            self.assertEqual(berth("down", "--data-dir", data).returncode, 0)
            self.assertEqual(state_of_the_machine(), before)

    def test_two_clusters_share_a_machine_and_its_way_out(self):
        def forwards():
            return Path("/proc/sys/net/ipv4/conf/out/forwarding").read_text() == "1\n"

        far = self.enterContext(
            subprocess.Popen(
                ["unshare", "-n", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        )
        far.stdout.readline()
        isolation.run("ip", "link", "add", "out", "up", "type", "veth", "peer", "name", "in", "netns", str(far.pid))
        self.addCleanup(isolation.run, "ip", "link", "delete", "out")
        isolation.run(
            "nsenter",
            f"--net=/proc/{far.pid}/ns/net",
            "sh",
            "-c",
            "ip link set in up; ip address add 192.0.2.1/24 dev in",
        )
        isolation.run("sh", "-c", "ip address add 192.0.2.2/24 dev out; ip route add default via 192.0.2.1")
        Path("/proc/sys/net/ipv4/conf/out/forwarding").write_text("0")
        before = state_of_the_machine()
        with RealCluster("--nodes=1") as first, RealCluster("--nodes=1") as second:
            self.assertNotEqual(first.node_address("node1"), second.node_address("node1"))
            self.assertIn("1 packets received", second.on_node("node1", "busybox", "ping", "-c1", "-W60", "192.0.2.1"))
            second.apiserver.send_signal(signal.SIGINT)
            self.assertEqual(second.apiserver.wait(), 0)
            self.assertTrue(forwards())
        self.assertFalse(forwards())
        self.assertEqual(state_of_the_machine(), before)
