"""Who gets in: nodes with a token, pods with theirs, and colleagues with a kubeconfig."""

import base64
import contextlib
import http.server
import json
import re
import ssl
import subprocess
import threading
import time
import unittest

from support import BERTH, TestCase, berth, needs

import images
import isolation
from berth_cluster import BerthServer
from kube import LOOPBACK_NAME, ApiError, Client, free_ports, make, make_certificate, program, unverified, wait_for
from real_node import Node

IS_ISOLATED = isolation.isolate()
CERTIFICATES = "/berth/v1/certificates"
P256_KEY_START = bytes.fromhex("3059301306072a8648ce3d020106082a8648ce3d03010703420004")  # In DER, up to its point.


def openssl(*args, stdin=""):
    return subprocess.run(["openssl", *args], input=stdin, capture_output=True, text=True, check=True).stdout


def new_token(plane, *flags):
    made = berth("token", "create", f"--data-dir={plane.data}", *flags)
    assert made.returncode == 0, made.stderr
    return made.stdout.strip()


def call(plane, method, path, body=None, context=None):
    with contextlib.closing(Client(plane.port, context)) as api:
        return api.call(method, path, body)


def status_of(plane, method, path, body=None, context=None):
    try:
        call(plane, method, path, body, context)
    except ApiError as error:
        return error.status
    return 200


class Applicant:
    """A machine that speaks the protocol by itself, and so can ask for what no agent would."""

    def __init__(self, plane, folder, name):
        self.plane, self.name, self.key, self.context = plane, name, folder / "key", unverified()
        self.client, self.serving = folder / "client.crt", folder / "serving.crt"
        openssl("ecparam", "-genkey", "-name", "prime256v1", "-out", self.key)

    def apply(self, token=None, *options, subject=None):
        application = openssl("req", "-new", "-key", self.key, "-subj", subject or f"/CN={self.name}", *options)
        with contextlib.closing(Client(self.plane.port, self.context)) as api:
            api.connection.request("POST", CERTIFICATES, application, {"Authorization": f"Bearer {token}"})
            response = api.connection.getresponse()
            answer = json.loads(response.read())
        if response.status == 201:
            self.client.write_text(answer["client"])
            self.serving.write_text(answer["serving"])
            self.context = unverified()
            self.context.load_cert_chain(self.client, self.key)
        return response.status

    def status_of(self, method, path, body=None):
        return status_of(self.plane, method, path, body, self.context)


