"""`berth scheduler`, or kube-scheduler, as a process beside a real control plane."""

import contextlib
import http.client
import os
import re
import ssl
import subprocess
import tempfile

from support import BERTH, ROOT

from berth_process import SANITIZER_SETTINGS
from kube import PATIENCE_SECONDS, ApiError, free_ports, program, wait_for

ACCOUNT = "system:serviceaccount:kube-system:berth-scheduler"
IN_PLACE = "--scheduler-name=default-scheduler"
# No stall of the machine costs this lease, and no test outlasts it: it changes hands only by being given up.
LONG_LEASE = (
    "--leader-elect-lease-duration=1h",
    "--leader-elect-renew-deadline=50m",
    "--leader-elect-retry-period=200ms",
)


def deploy(plane, *flavours):
    for flavour in flavours:
        plane.kubectl("apply", "-k", ROOT / "deploy" / flavour)


def credentials(plane, instance, user=ACCOUNT):
    """A kubeconfig with the rights of a user. The API server sees the instance's name as a group."""
    certificate, key = plane.client_certificate(user, instance)
    return plane.write_kubeconfig(instance, {"client-certificate": str(certificate), "client-key": str(key)})


def lease_path(name="kube-scheduler"):
    return f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{name}"


def drop_lease(api):
    with contextlib.suppress(ApiError):
        api.call("DELETE", lease_path())


class Scheduler:
    """For the length of a `with` block. Unless the test has seen it end, berth must then stop cleanly."""

    def __init__(self, *flags, is_berth=True):
        self.port, self.is_berth = free_ports(1)[0], is_berth
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        command = [BERTH, "scheduler"] if is_berth else [program("kube-scheduler")]
        argv = [*command, "--bind-address=127.0.0.1", f"--secure-port={self.port}", *flags]
        self.process = subprocess.Popen(argv, stderr=self.output, env=os.environ | SANITIZER_SETTINGS)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.output:
            try:
                if self.is_berth and self.process.returncode is None:
                    self.terminate()
            finally:
                self.process.kill()
                self.process.wait()

    def log(self):
        return os.pread(self.output.fileno(), 1 << 24, 0).decode()

    def wait_for(self, what, look):
        def look_while_running():
            found = look()
            assert found or self.process.poll() is None, f"it has ended:\n{self.log()[-6000:]}"
            return found

        try:
            return wait_for(what, look_while_running)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log()[-6000:]}") from None

    def wait_for_line(self, pattern):
        return self.wait_for(f"/{pattern}/ in the log", lambda: re.search(pattern, self.log()))

    def wait_to_lead(self):
        """Gives its identity."""
        return self.wait_for_line(r'"won the lease".* identity=(\S+)')[1]

    def expect_exit(self, status):
        assert self.process.wait(PATIENCE_SECONDS) == status, f"{self.process.returncode}:\n{self.log()[-6000:]}"

    def terminate(self):
        self.process.terminate()
        self.expect_exit(0)

    def get(self, path, token=None, certificate=None):
        """The status and the text, once the port is open."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if certificate:
            context.load_cert_chain(*certificate)

        def ask():
            port = http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=PATIENCE_SECONDS)
            with contextlib.closing(port), contextlib.suppress(ConnectionRefusedError):
                port.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
                response = port.getresponse()
                return response.status, response.read().decode()

        return self.wait_for("its port", ask)
