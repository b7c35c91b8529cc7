"""A real Kubernetes control plane on loopback, and a small client for it.

Needs etcd on PATH (Debian: etcd-server) and Kubernetes 1.34.3 (conda-forge: kubernetes-server,
kubernetes-client) in $KUBE_BIN or on PATH.
"""

from __future__ import annotations

import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

Object = dict[str, Any]

TOKEN = "local-test-token"
NAMESPACED = {"Pod", "Service", "ReplicaSet", "PodDisruptionBudget", "PersistentVolumeClaim"}
STATUS_SET_APART = {"Pod", "PodDisruptionBudget", "PersistentVolumeClaim", "PersistentVolume"}


def find_program(name: str) -> str | None:
    return shutil.which(name, path=os.environ.get("KUBE_BIN")) or shutil.which(name)


def program(name: str) -> str:
    found = find_program(name)
    if not found:
        raise SystemExit(f"{name} not found: install it and set KUBE_BIN (see docs/testing.md)")
    return found


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def collection(obj: Object) -> str:
    version, kind = obj["apiVersion"], obj["kind"]
    path = f"/apis/{version}" if "/" in version else f"/api/{version}"
    if kind in NAMESPACED:
        path += "/namespaces/" + obj["metadata"].get("namespace", "default")
    return f"{path}/{kind.lower()}{'es' if kind.endswith('s') else 's'}"


def location(obj: Object) -> str:
    return f"{collection(obj)}/{obj['metadata']['name']}"


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"{status}: {body[:600]}")
        self.status = status


class Client:
    """One keep-alive connection. Not for sharing between threads."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPSConnection(
            "127.0.0.1", port, context=ssl._create_unverified_context(), timeout=120)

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
        return json.loads(text)

    def create(self, obj: Object) -> None:
        """Creates an object with the status and the deletion mark that it carries."""
        metadata = {k: v for k, v in obj["metadata"].items() if k != "deletionTimestamp"}
        self.call("POST", collection(obj) + "?fieldValidation=Strict", {**obj, "metadata": metadata})
        if obj["kind"] in STATUS_SET_APART and "status" in obj:
            self.call("PATCH", location(obj) + "/status", {"status": obj["status"]})
        if "deletionTimestamp" in obj["metadata"]:
            self.call("DELETE", location(obj), {"gracePeriodSeconds": 3600})

    def remove(self, obj: Object) -> None:
        try:
            self.call("DELETE", location(obj), {"gracePeriodSeconds": 0})
        except ApiError as error:
            if error.status != 404:
                raise


class ControlPlane:
    """etcd and kube-apiserver for the length of a `with` block."""

    def __enter__(self) -> ControlPlane:
        self.dir = Path(tempfile.mkdtemp(prefix="kube-", dir="/dev/shm"))
        self.port = free_port()
        self.kubeconfig = self.dir / "kubeconfig"
        self.children: list[subprocess.Popen[bytes]] = []
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for child in reversed(self.children):
            child.kill()
            child.wait()
        shutil.rmtree(self.dir)

    def spawn(self, name: str, argv: list[str]) -> subprocess.Popen[bytes]:
        with open(self.dir / f"{name}.log", "wb") as log:
            child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.children.append(child)
        return child

    def scheduler_config(self, settings: Object) -> Path:
        path = self.dir / "scheduler.json"
        path.write_text(json.dumps({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 10000, "burst": 10000},
            **settings}))
        return path

    def _start(self) -> None:
        store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        key, tokens = self.dir / "sa.key", self.dir / "tokens.csv"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        tokens.write_text(f'{TOKEN},admin,admin,"system:masters"\n')
        self.kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "local",
            "clusters": [{"name": "local", "cluster": {
                "server": f"https://127.0.0.1:{self.port}", "insecure-skip-tls-verify": True}}],
            "users": [{"name": "local", "user": {"token": TOKEN}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}]}))
        self.spawn("etcd", [
            program("etcd"), f"--data-dir={self.dir}/etcd", "--quota-backend-bytes=8000000000",
            f"--listen-client-urls={store}", f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}"])
        self.spawn("apiserver", [
            program("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={self.port}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", f"--cert-dir={self.dir}/certs",
            f"--token-auth-file={tokens}", "--authorization-mode=RBAC", "--allow-privileged",
            f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,"
            "StorageObjectInUseProtection"])
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                if Client(self.port).send("GET", "/readyz").status == 200:
                    return
            except OSError:
                pass
            time.sleep(0.1)
        raise SystemExit("kube-apiserver did not start:\n"
                         + (self.dir / "apiserver.log").read_text()[-2000:])
