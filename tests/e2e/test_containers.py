"""What a container finds inside itself on berth's node is what it finds on the kubelet's."""

import base64
import contextlib
import http.client
import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

from support import BERTH, needs

import images
import isolation
from kube import ApiError, Client, ControlPlane, location, make, wait_for
from real_node import Node

IS_ISOLATED = isolation.isolate()

# Prints all that a container was given, without what differs from run to run.
REPORT = r"""
exec 2>&1; echo "args: $*"; pwd; hostname; id; env | sort
cat /etc/hosts; grep -v options /etc/resolv.conf; grep options /etc/resolv.conf | tr ' ' '\n' | sort
grep -E '^(Cap|NoNewPrivs|Seccomp:|Umask)' /proc/self/status; cat /proc/self/oom_score_adj
test $$ = 1 && echo first process; cat /proc/1/comm
awk '{ split($4, options, ","); print $2, $3, options[1] }' /proc/mounts | sort
for file in cpu/cpu.shares cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes memory/memory.memsw.limit_in_bytes \
    cpu.weight cpu.max memory.max memory.swap.max memory.oom.group; do
  cat /sys/fs/cgroup/$file 2>/dev/null
done
cat /proc/sys/net/ipv4/ip_unprivileged_port_start
for volume in /v/*; do
  grep " $volume " /proc/mounts | grep -o 'size=[0-9]*'
  find $volume -exec stat -c '%n %a %u:%g %F' {} + | sed -E 's/\.\.2[0-9_.]+/..TIME/' | sort
  find $volume -type f ! -name token | sort | while read -r file; do od -c "$file"; done
done
echo REPORTED
"""


def encoded(data):
    return base64.b64encode(data).decode()


def field(path):
    return {"fieldRef": {"fieldPath": path}}


def resource(name, **more):
    return {"resourceFieldRef": {"resource": name, "containerName": "c", **more}}


def env(**variables):
    return [{"name": name, "value" if isinstance(v, str) else "valueFrom": v} for name, v in variables.items()]


def mounts(*names, **detailed):
    every = {name: {} for name in names} | detailed
    return [{"name": name, "mountPath": f"/v/{name}", **details} for name, details in every.items()]


def volumes(**sources):
    return [{"name": name, **source} for name, source in sources.items()]


def pod(name, node, script=None, container=None, **spec):
    command = ["sh", "-c", (script or REPORT).replace("$", "$$"), "sh"]
    main = {"name": "c", "image": images.BUSYBOX, "command": command, **(container or {})}
    meta = {"labels": {"app": "a", "tier": "b"}, "annotations": {"note": 'é "x"\n\t\\ \u00a0\x01'}}
    usual = {
        "nodeName": node.name,
        "serviceAccountName": "default",
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
    }
    return make("v1", "Pod", f"{name}-{node.name}", meta, spec={**usual, "containers": [main], **spec})


RBAC = "rbac.authorization.k8s.io"
OBJECTS = [
    make("v1", "ServiceAccount", "default"),
    make(
        f"{RBAC}/v1",
        "ClusterRole",
        "reclaim",
        rules=[{"apiGroups": [""], "resources": ["persistentvolumes"], "verbs": ["list", "watch", "delete"]}],
    ),
    make(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        "reclaim",
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": "reclaim"},
        subjects=[{"apiGroup": RBAC, "kind": "Group", "name": "system:nodes"}],
    ),
    make("v1", "ConfigMap", "settings", data={"A": "1", "b.conf": "x\n"}, binaryData={"raw": encoded(b"\0\xff")}),
    make("v1", "Secret", "keys", data={"A": encoded(b"secret"), "empty": ""}),
    make(
        "v1",
        "Service",
        "my-db",
        spec={"ports": [{"name": "sql-main", "port": 5432}, {"name": "x", "port": 53, "protocol": "UDP"}]},
    ),
    make("v1", "Service", "headless", spec={"clusterIP": "None", "ports": [{"port": 80}]}),
]

