"""The members of an etcd cluster, for berth's store."""

from __future__ import annotations

import base64
import json
import subprocess
import tempfile
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from kube import PATIENCE_SECONDS, Object, free_ports, program, scratch_folder, wait_for


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


class Member:
    """launcher is what runs it on its host, such as `ip netns exec NAME`."""

    def __init__(self, address: str = "127.0.0.1", launcher: Sequence[str] = (), scheme: str = "http") -> None:
        self.port, peer_port = free_ports(2)
        self.name, self.launcher = f"member-{address}-{self.port}", launcher
        self.url, self.peer_url = f"{scheme}://{address}:{self.port}", f"http://{address}:{peer_port}"

    def start(self, folder: Path, flags: Sequence[str]) -> None:
        self.log = folder / f"{self.name}.log"
        argv = [
            *self.launcher,
            program("etcd"),
            f"--name={self.name}",
            f"--data-dir={folder / self.name}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={self.peer_url}",
            f"--initial-advertise-peer-urls={self.peer_url}",
            *flags,
        ]
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def call(self, method: str, **request: Any) -> Object:
        """Through etcd's JSON gateway. method is such as kv/range."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.url}/v3/{method}", json.dumps(request).encode(), PATIENCE_SECONDS) as answer:
            result: Object = json.load(answer)
        return result

    def is_leader(self) -> bool:
        status = self.call("maintenance/status")
        return bool(status.get("leader") == status["header"]["member_id"])

    def is_serving(self) -> bool:
        try:
            return bool(self.call("kv/range", key=encoded("none")))
        except OSError:
            return False


class Etcd:
    """For the length of a `with` block."""

    def __init__(self, members: Sequence[Member] = (), *flags: str) -> None:
        self.members = list(members) or [Member()]
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.members)
        alone = ["--heartbeat-interval=20", "--election-timeout=100"] if len(self.members) == 1 else []
        self.flags = [f"--initial-cluster={peers}", *alone, *flags]
        self.flag = "--etcd-servers=" + ",".join(member.url for member in self.members)

    def __enter__(self) -> Self:
        self.folder = tempfile.TemporaryDirectory(dir=scratch_folder())
        for member in self.members:
            self.start(member)
        return self

    def __exit__(self, *_: object) -> None:
        for member in self.members:
            member.kill()
        self.folder.cleanup()

    def start(self, member: Member) -> None:
        """Also after member.kill(), with the data that it had."""
        member.start(Path(self.folder.name), self.flags)

    def wait_until_whole(self) -> None:
        for member in self.members:
            wait_for(f"{member.name} to serve", member.is_serving)

    def leader(self) -> Member:
        self.wait_until_whole()
        return wait_for("a leader of etcd", lambda: [m for m in self.members if m.is_leader()])[0]
