"""What `berth up` starts with: three nodes, what its folder holds, or a copy of another cluster."""

import contextlib
import json
import signal
from collections import Counter
from pathlib import Path

from support import BERTH, DATA, EXAMPLE, TestCase, berth, needs

from berth_cluster import BerthUp
from full_cluster import COLLECTIONS
from kube import Client, as_list, full_name, make, wait_for
from settled import holds, unrest

WHOLE = DATA / "dumps" / "whole.yaml"


def items(cluster, path):
    with contextlib.closing(Client(cluster.port)) as api:
        return api.call("GET", path)["items"]


def settle(cluster):
    def state_at_rest():
        before, after = ({kind: items(cluster, path) for kind, path in COLLECTIONS.items()} for _ in range(2))
        return after if before == after and not list(unrest(after, set())) else None

    return wait_for("the cluster to settle", state_at_rest)


def placement(pods):
    return {full_name(pod): (pod["metadata"]["uid"], pod["spec"].get("nodeName")) for pod in pods}


def node_names(cluster):
    return [node["metadata"]["name"] for node in items(cluster, "/api/v1/nodes")]


class NewCluster(TestCase):
    def test_three_simulated_nodes_are_ready_when_it_is(self):
        with BerthUp(BERTH) as cluster:
            nodes = items(cluster, "/api/v1/nodes")
            self.assertTrue(items(cluster, "/api/v1/namespaces/default/serviceaccounts"))
        taints = {node["metadata"]["name"]: node["spec"].get("taints") for node in nodes}
        control_plane = [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
        self.assertEqual(taints, {"cp": control_plane, "n1": None, "n2": None})
        for node in nodes:
            self.assertTrue(holds(node, "Ready"))
            self.assertEqual(node["metadata"]["labels"]["berth/simulated"], "true")

    def test_flags_that_do_not_go_with_real_nodes_are_refused_before_anything_is_made(self):
        data = self.folder() / "data"
        for flags, cause in [
            (["--nodes=1", "-f", WHOLE], "simulated copy"),
            (["--nodes=1", "--cluster-cidr=10.96.0.0/16"], "apart from --cluster-cidr"),
            (["--cluster-cidr=10.1.0.0/25"], "no room for a /24"),
            (["--local-registry=5000"], "without --nodes"),
        ]:
            self.assert_refused(berth("up", *flags, "--data-dir", data), cause)
        self.assertFalse(data.exists())

    @needs("kubectl")
    def test_a_kill_disturbs_no_pod_and_brings_back_no_node(self):
        with BerthUp(BERTH) as cluster:
            cluster.kubectl("delete", "node", "cp")
            cluster.kubectl("create", "deployment", "web", "--image=web:1", "--replicas=6")
            before = settle(cluster)["Pod"]
            cluster.stop(cluster.apiserver)
            cluster.start_apiserver()
            cluster.kubectl("scale", "deployment", "web", "--replicas=7")
            after = settle(cluster)["Pod"]
            self.assertEqual(len(after), 7)
            self.assertEqual([pod for pod in after if full_name(pod) in placement(before)], before)
            self.assertEqual(node_names(cluster), ["n1", "n2"])

    @needs("kubectl")
    def test_a_kill_in_a_burst_ends_at_the_replica_count(self):
        with BerthUp(BERTH, "--simulated-nodes=10") as cluster:
            cluster.kubectl("create", "deployment", "web", "--image=web:1", "--replicas=0")
            with contextlib.closing(Client(cluster.port)) as api, contextlib.closing(Client(cluster.port)) as watch:
                events = watch.send("GET", "/api/v1/pods?watch=1")
                api.call("PATCH", "/apis/apps/v1/namespaces/default/deployments/web", {"spec": {"replicas": 300}})
                for _ in range(50):
                    events.readline()
                cluster.stop(cluster.apiserver)
            cluster.start_apiserver()
            pods = settle(cluster)["Pod"]
        self.assertEqual(Counter(pod["status"]["phase"] for pod in pods), {"Running": 300})
        self.assertEqual(len({pod["status"]["podIP"] for pod in pods}), 300)


class Copy(TestCase):
    def test_a_dump_keeps_its_pods_where_they_are(self):
        dumped = self.answer("validate", "-f", WHOLE)["objects"]
        expected = json.loads(WHOLE.with_suffix(".expected.json").read_text())
        with BerthUp(BERTH, "-f", WHOLE) as cluster:
            state = settle(cluster)
        self.assertEqual(placement(state["Pod"]), placement(obj for obj in dumped if obj["kind"] == "Pod"))
        self.assertEqual([node["metadata"]["name"] for node in state["Node"]], sorted(expected["nodes"]))
        self.assertEqual({node["metadata"]["labels"]["berth/simulated"] for node in state["Node"]}, {"true"})

    @needs("kubectl")
    def test_the_copy_answers_a_drain_as_plan_does(self):
        drain = "drain w2 --ignore-daemonsets --force --delete-emptydir-data --disable-eviction"
        planned = self.answer("plan", "-f", WHOLE, "--do", drain)["summary"]
        with BerthUp(BERTH, "-f", WHOLE) as cluster:
            cluster.kubectl(*drain.split())
            pods = [pod for pod in settle(cluster)["Pod"] if pod["status"]["phase"] in ("Pending", "Running")]
        bound = sum("nodeName" in pod["spec"] for pod in pods)
        self.assertEqual((bound, len(pods) - bound), (planned["scheduled"], planned["pending"]))

    def test_manifests_settle_as_in_plan(self):
        planned = self.answer("plan", "-f", EXAMPLE)["pods"]
        with BerthUp(BERTH, "-f", EXAMPLE) as cluster:
            pods = settle(cluster)["Pod"]
        self.assertEqual(Counter(pod["spec"].get("nodeName") for pod in pods), Counter(pod["node"] for pod in planned))

    def test_pods_whose_owners_are_left_out_stay(self):
        dump = DATA / "dumps" / "nodes-and-pods.yaml"
        dumped = [obj for obj in self.answer("validate", "-f", dump)["objects"] if obj["kind"] == "Pod"]
        with BerthUp(BERTH, "-f", dump) as cluster:
            self.assertEqual(placement(settle(cluster)["Pod"]), placement(dumped))
            self.assertIn("the input lacks the owners of", cluster.log())

    def test_what_the_pods_tell_of_is_rebuilt(self):
        left_out = ("ReplicaSet", "ControllerRevision", "PriorityClass")
        dumped = [obj for obj in self.answer("validate", "-f", WHOLE)["objects"] if obj["kind"] not in left_out]
        pods = [obj for obj in dumped if obj["kind"] == "Pod"]
        path = self.folder() / "partial.json"
        path.write_text(as_list(dumped))
        with BerthUp(BERTH, "-f", path) as cluster:
            self.assertEqual(placement(settle(cluster)["Pod"]), placement(pods))
            classes = items(cluster, "/apis/scheduling.k8s.io/v1/priorityclasses")
        named = {pod["spec"].get("priorityClassName") for pod in pods} - {None}
        self.assertLessEqual(named, {each["metadata"]["name"] for each in classes})

    def test_manifests_with_no_node_get_the_usual_three(self):
        path = self.folder() / "service.json"
        path.write_text(as_list([make("v1", "Service", "web", spec={"ports": [{"port": 80}]})]))
        with BerthUp(BERTH, "-f", path) as cluster:
            self.assertEqual(node_names(cluster), ["cp", "n1", "n2"])
            addresses = {service["spec"]["clusterIP"] for service in items(cluster, "/api/v1/services")}
            self.assertEqual(len(addresses), 2)

    def test_a_copy_never_goes_over_a_cluster(self):
        with BerthUp(BERTH) as cluster:
            cluster.terminate()
            run = berth("up", "--data-dir", cluster.data, "--port=0", "-f", WHOLE)
            self.assert_refused(run, "holds a cluster already")
            cluster.start_apiserver()
            self.assertEqual(node_names(cluster), ["cp", "n1", "n2"])

    def test_a_copy_with_no_folder_named_is_not_kept(self):
        class Unnamed(BerthUp):
            def argv(self):
                return [self.berth, "up", "--port=0", "-f", str(WHOLE)]

            def credentials(self):
                self.data = Path(wait_for("the hint", lambda: self.log().partition("KUBECONFIG=")[2].strip())).parent
                return super().credentials()

        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_DFL))  # Under nohup too.
        with Unnamed(BERTH) as cluster:
            self.assertIn("w1", node_names(cluster))
            cluster.apiserver.send_signal(signal.SIGHUP)  # Its terminal is closed.
            wait_for("berth to end", lambda: cluster.apiserver.poll() is not None)
        self.assertFalse(cluster.data.exists())
