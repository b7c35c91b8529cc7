"""The life of pods on real containers. What `Agreement` expects, the kubelet and `berth agent` must both do."""

import base64
import itertools
import json
import os
import signal
import subprocess
import time
import unittest

from pod_stage import HANG, LOGIN, NODES, Pod, Stage, seconds_between
from support import TestCase, needs

import images
import isolation
from kube import PATIENCE_SECONDS, make, wait_for

IS_ISOLATED = isolation.isolate()
OBEYS = "trap 'exit 0' TERM; sleep 9999 & wait"
DEAF = "exec sleep 9999"  # As the first process of its namespace it ignores SIGTERM.
STARTED = (
    f'Pulled: Container image "{images.BUSYBOX}" already present on machine',
    "Created: Created container: c",
    "Started: Started container c",
)

stage = Stage()


def setUpModule():
    needs("etcd", "openssl", "kube-apiserver", "kubelet", "containerd", "runc", "busybox")(lambda: None)()
    if not IS_ISOLATED:
        raise unittest.SkipTest("needs root")
    unittest.addModuleCleanup(stage.close)
    stage.open()


def container(script=OBEYS, name="c", **fields):
    return {"name": name, "image": images.BUSYBOX, "command": ["sh", "-c", script], **fields}


def spec(script=OBEYS, policy="Always", pod=None, **fields):
    """On the node's network, which costs less, unless `pod` says otherwise."""
    return {"containers": [container(script, **fields)], "restartPolicy": policy, "hostNetwork": True, **(pod or {})}


def request(pod, script, suffix=""):
    path = f"/{pod.node}/{pod.name}{suffix}/{','.join(map(str, script))}"
    return {"httpGet": {"host": "127.0.0.1", "port": stage.target.server_port, "path": path}}


def probe(pod, script, suffix="", **fields):
    return request(pod, script, suffix) | {"periodSeconds": 1, "timeoutSeconds": 60} | fields


def run(*command):
    return {"exec": {"command": command}}


def secret(node, name, password):
    auths = {"auths": {stage.image("private"): {"username": LOGIN[0], "password": password}}}
    data = {".dockerconfigjson": base64.b64encode(json.dumps(auths).encode()).decode()}
    body = make("v1", "Secret", name, type="kubernetes.io/dockerconfigjson", data=data)
    stage.api.call("POST", f"/api/v1/namespaces/{node}/secrets", body)


def changes(values):
    return [value for value, _ in itertools.groupby(values)]


CASES = {}


def given(make_spec):
    """The test gets that pod once for each node. All pods are made before the first test, so they wait together."""

    def wrap(check):
        name = check.__name__.removeprefix("test_").replace("_", "-")[:50].strip("-")
        CASES[name] = make_spec if callable(make_spec) else lambda _: make_spec

        def test(self):
            seen = []
            for node in NODES:
                with self.subTest(node):
                    seen.append(check(self, pod := Pod(stage, node, name)))
                    if pod.versions[-1] and pod.history()[-1]["phase"] == "Running":
                        pod.delete(gracePeriodSeconds=0)  # Its probes and restarts would only cost time.
            if len(seen) == 2:  # What it returns must be the same.
                self.assertEqual(*seen)

        return test

    return wrap


