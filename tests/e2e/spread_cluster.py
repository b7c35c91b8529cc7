"""Three members of etcd, two `berth up` and three joined agents with containerd, each on a host of its own."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
from pathlib import Path

from support import BERTH

import images
from berth_cluster import mutual_tls
from berth_process import SANITIZER_SETTINGS
from etcd_cluster import Etcd, Member
from hosts import Network
from kube import ApiError, ControlPlane, program, wait_for
from real_node import CONTAINERD_CONFIG

UNANSWERED = (OSError, http.client.HTTPException)
SERVER_FLAGS = [
    "--bind-address=0.0.0.0",
    "--simulated-nodes=0",
    "--etcd-healthcheck-timeout=1s",
    "--leader-elect-lease-duration=5s",
    "--leader-elect-renew-deadline=4s",
    "--leader-elect-retry-period=500ms",
    "--node-monitor-grace-period=6s",
    "--node-eviction-rate=10",
]


class Server:
    def __init__(self, cluster, host):
        self.cluster, self.host, self.data = cluster, host, cluster.dir / host.name
        self.url = f"https://{host.address}:6443"

    def start(self):
        members = ",".join(member.url for member in self.cluster.members_in_order)
        argv = [BERTH, "up", f"--data-dir={self.data}", f"--etcd-servers={members}", *SERVER_FLAGS]
        self.process = self.cluster.spawn(self.host.name, [*self.host.launcher, *argv])

    def log(self):
        return (self.cluster.dir / f"{self.host.name}.log").read_text()

    def wait_until_ready(self):
        self.cluster.wait_for(f"{self.host.name} to be ready", lambda: "Ready at" in self.log())

    def is_leading(self):
        turns = [line for line in self.log().splitlines() if "lease=kube-controller-manager" in line]
        turns = [line for line in turns if "won the lease" in line or "lost the lease" in line]
        return bool(turns) and "won" in turns[-1]


class Machine:
    def __init__(self, cluster, host):
        self.cluster, self.host, self.name, self.folder = cluster, host, host.name, Path("/run/nodes", host.name)
        self.socket = self.folder / "containerd.sock"
        (self.folder / "cni").mkdir(parents=True)
        config = self.folder / "containerd.toml"
        config.write_text(CONTAINERD_CONFIG.format(folder=self.folder, pause=images.PAUSE))
        cluster.spawn(f"{self.name}-containerd", [*host.launcher, program("containerd"), f"--config={config}"])

    def is_listening(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def ctr(self, *args):
        argv = [program("ctr"), f"--address={self.socket}", "--namespace=k8s.io", *args]
        return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout

    def join(self, archive, servers, token):
        self.cluster.wait_for("containerd", self.is_listening)
        self.ctr("images", "import", archive)
        flags = {
            "server": ",".join(server.url for server in servers),
            "token": token,
            "hostname-override": self.name,
            "container-runtime-endpoint": f"unix://{self.socket}",
            "root-dir": self.folder / "agent",
            "pod-logs-dir": self.folder / "logs",
            "cgroup-root": f"/{self.name}",
            "resolv-conf": "",
            "eviction-hard": "memory.available<10Mi",
            "image-gc-high-threshold": 100,
            "node-heartbeat-period": "1s",
        }
        argv = [BERTH, "agent", *(f"--{name}={value}" for name, value in flags.items())]
        self.process = self.cluster.spawn(self.name, [*self.host.launcher, *argv])

    def process_of(self, pod):
        """The folder in /proc of its first container."""
        container = pod["status"]["containerStatuses"][0]["containerID"].partition("://")[2]
        pids = dict(line.split()[:2] for line in self.ctr("tasks", "list").splitlines())
        return Path("/proc", pids[container])


class Caller:
    """A client that turns to the other server after each failure. Not for sharing between threads."""

    def __init__(self, cluster, first=0, timeout=4):
        self.servers, self.index, self.timeout, self.tls = cluster.servers, first - 1, timeout, cluster.tls
        self.connection = None
        self.turn()

    def turn(self):
        self.close()
        self.index = (self.index + 1) % len(self.servers)
        address = self.servers[self.index].host.address
        self.connection = http.client.HTTPSConnection(address, 6443, context=self.tls, timeout=self.timeout)

    def close(self):
        if self.connection:
            self.connection.close()

    def send(self, method, path, body=None):
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self.connection.request(method, path, body and json.dumps(body), {"Content-Type": content})
        return self.connection.getresponse()

    def attempt(self, method, path, body=None):
        """The status and the answer. The status is None if there was no answer."""
        try:
            response = self.send(method, path, body)
            status, answer = response.status, json.load(response)
        except UNANSWERED:
            status, answer = None, None
        if not status or status >= 500:
            self.turn()
        return status, answer

    def call(self, method, path, body=None):
        """Repeats it until a server has judged it. What was created by an earlier try gives an empty answer."""

        def judged():
            status, answer = self.attempt(method, path, body)
            return status and status < 500 and (status, answer)

        status, answer = wait_for(f"an answer to {method} {path}", judged)
        if status >= 300 and answer["reason"] != "AlreadyExists":
            raise ApiError(status, answer["message"])
        return answer if status < 300 else {}


class SpreadCluster(ControlPlane):
    def _start(self):
        os.environ.update(SANITIZER_SETTINGS)
        self.stack, network = contextlib.ExitStack(), Network()
        hosts = [network.add(f"etcd{n}") for n in (1, 2, 3)]
        self.host_of = {Member(host.address, host.launcher): host for host in hosts}
        self.etcd = self.stack.enter_context(Etcd(list(self.host_of)))
        self.machines = {name: Machine(self, network.add(name)) for name in ("n1", "n2", "n3")}
        self.servers = [Server(self, network.add(f"server{n}")) for n in (1, 2)]
        archive = images.write_archive(self.dir / "images.tar", images.pause(), images.busybox())

        # A server uses the first member until it fails, so the faults can be aimed at the one in use.
        leader = self.etcd.leader()
        self.members_in_order = sorted(self.etcd.members, key=lambda member: member is not leader)
        for server in self.servers:
            server.start()
        for server in self.servers:
            server.wait_until_ready()
        self.tls = mutual_tls(self.servers[0].data, self.dir)
        self.api = self.stack.enter_context(contextlib.closing(Caller(self)))
        making = [*self.servers[0].host.launcher, BERTH, "token", "create", f"--data-dir={self.servers[0].data}"]
        token = subprocess.run(making, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
        for n, machine in enumerate(self.machines.values()):
            machine.join(archive, self.servers[:: -1 if n % 2 else 1], token)
        self.wait_for_nodes("True")

    def __exit__(self, *details):
        with self.stack:
            super().__exit__(*details)

    def stop_cleanly(self):
        """A crash, or a leak under the sanitizers, is raised."""
        for group in (self.machines.values(), self.servers):
            for part in group:
                part.process.terminate()
            if any(part.process.wait() != 0 for part in group):
                raise AssertionError(f"berth did not end cleanly:\n{self.logs()}")

    def logs(self):
        paths = [path for path in sorted(self.dir.glob("*.log")) if "containerd" not in path.name]
        return "\n".join(f"--- {path.name}\n{path.read_text()[-3000:]}" for path in paths)

    def wait_for(self, what, look):
        try:
            return wait_for(what, lambda: self.check_running() or look())
        except TimeoutError as error:
            raise AssertionError(f"{error}\n{self.logs()}") from None

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.api.call("GET", "/api/v1/nodes")["items"]}

    def wait_for_nodes(self, status):
        def readiness():
            conditions = [each for node in self.nodes().values() for each in node["status"].get("conditions", [])]
            return [each["status"] for each in conditions if each["type"] == "Ready"]

        self.wait_for(f"every node's Ready to be {status}", lambda: readiness() == [status] * 3)

    def leading_server(self):
        return self.wait_for("a leader", lambda: next(filter(Server.is_leading, self.servers), None))
