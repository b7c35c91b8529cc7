"""`berth capacity`: the count, what runs out, and that `berth plan` agrees with both."""

import copy

from support import TestCase, berth
from test_cli import ZOOKEEPER, deployment, node, pod, stream

ZONE = "topology.kubernetes.io/zone"
TAINT = {"key": "gpu", "effect": "NoSchedule"}
NODES = [node("n1"), node("n2", cpu="2500m"), node("n3", taints=[TAINT])]


def of_kind(kind, name, api="v1", **parts):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **parts}


def stateful_set(replicas, policy="OrderedReady", **spec):
    workload = {**deployment("web", replicas, **spec), "kind": "StatefulSet"}
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk", "resources": {"requests": {"storage": "1"}}}
    workload["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    workload["spec"]["podManagementPolicy"] = policy
    return workload


def storage(volumes, mode="WaitForFirstConsumer", provisioner="kubernetes.io/no-provisioner"):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk", "capacity": {"storage": "1"}}
    return [
        of_kind("StorageClass", "disk", "storage.k8s.io/v1", provisioner=provisioner, volumeBindingMode=mode),
        *(of_kind("PersistentVolume", f"v{i}", spec={**spec, "hostPath": {"path": "/v"}}) for i in range(volumes)),
    ]


def quota(**hard):
    return of_kind("ResourceQuota", "team", spec={"hard": hard})


def job(**spec):
    template = deployment("web", 1, restartPolicy="Never")["spec"]["template"]
    return of_kind("Job", "web", "batch/v1", spec={"template": template, **spec})


class CapacityCase(TestCase):
    def capacity(self, name, *objects, flags=(), status=None):
        answer = self.answer("capacity", name, "-f", "-", *flags, stdin=stream(*objects), status=status)
        self.assertEqual(sum(each["replicas"] for each in answer["nodes"]), answer["more"] or 0)
        return answer

    def text(self, name, *objects):
        return berth("capacity", name, "-f", "-", stdin=stream(*objects)).stdout


class Scaling(CapacityCase):
    def check(self, workload, others, more, limit="Nodes"):
        """Scaling by the answer fits, and by one more does not."""
        answer = self.capacity("web", *others, workload, status=0 if more else 1)
        self.assertEqual((answer["more"], answer["limit"]["kind"]), (more, limit))
        for extra in (more, more + 1):
            scaled = copy.deepcopy(workload)
            scaled["spec"]["replicas"] += extra
            plan = self.answer("plan", "-f", "-", stdin=stream(*others, scaled))
            (row,) = [each for each in plan["workloads"] if each["workload"] == answer["workload"]]
            self.assertEqual(row["ready"] == row["desired"], extra == more)
        return answer

    def test_cpu_runs_out(self):
        answer = self.check(deployment("web", 1), NODES, 5)
        self.assertEqual([(each["resource"], each["nodes"]) for each in answer["exhausted"]], [("cpu", 2)])
        self.assertEqual([(each["plugin"], each["nodes"]) for each in answer["unsuitable"]], [("TaintToleration", 1)])
        self.assertEqual(answer["nodes"], [{"name": "n1", "replicas": 3}, {"name": "n2", "replicas": 2}])
        self.assertIsNone(answer["preemption"])

    def test_the_most_common_shortage_comes_first(self):
        answer = self.check(deployment("web", 0), [node("n1"), node("n2", pods="1"), node("n3", pods="2")], 7)
        self.assertEqual([(each["resource"], each["nodes"]) for each in answer["exhausted"]], [("pods", 2), ("cpu", 1)])

    def test_every_count_is_found_exactly(self):
        for room in (1, 2, 3, 4, 7, 8, 9, 100):
            with self.subTest(room):
                answer = self.capacity("web", node("n1", cpu=str(room)), deployment("web", 0))
                self.assertEqual(answer["more"], room)

    def test_a_full_cluster(self):
        self.check(deployment("web", 6), NODES, 0)

    def test_replicas_repel_each_other(self):
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
        affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        answer = self.check(deployment("web", 1, affinity=affinity), NODES, 1)
        self.assertIn("pod anti-affinity forbids", answer["exhausted"][0]["detail"])

    def test_spread_holds_a_large_zone_to_a_small_one(self):
        rule = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        rule["labelSelector"] = {"matchLabels": {"app": "web"}}
        nodes = [node("a", cpu="2", labels={ZONE: "a"}), node("b", cpu="64", labels={ZONE: "b"})]
        answer = self.check(deployment("web", 1, topologySpreadConstraints=[rule]), nodes, 4)
        self.assertEqual([each["plugin"] for each in answer["exhausted"]], ["NodeResourcesFit", "PodTopologySpread"])

    def test_admission_gives_the_requests(self):
        workload = deployment("web", 0)
        del workload["spec"]["template"]["spec"]["containers"][0]["resources"]
        limits = of_kind("LimitRange", "l", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]})
        self.check(workload, [*NODES, limits], 3)

    def test_quota(self):
        answer = self.check(deployment("web", 1), [*NODES, quota(cpu="3")], 2, "ResourceQuota")
        self.assertIn("exceeded quota: team", answer["limit"]["message"])

    def test_volumes_run_out(self):
        for policy in ("OrderedReady", "Parallel"):
            for mode in ("Immediate", "WaitForFirstConsumer"):
                with self.subTest(policy=policy, mode=mode):
                    answer = self.check(stateful_set(1, policy), [*NODES, *storage(5, mode)], 4)
                    self.assertEqual(answer["exhausted"][0]["plugin"], "VolumeBinding")

    def test_quota_on_claims(self):
        others = [*NODES, *storage(0, provisioner="disk.example"), quota(persistentvolumeclaims="3")]
        self.check(stateful_set(1), others, 2, "ResourceQuota")

    def test_an_ordinal_that_cannot_start_ends_the_count(self):
        spec = {**stateful_set(0)["spec"]["volumeClaimTemplates"][0]["spec"], "storageClassName": "absent"}
        claim = of_kind("PersistentVolumeClaim", "data-web-4", spec=spec)
        self.check(stateful_set(0, "Parallel", cpu="1m"), [*NODES, *storage(20), claim], 4)

    def test_a_named_node_refuses_the_rest(self):
        answer = self.check(deployment("web", 1, nodeName="n2"), NODES, 1, "Admission")
        self.assertRegex(answer["limit"]["message"], "n2.*OutOfcpu")


