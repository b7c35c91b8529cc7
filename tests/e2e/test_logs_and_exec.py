"""kubectl logs, exec, attach, cp and port-forward on real containers, through berth's server and kube-apiserver."""

import contextlib
import fcntl
import http.client
import json
import os
import pty
import random
import re
import signal
import ssl
import struct
import subprocess
import termios
import threading
import unittest
from pathlib import Path

from support import BERTH, TestCase, needs  # isort: skip

import isolation
from berth_cluster import BerthServer
from images import BUSYBOX
from kube import PATIENCE_SECONDS, Client, ControlPlane, make, make_certificate, program, wait_for
from real_node import Node

IS_ISOLATED = isolation.isolate()
PODS = "/api/v1/namespaces/default/pods"
API_SERVER = "kube-apiserver-kubelet-client"
LONG_LINE = "x" * 40000  # The runtime cuts it into three.


def container(name, script, **fields):
    return {"name": name, "image": BUSYBOX, "command": ["sh", "-c", script], **fields}


def issue(stem, user, authority, *options):
    return make_certificate(stem, f"/CN={user}", "-CA", f"{authority}.crt", "-CAkey", f"{authority}.key", *options)


def read_until(stream, wanted):
    seen = b""
    while wanted not in seen:
        piece = os.read(stream.fileno(), 65536)
        assert piece, f"it ended before {wanted!r}: {seen[-500:]!r}"
        seen += piece
    return seen


