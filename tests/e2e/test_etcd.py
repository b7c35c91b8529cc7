"""Several servers on one etcd, and one whose way to etcd fails."""

import contextlib
import itertools
import json
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from relay import Relay
from support import BERTH, TestCase, berth, needs

from berth_cluster import BerthServer, BerthUp
from etcd_cluster import Etcd, Member, encoded
from kube import ApiError, Client, is_served, location, make, make_certificate, wait_for

DEFAULT = "/api/v1/namespaces/default"
MAPS, SERVICES = f"{DEFAULT}/configmaps", f"{DEFAULT}/services"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
prefixes = (f"/case-{n}" for n in itertools.count())


def attempt(port, method, path, body=None):
    """The answer, or the status of a refusal."""
    with contextlib.closing(Client(port)) as api:
        try:
            return api.call(method, path, body)
        except ApiError as error:
            return error.status


def config_map(name, **data):
    return make("v1", "ConfigMap", name, data=data)


def version(obj):
    return obj["metadata"]["resourceVersion"]


@needs("etcd")
class OnEtcd(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.etcd = cls.enterClassContext(Etcd())
        cls.member = cls.etcd.members[0]
        cls.etcd.wait_until_whole()

    def setUp(self):
        self.prefix = next(prefixes)
        self.flags = [self.etcd.flag, f"--etcd-prefix={self.prefix}"]

    def connect(self, server):
        return self.enterContext(contextlib.closing(Client(server.port)))

    def start_together(self, *servers):
        with ThreadPoolExecutor() as pool:
            for starting in [pool.submit(server.__enter__) for server in servers]:
                self.addCleanup(starting.result().__exit__)
        return servers


class TwoServers(OnEtcd):
    def two(self, *flags):
        return self.start_together(*(BerthServer(BERTH, *self.flags, *flags) for _ in range(2)))

    def race(self, servers, count, method, path, body):
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda n: attempt(servers[n % 2].port, method, path, body(n)), range(count)))

    def test_servers_that_start_together_are_one_cluster(self):
        a, b = self.two()
        self.assertEqual(a.authority.read_text(), b.authority.read_text())
        self.assertNotIn("cannot", a.log() + b.log())
        one, other = self.connect(a), self.connect(b)
        self.assertEqual(
            one.call("GET", "/api/v1/namespaces")["items"], other.call("GET", "/api/v1/namespaces")["items"]
        )
        for n in range(40):
            one, other = other, one
            space = one.call("POST", "/api/v1/namespaces", make("v1", "Namespace", f"space-{n}"))["metadata"]["name"]
            made = other.call("POST", f"/api/v1/namespaces/{space}/configmaps", config_map("it", n="0"))
            changed = one.call("PUT", f"/api/v1/namespaces/{space}/configmaps/it", made | {"data": {"n": "1"}})
            self.assertEqual(other.call("GET", f"/api/v1/namespaces/{space}/configmaps/it"), changed)

    def test_nothing_is_given_twice(self):
        servers = self.two("--service-cluster-ip-range=10.96.0.0/28")
        api = self.connect(servers[0])

        def service(name, **port):
            return make("v1", "Service", name, spec={"type": "NodePort", "ports": [{"port": 80, **port}]})

        answers = self.race(servers, 8, "POST", SERVICES, lambda n: service(f"fixed-{n}", nodePort=30001))
        self.assertEqual(answers.count(422), 7, answers)
        self.race(servers, 20, "POST", SERVICES, lambda n: service(f"any-{n}"))
        addresses = [each["spec"]["clusterIP"] for each in api.call("GET", SERVICES)["items"]]
        self.assertCountEqual(addresses, [f"10.96.0.{n}" for n in range(1, 15)])

        hard = {"pods": "5", "configmaps": "3"}
        api.call("POST", f"{DEFAULT}/resourcequotas", make("v1", "ResourceQuota", "few", spec={"hard": hard}))
        spec = {"containers": [{"name": "main", "image": "images.test/app"}]}
        pods = self.race(servers, 16, "POST", f"{DEFAULT}/pods", lambda n: make("v1", "Pod", f"p{n}", spec=spec))
        maps = self.race(servers, 16, "POST", MAPS, lambda n: config_map(f"m{n}"))
        self.assertEqual((pods.count(403), maps.count(403)), (11, 13))

    def test_of_equal_updates_one_wins_and_patches_all_do(self):
        servers = self.two()
        current = attempt(servers[0].port, "POST", MAPS, config_map("it", n="0"))
        for n in range(1, 6):
            wanted = current | {"data": {"n": str(n)}}
            answers = self.race(servers, 4, "PUT", f"{MAPS}/it", lambda _, body=wanted: body)
            (current,) = [answer for answer in answers if answer != 409]
        self.race(servers, 24, "PATCH", f"{MAPS}/it", lambda n: {"data": {f"key-{n}": ""}})
        self.assertEqual(len(attempt(servers[1].port, "GET", f"{MAPS}/it")["data"]), 25)

    def test_the_service_kubernetes_leads_to_the_servers_that_run(self):
        a, b = (BerthServer(BERTH, *self.flags, f"--advertise-address=192.0.2.{n}") for n in (1, 2))
        api = self.connect(self.enterContext(a))

        def await_endpoints(*expected):
            def are_right():
                slices = api.call("GET", SLICES + "?labelSelector=kubernetes.io/service-name=kubernetes")["items"]
                endpoints = api.call("GET", "/api/v1/namespaces/default/endpoints")["items"]
                sliced = [(e["addresses"][0], s["ports"][0]["port"]) for s in slices for e in s["endpoints"]]
                subsets = [subset for each in endpoints for subset in each["subsets"]]
                listed = [(each["ip"], s["ports"][0]["port"]) for s in subsets for each in s["addresses"]]
                return sorted(sliced) == sorted(listed) == list(expected)

            wait_for(f"the endpoints {expected}", are_right)

        with b:
            await_endpoints(("192.0.2.1", a.port), ("192.0.2.2", b.port))
        await_endpoints(("192.0.2.1", a.port))
        with b:
            await_endpoints(("192.0.2.1", a.port), ("192.0.2.2", b.port))
            b.stop(b.apiserver)
        await_endpoints(("192.0.2.1", a.port))

        alone = self.enterContext(BerthServer(BERTH, "--advertise-address=192.0.2.3"))
        api = self.connect(alone)
        await_endpoints(("192.0.2.3", alone.port))

    def test_one_up_leads_and_the_other_takes_over(self):
        flags = [*self.flags, "--leader-elect-retry-period=200ms"]
        with BerthUp(BERTH, *flags, "--simulated-nodes=0") as first:
            second = self.enterContext(BerthUp(BERTH, *flags, "--simulated-nodes=2"))
            api = self.connect(second)
            beats = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
            wait_for("the leader to run the other's nodes", lambda: len(api.call("GET", beats)["items"]) == 2)
            self.assertEqual((first.log().count("won the lease"), second.log().count("won the lease")), (2, 0))
        template = {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"containers": [{"name": "a", "image": "images.test/a"}]},
        }
        spec = {"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "template": template}
        web = api.create(make("apps/v1", "ReplicaSet", "web", spec=spec))
        wait_for("the replicas", lambda: api.call("GET", location(web))["status"].get("readyReplicas") == 3)
        self.assertEqual(second.log().count("won the lease"), 2)


class Faults(OnEtcd):
    def behind_relay(self, *flags, kind=BerthServer):
        self.relay = self.enterContext(contextlib.closing(Relay(self.member.port)))
        return self.enterContext(
            kind(BERTH, f"--etcd-servers={self.relay.url}", f"--etcd-prefix={self.prefix}", *flags)
        )

    def entry(self, name):
        key = encoded(f"{self.prefix}/registry/core/configmaps/default/{name}")
        return self.member.call("kv/range", key=key).get("kvs", [None])[0]

    def in_background(self, *request):
        return self.enterContext(ThreadPoolExecutor()).submit(attempt, *request)

    def test_a_write_whose_answer_is_lost_is_done_once(self):
        server = self.behind_relay()
        other = self.connect(self.enterContext(BerthServer(BERTH, *self.flags)))
        self.relay.catch("unanswered")
        creating = self.in_background(server.port, "POST", MAPS, config_map("unanswered"))
        wait_for("etcd to take the write", lambda: self.entry("unanswered"))
        stored = other.call("GET", f"{MAPS}/unanswered")
        other.call("DELETE", f"{MAPS}/unanswered")
        self.assertEqual(creating.result(), stored)
        self.assertIn("no answer in time", server.log())
        self.assertEqual(attempt(server.port, "GET", f"{MAPS}/unanswered"), 404)

    def test_a_write_that_arrives_late_is_not_applied_again(self):
        server = self.behind_relay()
        api = self.connect(server)
        trap = self.relay.catch("delayed", delays=True)
        api.call("POST", MAPS, config_map("delayed"))
        api.call("DELETE", f"{MAPS}/delayed")

        def transactions():
            with urllib.request.urlopen(f"{self.member.url}/metrics") as page:
                counts = re.findall(r'grpc_server_handled_total\{.*"Txn".*\} (\d+)', page.read().decode())
            return sum(map(int, counts))

        before = transactions()
        trap.release()
        wait_for("etcd to judge the late write", lambda: transactions() > before)
        self.assertIsNone(self.entry("delayed"))

    def test_a_server_that_is_cut_off_says_so_and_comes_back(self):
        server = self.behind_relay()
        api, watcher = self.connect(server), self.connect(server)
        since = version(api.call("GET", MAPS))
        watch = watcher.send("GET", f"{MAPS}?watch&resourceVersion={since}")
        self.relay.catch("doubtful", silences=True)
        self.assertEqual(attempt(server.port, "POST", MAPS, config_map("doubtful")), 504)
        self.assertEqual(watch.read(), b"")
        self.assertEqual([is_served(api, path) for path in ("/readyz", "/readyz/etcd", "/livez")], [False, False, True])
        self.assertEqual(attempt(server.port, "GET", MAPS), 503)
        self.assertEqual(attempt(server.port, "POST", MAPS, config_map("refused")), 503)

        self.relay.is_silent = False
        wait_for("the server to be ready", lambda: is_served(api, "/readyz"))
        event = json.loads(watcher.send("GET", f"{MAPS}?watch&resourceVersion={since}").readline())
        self.assertEqual((event["type"], event["object"]["metadata"]["name"]), ("ADDED", "doubtful"))
        self.assertIsNone(self.entry("refused"))

    def test_an_up_that_misses_compacted_changes_reads_all_again_and_leads_again(self):
        timings = [
            "--leader-elect-lease-duration=3s",
            "--leader-elect-renew-deadline=2s",
            "--leader-elect-retry-period=300ms",
        ]
        up = self.behind_relay("--simulated-nodes=0", *timings, kind=BerthUp)
        other = self.connect(self.enterContext(BerthServer(BERTH, *self.flags, "--etcd-compaction-interval=200ms")))
        since = version(other.call("POST", MAPS, config_map("gone")))
        self.relay.is_silent = True
        wait_for("the leases to be lost", lambda: up.log().count("lost the lease") >= 2 and "out of reach" in up.log())
        other.call("DELETE", f"{MAPS}/gone")
        last = version(other.call("POST", MAPS, config_map("new")))

        def is_compacted():
            try:
                return not self.member.call("kv/range", key=encoded("any"), revision=int(last) - 1)
            except OSError:
                return True

        wait_for("a compaction", is_compacted)
        self.relay.is_silent = False
        space = other.call("POST", "/api/v1/namespaces", make("v1", "Namespace", "later"))
        account = f"{location(space)}/serviceaccounts/default"
        wait_for("the controllers to act", lambda: isinstance(attempt(up.port, "GET", account), dict))
        self.assertNotIn("another leads", up.log())
        api = self.connect(up)
        self.assertCountEqual(
            [each["metadata"]["name"] for each in api.call("GET", MAPS)["items"]], ["new", "kube-root-ca.crt"]
        )
        self.assertEqual(
            json.loads(api.send("GET", f"{MAPS}?watch&resourceVersion={since}").readline())["object"]["code"], 410
        )

    def test_what_etcd_refuses_is_reported(self):
        api = self.connect(self.enterContext(BerthServer(BERTH, *self.flags)))
        large = make(
            "v1", "Pod", "large", spec={"containers": [{"name": "a", "image": "a", "args": ["x" * 1_800_000]}]}
        )
        with self.assertRaisesRegex(ApiError, "500.*request is too large"):
            api.create(large)
        api.call("POST", MAPS, config_map("small"))


class Starting(OnEtcd):
    def start(self, *flags):
        return berth("server", f"--data-dir={self.folder()}", "--port=0", *flags)

    def put(self, key, value):
        self.member.call("kv/put", key=encoded(self.prefix + key), value=encoded(value))

    def test_what_it_cannot_read_is_left_alone(self):
        self.put("/registry/pods/a", "another program's")
        self.assert_refused(self.start(*self.flags), "not berth's", "--etcd-prefix")
        self.put("/.format", "berth 2 something new")
        self.assert_refused(self.start(*self.flags), "format 2, from a newer berth")
        everything = self.member.call("kv/range", key=encoded(self.prefix + "/"), range_end=encoded(self.prefix + "0"))
        self.assertEqual(everything["count"], "2")

    def test_a_folder_of_another_cluster_is_refused(self):
        first, alone = BerthServer(BERTH, *self.flags, data=self.folder()), BerthServer(BERTH, data=self.folder())
        with first, alone:
            self.assert_refused(berth("server", f"--data-dir={first.data}", *self.flags), "another berth is using")
        self.assert_refused(berth("server", f"--data-dir={alone.data}", *self.flags), "another certificate authority")
        self.assert_refused(berth("server", f"--data-dir={first.data}"), "is in etcd", "--etcd-servers")

    def test_mistaken_flags(self):
        pem = self.folder() / "some.pem"
        pem.write_text("no certificate")
        for flags, cause in [
            (["--etcd-prefix=/a"], "--etcd-prefix needs --etcd-servers"),
            (["--etcd-servers="], "needs at least one URL"),
            (["--etcd-servers=ftp://127.0.0.1:1"], "is none of"),
            ([self.etcd.flag, f"--etcd-cafile={pem}"], "without TLS"),
            ([self.etcd.flag, f"--etcd-certfile={pem}"], "go together"),
            (["--advertise-address=here"], "takes an IP address"),
        ]:
            with self.subTest(cause):
                self.assert_refused(self.start(*flags), cause)

    def test_tls_with_a_client_certificate_and_a_member_that_is_down(self):
        folder = self.folder()
        authority, authority_key = make_certificate(folder / "ca", "/CN=etcd-ca")
        signing = ["-CA", str(authority), "-CAkey", str(authority_key), "-addext", "subjectAltName=IP:127.0.0.1"]
        certificate, key = make_certificate(folder / "both", "/CN=etcd", *signing)
        foreign, _ = make_certificate(folder / "foreign", "/CN=other-ca")
        guarded = [
            f"--cert-file={certificate}",
            f"--key-file={key}",
            f"--trusted-ca-file={authority}",
            "--client-cert-auth",
        ]
        secure = self.enterContext(Etcd([Member(scheme="https")], *guarded))
        members = f"--etcd-servers={Member(scheme='https').url},{secure.members[0].url}"
        identity = [f"--etcd-certfile={certificate}", f"--etcd-keyfile={key}"]
        with BerthServer(BERTH, members, f"--etcd-cafile={authority}", *identity) as server:
            self.connect(server).call("POST", MAPS, config_map("it"))
        hasty = [secure.flag, "--etcd-healthcheck-timeout=200ms"]
        self.assert_refused(
            self.start(*hasty, f"--etcd-cafile={foreign}", *identity), "cannot reach etcd", "certificate"
        )
        self.assert_refused(self.start(*hasty, f"--etcd-cafile={authority}"), "cannot reach etcd")