class Subjects(CapacityCase):
    def test_every_spelling(self):
        objects = [*NODES, deployment("web", 1, namespace="shop")]
        replica = self.answer("plan", "-f", "-", stdin=stream(*objects))["pods"][0]["pod"]
        replica_set = "rs/" + replica.removeprefix("shop/").rpartition("-")[0]
        for name in (["web"], ["deploy", "web"], ["shop/Deployment/web"], [replica], [replica_set]):
            with self.subTest(name):
                answer = self.answer("capacity", *name, "-f", "-", stdin=stream(*objects), status=0)
                self.assertEqual((answer["workload"], answer["more"]), ("shop/Deployment/web", 5))

    def test_a_bare_pod_is_copied(self):
        answer = self.capacity("p", *NODES, pod("p", nodeName="n1"))
        self.assertEqual((answer["workload"], answer["ready"], answer["more"]), ("default/Pod/p", 1, 5))
        answer = self.capacity("p", *NODES, pod("p"), quota(pods="4"))
        self.assertEqual((answer["more"], answer["limit"]["kind"]), (3, "ResourceQuota"))

    def test_an_owner_that_the_input_lacks(self):
        for api, kind in (("apps/v1", "ReplicaSet"), ("example.com/v1", "Herd")):
            owned = pod("p")
            owner = {"apiVersion": api, "kind": kind, "name": "web", "uid": "1", "controller": True}
            owned["metadata"]["ownerReferences"] = [owner]
            for name in ("p", "web"):
                answer = self.capacity(name, *NODES, owned)
                self.assertEqual((answer["workload"], answer["more"]), (f"default/{kind}/web", 5))

    def test_a_job_is_not_held_to_its_completions(self):
        self.assertEqual(self.capacity("job/web", *NODES, job(completions=1))["more"], 5)
        self.assertEqual(self.capacity("job/web", *NODES, job(suspend=True))["more"], 6)

    def test_a_daemon_set(self):
        daemons = {**deployment("web", 0), "kind": "DaemonSet"}
        del daemons["spec"]["replicas"]
        answer = self.capacity("ds/web", *NODES, daemons, status=1)
        self.assertEqual((answer["desired"], answer["more"], answer["limit"]["kind"]), (2, 0, "DaemonSet"))
        self.assertIn("one pod on each node", self.text("ds/web", *NODES, daemons))

    def test_pending_pods_leave_no_room(self):
        answer = self.answer("capacity", "sts/zk", *ZOOKEEPER, status=1)
        self.assertEqual((answer["pending"], answer["more"], answer["exhausted"][0]["nodes"]), (1, 0, 2))

    def test_what_is_not_judged_is_not_guessed(self):
        answer = self.capacity("web", *NODES, deployment("web", 0, schedulerName="other"), status=1)
        self.assertEqual((answer["more"], answer["limit"]["kind"]), (None, "NotModelled"))
        answer = self.capacity("web", *NODES, deployment("web", 0, schedulingGates=[{"name": "g"}]), status=1)
        self.assertEqual(answer["limit"]["kind"], "Gated")

    def test_mistakes(self):
        self.assert_refused(berth("capacity", *ZOOKEEPER), "name a workload")
        self.assert_refused(berth("capacity", "deploy/zk", *ZOOKEEPER), "did you mean sts/zk")
        self.assert_refused(berth("capacity", "zk", *ZOOKEEPER, "-o", "html"), "json or yaml")
        for bound in ("0", "-1", "many", "1000001"):
            self.assert_refused(berth("capacity", "zk", *ZOOKEEPER, f"--max={bound}"), "--max takes")


