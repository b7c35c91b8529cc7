"""`berth up --nodes`, for the modules that run in isolation."""

import contextlib
import subprocess
import unittest
from pathlib import Path

from support import BERTH, berth, needs

import images
import isolation
from berth_cluster import BerthUp
from berth_process import Crash
from kube import Client, make, wait_for
from settled import holds

GATEWAY = "10.200.0.1"  # Of the first cluster on a machine.
PODS = "/api/v1/namespaces/default/pods"
IDLE = "trap 'exit 0' TERM; sleep 9999 & wait"

IS_ISOLATED = isolation.isolate()
if IS_ISOLATED:  # So that the nodes ask no name server but a test's own.
    Path("/run/resolv.conf").write_text(f"nameserver {GATEWAY}\n")
    isolation.run("mount", "--bind", "/run/resolv.conf", "/etc/resolv.conf")


def needs_real_nodes(case):
    has_programs = needs("kubectl", "containerd", "runc", "nft", "iptables", "busybox", "nginx")
    return unittest.skipUnless(IS_ISOLATED, "needs root")(has_programs(case))


def container(script=IDLE, **fields):
    return {"name": "c", "image": images.BUSYBOX, "command": ["sh", "-c", script], **fields}


def pod(name, script=IDLE, labels=None, spec=None, **fields):
    metadata = {"namespace": "default", "labels": labels or {}}
    return make("v1", "Pod", name, metadata, spec={"containers": [container(script, **fields)], **(spec or {})})


def service(name, **spec):
    return make("v1", "Service", name, {"namespace": "default"}, spec=spec)


def workload(kind, name, pod_spec, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec}
    selector = {} if kind == "Job" else {"selector": {"matchLabels": {"app": name}}}
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return make(version, kind, name, {"namespace": "default"}, spec={**selector, "template": template, **spec})


class RealCluster(BerthUp):
    def __init__(self, *flags, data=None):
        super().__init__(BERTH, *flags, data=data)

    def __exit__(self, *details):
        try:
            if self.children:
                self.terminate()
            for log in self.data.glob("nodes/*/agent.log"):
                if "Sanitizer" in (text := log.read_text()) or "runtime error" in text:
                    raise Crash(text[-6000:])
        finally:
            super().__exit__(*details)

    def call(self, method, path, body=None):
        with contextlib.closing(Client(self.port)) as api:
            return api.call(method, path, body)

    def create(self, *objects):
        with contextlib.closing(Client(self.port)) as api:
            return [api.create(obj) for obj in objects]

    def load(self, *built):
        loading = berth("image", "load", "--data-dir", self.data, images.write_archive(self.dir / "all.tar", *built))
        assert loading.returncode == 0, loading.stderr

    def await_pod(self, name, is_so=lambda found: holds(found, "Ready")):
        def look():
            found = self.call("GET", f"{PODS}?fieldSelector=metadata.name={name}")["items"]
            return found[0] if found and is_so(found[0]) else None

        return wait_for(f"pod {name}", look)

    def run_in(self, name, script):
        return self.kubectl("exec", name, "--", "sh", "-c", f"({script}) 2>&1; true")

    def node_address(self, node):
        addresses = self.call("GET", f"/api/v1/nodes/{node}")["status"]["addresses"]
        return next(entry["address"] for entry in addresses if entry["type"] == "InternalIP")

    def processes(self, *words):
        """The ids of those that descend from this cluster, and whose command starts with a program and words."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (folder / "cmdline").read_text().split("\0")
                command[0] = Path(command[0]).name
                if command[: len(words)] == list(words) and self._is_ancestor_of(folder.name):
                    found.append(int(folder.name))
        return sorted(found)

    def _is_ancestor_of(self, process):
        while process not in ("0", str(self.apiserver.pid)):
            process = Path("/proc", process, "stat").read_text().rpartition(")")[2].split()[1]
        return process != "0"

    def on_node(self, node, *argv):
        agent = self.processes("berth", "agent", f"--hostname-override={node}")[0]
        command = ["nsenter", f"--net=/proc/{agent}/ns/net", *argv]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
