"""berth beside a running kube-scheduler 1.34.3. The seeds are fixed, and none of them is in the recordings."""

import unittest

from support import BERTH, TestCase, needs_control_plane

from check_decisions import check_cluster
from check_plan import check_seeds, check_workload
from kube import make
from random_cluster import COMMON, HOST, LARGE_FROM, ZONE, Cluster
from record_decisions import record
from recorder import Recorder, control_plane
from unusual_cluster import PREEMPTED, REQUIRED, TERMINATING, TWISTS, UnusualCluster


@needs_control_plane
class Live(TestCase):
    plane = None

    @classmethod
    def setUpClass(cls):
        Live.plane = Live.plane or unittest.enterModuleContext(control_plane())


class Generated(Live):
    def check(self, generator, seeds):
        clusters = (record(self.plane, generator, seed) for seed in seeds)
        self.assert_all_right([problem for cluster in clusters for problem in check_cluster(BERTH, cluster)])

    def test_decisions(self):
        self.check(Cluster, [*range(700_000, 700_004), LARGE_FROM + 700_000])

    def test_unusual_decisions(self):
        self.check(UnusualCluster, range(700_000, 700_000 + len(TWISTS), 3))

    def test_whole_plans(self):
        self.assert_all_right(check_seeds(BERTH, self.plane, 710_000, 3))

    def test_a_plan_for_a_fleet(self):
        self.assertIsNone(check_workload(BERTH, self.plane, "fleet", 0.02))


def node(name, zone="z1"):
    room = {"cpu": "4", "memory": "8Gi", "pods": "110"}
    return make("v1", "Node", name, {"labels": {HOST: name, ZONE: zone}}, status={"allocatable": room})


def pod(name, cpu="1", priority="mid", app="web", port=None, nominated=None, **spec):
    container = {"name": "c", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}
    if port:
        container["ports"] = [{"containerPort": port, "hostPort": port}]
    spec |= {"containers": [container], "priorityClassName": priority}
    status = {"status": {"nominatedNodeName": nominated}} if nominated else {}
    return make("v1", "Pod", name, {"namespace": "default", "labels": {"app": app}}, spec=spec, **status)


def running(name, on, minute=0, **fields):
    status = {"phase": "Running", "startTime": f"2026-01-01T00:{minute:02}:00Z"}
    return pod(name, nodeName=on, **fields) | {"status": status}


def terminating(bound, preempted=True):
    bound["metadata"] |= TERMINATING
    bound["status"]["conditions"] = [PREEMPTED] if preempted else []
    return bound


def rule(kind, app, key=HOST):
    return {kind: {REQUIRED: [{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}]}}


class Case(Live):
    def decide(self, objects, question):
        """kube-scheduler's verdict, once berth has been seen to give the same."""
        with Recorder(self.plane, objects, None) as recorder:
            verdict = recorder.decide(question)
        questions = [{"pod": question, "expected": verdict}]
        cluster = {"seed": 0, "features": [], "config": None, "objects": COMMON + objects, "questions": questions}
        self.assert_all_right(check_cluster(BERTH, cluster))
        return verdict


class Gates(Case):
    def test_a_gated_pod_is_not_scheduled(self):
        verdict = self.decide([node("a")], pod("p", schedulingGates=[{"name": "example.com/quota"}]))
        self.assertIn("scheduling gates", verdict["message"])

    def test_a_gated_pod_holds_no_room(self):
        gated = pod("gated", "4", "high", nominated="a", schedulingGates=[{"name": "example.com/quota"}])
        self.assertEqual(self.decide([node("a"), gated], pod("p"))["feasible"], ["a"])