FILES = volumes(
    scratch={"emptyDir": {}},
    fast={"emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}},
    config={"configMap": {"name": "settings"}},
    absent={"configMap": {"name": "absent", "optional": True}},
    secret={"secret": {"secretName": "keys", "defaultMode": 0o400}},
    down={"downwardAPI": {"items": [{"path": "a/labels", **field("metadata.labels"), "mode": 0o751}]}},
    mixed={
        "projected": {
            "sources": [
                {"serviceAccountToken": {"path": "token", "audience": "vault", "expirationSeconds": 600}},
                {"configMap": {"name": "settings", "items": [{"key": "raw", "path": "x/y/raw", "mode": 0o600}]}},
                {"secret": {"name": "keys", "optional": True, "items": [{"key": "absent", "path": "no"}]}},
                {"downwardAPI": {"items": [{"path": "note", **field("metadata.annotations['note']")}]}},
                {"downwardAPI": {"items": [{"path": "memory", **resource("limits.memory", divisor="1Mi")}]}},
            ]
        }
    },
    host={"hostPath": {"path": "/run/made/here", "type": "DirectoryOrCreate"}},
)
FILE_MOUNTS = mounts(
    *(volume["name"] for volume in FILES),
    one={"name": "config", "subPath": "b.conf"},
    nested={"name": "fast", "mountPath": "/v/secret/inner"},
    made={"name": "scratch", "subPathExpr": "a/$(WHO)", "readOnly": True},
)
LIMITS = {"limits": {"cpu": "500m", "memory": "64Mi"}}

# The container's own fields, and the pod's.
REPORTING = {
    "plain": (
        {
            "args": ["$(A)", "$$(A)", "$(UNSET)", "$(MY_DB_SERVICE_HOST)", "$(A", "a$", "$x$$$(P_A)"],
            "workingDir": "/tmp",
            "envFrom": [
                {"configMapRef": {"name": "settings"}},
                {"secretRef": {"name": "keys"}, "prefix": "P_"},
                {"secretRef": {"name": "absent", "optional": True}},
            ],
            "env": env(
                EARLY="$(WHO) $(A) $(KUBERNETES_SERVICE_HOST)",
                WHO="me",
                A={"secretKeyRef": {"name": "keys", "key": "A"}},
                SKIPPED={"configMapKeyRef": {"name": "settings", "key": "absent", "optional": True}},
                MY_DB_PORT="mine",
                NAME=field("metadata.name"),
                APP=field("metadata.labels['app']"),
                NODE=field("spec.nodeName"),
                IP=field("status.podIP"),
                HOST=field("status.hostIPs"),
                CPU=resource("limits.cpu"),
                MILLIS=resource("requests.cpu", divisor="1m"),
            ),
            "resources": {"requests": {"cpu": "150m", "memory": "48Mi"}, "limits": {"memory": "100Mi"}},
            "volumeMounts": FILE_MOUNTS,
        },
        {
            "volumes": FILES,
            "hostname": "web",
            "subdomain": "peers",
            "hostAliases": [{"ip": "192.0.2.1", "hostnames": ["a.test", "b.test"]}],
            "dnsConfig": {"searches": ["x.test"], "options": [{"name": "ndots", "value": "2"}, {"name": "edns0"}]},
        },
    ),
    "confined": (
        {
            "env": env(WHO="you"),
            "resources": LIMITS,
            "volumeMounts": FILE_MOUNTS,
            "securityContext": {
                "runAsUser": 1001,
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]},
            },
        },
        {
            "volumes": FILES,
            "enableServiceLinks": False,
            "hostname": "web",
            "subdomain": "peers",
            "setHostnameAsFQDN": True,
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["192.0.2.53"]},
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": 1000,
                "runAsGroup": 2000,
                "fsGroup": 3000,
                "supplementalGroups": [4000],
                "seccompProfile": {"type": "RuntimeDefault"},
                "sysctls": [{"name": "net/ipv4/ip_unprivileged_port_start", "value": "80"}],
            },
        },
    ),
    "host": ({"securityContext": {"privileged": True}}, {"hostNetwork": True, "hostPID": True, "hostIPC": True}),
    "shared": (
        {"env": env(CPU=resource("limits.cpu", divisor="1m"))},
        {"shareProcessNamespace": True, "resources": LIMITS, "dnsPolicy": "Default"},
    ),
}

