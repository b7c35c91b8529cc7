"""Where pods end up in everyday cases. The expected values are those of Kubernetes 1.34.3."""

import itertools
import json

from scenario import (
    CONTROL_PLANE,
    HEALTHY,
    HOST,
    Scenario,
    budget,
    daemon_set,
    deployment,
    job,
    node,
    pod,
    priority_class,
    running,
    stateful_set,
    tolerates,
)

SYSTEM = "node.kubernetes.io/"
REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))
NO_MATCH = "didn't match Pod's node affinity/selector"
ALL_TAINTED = "3 node(s) had untolerated taint(s)"
ON_N1 = {HOST: "n1"}
DRAIN = "drain n1 --ignore-daemonsets --delete-emptydir-data --force"


def term(text):
    key, operator, *values = text.split()
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


def node_affinity(required=None, preferred=None):
    rules = {PREFERRED: [{"weight": weight, "preference": term(text)} for text, weight in (preferred or {}).items()]}
    return {"nodeAffinity": rules | ({REQUIRED: {"nodeSelectorTerms": [term(required)]}} if required else {})}


def beside(app, key, kind="podAffinity", weight=None):
    rule = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {kind: {PREFERRED: [{"weight": weight, "podAffinityTerm": rule}]} if weight else {REQUIRED: [rule]}}


def apart(app, key, weight=None):
    return beside(app, key, "podAntiAffinity", weight)


def first_on(name):
    """Leaves a replacement free to go elsewhere."""
    return node_affinity(preferred={f"{HOST} In {name}": 100})


def set_conditions(name, **conditions):
    stated = [{"type": kind, "status": value} for kind, value in (HEALTHY | conditions).items()]
    return f"patch node {name} --subresource=status -p '{json.dumps({'status': {'conditions': stated}})}'"


class LabelsAndDirectPlacement(Scenario):
    def test_the_life_of_a_pod(self):
        once = self.plan(do=[self.apply(deployment(2))], status=0)
        self.assertEqual((once.placed(), once.workload("web")["ready"]), ({"n1": 1, "n2": 1}, 2))
        twice = self.plan(do=[self.apply(deployment(2))] * 2, status=0)
        self.assertEqual((twice["pods"], twice["removed"]), (once["pods"], []))

    def test_node_labels(self):
        wants = {tier: self.apply(pod(nodeSelector={"tier": tier})) for tier in "ab"}
        first = "label node n1 tier=a"
        self.assertEqual(self.plan(do=[first, wants["a"]]).placed(), {"n1": 1})
        self.assert_rejected(do=[first, "label node n1 tier=b"], says=r"'tier' already has a value \(a\), and --overw")
        self.assertEqual(self.plan(do=[first, "label node n1 tier=b --overwrite", wants["b"]]).placed(), {"n1": 1})
        self.assert_pending(self.plan(do=[first, "label node n1 tier-", wants["a"]]), 1, NO_MATCH)
        self.assertEqual(self.plan(do=[first, "cordon -l tier=a", self.apply(deployment(2))]).placed(), {"n2": 2})

    def test_a_pod_that_loses_its_label_keeps_running_and_is_replaced(self):
        plan = self.plan(deployment(1), do=["label pod -l app app-"], status=0)
        self.assertEqual((plan["summary"]["scheduled"], plan.workload("web")["ready"], plan["removed"]), (2, 1, []))

    def test_node_name_passes_the_scheduler_by(self):
        plan = self.plan(deployment(3, nodeName="n1"), pod(nodeName="cp"), status=0)
        self.assertEqual((plan.loads(), plan["pods"]), ({"n1": 3, "cp": 1}, []))

    def test_a_pod_that_names_a_missing_node_is_deleted(self):
        self.assertEqual(self.plan(pod(nodeName="n9"), status=1).removals(), [("p", "MissingNode", 60, False)])

    def test_node_selector(self):
        web = deployment(3, nodeSelector={"tier": "a"})
        self.assert_pending(self.plan(web, status=1), 3, NO_MATCH)
        self.assertIn(NO_MATCH, self.why("deploy/web", web, status=1)["message"])
        for steps in (["label node n1 tier=a"], ["label node n1 tier=a", "label node n1 tier-"]):
            plan = self.plan(web, do=steps, status=0)
            self.assertEqual((plan.loads(), plan["removed"]), ({"n1": 3}, []))