@needs("containerd", "runc", "kubectl", "openssl")
@unittest.skipUnless(IS_ISOLATED, "needs root, for namespaces of its own")
class OnANode(TestCase):
    """The pod `p` has the containers `talk` and `echo`."""

    @classmethod
    def set_up_node(cls, plane, number, *pods):
        cls.plane, cls.node = plane, Node(plane, f"node{number}", number)
        cls.api = cls.enterClassContext(contextlib.closing(Client(plane.port)))
        cls.start_agent()
        talk = f"echo one; echo {LONG_LINE}; echo three; mkdir /www; echo hello > /www/a; exec httpd -f -h /www"
        containers = [container("talk", talk), container("echo", "cat", stdin=True)]
        for name, spec in (("p", {"containers": containers}), *pods):
            usual = {"nodeName": cls.node.name, "automountServiceAccountToken": False}
            cls.api.create(make("v1", "Pod", name, spec=usual | spec))
        cls.wait_for_containers("p", lambda status: status["ready"])
        wait_for("its words", lambda: "three" in cls.log("p", "container=talk"))

    @classmethod
    def start_agent(cls):
        cls.node.start_agent(BERTH, "--container-log-max-size=100Ki", "--container-log-max-files=3")

    @classmethod
    def wait_for_containers(cls, pod, is_as_wanted):
        def look():
            cls.plane.check_running()
            statuses = cls.api.call("GET", f"{PODS}/{pod}")["status"].get("containerStatuses")
            return statuses and all(map(is_as_wanted, statuses))

        wait_for(f"the containers of {pod}", look)

    @classmethod
    def log(cls, pod, query=""):
        """The text, or the code and message of a refusal."""
        answer = cls.api.send("GET", f"{PODS}/{pod}/log?{query}")
        text = answer.read().decode()
        return text if answer.status < 300 else f"{answer.status} {json.loads(text)['message']}"

    def spawn(self, *args, **options):
        argv = [program("kubectl"), f"--kubeconfig={self.plane.kubeconfig}", f"--cache-dir={self.plane.dir}/cache"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        child = self.enterContext(subprocess.Popen([*argv, *args], **pipes | options))
        watchdog = threading.Timer(PATIENCE_SECONDS, child.kill)
        watchdog.start()
        self.addCleanup(child.kill)
        self.addCleanup(watchdog.cancel)
        return child

    def kubectl(self, *args, stdin=b""):
        child = self.spawn(*args)
        output, errors = child.communicate(stdin)
        return child.returncode, output, errors.decode()

    def shell(self, pod, name, script):
        self.assertEqual(self.kubectl("exec", pod, "-c", name, "--", "sh", "-c", script)[::2], (0, ""))


class EitherServer:
    def test_logs_take_their_options(self):
        self.assertEqual(self.kubectl("logs", "p", "-c", "talk"), (0, f"one\n{LONG_LINE}\nthree\n".encode(), ""))
        self.assertEqual(self.log("p", "container=talk&tailLines=1"), "three\n")
        self.assertEqual(self.log("p", "container=talk&tailLines=0"), "")
        self.assertEqual(self.log("p", "container=talk&limitBytes=6&follow=true"), "one\nxx")
        self.assertEqual(self.log("p", "container=talk&sinceTime=2200-01-01T00:00:00Z"), "")
        self.assertEqual(self.log("p", "container=talk&sinceSeconds=3600&limitBytes=3"), "one")
        time = r"[-\d]+T[:\d]+\.\d{9}(Z|[-+][:\d]+)"
        self.assertRegex(self.log("p", "container=talk&timestamps=true"), rf"^{time} one\n{time} x+\n{time} three\n$")

    def test_a_bad_request_for_logs_is_named(self):
        self.api.create(make("v1", "Pod", "nowhere", spec={"containers": [container("c", "")]}))
        self.assertEqual(self.log("nowhere"), "")
        self.assertIn("pod nowhere does not have a host assigned", self.kubectl("exec", "nowhere", "--", "true")[2])
        self.assertEqual(self.log("q"), '404 pods "q" not found')
        self.assertEqual(self.log("p"), "400 a container name must be specified for pod p, choose one of: [talk echo]")
        self.assertEqual(self.log("p", "container=z"), "400 container z is not valid for pod p")
        self.assertRegex(self.log("p", "container=talk&tailLines=-1"), "^422 .*must be greater than or equal to 0")
        self.assertRegex(self.log("p", "container=talk&limitBytes=0"), "^422 .*must be greater than 0")
        self.assertEqual(
            self.log("p", "container=talk&previous=true"),
            '400 previous terminated container "talk" in pod "p" not found',
        )

    def test_exec_keeps_arguments_streams_and_the_exit_code_apart(self):
        word = "a b&command=c%41+\n?"
        script = 'printf %s "$0"; echo trouble >&2; exit 7'
        self.assertEqual(
            self.kubectl("exec", "p", "-c", "talk", "--", "sh", "-c", script, word),
            (7, word.encode(), "trouble\ncommand terminated with exit code 7\n"),
        )

    def test_exec_passes_on_its_input_and_the_end_of_it(self):
        data = random.Random(1).randbytes(2 << 20)
        code, output, errors = self.kubectl("exec", "-i", "p", "-c", "talk", "--", "cat", stdin=data)
        self.assertEqual((code, errors, len(output)), (0, "", len(data)))
        self.assertTrue(output == data)

    def test_exec_has_a_terminal_that_can_be_resized(self):
        outer, inner = (self.enterContext(open(fd, "r+b", buffering=0)) for fd in pty.openpty())
        fcntl.ioctl(outer, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
        waits = "until [ \"$(stty size)\" = '{}' ]; do sleep 0.05; done; echo {}"
        script = f"{waits.format('31 97', 'first')}; {waits.format('40 120', 'second')}; read code; exit $code"
        ends = {"stdin": inner, "stdout": inner, "stderr": inner}
        child = self.spawn("exec", "-it", "p", "-c", "talk", "--", "sh", "-c", script, **ends)
        inner.close()
        read_until(outer, b"first\r\n")
        fcntl.ioctl(outer, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        child.send_signal(signal.SIGWINCH)
        read_until(outer, b"second\r\n")
        outer.write(b"3\r")
        self.assertEqual(child.wait(), 3)

    def test_attach_reaches_the_first_process(self):
        child = self.spawn("attach", "-qi", "p", "-c", "echo", bufsize=0)

        def is_echoed():
            child.stdin.write(b"ping\n")
            return "ping" in self.log("p", "container=echo")

        wait_for("the echo", is_echoed)
        child.stdin.write(b"pong\n")
        read_until(child.stdout, b"pong\n")

    def test_port_forward_reaches_the_pod(self):
        child = self.spawn("port-forward", "p", ":80", "--address=127.0.0.1")
        port = int(re.search(rb":(\d+) -> 80", read_until(child.stdout, b"-> 80"))[1])
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as site:
            site.request("GET", "/a")
            self.assertEqual(site.getresponse().read(), b"hello\n")


class ThroughBerth(EitherServer, OnANode):
    @classmethod
    def setUpClass(cls):
        plane = cls.enterClassContext(BerthServer(BERTH))
        shared = {"volumeMounts": [{"name": "v", "mountPath": "/v"}]}
        again = "if [ -e /v/ran ]; then echo second; exec sleep 9999; fi; touch /v/ran; echo first; exit 1"
        rounds = "for n in 1 2 3 4; do until [ -e /$n ]; do sleep 0.1; done; seq ${n}0000 ${n}2999; done; printf end"
        cls.set_up_node(
            plane,
            1,
            ("again", {"containers": [container("c", again, **shared)], "volumes": [{"name": "v", "emptyDir": {}}]}),
            ("rounds", {"containers": [container("c", rounds)], "restartPolicy": "Never"}),
            ("waits", {"containers": [container("c", "", image="images.test/none:1", imagePullPolicy="Never")]}),
        )

    def test_previous_is_the_run_before(self):
        self.wait_for_containers("again", lambda status: status["restartCount"] == 1 and status["ready"])
        wait_for("the second run's words", lambda: self.log("again") == "second\n")
        self.assertEqual(self.kubectl("logs", "--previous", "again"), (0, b"first\n", ""))

    def test_a_container_that_waits_says_why(self):
        self.wait_for_containers("waits", lambda status: status["state"]["waiting"]["reason"] == "ErrImageNeverPull")
        self.assertEqual(self.log("waits"), '400 container "c" in pod "waits" is waiting to start: ErrImageNeverPull')
        self.assertIn('container not found ("c")', self.kubectl("exec", "waits", "--", "true")[2])

    def test_a_follower_sees_every_line_through_rotations_and_ends_with_the_container(self):
        self.wait_for_containers("rounds", lambda status: status["ready"])
        [folder] = self.node.logs.glob("default_rounds_*/c")
        follower, seen, set_aside = self.spawn("logs", "-f", "rounds"), b"", set()
        for n in (1, 2, 3):
            self.shell("rounds", "c", f"touch /{n}")
            seen += read_until(follower.stdout, f"{n}2999\n".encode())
            set_aside |= wait_for("a rotation", lambda: set(folder.glob("0.log.*")) - set_aside)  # noqa: B023
            self.assertEqual(self.log("rounds", "tailLines=2"), f"{n}2998\n{n}2999\n")
        wait_for("the new file", (folder / "0.log").exists)
        self.assertEqual(set(folder.iterdir()), {*sorted(set_aside)[-2:], folder / "0.log"})
        self.kubectl("exec", "rounds", "--", "touch", "/4")
        seen += follower.stdout.read()
        numbers = [str(10000 * n + i) for n in (1, 2, 3, 4) for i in range(3000)]
        self.assertTrue(seen.decode().split() == [*numbers, "end"], seen[-100:])
        self.assertEqual(follower.wait(), 0)

    def test_cp_copies_both_ways(self):
        folder, data = self.folder(), random.Random(2).randbytes(300_000)
        (folder / "out").write_bytes(data)
        self.assertEqual(self.kubectl("cp", "-c", "talk", folder / "out", "p:/copy")[0], 0)
        self.assertEqual(self.kubectl("cp", "-c", "talk", "p:/copy", folder / "back")[0], 0)
        self.assertTrue((folder / "back").read_bytes() == data)

    def test_a_reader_that_leaves_frees_the_log(self):
        def open_logs():
            paths = []
            for descriptor in Path(f"/proc/{self.node.agent.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    paths.append(os.readlink(descriptor))
            return [path for path in paths if path.endswith("/talk/0.log")]

        with contextlib.closing(Client(self.plane.port)) as api:
            answer = api.send("GET", f"{PODS}/p/log?container=talk&follow=true")
            self.assertEqual(answer.readline(), b"one\n")
            self.assertEqual(len(open_logs()), 1)
        wait_for("the agent to close the log", lambda: not open_logs())

    def test_an_agent_that_stops_ends_its_streams_and_the_next_serves_them(self):
        follower = self.spawn("logs", "-f", "p", "-c", "talk")
        session = self.spawn("exec", "-i", "p", "-c", "talk", "--", "sh", "-c", "echo in; cat")
        read_until(follower.stdout, b"three\n")
        read_until(session.stdout, b"in\n")
        self.node.agent.terminate()
        self.assertEqual(self.node.agent.wait(), 0, (self.plane.dir / f"{self.node.name}.log").read_text())
        self.plane.stop(self.node.agent)
        self.assertNotEqual(follower.wait(), 0)
        session.wait()
        self.assertRegex(self.log("p", "container=talk"), "^500 error dialing backend: .*connection refused")
        self.start_agent()
        wait_for("the log again", lambda: self.log("p", "container=talk&tailLines=1") == "three\n")
        self.shell("p", "talk", "test -e /www/a")

    def test_the_port_takes_only_the_certificate_of_the_api_server(self):
        def ask(pair, path="/containerLogs/default/p/talk"):
            context = ssl.create_default_context(cadata=node["metadata"]["annotations"]["berth/serving-certificate"])
            if pair:
                context.load_cert_chain(*pair)
            port = http.client.HTTPSConnection(self.node.address, self.node.port, context=context)
            with contextlib.closing(port):
                port.request("GET", path)
                return port.getresponse().status

        node = self.api.call("GET", f"/api/v1/nodes/{self.node.name}")
        folder, authority = self.folder(), self.plane.data / "ca"
        own = issue(folder / "own", API_SERVER, authority)
        self.assertEqual(ask(None), 401)
        self.assertEqual(ask(make_certificate(folder / "stranger", f"/CN={API_SERVER}")), 401)
        self.assertEqual(ask([self.plane.dir / "administrator.pem"]), 403)
        self.assertEqual(ask(own), 200)
        self.assertEqual(ask(own, "/containerLogs/default/p/..%2Ftalk"), 400)
        self.assertEqual(ask(own, "/containerLogs/other/p/talk"), 404)
        self.assertEqual(ask(own, "/exec/default/p/talk?command=true&output=1"), 400)

    def test_the_server_checks_the_certificate_of_the_node(self):
        """The port at this node's address is the server's own, whose certificate is for other addresses."""
        status = {
            "addresses": [{"type": "InternalIP", "address": "::ffff:127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.plane.port}},
        }
        self.api.create(make("v1", "Node", "impostor", status=status))
        self.api.create(make("v1", "Pod", "lost", spec={"nodeName": "impostor", "containers": [container("c", "")]}))
        self.assertRegex(self.log("lost"), "^500 error dialing backend: .*mismatch.*--kubelet-certificate-authority")
        self.assertRegex(
            self.log("lost", "insecureSkipTLSVerifyBackend=true"), f"^500 the node answered 403.*{API_SERVER}"
        )


class KubernetesWithNodes(ControlPlane):
    def _start(self):
        authority = make_certificate(self.dir / "nodes", "/CN=nodes")[0]
        certificate, key = issue(self.dir / "to-nodes", API_SERVER, self.dir / "nodes")
        self.apiserver_flags = (
            "--kubelet-preferred-address-types=InternalIP",
            f"--kubelet-certificate-authority={authority}",
            f"--kubelet-client-certificate={certificate}",
            f"--kubelet-client-key={key}",
        )
        super()._start()


@needs("etcd", "kube-apiserver")
class ThroughKubernetes(EitherServer, OnANode):
    @classmethod
    def setUpClass(cls):
        plane = cls.enterClassContext(KubernetesWithNodes())
        cls.set_up_node(plane, 2)

    @classmethod
    def start_agent(cls):
        authority, address = cls.plane.dir / "nodes", f"subjectAltName=IP:{cls.node.address}"
        certificate, key = issue(cls.plane.dir / "node", "node", authority, "-addext", address)
        tls = [f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}", f"--client-ca-file={authority}.crt"]
        cls.node.start_agent(BERTH, *tls)
