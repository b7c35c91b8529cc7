"""A scripted API server and an HTTP proxy on loopback, and the kubeconfigs that lead to them."""

import base64
import contextlib
import copy
import functools
import gzip
import json
import select
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import unittest
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

KINDS = """
    Namespace PriorityClass RuntimeClass LimitRange ResourceQuota StorageClass CSIDriver CSINode CSIStorageCapacity
    VolumeAttachment PersistentVolume PersistentVolumeClaim Node Service PodDisruptionBudget ControllerRevision
    ReplicationController ReplicaSet Deployment StatefulSet DaemonSet Job CronJob HorizontalPodAutoscaler Pod
"""
KIND_OF = {kind.lower().removesuffix("y") + {"y": "ies", "s": "es"}.get(kind[-1], "s"): kind for kind in KINDS.split()}
HANG_UP = object()


def environment(home, **more):
    """Leaves a client no way to any cluster or proxy but the test's own."""
    unset = [
        "KUBECONFIG",
        "KUBERNETES_SERVICE_HOST",
        "KUBERNETES_SERVICE_PORT",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "NO_PROXY",
    ]
    return (
        dict.fromkeys([*unset, *map(str.lower, unset)], "") | {"HOME": str(home)} | {k: str(v) for k, v in more.items()}
    )


@functools.cache
def keys():
    """A folder with NAME.crt and NAME.key for two authorities, and for the server and the users of the first."""
    holder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(keys.cache_clear)
    unittest.addModuleCleanup(holder.cleanup)
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:api.test"]
    for name, flags in {"ca": [], "other-ca": [], "server": signed + names, "ann": signed, "bob": signed}.items():
        request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        files = ["-subj", f"/CN={name}", "-out", f"{name}.crt", "-keyout", f"{name}.key"]
        subprocess.run([*request, *files, *flags], cwd=holder.name, check=True, capture_output=True)
    return Path(holder.name)


def encoded(name):
    return base64.b64encode((keys() / name).read_bytes()).decode()


def kubeconfig(cluster, user=None, context=None, name="test"):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **(context or {})}}],
    }


def failure(code, message="no", headers=None, **fields):
    status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message}
    return code, status | fields, headers or {}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    certificate: str | None  # Its common name.
    time: float

    @property
    def plural(self):
        return self.path.rpartition("/")[2]

    @property
    def namespace(self):
        return self.path.partition("/namespaces/")[2].partition("/")[0]

    @property
    def token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        peer = self.connection.getpeercert() if self.server.tls else None
        name = peer["subject"][0][0][1] if peer else None
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, name, time.monotonic())
        self.server.requests.append(request)
        answer = self.server.script(request) or self.server.usual_answer(request)
        if answer is HANG_UP:
            self.close_connection = True
            return
        code, body, headers = answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers = gzip.compress(body, 1), headers | {"Content-Encoding": "gzip"}
        self.send_response(code)
        for key, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | headers).items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer


class Server(ThreadingHTTPServer):
    request_queue_size = 128
    tls = None

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.requests = []
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.closed.set()
        self.shutdown()
        super().server_close()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):  # A client may leave at any time.
            self.serve_connection(request, client_address)

    def serve_connection(self, connection, address):
        with self.tls.wrap_socket(connection, server_side=True) if self.tls else connection as stream:
            self.RequestHandlerClass(stream, address, self)


class ApiMock(Server):
    """Lists `objects`, unless script(request) gives (status, body, headers) or HANG_UP. Watches stay silent."""

    def __init__(self, objects=(), tls=True):
        self.objects = copy.deepcopy(list(objects))
        self.script = lambda request: None
        self.started = time.monotonic()
        self.page_size = None  # In place of the limit that is asked for.
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if tls else None
        if tls:
            self.tls.load_cert_chain(keys() / "server.crt", keys() / "server.key")
            self.tls.load_verify_locations(keys() / "ca.crt")
            self.tls.verify_mode = ssl.CERT_OPTIONAL
        super().__init__(Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.cluster = {"server": self.url, "certificate-authority-data": encoded("ca.crt")}

    def asked(self, plural):
        return [request for request in self.requests if request.plural == plural]

    def stay_silent(self):
        self.closed.wait()
        return HANG_UP

    def usual_answer(self, request):
        if "watch" in request.query:
            return self.stay_silent()
        if request.method != "GET":
            return 201, {"apiVersion": "v1", "kind": "Status", "status": "Success"}, {}
        if not (kind := KIND_OF.get(request.plural)):
            return failure(404)
        items = [
            {key: value for key, value in item.items() if key not in ("apiVersion", "kind")}
            for item in self.objects
            if item["kind"] == kind and request.namespace in ("", item["metadata"].get("namespace"))
        ]
        start = int(request.query.get("continue", "page 0").removeprefix("page "))
        end = start + (self.page_size or int(request.query.get("limit", len(items))))
        metadata = {"resourceVersion": "10"} | ({"continue": f"page {end}"} if end < len(items) else {})
        return 200, {"kind": f"{kind}List", "metadata": metadata, "items": items[start:end]}, {}


class Tunnel(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.requests.append((self.path, self.headers.get("Proxy-Authorization")))
        with socket.create_connection(self.server.destination) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


class Proxy(Server):
    """Leads every CONNECT to one mock, whatever host it names."""

    def __init__(self, mock, tls=False):
        self.destination = mock.server_address
        self.tls = mock.tls if tls else None
        super().__init__(Tunnel)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"


def stored(version, kind, name, namespace=None, meta=None, **fields):
    metadata = {"name": name, "uid": f"uid-{kind}-{name}", "creationTimestamp": "2025-01-01T00:00:00Z"}
    metadata |= {"resourceVersion": "1"} | ({"namespace": namespace} if namespace else {}) | (meta or {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def node(name, **spec):
    status = {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}}
    return stored("v1", "Node", name, spec=spec, status=status | {"conditions": [{"type": "Ready", "status": "True"}]})


def pod(name, namespace="default", **spec):
    return stored("v1", "Pod", name, namespace, spec={"containers": [{"name": "app", "image": "app:1"}], **spec})
