"""One node with real containers, for a control plane: its own containerd, and on that the kubelet or `berth agent`.

Use it in isolation only (isolation.py). A kubelet stops every container and removes every log that it does not know,
so each node has a runtime and folders of its own.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import images
from berth_process import SANITIZER_SETTINGS
from isolation import MARK, hierarchies, run
from kube import ApiError, Client, ControlPlane, Object, program, wait_for

CLUSTER_DNS = "10.96.0.10"

CONTAINERD_CONFIG = """version = 2
root = "{folder}/root"
state = "{folder}/state"
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "{folder}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
stream_server_address = "127.0.0.1"
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "{folder}/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
"""


class Node:
    """The plane ends its processes. Each node of a test has another number, which gives it its addresses."""

    def __init__(self, plane: ControlPlane, name: str, number: int = 0) -> None:
        assert MARK in os.environ, "a node changes the network, so it needs isolation"
        self.plane, self.name, self.folder = plane, name, Path("/run/nodes", name)
        self.socket, self.logs = self.folder / "containerd.sock", self.folder / "logs"
        self.subnet, self.address, self.port = f"10.244.{number}.0/24", f"10.200.{number}.1", 10250 + number
        self.credentials = [f"--kubeconfig={plane.kubeconfig}"]  # Or the flags with which it joins.
        self.logs.mkdir(parents=True)
        run("ip", "link", "add", f"node{number}", "up", "type", "bridge")
        run("ip", "address", "add", f"{self.address}/24", "dev", f"node{number}")
        self._write_network(f"pods{number}")
        config = self.folder / "containerd.toml"
        config.write_text(CONTAINERD_CONFIG.format(folder=self.folder, pause=images.PAUSE))
        self.start_containerd()
        self.load(images.pause(), images.busybox())

    def _write_network(self, bridge: str) -> None:
        addresses = {
            "type": "host-local",
            "dataDir": f"{self.folder}/ipam",
            "ranges": [[{"subnet": self.subnet}]],
            "routes": [{"dst": "0.0.0.0/0"}],
        }
        plugins = [
            {"type": "bridge", "bridge": bridge, "isGateway": True, "ipam": addresses},
            {"type": "portmap", "capabilities": {"portMappings": True}},
        ]
        (self.folder / "cni").mkdir()
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": plugins}
        (self.folder / "cni/10-pods.conflist").write_text(json.dumps(network))

    def start_containerd(self) -> None:
        argv = [program("containerd"), f"--config={self.folder}/containerd.toml"]
        self.containerd = self.plane.spawn(f"{self.name}-containerd", argv)
        wait_for("containerd", self._is_listening)

    def _is_listening(self) -> bool:
        self.plane.check_running()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def ctr(self, *args: str | Path) -> str:
        argv = [program("ctr"), f"--address={self.socket}", "--namespace=k8s.io", *args]
        return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout

    def load(self, *built: images.Image) -> None:
        self.ctr("images", "import", images.write_archive(self.folder / "images.tar", *built))

    def start_agent(self, berth: str, *flags: str | Path) -> None:
        """Also after plane.stop(node.agent)."""
        argv = [berth, "agent", *self._common_flags(), f"--container-runtime-endpoint=unix://{self.socket}"]
        argv += [f"--port={self.port}", f"--pod-logs-dir={self.logs}", f"--cgroup-root=/{self.name}"]
        argv += [f"--cluster-dns={CLUSTER_DNS}", "--resolv-conf=", "--eviction-hard=memory.available<100Mi"]
        argv += ["--image-gc-high-threshold=100", *map(str, flags)]
        os.environ.update(SANITIZER_SETTINGS)
        self.agent = self.plane.spawn(self.name, argv)
        self.wait_until_ready()

    def start_kubelet(self, **settings: object) -> None:
        """settings are those of a KubeletConfiguration."""
        for root, _, _ in hierarchies():
            (root / self.name).mkdir(exist_ok=True)
            for setting in ("cpuset.cpus", "cpuset.mems"):
                if (root / setting).exists():
                    (root / self.name / setting).write_text((root / setting).read_text())
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{self.socket}",
            "address": self.address,
            "port": self.port,
            "healthzPort": 0,
            "podLogsDir": str(self.logs),
            "volumePluginDir": f"{self.folder}/plugins",
            "cgroupDriver": "cgroupfs",
            "cgroupRoot": f"/{self.name}",
            "clusterDNS": [CLUSTER_DNS],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "oomScoreAdj": 0,
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "100Mi"},
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
        }
        (self.folder / "kubelet.json").write_text(json.dumps(config | settings))
        own = [f"--config={self.folder}/kubelet.json", f"--cert-dir={self.folder}/pki"]
        self.agent = self.plane.spawn(self.name, [program("kubelet"), *self._common_flags(), *own])
        self.wait_until_ready()

    def _common_flags(self) -> list[str]:
        return [
            *self.credentials,
            f"--hostname-override={self.name}",
            f"--node-ip={self.address}",
            f"--root-dir={self.folder}/agent",
        ]

    def wait_until_ready(self) -> Object:
        with closing(Client(self.plane.port)) as api:

            def ready_node() -> Object | None:
                self.plane.check_running()
                try:
                    node = api.call("GET", f"/api/v1/nodes/{self.name}")
                except ApiError:
                    return None
                conditions = {c["type"]: c["status"] for c in node["status"].get("conditions", [])}
                return node if conditions.get("Ready") == "True" else None

            return wait_for(f"node {self.name} to be Ready", ready_node)