# Each is a container that must not start, in one pod.
MISCONFIGURED = {
    "root": {"securityContext": {"runAsNonRoot": True}},
    "zero": {"securityContext": {"runAsNonRoot": True, "runAsUser": 0}},
    "named": {"securityContext": {"runAsNonRoot": True}, "image": "images.test/named:1"},
    "object": {"envFrom": [{"secretRef": {"name": "absent"}}]},
    "key": {"env": env(A={"configMapKeyRef": {"name": "settings", "key": "absent"}})},
    "unset": {"volumeMounts": mounts(linked={"subPathExpr": "$(UNSET)"})},
    "upward": {"env": env(UP=".."), "volumeMounts": mounts(linked={"subPathExpr": "$(UP)/x"})},
    "link": {"volumeMounts": mounts(linked={"subPath": "out"})},
}
UNMOUNTABLE = {
    "no-object": {"configMap": {"name": "absent"}},
    "no-key": {"secret": {"secretName": "keys", "items": [{"key": "absent", "path": "a"}]}},
    "no-folder": {"hostPath": {"path": "/run/absent", "type": "Directory"}},
}


class Plane(ControlPlane):
    apiserver_flags = ("--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction")


def start_cluster(stack):
    global plane, api, kubelet, berth
    plane = stack.enter_context(Plane())
    api = stack.enter_context(contextlib.closing(Client(plane.port)))
    for obj in OBJECTS:
        api.create(obj)
    wait_for("the API server's Service", lambda: find("/api/v1/namespaces/default/services/kubernetes"))
    Path("/run/linked").mkdir()
    Path("/run/outside").mkdir()
    Path("/run/linked/out").symlink_to("../outside")
    Path("/run/resolv.conf").write_text("nameserver 192.0.2.2\nsearch corp.test.\noptions timeout:1\n")
    kubelet, berth = Node(plane, "kubelet", 1), Node(plane, "berth", 2)
    for node in (kubelet, berth):
        node.load(images.busybox("images.test/named:1", User="nobody"))
    kubelet.start_kubelet(resolvConf="/run/resolv.conf")
    start_berth()
    stack.callback(stop_berth)
    for node in (kubelet, berth):
        for name, (container, spec) in REPORTING.items():
            api.create(pod(name, node, container=container, **spec))
        broken = [{"name": name, "image": images.BUSYBOX, **fields} for name, fields in MISCONFIGURED.items()]
        api.create(
            pod("broken", node, containers=broken, volumes=volumes(linked={"hostPath": {"path": "/run/linked"}}))
        )
        for name, source in UNMOUNTABLE.items():
            api.create(pod(name, node, container={"volumeMounts": mounts("v")}, volumes=volumes(v=source)))


def start_berth():
    """With only the rights of a node."""
    certificate, key = plane.client_certificate("system:node:berth", "system:nodes")
    kubeconfig = plane.write_kubeconfig("node", {"client-certificate": str(certificate), "client-key": str(key)})
    no_services = ("--service-proxy=false", "--dns-server=false")
    berth.start_agent(BERTH, "--resolv-conf=/run/resolv.conf", f"--kubeconfig={kubeconfig}", *no_services)


def stop_berth():
    """Cleanly, so that the sanitizers look for leaks."""
    berth.agent.terminate()
    status = berth.agent.wait()
    plane.stop(berth.agent)
    assert status == 0, (plane.dir / "berth.log").read_text()[-6000:]


def find(path):
    with contextlib.suppress(ApiError):
        return api.call("GET", path)


def stored(name, node):
    return api.call("GET", f"/api/v1/namespaces/default/pods/{name}-{node.name}")


def output(name, node, last):
    """What the container has printed, once that ends in a certain line."""

    def printed():
        plane.check_running()
        logs = node.logs.glob(f"default_{name}-{node.name}_*/c/0.log")
        lines = [line.split(" ", 3)[3] for log in logs for line in log.read_text().split("\n")[:-1]]
        return lines if lines[-1:] == [last] else None

    return wait_for(f"{name} on {node.name} to print {last}", printed)


def on_any_node(text, node):
    text = re.sub(r"10\.244\.\d+\.\d+", "POD-IP", text).replace(node.address, "NODE-IP")
    text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UID", text)
    return re.sub(rf"(?<=[-=]){node.name}(?![a-z])", "NODE", text)