class Bounds(CapacityCase):
    def test_max(self):
        answer = self.capacity("web", *NODES, deployment("web", 0), flags=("--max", "4"), status=0)
        self.assertEqual((answer["more"], answer["limit"]["kind"]), (4, "Max"))

    def test_steps_come_first(self):
        objects = [*NODES, deployment("web", 1)]
        for step, more in (("fail nodes n1", 1), ("taint node n3 gpu-", 9), ("add nodes --like n2 --count 2", 9)):
            self.assertEqual(self.capacity("web", *objects, flags=("--do", step))["more"], more, step)
        answer = self.capacity("web", *objects, pod("p", nodeName="n2"), flags=("--do", "drain n2"))
        self.assertIn("was blocked", answer["notes"][0]["message"])
        self.assert_refused(berth("capacity", "zk", *ZOOKEEPER, "--do", "cordon absent"), "absent")

    def test_a_stuck_rollout_leaves_no_room(self):
        objects = [*NODES, deployment("web", 2, cpu="100m")]
        patch = """patch deploy web -p '{"spec":{"template":{"spec":{"nodeSelector":{"no":"such"}}}}}'"""
        answer = self.capacity("web", *objects, flags=("--do", patch), status=1)
        self.assertEqual((answer["more"], answer["unsuitable"][0]["plugin"]), (0, "NodeAffinity"))

    def test_preemption_is_told_apart(self):
        high = of_kind("PriorityClass", "high", "scheduling.k8s.io/v1", value=10)
        objects = [*NODES, high, deployment("web", 1, priorityClassName="high"), deployment("filler", 3)]
        answer = self.capacity("web", *objects)
        self.assertEqual((answer["more"], answer["preemption"]), (2, {"more": 3, "victims": 3, "reachedMax": False}))
        text = self.text("web", *objects)
        for line in (
            "2 more replicas fit",
            "2 nodes: not enough cpu",
            "3 more replicas would fit by preempting 3 pods",
        ):
            self.assertIn(line, text)
        high["preemptionPolicy"] = "Never"
        self.assertIsNone(self.capacity("web", *objects)["preemption"])
