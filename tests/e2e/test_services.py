"""Services and DNS on three real nodes. The test stands where `berth up` does, and so reaches the node ports."""

import contextlib
import socket
import socketserver
import struct
import sys
import threading
import unittest

from real_cluster import GATEWAY, PODS, RealCluster, container, needs_real_nodes, pod, service, workload
from support import TestCase

import images
from kube import make, wait_for

OUTSIDE_ADDRESS = "192.0.2.7"
SERVE_NAME = "mkdir /w; hostname >/w/name; httpd -p 8080 -h /w; trap 'exit 0' TERM; sleep 9999 & wait"
HTTP = [{"name": "http", "port": 80, "targetPort": 8080}]
ENDPOINTS = "/api/v1/namespaces/default/endpoints"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"


def setUpModule():
    global cluster
    if getattr(Services, "__unittest_skip__", False):
        return
    cluster = unittest.enterModuleContext(RealCluster("--nodes=3"))
    cluster.load(images.busybox(), images.nginx(), images.nginx("images.test/nginx:2"))
    cluster.create(
        pod("client", spec={"nodeName": "node1"}),
        workload("StatefulSet", "peer", {"containers": [container(SERVE_NAME)]}, replicas=2, serviceName="peers"),
        service("peers", selector={"app": "peer"}, ports=HTTP, clusterIP="None"),
    )
    for name in ("client", "peer-0", "peer-1"):
        cluster.await_pod(name)


def await_output(script, is_right, within="client"):
    """Runs script in a pod until is_right accepts the words that it prints."""
    seen = []

    def look():
        seen[:] = cluster.run_in(within, script).split()
        return is_right(seen)

    try:
        wait_for("a pod's answer", look)
    except TimeoutError:
        raise AssertionError(f"{script} prints {seen}") from None


def await_names(url, names, within="client"):
    await_output(f"for i in $(seq 30); do wget -qO- {url}/name; done", lambda seen: set(seen) == names, within)


def fetch(address, port):
    """The last word of the answer, or None."""
    with contextlib.suppress(OSError), socket.create_connection((address, port), timeout=2) as connection:
        connection.sendall(b"GET /name HTTP/1.0\r\n\r\n")
        return connection.makefile().read().split()[-1]
    return None


def endpoint_slice(name, addresses, **port):
    metadata = {"namespace": "default", "labels": {"kubernetes.io/service-name": name}}
    endpoints = [{"addresses": [address]} for address in addresses]
    return make(
        "discovery.k8s.io/v1", "EndpointSlice", name, metadata, addressType="IPv4", endpoints=endpoints, ports=[port]
    )


@contextlib.contextmanager
def serving(kind, port, handle):
    """Gives the port of a server at the nodes' gateway."""
    with kind((GATEWAY, port), lambda request, peer, _: handle(request, peer)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def outside_answer(query):
    """Whatever the name, it has one address."""
    question = query[12 : query.index(b"\0", 12) + 5]
    is_for_address = question[-4:-2] == b"\0\1"
    record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 60, 4) + socket.inet_aton(OUTSIDE_ADDRESS)
    return query[:2] + struct.pack("!5H", 0x8180, 1, is_for_address, 0, 0) + question + record * is_for_address


# Prints the flags and the count of answers, for a name asked over UDP and over TCP.
ASK = r"""
import socket, struct, sys
name = b"".join(bytes([len(label)]) + label.encode() for label in sys.argv[1].split("."))
query = struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + name + b"\0\0\1\0\1"
for kind, length in ((socket.SOCK_DGRAM, b""), (socket.SOCK_STREAM, struct.pack("!H", len(query)))):
    with socket.socket(type=kind) as server:
        server.connect(("169.254.20.10", 53))
        if not length:
            server.send(b"\1\2\3")
        server.send(length + query)
        print("%d:%x:%d" % struct.unpack_from("!HH2xH", server.recv(65535), len(length)))
"""


CALL_THE_API = """
import ssl, sys, urllib.request
request = urllib.request.Request(f"https://{sys.argv[1]}/api", headers={"Authorization": "Bearer " + sys.argv[3]})
trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=sys.argv[2]))
print(urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting).open(request).status)
"""