class FiltersAndScores(Scenario):
    def test_resources(self):
        self.assert_waits(pod(cpu="5"), says="2 Insufficient cpu", plugin="NodeResourcesFit")
        self.assert_lands("n2", pod(cpu="100m"), running("half", "n1", cpu="2"))

    def test_a_host_port(self):
        web = deployment(3, container={"ports": [{"containerPort": 80, "hostPort": 80}]})
        self.assert_waits(web, says="didn't have free ports for the requested pod ports", plugin="NodePorts")

    def test_a_writable_disk(self):
        disk = {"name": "d", "iscsi": {"targetPortal": "192.0.2.1:3260", "iqn": "iqn.2001-04.com.example:d", "lun": 0}}
        self.assert_waits(deployment(3, volumes=[disk]), says="had no available disk", plugin="VolumeRestrictions")

    def test_a_large_image_outweighs_spreading(self):
        n1 = node("n1", images=[{"names": ["app:1"], "sizeBytes": 900_000_000}])
        self.assertEqual(self.plan(n1, pod("a"), pod("b"), pod("c")).placed(), {"n1": 3})
        self.assert_lands("n1", pod(), n1)
        self.assertEqual(self.plan(deployment(4)).placed(), {"n1": 2, "n2": 2})


class Affinity(Scenario):
    nodes = (
        node("n1", labels={"tier": "a", "gen": "2"}),
        node("n2", labels={"tier": "b", "gen": "5", "ssd": ""}),
        Scenario.nodes[2],
    )
    anchor = running("anchor", "n1")

    def test_required_node_affinity(self):
        cases = {f"{HOST} NotIn n2": "n1", "gen Gt 3": "n2", "gen Lt 3": "n1", "ssd Exists": "n2"}
        for rule, on in (cases | {"ssd DoesNotExist": "n1"}).items():
            with self.subTest(rule):
                self.assert_lands(on, pod(affinity=node_affinity(rule)))

    def test_not_in_matches_a_node_that_lacks_the_key(self):
        self.assert_lands("n1", pod(affinity=node_affinity("ssd NotIn yes")), node("n2", labels={"ssd": "yes"}))

    def test_required_node_affinity_that_no_node_meets(self):
        for rule in ("env In dev test", "gen Gt abc"):
            with self.subTest(rule):
                self.assert_waits(pod(affinity=node_affinity(rule)), says=NO_MATCH, plugin="NodeAffinity")

    def test_preferred_node_affinity(self):
        self.assert_lands("n2", pod(affinity=node_affinity(preferred={"tier In a": 5, "tier In b": 10})))
        wishes = node_affinity(preferred={"topology.kubernetes.io/zone In nowhere": 60, "ssd Exists": 30})
        self.assertEqual(self.plan(deployment(2, affinity=wishes)).placed(), {"n2": 2})

    def test_a_preference_never_beats_a_requirement(self):
        self.assert_lands("n1", pod(affinity=node_affinity(f"{HOST} NotIn n2", {"tier In b": 100})))

    def test_pod_affinity(self):
        self.assert_lands("n1", pod(affinity=beside("anchor", "tier")), self.anchor)
        for rule in (beside("nobody", "tier"), beside("anchor", "rack")):
            says = "didn't match pod affinity rules"
            self.assert_waits(pod(affinity=rule), self.anchor, says=says, plugin="InterPodAffinity")

    def test_a_pod_that_matches_its_own_term_starts_its_group(self):
        self.assertIn(self.plan(deployment(3, affinity=beside("web", "tier"))).placed(), [{"n1": 3}, {"n2": 3}])

    def test_pod_anti_affinity(self):
        self.assert_lands("n2", pod(affinity=apart("anchor", HOST, 100)), self.anchor, running("load", "n2", cpu="1"))
        loner, others = pod(affinity=apart("anchor", "tier")), (self.anchor, node("n2", labels={"tier": "a"}))
        self.assert_waits(loner, *others, says="didn't match pod anti-affinity rules", plugin="InterPodAffinity")
        self.assertEqual(self.plan(loner, *others, do=["label node n2 tier=b --overwrite"]).placed(), {"n2": 1})
        self.assert_lands("n1", pod(affinity=apart("anchor", "rack"), nodeSelector=ON_N1), self.anchor)

    def test_one_replica_too_many(self):
        web = deployment(3, affinity=apart("web", HOST))
        says = "1 node(s) had untolerated taint(s), 2 node(s) didn't match pod anti-affinity rules"
        self.assert_waits(web, says=says, plugin="InterPodAffinity")
        plan = self.plan(web, do=[f"taint node cp {CONTROL_PLANE}:NoSchedule-"], status=0)
        self.assertEqual(plan.placed(), {"n1": 1, "n2": 1, "cp": 1})


