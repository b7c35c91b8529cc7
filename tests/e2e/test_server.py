"""`berth server` over real sockets: watches beside writers, who is let in, and the limits."""

import contextlib
import functools
import http.client
import json
import random
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import BERTH, DATA, TestCase, needs

from berth_cluster import BerthServer
from check_admission import read_cases
from kube import MUTUAL_TLS, PATIENCE_SECONDS, ApiError, Client, wait_for

MEBIBYTE = 2**20


def named(name, **members):
    return {"metadata": {"name": name}, **members}


def version(obj):
    return int(obj["metadata"]["resourceVersion"])


def open_watches(api):
    lines = api.send("GET", "/metrics").read().decode().splitlines()
    return next(int(line.split()[-1]) for line in lines if line.startswith("apiserver_longrunning_requests"))


class ServerCase(TestCase):
    flags = ()

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(BerthServer(BERTH, *cls.flags))

    def connect(self):
        return self.enterContext(contextlib.closing(Client(self.server.port)))

    def new_collection(self, api):
        namespace = api.call("POST", "/api/v1/namespaces", {"metadata": {"generateName": "test-"}})
        return f"/api/v1/namespaces/{namespace['metadata']['name']}/configmaps"


class Watches(ServerCase):
    def write(self, maps, seed):
        """Creates, counts up and deletes three objects that all writers share. Returns the changes that it made."""
        rng, changes = random.Random(seed), []
        with contextlib.closing(Client(self.server.port)) as api:
            for _ in range(100):
                name = rng.choice("abc")
                try:
                    changes.append(("ADDED", api.call("POST", maps, named(name, data={"count": "0"}))))
                except ApiError as error:
                    self.assertEqual(error.status, 409)
                try:
                    obj = api.call("GET", f"{maps}/{name}")
                    if rng.random() < 0.2:
                        api.call("DELETE", f"{maps}/{name}", {"preconditions": {"resourceVersion": str(version(obj))}})
                        changes.append(("DELETED", obj))
                    else:
                        obj["data"]["count"] = str(int(obj["data"]["count"]) + 1)
                        changes.append(("MODIFIED", api.call("PUT", f"{maps}/{name}", obj)))
                except ApiError as error:
                    self.assertIn(error.status, (404, 409))
        return changes

    def follow(self, maps, since, patience):
        """The events up to the object named `end`. It drops its connection after every `patience` of them."""
        events = []
        while True:
            with contextlib.closing(Client(self.server.port)) as api:
                stream = api.send("GET", f"{maps}?watch=true&resourceVersion={since}")
                for _ in range(patience):
                    event = json.loads(stream.readline())
                    if event["object"]["metadata"]["name"] == "end":
                        return events
                    events.append((event["type"], event["object"]))
                    since = version(event["object"])

    def test_a_watcher_sees_every_change_once_and_in_order(self):
        api = self.connect()
        maps = self.new_collection(api)
        start = version(api.call("GET", maps))
        with ThreadPoolExecutor(7) as pool:
            watchers = [pool.submit(self.follow, maps, start, patience) for patience in (7, 50, 10**6)]
            try:
                written = [change for changes in pool.map(self.write, [maps] * 4, range(4)) for change in changes]
            finally:
                api.call("POST", maps, named("end"))
            events, *others = [watcher.result() for watcher in watchers]
        self.assertEqual(others, [events, events])
        self.assertEqual([version(obj) for _, obj in events], sorted({version(obj) for _, obj in events}))

        def deed(change):
            kind, obj = change
            return kind, obj["metadata"]["uid"], obj["data"]["count"], kind == "DELETED" or version(obj)

        self.assertEqual(sorted(map(deed, events)), sorted(map(deed, written)))
        counts = {}
        for kind, obj in events:
            name, count = obj["metadata"]["name"], int(obj["data"]["count"])
            self.assertEqual(counts.pop(name, None), {"ADDED": None, "MODIFIED": count - 1, "DELETED": count}[kind])
            if kind != "DELETED":
                counts[name] = count

        self.server.stop(self.server.apiserver)
        self.server.start_apiserver()
        self.assertEqual(self.follow(maps, start, 100), events)

    def test_a_stalled_watcher_delays_nobody_and_misses_nothing(self):
        api, stalled = self.connect(), self.connect()
        maps = self.new_collection(api)
        stream = stalled.send("GET", maps + "?watch=true")
        names = [f"m{i}" for i in range(24)]
        for name in names:
            api.call("POST", maps, named(name, data={"bulk": "x" * (MEBIBYTE // 2)}))
        self.assertEqual([json.loads(stream.readline())["object"]["metadata"]["name"] for _ in names], names)

    def test_a_watch_ends_with_its_timeout_or_its_peer(self):
        api, watcher = self.connect(), self.connect()
        self.assertEqual(watcher.send("GET", "/api/v1/pods?watch=true&timeoutSeconds=1").read(), b"")
        with watcher.send("GET", "/api/v1/pods?watch=true"):
            self.assertGreater(open_watches(api), 0)
        watcher.close()
        wait_for("the watch to end", lambda: open_watches(api) == 0)


class Answers(ServerCase):
    def ask(self, path, context=None, method="GET", body=None, **headers):
        context = context or MUTUAL_TLS[self.server.port]
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.server.port, context=context, timeout=PATIENCE_SECONDS
        )
        with contextlib.closing(connection):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def stranger(self):
        return ssl.create_default_context(cafile=self.server.authority)

    def test_without_a_certificate_there_is_only_health_and_version(self):
        for path in ("/healthz", "/livez", "/readyz", "/version"):
            self.assertEqual(self.ask(path, self.stranger())[0], 200)
        for path in ("/api", "/apis", "/metrics", "/openapi/v3", "/api/v1/secrets", "/api/v1/pods?watch=true"):
            self.assertEqual(self.ask(path, self.stranger(), Authorization="Bearer anything")[0], 401)

    @needs("openssl")
    def test_a_certificate_from_another_authority_counts_as_none(self):
        certificate, key = self.folder() / "crt", self.folder() / "key"
        request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        files = ["-subj", "/O=system:masters/CN=admin", "-out", certificate, "-keyout", key]
        subprocess.run([*request, *files], check=True, capture_output=True)
        context = self.stranger()
        context.load_cert_chain(certificate, key)
        self.assertEqual(self.ask("/api", context)[0], 401)

    def test_it_speaks_only_tls_and_only_on_loopback(self):
        with socket.create_connection(("127.0.0.1", self.server.port), PATIENCE_SECONDS) as plain:
            plain.sendall(b"GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n")
            with contextlib.suppress(ConnectionResetError):
                self.assertNotIn(b"HTTP", plain.recv(100))
        rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()]
        listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{self.server.port:04X}")]
        self.assertEqual(listening, [f"{socket.htonl(socket.INADDR_LOOPBACK):08X}:{self.server.port:04X}"])

    def test_an_administrator_can_act_as_a_user_with_no_rights(self):
        status, text = self.ask("/api/v1/secrets", **{"Impersonate-User": "visitor"})
        self.assertEqual(status, 403)
        self.assertIn("visitor", text)

    def test_a_body_has_a_limit(self):
        maps = self.new_collection(self.connect())
        body = json.dumps(named("a"))
        status, answer = self.ask(maps, method="POST", body=body.ljust(3 * MEBIBYTE + 1))
        self.assertEqual((status, json.loads(answer)["reason"]), (413, "RequestEntityTooLarge"))
        self.assertEqual(self.ask(maps, method="POST", body=body.ljust(6 * MEBIBYTE + 1))[0], 413)
        self.assertEqual(self.ask(maps, method="POST", body=body.ljust(3 * MEBIBYTE))[0], 201)

    def test_an_answer_can_be_yaml_or_indented(self):
        self.assertIn("\n  name: default\n", self.ask("/api/v1/namespaces/default", Accept="application/yaml")[1])
        self.assertIn('"name": "default",\n', self.ask("/api/v1/namespaces/default?pretty=true")[1])

    def test_recorded_objects_get_the_verdict_of_kube_apiserver(self):
        api, problems = self.connect(), []
        api.call("POST", "/api/v1/namespaces/default/serviceaccounts", named("sa"))
        discover = functools.cache(lambda group: api.call("GET", group)["resources"])
        for case in read_cases(DATA / "admission.jsonl") + read_cases(DATA / "admission-more.jsonl"):
            obj = case["object"]
            group = f"/apis/{obj['apiVersion']}" if "/" in obj["apiVersion"] else "/api/v1"
            resource = next(r for r in discover(group) if r["kind"] == obj["kind"])
            path = f"{group}{'/namespaces/default' * resource['namespaced']}/{resource['name']}"
            response = api.send("POST", path + "?dryRun=All&fieldValidation=Strict", obj)
            text = response.read()
            is_right = response.status == 201 if "stored" in case else response.status in (400, 403, 422)
            problems.append(None if is_right else f"{case['name']}: {response.status} {text[:300]}")
        self.assert_all_right(problems)


class Connections(ServerCase):
    flags = ("--max-connections=3",)

    def test_one_too_many_waits_for_a_place(self):
        """A watch that times out marks the moment at which a place is free: nothing is written before it."""
        lasting = [self.connect().send("GET", "/api/v1/secrets?watch=true") for _ in range(2)]
        with contextlib.closing(Client(self.server.port)) as passing, ThreadPoolExecutor(1) as pool:
            stream = passing.send("GET", "/api/v1/secrets?watch=true&timeoutSeconds=1")
            late = pool.submit(self.connect().call, "POST", "/api/v1/namespaces/default/secrets", named("late"))
            self.assertEqual(stream.read(), b"")
            passing.close()
            created = late.result()
        self.assertEqual([json.loads(watch.readline())["object"] for watch in lasting], [created, created])