class Agreement(TestCase):
    @classmethod
    def setUpClass(cls):
        taints = [{"key": "usual", "effect": "NoExecute"}, {"key": "other", "effect": "NoSchedule"}]
        stage.publish("private:locked")
        for node in NODES:
            stage.api.call("PATCH", f"/api/v1/nodes/{node}", {"spec": {"taints": taints, "unschedulable": True}})
            secret(node, "wrong", "wrong-password")
            secret(node, "right", LOGIN[1])
        for (name, make_spec), node in itertools.product(CASES.items(), NODES):
            stage.create(node, name, make_spec(Pod(stage, node, name)))

    def assert_exit(self, status, phase, code, reason):
        self.assertEqual((status["phase"], status.exit["exitCode"], status.exit["reason"]), (phase, code, reason))

    def assert_refusal(self, pod, reason, pattern):
        status = pod.ends()
        self.assertEqual((status["phase"], status["reason"], status.conditions), ("Failed", reason, {}))
        self.assertRegex(status["message"], f"^Pod was rejected: {pattern}$")
        pod.is_told(f"(W) {reason}: {status['message'].removeprefix('Pod was rejected: ')}")

    # Starts and ends.

    @given(spec(pod={"hostNetwork": False}))
    def test_a_pod_starts_and_goes_on_sigterm(self, pod):
        ready = pod.reaches(lambda status: status.is_ready)
        self.assertEqual(ready["phase"], "Running")
        self.assertTrue(ready["podIP"].startswith(stage.nodes[pod.node].subnet.removesuffix("0/24")))
        self.assertEqual(pod.reaches(lambda status: status.container).waiting, {"reason": "ContainerCreating"})
        pod.delete(gracePeriodSeconds=600)
        self.assert_exit(pod.is_removed(), "Succeeded", 0, "Completed")
        pod.is_told(*STARTED, "Killing: Stopping container c")
        return ready.essence(), pod.events

    @given(spec(DEAF))
    def test_sigkill_follows_the_grace(self, pod):
        pod.reaches(lambda status: status.is_ready)
        began = time.monotonic()
        pod.delete(gracePeriodSeconds=3)
        self.assert_exit(pod.is_removed(), "Failed", 137, "Error")
        self.assertGreaterEqual(time.monotonic() - began, 3)

    @given(spec("exit 0"))
    def test_always_restarts_with_a_back_off(self, pod):
        status = pod.reaches(lambda status: status.waiting.get("reason") == "CrashLoopBackOff")
        whose = rf"{pod.name}_{pod.node}({status.meta['uid']})"
        self.assertEqual(status["phase"], "Running")
        self.assertIn(
            status.waiting["message"],
            [f"back-off {wait} restarting failed container=c pod={whose}" for wait in ("10s", "20s", "40s")],
        )
        pod.is_told(f"(W) BackOff: Back-off restarting failed container c in pod {whose}")
        pod.reaches(lambda status: status.restarts >= 2 and not status.running)
        exits = {run["finishedAt"] for status in pod.history() for run in (status.exit, status.last_exit) if run}
        self.assertGreaterEqual(seconds_between(min(exits), max(exits)), 10)

    @given(
        spec(
            "test -e /v/ran || { touch /v/ran; exit 3; }",
            "OnFailure",
            {"volumes": [{"name": "v", "emptyDir": {}}]},
            volumeMounts=[{"name": "v", "mountPath": "/v"}],
        )
    )
    def test_on_failure_restarts_until_it_succeeds(self, pod):
        status = pod.ends()
        self.assert_exit(status, "Succeeded", 0, "Completed")
        self.assertEqual((status.restarts, status.conditions["Ready"]["reason"]), (1, "PodCompleted"))

    @given(
        spec(
            policy="Never",
            pod={
                "containers": [
                    container("echo -n farewell > /dev/termination-log; exit 3"),
                    container("seq 100; sleep 3; exit 1", "d", terminationMessagePolicy="FallbackToLogsOnError"),
                ]
            },
        )
    )
    def test_never_fails_once_all_have_ended(self, pod):
        status = pod.ends()
        self.assert_exit(status, "Failed", 3, "Error")
        self.assertEqual((status.exit["message"], status.conditions["Ready"]["reason"]), ("farewell", "PodFailed"))
        other = status["containerStatuses"][1]["state"]["terminated"]
        self.assertEqual(other["message"], "".join(f"{line}\n" for line in range(21, 101)))
        return pod.reaches(
            lambda s: s.exit and s.conditions["PodReadyToStartContainers"]["status"] == "False"
        ).essence()

    @given(spec(policy="Never", command=["absent"]))
    def test_a_bad_command_is_a_start_error(self, pod):
        status = pod.ends()
        self.assert_exit(status, "Failed", 128, "StartError")
        pod.is_told("Created: ", "(W) Failed: Error: failed to create containerd task: ")
        return status.exit["message"], pod.events

    @given(spec("sleep 1; exec tail /dev/zero", "Never", resources={"limits": {"memory": "32Mi"}}))
    def test_too_much_memory_is_oom_killed(self, pod):
        self.assert_exit(pod.ends(), "Failed", 137, "OOMKilled")

    @given(spec(policy="Never", pod={"initContainers": [container("exit 2", "i")]}))
    def test_a_failed_init_container_fails_the_pod(self, pod):
        status = pod.ends()
        self.assertEqual((status["phase"], status.waiting), ("Failed", {"reason": "PodInitializing"}))
        return status.essence()["initContainerStatuses"], status.essence()["conditions"]["Initialized"]

    @given(spec(resources={"limits": {"memory": "32Mi"}}))
    def test_a_resize_takes_effect_if_it_fits(self, pod):
        def resize(memory):
            resources = {"limits": {"memory": memory}, "requests": {"memory": memory}}
            patch = {"spec": {"containers": [pod.versions[0]["spec"]["containers"][0] | {"resources": resources}]}}
            stage.api.call("PATCH", pod.path + "/resize", patch)
            return resources

        pod.reaches(lambda status: status.is_ready)
        resize("1P")
        status = pod.reaches(lambda status: "PodResizePending" in status.conditions)
        self.assertEqual(status.conditions["PodResizePending"]["reason"], "Infeasible")
        self.assertEqual(status.container["allocatedResources"], {"memory": "32Mi"})
        wanted = resize("48Mi")
        status = pod.reaches(lambda status: status.container.get("resources") == wanted and len(status.conditions) == 5)
        limits = {
            path.read_text()
            for name in ("memory.max", "memory.limit_in_bytes")
            for path in isolation.CGROUPS.rglob(f"*{status.id}*/{name}")
        }
        self.assertEqual((limits, status.restarts), ({f"{48 << 20}\n"}, 0))
        return status.essence()["containerStatuses"]

    # Hooks.

    @given(spec(DEAF, lifecycle={"preStop": run("sleep", "9999")}))
    def test_a_long_pre_stop_hook_is_cut_short(self, pod):
        pod.reaches(lambda status: status.is_ready)
        began = time.monotonic()
        pod.delete(gracePeriodSeconds=1)
        self.assert_exit(pod.is_removed(), "Failed", 137, "Error")
        self.assertGreaterEqual(time.monotonic() - began, 3)
        pod.is_told("(W) FailedPreStopHook: PreStopHook failed")

    @given(
        lambda pod: spec(
            DEAF,
            "Never",
            {"terminationGracePeriodSeconds": 2},
            lifecycle={"postStart": run("false"), "preStop": request(pod, [500])},
        )
    )
    def test_a_failed_post_start_hook_kills(self, pod):
        self.assert_exit(pod.ends(), "Failed", 137, "Error")
        pod.is_told(*STARTED, "(W) FailedPostStartHook: PostStartHook failed", "Killing: FailedPostStartHook")
        self.assertFalse(any(status.is_ready for status in pod.history()))
        self.assertEqual(len(pod.requests), 1)
        return pod.events

    # Probes.

    @given(
        lambda pod: spec(policy="OnFailure", livenessProbe=probe(pod, [500], failureThreshold=2, initialDelaySeconds=1))
    )
    def test_liveness_restarts_twice_before_a_back_off(self, pod):
        status = pod.ends()
        self.assert_exit(status, "Succeeded", 0, "Completed")
        self.assertGreaterEqual(status.restarts, 2)
        pod.is_told(
            "(W) Unhealthy: Liveness probe failed: HTTP probe failed with statuscode: 500",
            "Killing: Container c failed liveness probe, will be restarted",
        )

    @given(
        spec(
            DEAF,
            "Never",
            {"terminationGracePeriodSeconds": 2},
            env=[{"name": "WORD", "value": "sick"}],
            livenessProbe=run("sh", "-c", "echo -n '$(WORD)'; echo -n ' too' >&2; false")
            | {"periodSeconds": 2, "timeoutSeconds": 60, "failureThreshold": 1},
        )
    )
    def test_liveness_fails_a_pod_that_never_restarts(self, pod):
        self.assert_exit(pod.ends(), "Failed", 137, "Error")
        pod.is_told("(W) Unhealthy: Liveness probe failed: sick too", "Killing: Stopping container c")

    @given(
        lambda pod: spec(
            readinessProbe=probe(pod, [200, 500] * 2 + [200] * 4 + [500, 500, 200] * 2 + [500], successThreshold=2)
        )
    )
    def test_readiness_follows_both_thresholds(self, pod):
        pod.wait(lambda: len(pod.requests) >= 17)
        status = pod.is_now(lambda status: not status.is_ready)
        self.assertEqual(changes(status.is_ready for status in pod.history()), [False, True, False])
        self.assertEqual(status.restarts, 0)
        self.assertEqual(status.conditions["Ready"]["message"], "containers with unready status: [c]")
        pod.is_told("(W) Unhealthy: Readiness probe failed: HTTP probe failed with statuscode: 500")
        return status.essence()

    @given(
        lambda pod: spec(
            startupProbe=probe(pod, [500] * 5 + [200], initialDelaySeconds=1),
            livenessProbe=probe(pod, [200], "-others"),
            readinessProbe=probe(pod, [200], "-others"),
        )
    )
    def test_a_startup_probe_comes_first_and_may_kill(self, pod):
        ready = pod.reaches(lambda status: status.is_ready)
        self.assertGreaterEqual(ready.restarts, 1)
        self.assertGreaterEqual(len(pod.requests), 6)
        self.assertFalse(any(status.container.get("started") for status in pod.history() if status.restarts == 0))
        pod.is_told(
            "(W) Unhealthy: Startup probe failed: HTTP probe failed with statuscode: 500",
            "Killing: Container c failed startup probe, will be restarted",
        )

    @given(
        lambda pod: spec(
            livenessProbe=probe(
                pod, [200, 204, 304, 399, 400, 500, "here-200", "here-503", "away", 200], failureThreshold=9
            )
        )
    )
    def test_http_statuses_and_redirects(self, pod):
        failed = {
            f"(W) Unhealthy: Liveness probe failed: HTTP probe failed with statuscode: {n}" for n in (400, 500, 503)
        }
        pod.wait(lambda: len(pod.requests) > 10)
        pod.is_told(*failed, "(W) ProbeWarning: Liveness probe warning: Probe terminated redirects, Response body: ")
        self.assertEqual(pod.told("(W) Unhealthy"), failed)
        wanted = {"User-Agent": "kube-probe/1.34", "Accept": "*/*", "Connection": "close"}
        self.assertEqual({name: pod.requests[0][name] for name in wanted}, wanted)

    @given(
        lambda pod: spec(
            livenessProbe=probe(pod, [HANG], timeoutSeconds=1, periodSeconds=5, failureThreshold=9999),
            readinessProbe=run("sh", "-c", "sleep 5") | {"periodSeconds": 20},
        )
    )
    def test_a_timeout_is_a_failure(self, pod):
        url = f"http://127.0.0.1:{stage.target.server_port}/{pod.node}/{pod.name}/{HANG}"
        pod.is_told(
            f'(W) Unhealthy: Liveness probe failed: Get "{url}": context deadline exceeded',
            '(W) Unhealthy: Readiness probe failed: command timed out: "sh -c sleep 5" timed out after 1s',
        )

    @given(
        spec(
            ports=[{"name": "shut", "containerPort": 82}],
            livenessProbe={"tcpSocket": {"port": "shut"}, "periodSeconds": 5, "failureThreshold": 9999},
            readinessProbe={"httpGet": {"port": 82}, "periodSeconds": 5},
        )
    )
    def test_a_closed_port_fails_and_is_taken(self, pod):
        place = f"{stage.nodes[pod.node].address}:82"
        refusal = f"dial tcp {place}: connect: connection refused"
        pod.is_told(
            f"(W) Unhealthy: Liveness probe failed: {refusal}",
            f'(W) Unhealthy: Readiness probe failed: Get "http://{place}/": {refusal}',
        )
        rival = stage.create(pod.node, "rival", spec(ports=[{"containerPort": 82}]))
        self.assert_refusal(
            rival,
            "NodePorts",
            r"Predicate NodePorts failed: node\(s\) didn't have free ports for the requested pod ports",
        )

    @given(
        spec(
            livenessProbe=run("absent") | {"failureThreshold": 1, "periodSeconds": 20},
            readinessProbe=run("absent") | {"periodSeconds": 20},
        )
    )
    def test_a_missing_probe_command_counts_neither_way(self, pod):
        unknown = "probe errored and resulted in unknown state: rpc error: code = Unknown desc = failed to exec"
        pod.is_told(f"(W) Unhealthy: Liveness {unknown}", f"(W) Unhealthy: Readiness {unknown}")
        status = pod.is_now(lambda status: status.running)
        self.assertEqual((status.restarts, status.is_ready, pod.told("Killing")), (0, False, set()))

    # Images.

    @given(lambda _: spec(image=stage.image("public:absent")))
    def test_a_missing_image_backs_off(self, pod):
        image = stage.image("public:absent")
        waits = [
            pod.reaches(lambda s, r=reason: s.waiting.get("reason") == r)
            for reason in ("ErrImagePull", "ImagePullBackOff")
        ]
        self.assertEqual({status["phase"] for status in pod.history()}, {"Pending"})
        pod.is_told(
            f'Pulling: Pulling image "{image}"',
            f'(W) Failed: Failed to pull image "{image}": ',
            "(W) Failed: Error: ErrImagePull",
            f'BackOff: Back-off pulling image "{image}"',
            "(W) Failed: Error: ImagePullBackOff",
        )
        return [status.waiting for status in waits], pod.events

    @given(
        lambda _: spec(
            policy="Never",
            pod={
                "imagePullSecrets": [{"name": "wrong"}, {"name": "right"}],
                "containers": [
                    container("true", image=stage.image("private:locked")),
                    container("true", "d", image="images.test/absent:1", imagePullPolicy="Never"),
                    container("true", "e", image="images.test/bad::1"),
                ],
            },
        )
    )
    def test_a_pull_tries_each_secret(self, pod):
        status = pod.reaches(
            lambda s: s.exit and all("message" in c["state"]["waiting"] for c in s["containerStatuses"][1:])
        )
        pod.is_told(f'Pulled: Successfully pulled image "{stage.image("private:locked")}" in ', "(W) InspectFailed: ")
        reasons = [other["state"]["waiting"]["reason"] for other in status["containerStatuses"][1:]]
        self.assertEqual(reasons, ["ErrImageNeverPull", "InvalidImageName"])
        sizes = {event.partition("waiting). ")[2] for event in pod.told("Pulled: Successfully")}
        return status.essence()["containerStatuses"], sizes

    # The node's own admission.

    @given(spec(resources={"requests": {"cpu": "6400"}}))
    def test_too_much_cpu_is_refused(self, pod):
        self.assert_refusal(
            pod, "OutOfcpu", r"Node didn't have enough resource: cpu, requested: 6400000, used: 0, capacity: \d+"
        )

    @given(spec(resources={"requests": {"memory": "1P"}}))
    def test_too_much_memory_is_refused(self, pod):
        self.assert_refusal(
            pod, "OutOfmemory", r"Node didn't have enough resource: memory, requested: 10{15}, used: \d+, capacity: \d+"
        )

    @given(spec(pod={"nodeSelector": {"disk": "none"}}))
    def test_the_wrong_node_refuses(self, pod):
        self.assert_refusal(
            pod, "NodeAffinity", r"Predicate NodeAffinity failed: node\(s\) didn't match Pod's node affinity/selector"
        )
        self.assert_refusal(
            stage.create(pod.node, "intolerant", spec(pod={"tolerations": []})),
            "TaintToleration",
            r"Predicate TaintToleration failed: node\(s\) had taints that the pod didn't tolerate",
        )