class Taints(Scenario):
    def lets_in(self, *steps, **spec):
        return self.plan(do=[*steps, self.apply(pod(nodeSelector=ON_N1, **spec))]).placed() == {"n1": 1}

    def test_adding_taints(self):
        first = "taint node n1 a=b:NoSchedule"
        self.assertFalse(self.lets_in(first))
        self.assert_rejected(do=[first, "taint node n1 a=c:NoSchedule"], says="--overwrite")
        tolerations = [{"key": "a", "value": "c"}]
        self.assertFalse(self.lets_in(first, tolerations=tolerations))
        self.assertTrue(self.lets_in(first, "taint node n1 a=c:NoSchedule --overwrite", tolerations=tolerations))
        plan = self.plan(do=["taint node n1 a=:PreferNoSchedule", self.apply(deployment(2))])
        self.assertEqual(plan.placed(), {"n2": 2})
        self.assert_rejected(do=["taint node n1 a=b:NoShedule"], says="invalid taint effect.*NoShedule")

    def test_removing_taints(self):
        both = ["taint node n1 a=b:NoSchedule", "taint node n1 a=b:NoExecute"]
        self.assertFalse(self.lets_in(*both, "taint node n1 a:NoSchedule-"))
        self.assertTrue(self.lets_in(*both, "taint node n1 a:NoSchedule-", "taint node n1 a=other:NoExecute-"))
        self.assertTrue(self.lets_in(*both, "taint node n1 a-"))
        self.assertTrue(self.lets_in(*both, """patch node n1 -p '{"spec":{"taints":[]}}'"""))
        self.assert_rejected(do=["taint node n1 key:NoSchedule-"], says='taint "key:NoSchedule" not found')

    def test_no_schedule(self):
        plan = self.plan(deployment(2), do=["taint node n1 k=v:NoSchedule", "scale deploy/web --replicas=5"], status=0)
        self.assertEqual((plan.loads(), plan["removed"]), ({"n1": 1, "n2": 4}, []))

    def test_which_tolerations_match(self):
        n1 = node("n1", "k=v:NoSchedule")
        whole = {"key": "k", "operator": "Equal", "value": "v", "effect": "NoSchedule"}
        for toleration in (whole, {"key": "k", "operator": "Exists"}, {"operator": "Exists"}):
            with self.subTest(toleration):
                self.assert_lands("n1", pod(nodeSelector=ON_N1, tolerations=[toleration]), n1)
        plan = self.plan(n1, pod(nodeSelector=ON_N1, tolerations=[{"key": "k"}]))
        self.assert_pending(plan, 1, "2 node(s) had untolerated taint(s)")

    def test_prefer_no_schedule(self):
        n1 = node("n1", "k=v:PreferNoSchedule")
        self.assertEqual(self.plan(n1, deployment(6)).placed(), {"n2": 6})
        self.assertEqual(self.plan(n1, deployment(4, tolerations=tolerates("k"))).placed(), {"n1": 2, "n2": 2})
        self.assert_lands("n1", pod(nodeSelector=ON_N1), n1)

    def test_no_execute_heeds_tolerations_and_no_budget(self):
        plan = self.plan(
            deployment(1, affinity=first_on("n2")),
            budget("web", minAvailable="100%"),
            running("bare", "n2"),
            running("brief", "n2", tolerations=tolerates("check", 5)),
            running("stays", "n2", tolerations=tolerates("check")),
            do=["taint node n2 check=x:NoExecute"],
            status=1,
        )
        evicted = [("bare", 0, False), ("brief", 5, False), ("web", 0, True)]
        self.assertEqual(plan.removals(), [(name, "TaintEviction", *rest) for name, *rest in evicted])
        self.assertEqual((plan.loads(), plan["blocked"]), ({"n1": 1, "n2": 1}, []))

    def test_no_execute_everywhere(self):
        tainting = ["taint node n2 check=x:NoExecute", "taint node n1 check=x:NoExecute"]
        self.assert_pending(self.plan(deployment(2), do=tainting, status=1), 2, ALL_TAINTED)
        plan = self.plan(deployment(2), do=[*tainting, "taint node n1 n2 check-"], status=0)
        self.assertEqual(plan.workload("web")["ready"], 2)

    def test_node_name_against_no_execute(self):
        n2 = node("n2", "check=x:NoExecute")
        self.assertEqual(self.plan(n2, pod(nodeName="n2"), status=1).removals(), [("p", "TaintEviction", 0, False)])
        self.assertIn("never settles", self.plan(n2, deployment(1, nodeName="n2"), status=1).notes())

    def test_bad_tolerations(self):
        cases = [
            ({"key": "k", "operator": "Exists", "value": "v"}, "operator"),
            ({"operator": "Equal", "value": "v"}, "operator"),
            ({"key": "k", "effect": "NoSchedule", "tolerationSeconds": 5}, "effect"),
            ({"key": "k", "effect": "Noschedule"}, "effect"),
            ({"key": "k", "value": True}, "value"),
        ]
        for toleration, field in cases:
            with self.subTest(toleration):
                self.assert_rejected(pod(tolerations=[toleration]), says=rf"tolerations\[0\]\.{field}")
        self.assert_rejected(pod(container={"tolerations": tolerates("k")}), says=r"containers\[0\]\.tolerations")

    def test_a_live_pod_may_only_gain_tolerations(self):
        addition = json.dumps([{"op": "add", "path": "/spec/tolerations/-", "value": tolerates("k")[0]}])
        steps = [f"patch pod p --type=json -p '{addition}'", "taint node n1 k:NoExecute"]
        self.assertEqual(self.plan(running("p", "n1"), do=steps, status=0).loads(), {"n1": 1})
        first = self.apply(pod(tolerations=tolerates("k")))
        self.assert_rejected(do=[first, self.apply(pod())], says="tolerations")
        self.assert_rejected(do=[first, self.apply(pod(tolerations=tolerates("other")))], says="tolerations")
        self.assert_rejected(do=[self.apply(pod()), self.apply(pod(nodeSelector=ON_N1))], says="nodeSelector")

    def test_default_tolerations(self):
        pods = [running("plain", "n1"), running("any", "n1", tolerations=[{"operator": "Exists"}]), daemon_set()]
        for ready in ("False", "Unknown"):
            with self.subTest(ready):
                plan = self.plan(do=[self.apply(*pods), set_conditions("n1", Ready=ready)])
                self.assertEqual(plan.removals(), [("plain", "TaintEviction", 300, False)])

    def test_a_daemon_set_tolerates_only_a_fixed_set(self):
        strained = node("n1", conditions=dict.fromkeys(["MemoryPressure", "DiskPressure", "PIDPressure"], "True"))
        plan = self.plan(strained, do=["cordon n2", self.apply(daemon_set())], status=0)
        self.assertEqual(plan.placed(), {"n1": 1, "n2": 1})

    def test_a_gpu_pool(self):
        shape = {"labels": {"accel": "big"}, "room": {"cpu": "16", "memory": "64Gi", "nvidia.com/gpu": "4"}}
        pool = [node(name, "gpu=true:NoSchedule", **shape) for name in ("g1", "g2")]

        def training(*keys):
            needs = {"resources": {"limits": {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": "2"}}}
            tolerations = [tolerates(key)[0] for key in keys]
            return job(
                {"parallelism": 2}, container=needs, tolerations=tolerations, affinity=node_affinity("accel Exists")
            )

        plan = self.plan(*pool, deployment(4), training("gpu"), status=0)
        self.assertEqual((plan.placed("web"), plan.placed("batch")), ({"n1": 2, "n2": 2}, {"g1": 1, "g2": 1}))
        second = "taint node g1 team=ml:NoSchedule"
        self.assertEqual(self.plan(*pool, do=[second, self.apply(training("gpu"))]).placed(), {"g2": 2})
        plan = self.plan(*pool, do=[second, self.apply(training("gpu", "team"))])
        self.assertEqual(plan.placed(), {"g1": 1, "g2": 1})

    def test_a_taint_is_no_label(self):
        n2 = node("n2", "storage=ssd:NoSchedule")
        fast = pod(tolerations=tolerates("storage"), affinity=node_affinity("storage In ssd"))
        self.assert_waits(fast, n2, says=NO_MATCH, plugin="NodeAffinity")
        self.assertEqual(self.plan(fast, n2, do=["label node n2 storage=ssd"], status=0).placed(), {"n2": 1})


class NodeTrouble(Scenario):
    def test_pressure_keeps_new_pods_out_even_when_its_taint_is_wiped(self):
        taints = {"MemoryPressure": "memory-pressure", "DiskPressure": "disk-pressure", "PIDPressure": "pid-pressure"}
        newcomers = self.apply(deployment(3, cpu="100m"))
        for condition, key in (taints | {"NetworkUnavailable": "network-unavailable"}).items():
            with self.subTest(condition):
                steps = [set_conditions("n1", **{condition: "True"}), f"taint node n1 {SYSTEM}{key}-", newcomers]
                plan = self.plan(running("p", "n1"), do=steps, status=0)
                self.assertEqual((plan.loads(), plan["removed"]), ({"n1": 1, "n2": 3}, []))
                self.assertIn(f"puts back the taint {SYSTEM}{key}:NoSchedule", plan.notes())

    def test_why_names_the_taint_of_a_condition(self):
        answer = self.why(
            "deploy/web", node("n1", conditions={"DiskPressure": "True"}), deployment(1, nodeSelector=ON_N1)
        )
        (n1,) = (n for n in answer["nodes"] if n["name"] == "n1")
        self.assertIn(f"{SYSTEM}disk-pressure:NoSchedule", n1["reasons"][0]["detail"])

    def test_a_taint_by_hand_lasts_only_where_no_condition_contradicts_it(self):
        steps = [f"taint node n1 {SYSTEM}disk-pressure:NoSchedule", self.apply(pod(nodeSelector=ON_N1))]
        plan = self.plan(do=steps, status=0)
        self.assertIn("as its DiskPressure condition is False", plan.notes())
        sketch = node("n1")
        del sketch["status"]["conditions"]
        self.assert_pending(self.plan(sketch, do=steps), 1, "2 node(s) had untolerated taint(s)")

    def test_nodes_taken_as_given(self):
        objects = (node("n1", conditions={"Ready": "Unknown"}), pod(nodeSelector=ON_N1))
        self.assertEqual(self.plan(*objects, flags=["--scheduler-only"], status=0).placed(), {"n1": 1})
        self.assertEqual(self.why("p", *objects, status=0)["node"], "n1")
        self.assertEqual(self.plan(*objects, status=1).placed(), {None: 1})

    def test_not_ready(self):
        brief = running("brief", "n1", tolerations=tolerates(SYSTEM + "not-ready", 5))
        plan = self.plan(brief, do=[set_conditions("n1", Ready="False"), self.apply(deployment(2))], status=1)
        self.assertEqual((plan.removals(), plan.loads()), ([("brief", "TaintEviction", 5, False)], {"n2": 2}))

    def test_a_new_node_is_closed_until_it_is_ready(self):
        objects = (
            node("n3", SYSTEM + "not-ready:NoSchedule", conditions={"Ready": "False"}),
            pod(nodeSelector={HOST: "n3"}),
        )
        self.assert_pending(self.plan(*objects), 1, "2 node(s) had untolerated taint(s)")
        self.assertEqual(self.plan(*objects, do=[set_conditions("n3")], status=0).placed(), {"n3": 1})

    def test_cordon(self):
        web = self.apply(deployment(2, nodeSelector=ON_N1))
        self.assert_pending(self.plan(do=["cordon n1", web], status=1), 2, "1 node(s) were unschedulable")
        self.assertEqual(self.plan(do=["cordon n1", web, "uncordon n1"], status=0).placed(), {"n1": 2})
        tolerant = self.apply(pod(nodeSelector=ON_N1, tolerations=tolerates(SYSTEM + "unschedulable")))
        self.assertEqual(self.plan(do=["cordon n1", tolerant], status=0).placed(), {"n1": 1})


class Drain(Scenario):
    residents = (
        deployment(1, affinity=first_on("n1")),
        daemon_set(),
        running("bare", "n1"),
        running("scratch", "n1", volumes=[{"name": "v", "emptyDir": {}}]),
    )

    def test_it_refuses_names_three_flags_and_leaves_the_node_cordoned(self):
        plan = self.plan(*self.residents, do=["drain n1", self.apply(pod(nodeSelector=ON_N1))], status=1)
        for flag in DRAIN.split()[2:]:
            self.assertIn(flag, " ".join(blocked["reason"] for blocked in plan["blocked"]))
        self.assertEqual(plan["removed"], [])
        self.assert_pending(plan, 1, "1 node(s) were unschedulable")

    def test_with_the_flags_it_loses_bare_pods_and_nothing_moves_back(self):
        plan = self.plan(*self.residents, do=[DRAIN, "uncordon n1"], status=1)
        self.assertEqual(plan.removals(), [(name, "Drain", 0, name == "web") for name in ("bare", "scratch", "web")])
        self.assertEqual((plan.loads(), plan.placed("web"), plan["blocked"]), ({"n1": 1, "n2": 2}, {"n2": 1}, []))

    def test_a_full_budget_blocks_it(self):
        plan = self.plan(*self.residents, budget("web", minAvailable=1), do=[DRAIN + " --timeout=20s"], status=1)
        (blocked,) = plan["blocked"]
        self.assertRegex(f"{blocked['pod']} {blocked['reason']}", "default/web-.* disruption budget")
        self.assertEqual(plan.placed("web"), {"n1": 1})


class LostNode(Scenario):
    fail_n1 = "fail nodes n1"
    db = stateful_set(1, affinity=first_on("n1"))

    def test_a_deployment_replaces_its_pod_which_stays_terminating(self):
        plan = self.plan(deployment(2), do=[self.fail_n1], status=0)
        self.assertEqual(plan.removals(), [("web", "TaintEviction", 350, True)])
        self.assertIn("unreachable:NoExecute; 50 s of silence + 300 s tolerated", plan["removed"][0]["detail"])
        self.assertEqual(plan.loads(), {"n1": 1, "n2": 2})
        self.assertEqual((plan.workload("web")["ready"], plan.workload("web")["reason"]), (2, None))

    def test_a_rollout_does_not_wait_for_it_unless_it_recreates(self):
        steps = [self.fail_n1, "rollout restart deploy/web"]
        self.assertIsNone(self.plan(deployment(2), do=steps, status=0).workload("web")["reason"])
        web = deployment(2)
        web["spec"]["strategy"] = {"type": "Recreate"}
        self.assertEqual(self.plan(web, do=steps).workload("web")["ready"], 0)

    def test_a_stateful_set_does_not(self):
        plan = self.plan(self.db, do=[self.fail_n1, "delete pod db-0"], status=1)
        self.assertEqual(plan.removals(), [("db", "TaintEviction", 350, False)])
        self.assertEqual((plan.workload("db")["ready"], plan.workload("db")["reason"]), (0, "1 pod stays Terminating"))

    def test_what_frees_a_stateful_pod(self):
        owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": "u", "controller": True}
        orphan = running("db-0", "n1", affinity=first_on("n1"))
        orphan["metadata"]["ownerReferences"] = [owner]
        cures = {
            "delete node n1": "n2",
            "delete pod db-0 --force --grace-period=0": "n2",
            f"taint node n1 {SYSTEM}out-of-service=nodeshutdown:NoExecute": "n2",
            set_conditions("n1"): "n1",
        }
        self.assertEqual(self.plan(orphan, do=[self.fail_n1], status=1).loads(), {"n1": 1})
        for subject in (self.db, orphan):
            for cure, on in cures.items():
                with self.subTest(cure, kind=subject["kind"]):
                    plan = self.plan(subject, do=[self.fail_n1, cure], status=0)
                    self.assertEqual((plan.loads(), plan.workload("db")["ready"]), ({on: 1}, 1))
                    self.assertEqual(plan.removals(), [("db", "TaintEviction", 350, True)])

    def test_a_pod_with_no_grace_period_goes_at_once(self):
        db = stateful_set(1, affinity=first_on("n1"), terminationGracePeriodSeconds=0)
        self.assertEqual(self.plan(db, do=[self.fail_n1], status=0).loads(), {"n2": 1})

    def test_a_daemon_stays_and_is_not_missed(self):
        plan = self.plan(daemon_set(), do=[self.fail_n1], status=0)
        agent = plan.workload("agent")
        self.assertEqual((agent["desired"], agent["ready"], agent["reason"], plan["removed"]), (1, 1, None, []))
        plan = self.plan(daemon_set(), do=[self.fail_n1, f"taint node n1 {SYSTEM}out-of-service:NoExecute"], status=0)
        self.assertEqual(plan.loads(), {"n2": 1})

    def test_jobs(self):
        cases = [({}, 1), ({"podReplacementPolicy": "Failed"}, 0), ({"backoffLimit": 0}, 0)]
        for fields, ready in cases:
            with self.subTest(fields):
                plan = self.plan(job(fields, affinity=first_on("n1")), do=[self.fail_n1], status=1 - ready)
                self.assertEqual(plan.workload("batch")["ready"], ready)

    def test_a_toleration_can_keep_a_pod_on_it_and_send_more(self):
        web = deployment(1, nodeSelector=ON_N1, tolerations=[{"operator": "Exists"}])
        plan = self.plan(web, do=[self.fail_n1, "scale deploy/web --replicas=2"], status=1)
        self.assertEqual((plan.loads(), plan.workload("web")["ready"], plan["removed"]), ({"n1": 2}, 0, []))
        self.assertIn("2 pods stay on lost nodes", plan.notes())

    def test_a_preemptor_waits_for_a_victim_that_cannot_end(self):
        spec = {"cpu": "3", "nodeSelector": ON_N1, "tolerations": [{"operator": "Exists"}]}
        steps = [self.fail_n1, self.apply(pod(priorityClassName="high", **spec))]
        plan = self.plan(priority_class("high", 9), running("low", "n1", **spec), do=steps, status=1)
        self.assertEqual((plan.removals(), plan.placed()), ([("low", "Preemption", 0, False)], {None: 1}))

    def test_one_that_is_lost_in_the_input(self):
        plan = self.plan(node("n1", conditions={"Ready": "Unknown"}), running("p", "n1"), deployment(2), status=1)
        self.assertEqual((plan.removals(), plan.placed()), ([("p", "TaintEviction", 300, False)], {"n2": 2}))

    def test_a_drain_of_it_hangs(self):
        plan = self.plan(deployment(2), do=[self.fail_n1, DRAIN], status=1)
        self.assertIn("Terminating", plan["blocked"][0]["reason"])

    def test_a_zone_is_emptied_one_node_at_a_time(self):
        zone = [node(f"z{i}", labels={"topology.kubernetes.io/zone": "z"}) for i in range(3)]
        pods = [running(f"p{i}", f"z{i}") for i in range(3)]
        plan = self.plan(*zone, *pods, do=["fail nodes -l topology.kubernetes.io/zone=z"])
        self.assertEqual([removal["afterSeconds"] for removal in plan["removed"]], [350, 360, 370])
        self.assertIn("50 s of silence + 20 s behind other nodes + 300 s tolerated", plan["removed"][2]["detail"])

    def test_nothing_is_evicted_when_too_many_are_lost(self):
        for more, says in (([], "while no node is Ready"), ([node("n3")], "while 3 of the 4 nodes are not Ready")):
            with self.subTest(says):
                plan = self.plan(*more, deployment(1, nodeSelector=ON_N1), do=["fail nodes n1 n2 cp"], status=1)
                self.assertEqual((plan["removed"], plan.workload("web")["ready"]), ([], 0))
                self.assertIn(says, plan.notes())

    def test_the_pods_of_a_deleted_node_go_after_a_minute(self):
        plan = self.plan(deployment(2), daemon_set(), do=["delete node n1"], status=0)
        self.assertIn(("web", "MissingNode", 60, True), plan.removals())
        self.assertEqual(plan.loads(), {"n2": 3})


class Priority(Scenario):
    classes = (priority_class("high", 1000), priority_class("low", 100))
    low = deployment(2, "low", cpu="3", priorityClassName="low")

    def test_classes(self):
        self.assert_rejected(priority_class("huge", 1_000_000_001), says="1000000000")
        self.assert_rejected(pod(priorityClassName="unknown"), says="unknown")

    def test_the_higher_of_two_waiting_pods_starts_though_it_came_later(self):
        classes = (*self.classes, priority_class("top", 1_000_000_000))
        order = ["low", "high", "top", "system-cluster-critical", "system-node-critical"]
        for lower, higher in itertools.pairwise(order):
            with self.subTest(higher):
                pods = [
                    pod(n, cpu="3", nodeSelector=ON_N1, priorityClassName=c) for n, c in (("a", lower), ("b", higher))
                ]
                plan = self.plan(*classes, *pods)
                self.assertEqual((plan.placed("a"), plan.placed("b"), plan["removed"]), ({None: 1}, {"n1": 1}, []))

    def test_preemption(self):
        urgent = pod(cpu="3", priorityClassName="high")
        plan = self.plan(*self.classes, self.low, do=[self.apply(urgent)], status=1)
        self.assertEqual(plan.removals(), [("low", "Preemption", 0, True)])
        self.assertEqual(plan.placed("p"), {plan["removed"][0]["node"]: 1})
        self.assert_pending(plan, 1, "No preemption victims found for incoming pod")
        victims = [running(f"low{i}", f"n{i}", cpu="3", priorityClassName="low") for i in (1, 2)]
        preemption = self.why("p", *self.classes, *victims, urgent)["preemption"]
        self.assertEqual(preemption["victims"], ["default/low" + preemption["node"][1]])

    def test_a_class_that_never_preempts(self):
        polite = [priority_class("polite", 1000, preemptionPolicy="Never"), pod(cpu="3", priorityClassName="polite")]
        plan = self.plan(*self.classes, self.low, do=[self.apply(*polite)], status=1)
        self.assertEqual(plan["removed"], [])
        self.assert_pending(plan, 1, "not eligible due to preemptionPolicy=Never")
