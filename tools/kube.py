"""A real Kubernetes control plane on loopback, and a small client for it.

Needs etcd on PATH (Debian: etcd-server) and Kubernetes 1.34.3 (conda-forge: kubernetes-server,
kubernetes-client) in $KUBE_BIN or on PATH.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

Object = dict[str, Any]
T = TypeVar("T")

TOKEN = "local-test-token"
PATIENCE_SECONDS = 180
LOOPBACK_NAME = "subjectAltName=IP:127.0.0.1"
SERVER_NAMES = f"{LOOPBACK_NAME},IP:10.96.0.1,DNS:localhost,DNS:kubernetes,DNS:kubernetes.default.svc"
NAMESPACED = {
    "ServiceAccount",
    "ConfigMap",
    "Secret",
    "Pod",
    "Service",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "Deployment",
    "Job",
    "EndpointSlice",
    "PodDisruptionBudget",
    "PersistentVolumeClaim",
    "CSIStorageCapacity",
}
MUTUAL_TLS: dict[int, ssl.SSLContext] = {}  # By port: the servers that take a client certificate, and no token.
STATUS_SET_APART = {"Pod", "PodDisruptionBudget", "PersistentVolumeClaim", "PersistentVolume"}


def find_program(name: str) -> str | None:
    return shutil.which(name, path=os.environ.get("KUBE_BIN")) or shutil.which(name)


def program(name: str) -> str:
    found = find_program(name)
    if not found:
        raise SystemExit(f"{name} not found: install it and set KUBE_BIN (see docs/testing.md)")
    return found


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.002
    while time.monotonic() < deadline:
        if found := look():
            return found
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    raise TimeoutError(f"gave up waiting for {what}")


def free_ports(count: int) -> list[int]:
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def make(version: str, kind: str, name: str, meta: Object | None = None, **fields: Any) -> Object:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(meta or {})}, **fields}


def as_list(objects: list[Object]) -> str:
    return json.dumps({"apiVersion": "v1", "items": objects, "kind": "List"}, separators=(",", ":"))


def as_scheduler_config(settings: Object | None) -> str:
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return json.dumps(header | (settings or {}))


def is_pending(obj: Object) -> bool:
    return obj["kind"] == "Pod" and "nodeName" not in obj["spec"]


def full_name(obj: Object) -> str:
    return f"{obj['metadata'].get('namespace', 'default')}/{obj['metadata']['name']}"


def collection(obj: Object) -> str:
    version, kind = obj["apiVersion"], obj["kind"]
    path = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if kind in NAMESPACED:
        path += "/namespaces/" + obj["metadata"].get("namespace", "default")
    singular = kind.lower()
    if singular.endswith("y"):
        return f"{path}/{singular[:-1]}ies"
    return f"{path}/{singular}{'es' if singular.endswith('s') else 's'}"


def location(obj: Object) -> str:
    return f"{collection(obj)}/{obj['metadata']['name']}"


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"{status}: {body[:600]}")
        self.status = status


def unverified() -> ssl.SSLContext:
    """Shows no certificate, and checks none: the server is on loopback, and may have signed its own."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


