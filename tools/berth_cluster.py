"""`berth server` and `berth up` on loopback, with the face of kube.ControlPlane."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import ssl
import subprocess
from pathlib import Path

from berth_process import SANITIZER_SETTINGS, Crash
from kube import MUTUAL_TLS, PATIENCE_SECONDS, ControlPlane, wait_for


def mutual_tls(data: Path, scratch: Path) -> ssl.SSLContext:
    """Verifies the server, and shows the administrator's certificate."""
    fields = dict(re.findall(r"(client-\w+)-data: \"?([\w+/=]+)", (data / "kubeconfig").read_text()))
    pair = scratch / "administrator.pem"
    pair.write_bytes(base64.b64decode(fields["client-certificate"]) + base64.b64decode(fields["client-key"]))
    context = ssl.create_default_context(cafile=data / "ca.crt")
    context.load_cert_chain(pair)
    return context


class BerthServer(ControlPlane):
    """For the length of a `with` block. Client(port), kubectl and spawn work as on a real control plane.

    It must end cleanly: a crash, or a leak under the sanitizers, is raised on leaving the block.
    """

    command = "server"

    def __init__(self, berth: str, *flags: str | Path, data: Path | None = None) -> None:
        self.berth, self.flags, self.port, self.given_data = berth, [*map(str, flags)], 0, data

    def __exit__(self, *details: object) -> None:
        try:
            for child in [child for child in reversed(self.children) if child is not self.apiserver]:
                self.stop(child)
            if self.children:
                self.terminate()
        finally:
            MUTUAL_TLS.pop(self.port, None)
            super().__exit__(*details)

    def _start(self) -> None:
        self.data = self.given_data or self.dir / "data"
        self.kubeconfig, self.authority = self.data / "kubeconfig", self.data / "ca.crt"
        self.start_apiserver()

    def argv(self) -> list[str]:
        return [self.berth, self.command, f"--data-dir={self.data}", f"--port={self.port}", *self.flags]

    def start_apiserver(self) -> None:
        """Also after stop(plane.apiserver) or terminate(): it comes back on the same port, with the same data."""
        with open(self.dir / "berth.log", "wb") as log:
            self.apiserver = subprocess.Popen(
                self.argv(), stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | SANITIZER_SETTINGS
            )
        self.children.append(self.apiserver)
        self.port = wait_for("berth to be ready", self._announced_port)
        if self.port not in MUTUAL_TLS:
            MUTUAL_TLS[self.port] = self.credentials()

    def credentials(self) -> ssl.SSLContext:
        return mutual_tls(self.data, self.dir)

    def log(self) -> str:
        return (self.dir / "berth.log").read_text(errors="replace")

    def _announced_port(self) -> int | None:
        self.check_running()
        found = re.search(r"Ready at https://\S+:(\d+)\.", self.log())
        return int(found[1]) if found else None

    def terminate(self) -> None:
        self.apiserver.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.apiserver.wait(PATIENCE_SECONDS)
        self.stop(self.apiserver)
        if self.apiserver.returncode != 0:
            raise Crash(f"berth {self.command} ended with status {self.apiserver.returncode}:\n{self.log()[-6000:]}")


class BerthUp(BerthServer):
    command = "up"
