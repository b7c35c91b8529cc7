"""Two servers on loopback that stop a scheduler at a chosen point, so that a fault strikes at a known moment."""

import contextlib
import http.client
import json
import math
import socket
import ssl
import threading
from base64 import b64encode
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import support  # noqa: F401  It makes tools/ importable.

from kube import LOOPBACK_NAME, ApiError, Client, make, make_certificate, wait_for

Binding = namedtuple("Binding", "pod node instance")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError, http.client.HTTPException):  # Peers are killed here.
            super().handle()

    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.changed = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class ReviewHandler(Handler):
    def do_POST(self):
        review = json.loads(self.body())
        request = review.pop("request")
        instance = request["userInfo"]["groups"][0]
        if not request["dryRun"]:
            self.server.admit(Binding(request["name"], request["object"]["target"]["name"], instance))
        text = json.dumps({**review, "response": {"uid": request["uid"], "allowed": not request["dryRun"]}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)


class Turnstile(Server):
    """An admission webhook that holds bindings within the API server, to which a scheduler talks as it always does."""

    def __init__(self, plane):
        super().__init__(ReviewHandler)
        self.seen, self.held, self.allowance = [], [], math.inf
        self.certificate, key = make_certificate(plane.dir / "turnstile", "/CN=turnstile", "-addext", LOOPBACK_NAME)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def install(self, api, pod):
        """Tries itself out on a pod, which it creates and removes."""
        trust = b64encode(self.certificate.read_bytes()).decode()
        webhook = {
            "name": "turnstile.example.com",
            "rules": [
                {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/binding"]}
            ],
            "clientConfig": {"url": f"https://127.0.0.1:{self.server_port}", "caBundle": trust},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": 30,
        }
        api.create(make("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "t", webhooks=[webhook]))
        name = api.create(pod)["metadata"]["name"]

        def is_asked():
            binding = make("v1", "Binding", name, target={"name": "any"})
            try:
                api.call("POST", f"/api/v1/namespaces/default/pods/{name}/binding?dryRun=All", binding)
            except ApiError as error:
                return "denied the request" in str(error)
            return False

        wait_for("the webhook to be called", is_asked)
        api.remove(pod)

    def admit(self, binding):
        with self.changed:
            self.seen.append(binding)
            self.held.append(binding)
            self.changed.wait_for(lambda: self.allowance > 0)
            self.allowance -= 1
            self.held.remove(binding)

    def allow(self, count=math.inf):
        """So many more pass, and the rest are held."""
        with self.changed:
            self.allowance = count
            self.changed.notify_all()

    def holding(self, instance):
        with self.changed:
            return [binding for binding in self.held if binding.instance == instance and self.allowance == 0]


class RelayHandler(Handler):
    def relay(self):
        headers = {name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers}
        with contextlib.closing(Client(self.server.upstream_port)) as upstream:
            if "watch=true" in self.path:
                self.server.admit_watch(self.connection)
            upstream.connection.request(self.command, self.path, self.body(), headers | self.server.credentials)
            response = upstream.connection.getresponse()
            self.send_response(response.status)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            while data := response.read1():
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


class Blindfold(Server):
    """A proxy for the API server that can cut a scheduler's watches, and hold new ones, while all else passes."""

    def __init__(self, plane, token):
        super().__init__(RelayHandler)
        self.upstream_port, self.credentials = plane.port, {"Authorization": f"Bearer {token}"}
        self.watches, self.is_on = [], False
        cluster = {"server": f"http://127.0.0.1:{self.server_port}"}
        self.kubeconfig = plane.write_kubeconfig("blindfolded", {}, cluster)

    def admit_watch(self, connection):
        with self.changed:
            self.changed.wait_for(lambda: not self.is_on)
            self.watches.append(connection)

    def put_on(self):
        with self.changed:
            self.is_on = True
            while self.watches:
                with contextlib.suppress(OSError):
                    self.watches.pop().shutdown(socket.SHUT_RDWR)

    def take_off(self):
        with self.changed:
            self.is_on = False
            self.changed.notify_all()