class Client:
    """One keep-alive connection. Not for sharing between threads."""

    def __init__(self, port: int, context: ssl.SSLContext | None = None) -> None:
        context = context or MUTUAL_TLS.get(port) or unverified()
        self.connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=PATIENCE_SECONDS)
        self.uids: dict[str, str] = {}  # From the uid that an object was written with to the one that it was given.
        self.written: set[str] = set()  # The collections that changed since wait_for_caches.

    def close(self) -> None:
        self.connection.close()

    def send(self, method: str, path: str, body: Any = None) -> http.client.HTTPResponse:
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": content}
        self.connection.request(method, path, None if body is None else json.dumps(body), headers)
        return self.connection.getresponse()

    def call(self, method: str, path: str, body: Any = None) -> Object:
        response = self.send(method, path, body)
        text = response.read().decode()
        if response.status >= 300:
            raise ApiError(response.status, text)
        answer: Object = json.loads(text)
        return answer

    def _post(self, obj: Object) -> Object | None:
        try:
            return self.call("POST", collection(obj) + "?fieldValidation=Strict", obj)
        except ApiError as error:
            if "no PriorityClass with name" in str(error):  # Admission reads a cache, which lags.
                return None
            raise

    def create(self, obj: Object) -> Object:
        """Creates an object with the status and the deletion mark that it carries, and returns it as stored."""
        written = obj["metadata"]
        metadata = {k: v for k, v in written.items() if k not in ("deletionTimestamp", "uid")}
        if owners := written.get("ownerReferences"):
            metadata["ownerReferences"] = [{**o, "uid": self.uids.get(o["uid"], o["uid"])} for o in owners]
        stored = wait_for(f"the classes of {location(obj)}", lambda: self._post({**obj, "metadata": metadata}))
        self.written.add(collection(obj))
        if "uid" in written:
            self.uids[written["uid"]] = stored["metadata"]["uid"]
        if obj["kind"] in STATUS_SET_APART and "status" in obj:
            stored = self.call("PATCH", location(obj) + "/status", {"status": obj["status"]})
        if "deletionTimestamp" in written:
            stored = self.call("DELETE", location(obj), {"gracePeriodSeconds": 3600})
        return stored

    def wait_for_caches(self) -> None:
        """A component's first list comes from the API server's cache, which must show what was written here."""

        def versions(path: str) -> set[str]:
            return {item["metadata"]["resourceVersion"] for item in self.call("GET", path)["items"]}

        def are_current() -> bool:
            self.written = {path for path in self.written if versions(path + "?resourceVersion=0") != versions(path)}
            return not self.written

        wait_for("the API server's caches", are_current)

    def remove(self, obj: Object) -> None:
        self.written.add(collection(obj))
        try:
            if "finalizers" in obj["metadata"]:
                self.call("PATCH", location(obj), {"metadata": {"finalizers": None}})
            self.call("DELETE", location(obj), {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
        except ApiError as error:
            if error.status != 404:
                raise


def is_served(api: Client, path: str) -> bool:
    response = api.send("GET", path)
    response.read()
    return response.status == 200


def scratch_folder() -> str | None:
    """Memory where there is room, because etcd syncs every write. A container may have only 64 MiB of it."""
    return "/dev/shm" if os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 2**30 else None


def make_certificate(stem: Path, subject: str, *options: str) -> tuple[Path, Path]:
    """STEM.crt and STEM.key. It signs itself, unless the options of `openssl req` say otherwise."""
    certificate, key = Path(f"{stem}.crt"), Path(f"{stem}.key")
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    files = ["-subj", subject, "-out", str(certificate), "-keyout", str(key)]
    subprocess.run([*request, *files, *options], check=True, capture_output=True)
    return certificate, key


class ControlPlane:
    """etcd and kube-apiserver for the length of a `with` block."""

    disabled_admission = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"
    authorization_mode = "RBAC"
    issuer = "https://kubernetes.default.svc"
    apiserver_flags: tuple[str, ...] = ()
    parent_folder: Path | None = None  # Where its store and logs go, if not into memory.

    def __enter__(self) -> Self:
        self.dir = Path(tempfile.mkdtemp(prefix="kube-", dir=self.parent_folder or scratch_folder()))
        self.kubeconfig = self.dir / "kubeconfig"
        self.authority = self.dir / "apiserver.crt"  # Vouches for the API server, as 127.0.0.1.
        self.children: list[subprocess.Popen[bytes]] = []
        try:
            self._start()
        except BaseException as error:
            self.__exit__()
            if "address already in use" not in str(error):
                raise
            return self.__enter__()  # Another process took a port between our finding it free and our using it.
        return self

    def __exit__(self, *_: object) -> None:
        while self.children:
            self.stop(self.children[-1])
        shutil.rmtree(self.dir)

    def spawn(self, name: str, argv: list[str]) -> subprocess.Popen[bytes]:
        with open(self.dir / f"{name}.log", "wb") as log:
            child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.children.append(child)
        return child

    def stop(self, child: subprocess.Popen[bytes]) -> None:
        child.kill()
        child.wait()
        self.children.remove(child)

    def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        argv = [program("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/cache", *args]
        return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout

    def scheduler_config(self, settings: Object) -> Path:
        path = self.dir / "scheduler.json"
        path.write_text(
            as_scheduler_config(
                {
                    "leaderElection": {"leaderElect": False},
                    "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 10000, "burst": 10000},
                    **settings,
                }
            )
        )
        return path

    def write_kubeconfig(self, name: str, user: Object, cluster: Object | None = None) -> Path:
        """It verifies the API server's certificate, unless `cluster` says otherwise."""
        cluster = cluster or {}
        trust = {} if "insecure-skip-tls-verify" in cluster else {"certificate-authority": str(self.authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [
                {"name": "local", "cluster": {"server": f"https://127.0.0.1:{self.port}", **trust, **cluster}}
            ],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        }
        (self.dir / name).write_text(json.dumps(config))
        return self.dir / name

    def account_token(self, namespace: str, name: str) -> str:
        """For a service account that exists."""
        with contextlib.closing(Client(self.port)) as api:
            answer = api.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", {"spec": {}})
        return str(answer["status"]["token"])

    def client_certificate(self, user: str, *groups: str) -> tuple[Path, Path]:
        """A certificate that the API server believes, and its key."""
        subject = "".join(f"/O={group}" for group in groups) + f"/CN={user}"
        signer = ("-CA", f"{self.dir}/client-ca.crt", "-CAkey", f"{self.dir}/client-ca.key")
        return make_certificate(self.dir / "-".join(("user", user, *groups)), subject, *signer)

    def _start(self) -> None:
        self.port, *etcd_ports = free_ports(3)
        store, peer = (f"http://127.0.0.1:{port}" for port in etcd_ports)
        self.etcd_url = store
        # Left to itself the API server would make RSA keys, which take much of its start.
        certificate, key = make_certificate(self.dir / "apiserver", "/CN=apiserver", "-addext", SERVER_NAMES)
        tokens = self.dir / "tokens.csv"
        tokens.write_text(f'{TOKEN},admin,admin,"system:masters"\n')
        self.write_kubeconfig("kubeconfig", {"token": TOKEN}, {"insecure-skip-tls-verify": True})
        make_certificate(self.dir / "client-ca", "/CN=clients")
        self.spawn(
            "etcd",
            [
                program("etcd"),
                f"--data-dir={self.dir}/etcd",
                "--quota-backend-bytes=8000000000",
                f"--listen-client-urls={store}",
                f"--advertise-client-urls={store}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
            ],
        )
        self.apiserver_argv = [
            program("kube-apiserver"),
            f"--etcd-servers={store}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={tokens}",
            f"--authorization-mode={self.authorization_mode}",
            "--allow-privileged",
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={self.issuer}",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--disable-admission-plugins={self.disabled_admission}",
            f"--client-ca-file={self.dir}/client-ca.crt",
            *self.apiserver_flags,
        ]
        self.start_apiserver()

    def start_apiserver(self) -> None:
        """Also after stop(plane.apiserver): it comes back on the same port, with the same data and certificate."""
        self.apiserver = self.spawn("apiserver", self.apiserver_argv)
        wait_for("kube-apiserver", self._is_ready)

    def _is_ready(self) -> bool:
        self.check_running()
        with contextlib.suppress(OSError), contextlib.closing(Client(self.port)) as api:
            return all(is_served(api, path) for path in ("/readyz", "/api/v1/namespaces/default"))
        return False

    def check_running(self) -> None:
        if any(child.poll() is not None for child in self.children):
            logs = (f"--- {log.name}\n{log.read_text()[-1500:]}" for log in sorted(self.dir.glob("*.log")))
            raise RuntimeError("a part of the control plane has ended:\n" + "\n".join(logs))