def kill(node, container_id):
    rows = (row.split() for row in node.ctr("tasks", "list").splitlines())
    os.kill(next(int(row[1]) for row in rows if row[0] == container_id), signal.SIGKILL)


def held(node, name, *filters):
    """The ids of the sandboxes and containers that a pod has in the runtime."""
    return node.ctr(
        "containers", "list", "-q", ",".join([f'labels."io.kubernetes.pod.name"=={name}', *filters])
    ).split()


def sandboxes(node, name):
    return held(node, name, 'labels."io.cri-containerd.kind"==sandbox')


class Trouble(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.berth = stage.nodes["berth"]

    def ready(self, name, pod_spec, node="berth"):
        pod = stage.create(node, name, pod_spec)
        return pod, pod.reaches(lambda status: status.is_ready)

    def test_both_replace_a_killed_container_and_sandbox_and_outlive_kill_9(self):
        def make_spec(node):
            # A kubelet that comes back forgets the result of a readiness probe.
            probes = {"readinessProbe" if node == "berth" else "livenessProbe": probe(Pod(stage, node, "tough"), [200])}
            return spec(pod={"hostNetwork": False, "initContainers": [container("true", "i")]}, **probes)

        pods = {stage.create(node, "tough", make_spec(node)): stage.nodes[node] for node in NODES}
        for pod, node in pods.items():
            kill(node, pod.reaches(lambda status: status.is_ready).id)
        for pod, node in pods.items():
            status = pod.reaches(lambda status: status.is_ready and status.restarts == 1)
            self.assertEqual((status.last_exit["exitCode"], status.last_exit["reason"]), (137, "Error"))
            kill(node, *sandboxes(node, pod.name))
        for pod, node in pods.items():
            with self.subTest(pod.node):
                status = pod.reaches(lambda status: status.is_ready and status.restarts == 2)
                pod.is_told("SandboxChanged: Pod sandbox changed, it will be killed and re-created.")
                self.assertEqual(status["initContainerStatuses"][0]["restartCount"], 1)
                self.assertNotEqual(status["podIP"], pod.reaches(lambda status: status.is_ready)["podIP"])
                self.assertEqual(status["podIPs"], [{"ip": status["podIP"]}])

                stage.plane.stop(node.agent)
                n_versions, n_probes = len(pod.versions), len(pod.requests)
                stage.start(pod.node)
                pod.wait(lambda pod=pod, n=n_probes: len(pod.requests) >= n + 3)
                since = pod.history()[n_versions - 1 :]
                self.assertEqual({(s.id, s.restarts, s.is_ready) for s in since}, {(status.id, 2, True)})

        logs = next(self.berth.logs.glob("berth_tough_*")) / "c"
        self.assertEqual(sorted(os.listdir(logs)), ["1.log", "2.log"])
        wait_for(
            "two runs to be left",
            lambda: len(held(self.berth, "tough", 'labels."io.kubernetes.container.name"==c')) == 2,
        )

    def test_it_catches_up_on_what_happened_while_it_was_dead(self):
        job, running = self.ready("ends-unseen", spec(policy="Never"))
        orphan, _ = self.ready("orphan", spec(DEAF, pod={"hostNetwork": False}))
        amnesiac, first = self.ready("amnesiac", spec())
        neighbour = stage.share_runtime(self.berth, "neighbour")
        foreign, untouched = self.ready("foreign", spec(pod={"nodeName": neighbour.name}))
        stage.plane.stop(neighbour.agent)
        foreign.delete(gracePeriodSeconds=0)
        stage.plane.stop(self.berth.agent)
        kill(self.berth, running.id)
        orphan.delete(gracePeriodSeconds=0)
        # As if the agent had died between the start and its report.
        stage.api.call(
            "PATCH",
            amnesiac.path + "/status",
            {"status": dict.fromkeys(first) | {"phase": "Pending", "qosClass": "BestEffort"}},
        )
        amnesiac.is_now(lambda status: not status.container)
        stage.start("berth")

        self.assertEqual((job.ends().exit["exitCode"], job.ends().id), (137, running.id))
        status = amnesiac.is_now(lambda status: status.is_ready)
        self.assertEqual((status.id, status.restarts, status.running), (first.id, 0, first.running))
        wait_for("the orphan to go", lambda: not held(self.berth, "orphan"))
        wait_for("its logs to go", lambda: not list(self.berth.logs.glob("berth_orphan_*")))
        self.assertRegex(self.berth.ctr("tasks", "list"), rf"{untouched.id} +\d+ +RUNNING")

    def test_it_outlives_its_runtime_and_stops_cleanly(self):
        victim, first = self.ready("victim", spec())
        bystander, untouched = self.ready("bystander", spec())
        pid = next(row.split()[1] for row in self.berth.ctr("tasks", "list").splitlines() if first.id in row)
        # That is how an exit is noticed at once.
        descriptors = f"/proc/{self.berth.agent.pid}/fdinfo"
        self.assertTrue(subprocess.run(["grep", "-rsx", f"Pid:\t{pid}", descriptors], capture_output=True).stdout)
        stage.plane.stop(self.berth.containerd)
        os.kill(int(pid), signal.SIGKILL)
        newcomer = stage.create("berth", "newcomer", spec())
        self.berth.start_containerd()

        victim.reaches(lambda status: status.is_ready and status.restarts == 1)
        newcomer.reaches(lambda status: status.is_ready)
        self.assertEqual(newcomer.told("(W) Failed"), set())

        self.berth.agent.terminate()
        self.assertEqual(self.berth.agent.wait(), 0, (stage.plane.dir / "berth.log").read_text()[-6000:])
        stage.plane.stop(self.berth.agent)
        self.assertRegex(self.berth.ctr("tasks", "list"), rf"{untouched.id} +\d+ +RUNNING")
        stage.start("berth")
        bystander.delete()
        self.assertEqual((bystander.is_removed().id, bystander.is_removed().exit["exitCode"]), (untouched.id, 0))
        wait_for("its containers to go", lambda: not held(self.berth, "bystander"))

    def test_a_start_that_the_runtimes_end_cuts_short_is_no_run(self):
        gate = {"volumes": [{"name": "v", "secret": {"secretName": "gate"}}]}
        pod = stage.create(
            "berth", "cut-short", spec("true", "Never", gate, volumeMounts=[{"name": "v", "mountPath": "/v"}])
        )
        uid = pod.reaches(lambda status: status.container).meta["uid"]
        # containerd opens the log in the middle of a start.
        log = self.berth.logs / f"berth_cut-short_{uid}/c/0.log"
        log.parent.mkdir(parents=True)
        os.mkfifo(log)
        secret("berth", "gate", "")
        subprocess.run(["sh", "-c", ': < "$0"', log], timeout=PATIENCE_SECONDS, check=True)
        stage.plane.stop(self.berth.containerd)
        log.unlink()
        self.berth.start_containerd()
        self.assertEqual((pod.ends()["phase"], pod.ends().restarts, pod.told("(W) Failed:")), ("Succeeded", 0, set()))

    def test_it_needs_a_secret_or_a_loaded_image(self):
        image = stage.publish("private:other")
        pod = stage.create("berth", "loaded", spec(image=image.name))
        self.assertRegex(
            pod.reaches(lambda s: s.waiting.get("reason") == "ErrImagePull").waiting["message"], "401|auth"
        )
        self.berth.load(image)
        pod.reaches(lambda status: status.is_ready)