def warning(name, node, reason):
    path = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={name}-{node.name},reason={reason}"

    def messages():  # A busy kubelet first says that its cache is late.
        return [event["message"] for event in api.call("GET", path)["items"] if "timed out" not in event["message"]]

    return wait_for(f"{reason} of {name} on {node.name}", messages)[0]


def folder_of(obj):
    return berth.folder / "agent/pods" / obj["metadata"]["uid"]


def traces_of(obj):
    uid = obj["metadata"]["uid"]
    places = [*(berth.folder / "agent/pods").iterdir(), *berth.logs.iterdir()]
    places += [group for root, _, _ in isolation.hierarchies() for group in root.glob("berth/kubepods/*/pod*")]
    mounted = Path("/proc/self/mounts").read_text().splitlines()
    return [str(place) for place in [*places, *mounted] if uid in str(place)]


@needs("etcd", "openssl", "kube-apiserver", "kubelet", "containerd", "busybox")
@unittest.skipUnless(IS_ISOLATED, "needs root")
class Containers(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        start_cluster(cls.enterClassContext(contextlib.ExitStack()))

    def test_a_container_is_given_what_the_kubelet_gives_it(self):
        for name in REPORTING:
            with self.subTest(name):
                theirs, ours = (on_any_node("\n".join(output(name, n, "REPORTED")), n) for n in (kubelet, berth))
                self.assertIn("KUBERNETES_SERVICE_HOST=10.96.0.1", theirs)
                self.assertEqual(theirs, ours)

    def test_a_misconfigured_container_waits_with_the_kubelets_words(self):
        def complaints(node):
            statuses = stored("broken", node)["status"].get("containerStatuses", [])
            waiting = {status["name"]: status["state"].get("waiting", {}) for status in statuses}
            if {state.get("reason") for state in waiting.values()} != {"CreateContainerConfigError"}:
                return None
            return {name: on_any_node(state["message"], node) for name, state in waiting.items()}

        theirs = wait_for("the kubelet's complaints", lambda: complaints(kubelet))
        theirs["link"] += ": a link in out leads out of the volume"
        self.assertEqual(theirs, wait_for("berth's complaints", lambda: complaints(berth)))

    def test_a_volume_that_cannot_be_made_gets_the_kubelets_event(self):
        for name in UNMOUNTABLE:
            with self.subTest(name):
                self.assertEqual(warning(name, kubelet, "FailedMount"), warning(name, berth, "FailedMount"))
                self.assertEqual(stored(name, berth)["status"]["phase"], "Pending")

    def test_what_cannot_be_honoured_fails_the_pod(self):
        unsafe = {"securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]}}
        for node in (kubelet, berth):
            api.create(pod("sysctl", node, **unsafe))
        api.create(pod("nfs", berth, volumes=volumes(v={"nfs": {"server": "nfs.test", "path": "/"}})))

        def verdict(name, node):
            status = wait_for(name, lambda: (s := stored(name, node)["status"])["phase"] == "Failed" and s)
            return status["reason"], status["message"]

        self.assertEqual(verdict("sysctl", kubelet), verdict("sysctl", berth))
        self.assertIn("spec.volumes[0].nfs cannot be honoured", verdict("nfs", berth)[1])

    def test_volumes_follow_their_sources_through_a_restart_and_leave_nothing(self):
        script = "while :; do echo $(cat /v/all/* /v/first); sleep 0.2; done"
        sources = [
            {"secret": {"name": "late"}},
            {"downwardAPI": {"items": [{"path": "z", **field("metadata.labels['app']")}]}},
            {"serviceAccountToken": {"path": ".token", "audience": "vault"}},
        ]
        container = {
            "volumeMounts": mounts("all", first={"name": "all", "subPath": "a"}),
            "resources": {"requests": {"cpu": "10m"}},
        }
        live = api.create(
            pod("live", berth, script, container, volumes=volumes(all={"projected": {"sources": sources}}))
        )
        self.assertIn('secret "late" not found', warning("live", berth, "FailedMount"))
        secret = api.create(make("v1", "Secret", "late", stringData={"a": "one ", "b": "two "}))
        output("live", berth, "one two aone")

        token = (folder_of(live) / "volumes/kubernetes.io~projected/all/.token").read_text()
        review = make("authentication.k8s.io/v1", "TokenReview", "r", spec={"token": token, "audiences": ["vault"]})
        user = api.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review)["status"]["user"]
        self.assertEqual(user["extra"]["authentication.kubernetes.io/pod-uid"], [live["metadata"]["uid"]])

        stop_berth()
        start_berth()
        api.call("PATCH", location(secret), {"data": {"a": encoded(b"new "), "b": None}})
        api.call("PATCH", location(live), {"metadata": {"labels": {"app": "b"}}})
        output("live", berth, "new bone")  # A subPath keeps what it first had.

        self.assertGreaterEqual(len(traces_of(live)), 5)
        stray = subprocess.Popen(["sleep", "9999"])  # As a runtime that crashed may leave one.
        group = next(
            Path(trace) for trace in traces_of(live) if Path(trace, "cgroup.procs").exists() and "cpuset" not in trace
        )
        (group / "stray").mkdir()
        (group / "stray/cgroup.procs").write_text(str(stray.pid))
        stop_berth()
        api.remove(live)
        start_berth()
        wait_for("the pod's traces to go", lambda: not traces_of(live))
        self.assertEqual(stray.wait(), -signal.SIGKILL)
        wait_for("the trash to be emptied", lambda: not list(berth.folder.glob("agent/pods/.trash*")))

    def test_a_mount_of_the_nodes_outlives_a_pod_that_saw_it(self):
        Path("/run/disks/all/late").mkdir(parents=True)
        container = {
            "volumeMounts": mounts(disks={"subPath": "all", "mountPropagation": "HostToContainer"}),
            "ports": [{"containerPort": 80, "hostPort": 8080}],
        }
        script = "httpd -h /v/disks; echo serving; sleep 9999"
        server = api.create(
            pod("server", berth, script, container, volumes=volumes(disks={"hostPath": {"path": "/run/disks"}}))
        )
        output("server", berth, "serving")
        isolation.run("mount", "-t", "tmpfs", "tmpfs", "/run/disks/all/late")
        Path("/run/disks/all/late/file").write_text("kept")
        with contextlib.closing(http.client.HTTPConnection(berth.address, 8080)) as connection:
            connection.request("GET", "/late/file")
            self.assertEqual(connection.getresponse().read(), b"kept")
        api.remove(server)
        wait_for("the pod's traces to go", lambda: not traces_of(server))
        self.assertEqual(Path("/run/disks/all/late/file").read_text(), "kept")

    def test_a_claim_keeps_its_data_from_pod_to_pod_until_it_is_deleted(self):
        flags = [f"--kubeconfig={plane.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        controllers = plane.spawn("controllers", [BERTH, "controllers", *flags])
        self.addCleanup(plane.stop, controllers)
        terms = {"provisioner": "berth/simulated", "volumeBindingMode": "WaitForFirstConsumer"}
        api.create(make("storage.k8s.io/v1", "StorageClass", "standard", **terms))
        wish = {
            "storageClassName": "standard",
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Mi"}},
        }
        chosen = {"annotations": {"volume.kubernetes.io/selected-node": berth.name}}
        claim = api.create(make("v1", "PersistentVolumeClaim", "data", chosen, spec=wish))
        script = "umask 077; echo $(id -u) >> /v/data/users; cat /v/data/users; echo end"
        for user, expected in ((1000, ["1000", "end"]), (1001, ["1000", "1001", "end"])):
            spec = {
                "volumes": volumes(data={"persistentVolumeClaim": {"claimName": "data"}}),
                "securityContext": {"runAsUser": user, "fsGroup": user},
            }
            writer = api.create(pod(f"user{user}", berth, script, {"volumeMounts": mounts("data")}, **spec))
            self.assertEqual(output(f"user{user}", berth, "end"), expected)
            api.remove(writer)
        kept = berth.folder / "agent/volumes"
        self.assertEqual(os.listdir(kept), [f"pvc-{claim['metadata']['uid']}"])
        api.call("DELETE", location(claim))
        wait_for("the volume to go", lambda: not api.call("GET", "/api/v1/persistentvolumes")["items"])
        wait_for("its folder to go", lambda: not os.listdir(kept))