class Nominees(Case):
    def feasible(self, question, *others, **nominee):
        """Node `a` has a nominee of priority `mid`, which waits for its victim to give up a port."""
        victim = terminating(running("victim", "a", cpu="0", priority="low", app="old", port=9000))
        waiting = pod("nominee", port=9000, nominated="a", nodeSelector={HOST: "a"}, **nominee)
        objects = [node("a"), node("b"), node("c", "z2"), victim, waiting, *others]
        return self.decide(objects, question)["feasible"]

    def test_room_is_held_against_equal_and_lower_priority_only(self):
        for priority, nodes in [("low", ["b", "c"]), ("mid", ["b", "c"]), ("high", ["a", "b", "c"])]:
            with self.subTest(priority):
                self.assertEqual(self.feasible(pod("p", "2", priority), cpu="3"), nodes)

    def test_a_nominee_repels_on_its_own_node_only(self):
        question = pod("p", affinity=rule("podAntiAffinity", "nobody"))
        self.assertEqual(self.feasible(question, app="db", affinity=rule("podAntiAffinity", "web", ZONE)), ["b", "c"])

    def test_a_nominee_does_not_repel_where_no_other_affinity_rule_is_in_play(self):
        """kube-scheduler decides to skip the plugin before it adds the nominees."""
        nodes = self.feasible(pod("p"), app="db", affinity=rule("podAntiAffinity", "web", ZONE))
        self.assertEqual(nodes, ["a", "b", "c"])

    def test_a_nominee_is_avoided(self):
        self.assertEqual(self.feasible(pod("p", affinity=rule("podAntiAffinity", "db")), app="db"), ["b", "c"])

    def test_a_nominee_satisfies_no_affinity(self):
        question = pod("p", affinity=rule("podAffinity", "db"))
        self.assertEqual(self.feasible(question, running("db", "c", app="db"), app="db"), ["c"])

    def test_a_nominee_counts_for_spread(self):
        spread = {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule"}
        question = pod("p", topologySpreadConstraints=[spread | {"labelSelector": {"matchLabels": {"app": "web"}}}])
        self.assertEqual(self.feasible(question), ["b", "c"])

    def test_a_nominee_holds_its_ports(self):
        victim = terminating(running("victim", "a", cpu="4", priority="low"))
        nominee = pod("nominee", port=80, nominated="a", nodeSelector={HOST: "a"})
        verdict = self.decide([node("a"), node("b"), victim, nominee], pod("p", "0", port=80))
        self.assertEqual(verdict["feasible"], ["b"])


class Preemptors(Case):
    def test_a_pod_goes_to_its_nominated_node_though_another_scores_more(self):
        verdict = self.decide([node("a"), node("b"), running("busy", "a", cpu="3")], pod("p", nominated="a"))
        self.assertEqual(verdict["nominated"], "a")

    def test_a_pod_leaves_a_nominated_node_that_has_no_room(self):
        verdict = self.decide([node("a"), node("b"), running("busy", "a", cpu="4")], pod("p", nominated="a"))
        self.assertEqual(verdict["feasible"], ["b"])

    def full_nodes(self, preempted):
        leaving = terminating(running("leaving", "a", 1, cpu="4", priority="low"), preempted)
        return [node("a"), node("b"), leaving, running("staying", "b", 2, cpu="4", priority="idle")]

    def test_a_preemptor_waits_for_its_victims(self):
        verdict = self.decide(self.full_nodes(preempted=True), pod("p", nominated="a"))
        self.assertIn("not eligible due to a terminating pod on the nominated node", verdict["message"])

    def test_a_preemptor_does_not_wait_for_a_pod_that_leaves_for_another_reason(self):
        verdict = self.decide(self.full_nodes(preempted=False), pod("p", nominated="a"))
        self.assertEqual(verdict["preemption"], {"node": "b", "victims": ["default/staying"]})

    def test_a_terminating_pod_can_be_a_victim(self):
        leaving = terminating(running("leaving", "a", cpu="4", priority="low"))
        verdict = self.decide([node("a"), leaving], pod("p"))
        self.assertEqual(verdict["preemption"], {"node": "a", "victims": ["default/leaving"]})

    def test_no_nodes(self):
        self.assertIn("no nodes available", self.decide([], pod("p"))["message"])