@needs_real_nodes
class Services(TestCase):
    def test_no_request_fails_through_a_rollout_a_failing_probe_and_a_drain(self):
        server = {
            "name": "c",
            "image": images.NGINX,
            "readinessProbe": {
                "httpGet": {"path": "/", "port": 80},
                "periodSeconds": 1,
                "failureThreshold": 1,
                "timeoutSeconds": 60,
            },
            "lifecycle": {"preStop": {"sleep": {"seconds": 5}}},
        }
        spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        spread |= {"labelSelector": {"matchLabels": {"app": "web"}}}
        cluster.create(
            workload("Deployment", "web", {"containers": [server], "topologySpreadConstraints": [spread]}, replicas=3),
            service("web", selector={"app": "web"}, ports=[{"port": 80}]),
        )

        def replicas():
            cluster.kubectl("rollout", "status", "deployment/web", "--timeout=170s")
            found = cluster.call("GET", f"{PODS}?labelSelector=app=web")["items"]
            return {
                p["metadata"]["name"]: p["spec"]["nodeName"] for p in found if "deletionTimestamp" not in p["metadata"]
            }

        first = replicas()
        await_names("web", set(first))
        poll = "while [ ! -e /tmp/stop ]; do wget -qO- web/name || echo FAILED; usleep 50000; done >/tmp/polls 2>&1"
        cluster.run_in("client", f"sh -c '{poll}; touch /tmp/stopped' >/dev/null 2>&1 &")

        cluster.kubectl("set", "image", "deployment/web", "c=images.test/nginx:2")
        second = replicas()
        self.assertFalse(set(first) & set(second))

        sick = min(second)
        cluster.run_in(sick, "mv /www/index.html /tmp")
        await_names("web", set(second) - {sick})
        wait_for("two addresses", lambda: len(cluster.call("GET", ENDPOINTS + "/web")["subsets"][0]["addresses"]) == 2)
        cluster.run_in(sick, "mv /tmp/index.html /www")
        await_names("web", set(second))

        self.assertEqual(cluster.await_pod(sick)["status"]["containerStatuses"][0]["restartCount"], 0)

        drained = max(second.values())
        self.addCleanup(cluster.kubectl, "uncordon", drained)
        cluster.kubectl("drain", drained, "--pod-selector=app=web")
        third = replicas()
        self.assertNotIn(drained, third.values())
        await_names("web", set(third))

        polls = cluster.run_in(
            "client", "touch /tmp/stop; until [ -e /tmp/stopped ]; do usleep 50000; done; cat /tmp/polls"
        )
        self.assertLessEqual(set(polls.splitlines()), {*first, *second, *third})
        self.assertTrue(set(polls.splitlines()) & set(second))

    def test_a_stateful_set_finds_its_peers(self):
        await_names("peer-1.peers:8080", {"peer-1"}, within="peer-0")
        addresses = {cluster.await_pod(name)["status"]["podIP"] for name in ("peer-0", "peer-1")}
        await_output("nslookup peers.default.svc.cluster.local", lambda seen: addresses <= set(seen), "peer-1")
        targets = {f"peer-{number}.peers.default.svc.cluster.local" for number in (0, 1)}
        await_output("nslookup -type=srv _http._tcp.peers.default.svc.cluster.local", lambda seen: targets <= set(seen))

    def test_a_pod_reaches_itself_and_affinity_outlasts_other_changes(self):
        cluster.create(
            service("own", selector={"statefulset.kubernetes.io/pod-name": "peer-0"}, ports=HTTP),
            service("sticky", selector={"app": "peer"}, ports=HTTP, sessionAffinity="ClientIP"),
        )
        await_names("own", {"peer-0"}, within="peer-0")
        await_output("wget -qO- sticky/name", lambda seen: seen in (["peer-0"], ["peer-1"]))
        chosen = cluster.run_in("client", "wget -qO- sticky/name")
        cluster.kubectl(
            "patch", "service/own", "-p", '{"spec":{"selector":{"statefulset.kubernetes.io/pod-name":"peer-1"}}}'
        )
        await_names("own", {"peer-1"})
        self.assertEqual(cluster.run_in("client", "for i in $(seq 20); do wget -qO- sticky/name; done"), chosen * 20)

    def test_a_service_without_endpoints_refuses(self):
        cluster.create(service("empty", selector={"app": "none"}, ports=HTTP))
        await_output("wget -qO- empty; wget -qO- empty:81", lambda seen: seen.count("refused") == 2)

    def test_node_ports_external_addresses_and_the_policy_local(self):
        only = {"statefulset.kubernetes.io/pod-name": "peer-0"}
        everywhere, local = cluster.create(
            service("everywhere", selector=only, ports=HTTP, type="NodePort", externalIPs=["192.0.2.9"]),
            service("local", selector=only, ports=HTTP, type="NodePort", externalTrafficPolicy="Local"),
        )
        home = cluster.await_pod("peer-0")["status"]["hostIP"]
        addresses = [cluster.node_address(f"node{number}") for number in (1, 2, 3)]
        for address in addresses:
            wait_for(
                "a node port", lambda at=address: fetch(at, everywhere["spec"]["ports"][0]["nodePort"]) == "peer-0"
            )
        await_names("192.0.2.9", {"peer-0"})
        port = local["spec"]["ports"][0]["nodePort"]
        wait_for("the local node port", lambda: fetch(home, port) == "peer-0")
        away = next(address for address in addresses if address != home)
        self.assertIsNone(fetch(away, port))

    def test_a_udp_flow_follows_its_endpoint(self):
        def saying(word):
            return serving(socketserver.UDPServer, 0, lambda request, peer: request[1].sendto(word, peer))

        old, new = self.enterContext(saying(b"old")), self.enterContext(saying(b"new"))
        created, _ = cluster.create(
            service("udp", ports=[{"port": 7, "protocol": "UDP"}], type="NodePort"),
            endpoint_slice("udp", [GATEWAY], port=old, protocol="UDP"),
        )
        flow = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        flow.connect((cluster.node_address("node2"), created["spec"]["ports"][0]["nodePort"]))
        flow.settimeout(0.2)

        def hears(word):
            with contextlib.suppress(OSError):
                flow.send(b"?")
                return flow.recv(9) == word

        wait_for("the first endpoint", lambda: hears(b"old"))
        cluster.call("PATCH", f"{SLICES}/udp", {"ports": [{"port": new, "protocol": "UDP"}]})
        wait_for("the second endpoint", lambda: hears(b"new"))

    def test_flushed_rules_and_routes_are_restored(self):
        cluster.create(service("lasting", selector={"app": "peer"}, ports=HTTP))
        await_names("lasting", {"peer-0", "peer-1"})
        routes = cluster.on_node("node1", "ip", "route", "list", "proto", "98")
        self.assertEqual(routes.count(" via "), 2)
        cluster.on_node("node1", "nft", "flush", "ruleset")
        cluster.on_node("node1", "ip", "route", "flush", "proto", "98")
        wait_for("the routes", lambda: cluster.on_node("node1", "ip", "route", "list", "proto", "98") == routes)
        await_names("lasting", {"peer-0", "peer-1"})

    def test_pods_reach_the_api_server(self):
        await_output(
            "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | nc kubernetes.default 443; echo ended $?",
            lambda seen: seen[-2:] == ["ended", "0"],
        )

    def test_the_api_server_is_who_a_pod_expects(self):
        account = "/var/run/secrets/kubernetes.io/serviceaccount"
        given = [cluster.run_in("client", f"cat {account}/{name}") for name in ("ca.crt", "token")]
        address = cluster.run_in("client", "echo $KUBERNETES_SERVICE_HOST").strip()
        self.assertEqual(cluster.on_node("node1", sys.executable, "-c", CALL_THE_API, address, *given), "200\n")

    def test_other_names_are_forwarded_and_aliases_followed(self):
        def over_tcp(connection, _):
            answer = outside_answer(connection.recv(4096)[2:])
            connection.sendall(struct.pack("!H", len(answer)) + answer)

        self.enterContext(
            serving(socketserver.UDPServer, 53, lambda got, peer: got[1].sendto(outside_answer(got[0]), peer))
        )
        self.enterContext(serving(socketserver.TCPServer, 53, over_tcp))
        cluster.create(
            service("far", type="ExternalName", externalName="db.example.test"),
            service("near", type="ExternalName", externalName="peer-0.peers.default.svc.cluster.local"),
        )
        await_output(
            "nslookup far.default.svc.cluster.local", lambda seen: {"db.example.test", OUTSIDE_ADDRESS} <= set(seen)
        )
        await_names("near:8080", {"peer-0"})
        self.assertEqual(
            cluster.on_node("node1", sys.executable, "-c", ASK, "www.example.test").split(), ["7:8180:1"] * 2
        )

    def test_a_large_answer_is_cut_over_udp_and_whole_over_tcp(self):
        cluster.create(
            service("many", clusterIP="None"), endpoint_slice("many", [f"192.0.2.{n}" for n in range(1, 101)], port=1)
        )

        def ask():
            return cluster.on_node("node1", sys.executable, "-c", ASK, "many.default.svc.cluster.local").split()

        wait_for("all addresses", lambda: ask() == ["7:8780:29", "7:8580:100"])