@needs("openssl", "kubectl")
class Guards(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = cls.enterClassContext(BerthServer(BERTH))
        cls.foreign = cls.enterClassContext(BerthServer(BERTH))
        cls.token = new_token(cls.plane)

    def join(self, token, name="new", port=None):
        root = self.folder()
        server = f"--server=https://127.0.0.1:{port or self.plane.port}"
        runtime = f"--container-runtime-endpoint=unix://{root}/absent.sock"
        run = berth("agent", server, f"--token={token}", f"--root-dir={root}", f"--hostname-override={name}", runtime)
        self.assertFalse((root / "pki" / "client.crt").exists())
        self.assertNotIn(token.split(".")[-1], run.stderr)
        return run

    def applicant(self, name, plane=None):
        return Applicant(plane or self.plane, self.folder(), name)

    def test_a_wrong_a_cut_and_a_deleted_token(self):
        self.assert_refused(self.join(self.token[:-32] + "0" * 32), "the token is wrong")
        self.assert_refused(self.join(self.token[:-1]), "is it whole")
        token = new_token(self.plane)
        self.assertEqual(berth("token", "delete", token, f"--kubeconfig={self.plane.kubeconfig}").returncode, 0)
        self.assert_refused(self.join(token), "deleted")

    def test_an_expired_token(self):
        token = new_token(self.plane, "--ttl=1s")
        expired = rf"(?m)^{token.split('.')[2]}  \S+ \(expired\)$"
        wait_for(
            "it to expire", lambda: re.search(expired, berth("token", "list", f"--data-dir={self.plane.data}").stdout)
        )
        self.assert_refused(self.join(token), "the token has expired")

    def test_a_token_is_stored_as_a_hash_and_opens_nothing_else(self):
        secrets = call(self.plane, "GET", "/api/v1/namespaces/kube-system/secrets")["items"]
        kept = b"".join(base64.b64decode(datum) for secret in secrets for datum in secret["data"].values())
        self.assertTrue(kept)
        self.assertNotIn(self.token.split(".")[-1].encode(), kept)
        with contextlib.closing(Client(self.plane.port, unverified())) as api:
            api.connection.request("GET", "/api", headers={"Authorization": f"Bearer {self.token}"})
            self.assertEqual(api.connection.getresponse().status, 401)

    def test_a_foreign_authority_either_way(self):
        self.assert_refused(self.join(self.token, port=self.foreign.port), "of another cluster")
        stranger = self.applicant("stranger", self.foreign)
        self.assertEqual(stranger.apply(new_token(self.foreign)), 201)
        stranger.plane = self.plane
        self.assertEqual((stranger.status_of("GET", "/api/v1/services"), stranger.apply()), (401, 401))

    def test_a_new_authority_ends_the_trust_in_the_old_one(self):
        data = self.folder()
        backup = berth("backup", "-", "--without-keys", f"--data-dir={self.plane.data}").stdout
        self.assertEqual(berth("restore", "-", f"--data-dir={data}", stdin=backup.encode()).returncode, 0)
        with BerthServer(BERTH, data=data) as plane:
            version, pin, *_ = new_token(plane).split(".")
            for token in (self.token, ".".join([version, pin, *self.token.split(".")[2:]])):
                self.assertEqual(self.applicant("late", plane).apply(token), 401)
            published = call(
                plane, "GET", "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
            )
            self.assertEqual(published["data"], {"client-ca-file": plane.authority.read_text()})

    def test_a_server_that_shows_the_right_authority_without_its_key(self):
        """The pin is met by a copy of the certificate, which anybody can get. The token must then not be sent."""
        heard = []
        authority = json.dumps({"certificate": self.plane.authority.read_text()}).encode()
        with impostor(self.folder(), authority, heard) as port:
            root = self.folder()
            flags = [f"--server=https://127.0.0.1:{port}", f"--token={self.token}", f"--root-dir={root}"]
            agent = self.plane.spawn("deceived", [BERTH, "agent", *flags, "--hostname-override=deceived"])
            wait_for("a failure", lambda: "cannot join yet" in (self.plane.dir / "deceived.log").read_text())
            agent.terminate()
            self.assertEqual(agent.wait(), 0)
            self.plane.stop(agent)
        self.assertEqual(set(heard), {("/berth/v1/authority", None)})

    def test_a_certificate_is_for_that_node_alone(self):
        node = self.applicant("greedy")
        wishes = "subjectAltName=IP:127.0.0.1,DNS:kubernetes.default.svc"
        options = ("-addext", wishes, "-addext", "basicConstraints=CA:TRUE")
        self.assertEqual(node.apply(self.token, *options, subject="/O=system:masters/CN=greedy"), 201)
        who = call(self.plane, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {}, node.context)
        groups = ["system:nodes", "system:authenticated"]
        self.assertEqual(who["status"]["userInfo"], {"username": "system:node:greedy", "groups": groups})
        shown = openssl("x509", "-in", node.serving, "-noout", "-ext", "subjectAltName,basicConstraints")
        self.assertEqual(re.findall(r"(?m)^ +(.*)", shown), ["CA:FALSE", "DNS:greedy.nodes.berth.invalid"])
        self.assertEqual(node.apply(subject="/CN=other"), 401)
        self.assertEqual(node.apply(self.token, subject="/CN=*"), 400)

    def test_one_node_does_not_write_another_or_take_its_name(self):
        first, second = self.applicant("first"), self.applicant("second")
        for node in (first, second):
            self.assertEqual(node.apply(self.token), 201)
            self.assertEqual(node.status_of("POST", "/api/v1/nodes", make("v1", "Node", node.name)), 200)
        self.assertEqual(second.status_of("PATCH", "/api/v1/nodes/first/status", {}), 403)
        self.assertEqual(second.apply(self.token, subject="/CN=first"), 409)
        self.assert_refused(self.join(self.token, "first"), 'has a node "first" already')
        self.assertEqual(first.apply(), 201)
        first.context = unverified()  # As when its certificate has expired.
        self.assertEqual((first.apply(), first.apply(self.token)), (401, 201))

    def test_a_name_that_is_given_again_locks_the_earlier_key_out(self):
        earlier, later = self.applicant("spare"), self.applicant("spare")
        self.assertEqual((earlier.apply(self.token), later.apply(self.token)), (201, 201))
        self.assertEqual(earlier.status_of("POST", "/api/v1/nodes", make("v1", "Node", "spare")), 401)
        self.assertEqual(earlier.apply(), 401)
        self.assertEqual(later.status_of("POST", "/api/v1/nodes", make("v1", "Node", "spare")), 200)

    def test_a_token_gives_a_superseded_agent_its_name_back(self):
        root, token = self.folder(), new_token(self.plane)
        runtime = f"--container-runtime-endpoint=unix://{root}/absent.sock"

        def start(token, port=self.plane.port):
            """It gets as far as its runtime, which is not there."""
            flags = (f"--server=https://127.0.0.1:{port}", f"--token={token}", "--hostname-override=twice", runtime)
            return berth("agent", f"--root-dir={root}", f"--pod-logs-dir={root}/logs", *flags).stderr

        def status():
            context = unverified()
            context.load_cert_chain(root / "pki" / "client.crt", root / "pki" / "node.key")
            return status_of(self.plane, "GET", "/api/v1/services", context=context)

        self.assertIn("joined the cluster", start(token))
        self.assertEqual(berth("token", "delete", token, f"--data-dir={self.plane.data}").returncode, 0)
        self.assertNotIn("cannot join", start(token))
        self.assertIn("the certificates of the last start are used", start(token, port=free_ports(1)[0]))
        self.assertEqual((self.applicant("twice").apply(self.token), status()), (201, 401))
        self.assertIn("berth: error: cannot join", start(token))
        self.assertIn("joined the cluster", start(self.token))
        self.assertEqual(status(), 200)

    def test_another_service_can_check_a_token_with_the_published_key(self):
        def decode(text):
            return base64.urlsafe_b64decode(text + "==")

        def der_integer(number):
            digits = int.from_bytes(number).to_bytes(int.from_bytes(number).bit_length() // 8 + 1)
            return bytes([2, len(digits)]) + digits

        self.plane.kubectl("create", "serviceaccount", "robot")
        text, signature = self.plane.kubectl("create", "token", "robot").strip().rsplit(".", 1)
        [key], folder = call(self.plane, "GET", "/openid/v1/jwks")["keys"], self.folder()
        self.assertEqual(json.loads(decode(text.split(".")[0])), {"alg": "ES256", "kid": key["kid"]})
        numbers = der_integer(decode(signature)[:32]) + der_integer(decode(signature)[32:])
        (folder / "signature").write_bytes(bytes([0x30, len(numbers)]) + numbers)
        (folder / "key").write_bytes(P256_KEY_START + decode(key["x"]) + decode(key["y"]))
        files = ("-keyform", "DER", "-verify", folder / "key", "-signature", folder / "signature")
        self.assertEqual(openssl("dgst", "-sha256", *files, stdin=text), "Verified OK\n")

    def test_a_lost_entry_is_made_again(self):
        entry, node = "/api/v1/namespaces/kube-system/configmaps/berth-node-lost", self.applicant("lost")
        self.assertEqual(node.apply(self.token), 201)
        before = call(self.plane, "GET", entry)
        call(self.plane, "DELETE", entry)
        self.assertEqual(node.status_of("GET", "/api/v1/services"), 200)
        wait_for("the entry", lambda: status_of(self.plane, "GET", entry) == 200)
        self.assertEqual(call(self.plane, "GET", entry)["data"], before["data"])

    def colleague(self, *flags):
        made = berth("kubeconfig", f"--data-dir={self.plane.data}", *flags)
        self.assertEqual(made.returncode, 0, made.stderr)
        (path := self.folder() / "config").write_text(made.stdout)
        argv = [program("kubectl"), f"--kubeconfig={path}", f"--cache-dir={self.plane.dir}/cache"]
        return lambda words: subprocess.run([*argv, *words.split()], capture_output=True, text=True, check=False)

    def test_a_colleague_may_do_what_is_bound_to_them(self):
        ann = self.colleague("--user=ann", "--group=shop", "--group=night", "-n", "kube-public")
        self.assertRegex(ann("auth whoami").stdout, r"ann\nGroups +\[shop night system:authenticated\]")
        self.assertIn(
            'cannot list resource "pods" in API group "" in the namespace "kube-public"', ann("get pods").stderr
        )
        self.plane.kubectl("create", "rolebinding", "shop", "-n=kube-public", "--clusterrole=view", "--group=shop")
        self.assertEqual(ann("get pods").returncode, 0)
        self.assertIn('User "ann" cannot impersonate resource "users"', ann("get --raw /api --as=berth-admin").stderr)

    def test_a_kubeconfig_expires(self):
        brief = self.colleague("--user=bo", "--duration=1s")
        wait_for("it to expire", lambda: "You must be logged in" in brief("get --raw /api").stderr)

    def test_what_kubeconfig_refuses(self):
        data, empty = f"--data-dir={self.plane.data}", self.folder()
        self.assert_refused(berth("kubeconfig", data), "--user")
        self.assert_refused(berth("kubeconfig", data, "--user=kube-apiserver-kubelet-client"), "server's own name")
        self.assert_refused(berth("kubeconfig", f"--data-dir={empty}", "--user=ann"), "no ca.crt")
        self.assertEqual(list(empty.iterdir()), [])


@contextlib.contextmanager
def impostor(folder, answer, heard):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append((self.path, self.headers["Authorization"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(answer), answer))

        do_POST = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*make_certificate(folder / "impostor", "/CN=berth-server", "-addext", LOOPBACK_NAME))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@unittest.skipUnless(IS_ISOLATED, "needs root")
@needs("openssl", "kubectl", "containerd", "runc", "busybox")
class AJoinedNode(TestCase):
    def expiry(self, certificate):
        return ssl.cert_time_to_seconds(openssl("x509", "-in", certificate, "-noout", "-enddate").strip().split("=")[1])

    def age(self, plane, pki):
        """Replaces the client certificate by one that is long due for renewal, and valid for a day more."""
        folder = self.folder()
        (folder / "index").touch()
        settings = (
            f"database={folder}/index\nserial={folder}/serial\ndefault_md=sha256\npolicy=any\n[any]\nO=optional\n"
        )
        (folder / "config").write_text(f"[ca]\ndefault_ca=own\n[own]\n{settings}CN=optional\n")
        openssl("x509", "-x509toreq", "-in", pki / "client.crt", "-key", pki / "node.key", "-out", folder / "request")
        signer = ("-config", folder / "config", "-cert", plane.authority, "-keyfile", plane.data / "ca.key")
        files = ("-in", folder / "request", "-out", pki / "client.crt", "-outdir", folder)
        openssl(
            "ca", "-batch", "-notext", "-rand_serial", "-startdate", "20200101000000Z", "-days", "1", *signer, *files
        )

    def run_pod(self, plane, name):
        """Returns the token that it has been given, read through the node's port."""
        script = "cat /var/run/secrets/kubernetes.io/serviceaccount/token; echo; sleep 9999"
        containers = [{"name": "c", "image": images.BUSYBOX, "command": ["sh", "-c", script]}]
        pods = "/api/v1/namespaces/default/pods"
        call(plane, "POST", pods, make("v1", "Pod", name, spec={"nodeName": "n1", "containers": containers}))
        wait_for(name, lambda: call(plane, "GET", f"{pods}/{name}")["status"]["phase"] == "Running")
        return wait_for("its log", lambda: plane.kubectl("logs", name).strip())

    def test_it_renews_its_certificates_and_restarts_without_a_token(self):
        plane = self.enterContext(BerthServer(BERTH, "--cluster-signing-duration=12s"))
        call(plane, "POST", "/api/v1/namespaces/default/serviceaccounts", make("v1", "ServiceAccount", "default"))
        root_ca = make("v1", "ConfigMap", "kube-root-ca.crt", data={"ca.crt": plane.authority.read_text()})
        call(plane, "POST", "/api/v1/namespaces/default/configmaps", root_ca)
        node, token = Node(plane, "n1"), new_token(plane)
        own_network = ("--cni-conf-dir=", "--service-proxy=false", "--dns-server=false")
        servers = ("--server=https://127.0.0.1:1", f"--server=https://127.0.0.1:{plane.port}")
        node.credentials = [*servers, f"--token={token}"]
        node.start_agent(BERTH, *own_network)
        pki = node.folder / "agent" / "pki"
        key, first_expiry = (pki / "node.key").read_text(), self.expiry(pki / "client.crt")
        self.assertEqual((pki / "node.key").stat().st_mode & 0o777, 0o600)

        plane.terminate()
        plane.flags = []
        plane.start_apiserver()
        wait_for("a lasting certificate", lambda: self.expiry(pki / "client.crt") > first_expiry + 3600)
        wait_for("the first to expire", lambda: time.time() > first_expiry)
        bound = self.run_pod(plane, "before")
        review = call(plane, "POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": bound}})
        self.assertEqual(review["status"]["user"]["extra"]["authentication.kubernetes.io/pod-name"], ["before"])

        self.assertEqual(berth("token", "delete", token, f"--data-dir={plane.data}").returncode, 0)
        node.agent.terminate()
        self.assertEqual(node.agent.wait(), 0)
        plane.stop(node.agent)
        self.age(plane, pki)
        aged_expiry = self.expiry(pki / "client.crt")
        node.credentials = []
        node.start_agent(BERTH, *own_network)
        wait_for("a renewal with no token", lambda: self.expiry(pki / "client.crt") > aged_expiry)
        self.assertNotEqual(self.run_pod(plane, "after"), bound)
        self.assertEqual((pki / "node.key").read_text(), key)
