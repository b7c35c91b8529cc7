"""berth plan --do: each command's effect, its mistakes, and that kubectl accepts and refuses the same ones."""

import shlex
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from support import TestCase, berth, needs

from kube import ControlPlane, as_list, make, program  # isort: skip

DRAIN = "drain n1 --ignore-daemonsets --delete-emptydir-data --force"


def node(name, cpu="4", taints=(), **labels):
    room = {"cpu": cpu, "memory": "8Gi", "pods": "110"}
    meta = {"labels": {"kubernetes.io/hostname": name, **labels}}
    return make("v1", "Node", name, meta, spec={"taints": list(taints)}, status={"allocatable": room, "capacity": room})


def pod_spec(cpu="100m", **fields):
    return {"containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": cpu}}}], **fields}


def pod(name, on, meta=None, **fields):
    return make("v1", "Pod", name, meta, spec=pod_spec(nodeName=on, **fields))


def workload(kind, name, replicas=None, namespace="default", spec=None, **fields):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(**fields)}
    size = {} if replicas is None else {"replicas": replicas}
    body = {"selector": {"matchLabels": labels}, "template": template, **size, **(spec or {})}
    return make("apps/v1", kind, name, {"namespace": namespace, "labels": labels}, spec=body)


def budget(name="web", **spec):
    return make("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": "web"}}, **spec})


def owned_by(kind, name, version="apps/v1"):
    return {"ownerReferences": [{"apiVersion": version, "kind": kind, "name": name, "uid": "u", "controller": True}]}


NODES = [node("n1", zone="a"), node("n2", zone="b")]
WEB = workload("Deployment", "web", 4)
LOG = workload("DaemonSet", "log")
BARE = pod("bare", "n1", {"labels": {"tier": "a"}})


def flags(steps):
    return [word for step in steps for word in ("--do", step)]


class StepCase(TestCase):
    def plan(self, objects, *steps, status=0):
        return self.answer("plan", "-f", "-", *flags(steps), stdin=as_list(objects).encode(), status=status)

    def attempt(self, objects, *steps):
        return berth("plan", "-f", "-", *flags(steps), stdin=as_list(objects).encode())

    def course(self, answer, name="web"):
        """Ready pods before, at the lowest and after."""
        (row,) = (row for row in answer["workloads"] if row["workload"].endswith("/" + name))
        return row["readyBefore"], row["lowestReady"], row["ready"]

    def assert_pods_per_node(self, answer, **counts):
        self.assertEqual({row["name"]: row["pods"] for row in answer["nodes"]}, counts)

    def write(self, *objects):
        path = self.folder() / "new.json"
        path.write_text(as_list(list(objects)))
        return shlex.quote(str(path))


class Nodes(StepCase):
    def test_a_taint_evicts_each_pod_in_its_own_time_despite_a_budget(self):
        patient = {"key": "k", "operator": "Exists", "effect": "NoExecute"}
        objects = [*NODES, WEB, BARE, budget(minAvailable="100%"), pod("stays", "n1", tolerations=[patient])]
        objects.append(pod("waits", "n1", tolerations=[{**patient, "tolerationSeconds": 5}]))
        answer = self.plan(objects, "kubectl taint nodes n1 k=v:NoExecute", status=1)
        removed = {row["pod"]: row for row in answer["removed"]}
        self.assertEqual({row["cause"] for row in removed.values()}, {"TaintEviction"})
        self.assertNotIn("default/stays", removed)
        self.assertEqual([removed[f"default/{name}"]["afterSeconds"] for name in ("bare", "waits")], [0, 5])
        self.assertEqual(
            {name for name, row in removed.items() if not row["replaced"]}, {"default/bare", "default/waits"}
        )
        moved = [row["replacement"]["node"] for row in removed.values() if row["replaced"]]
        self.assertEqual(set(moved), {"n2"})
        self.assertEqual(self.course(answer), (4, 4 - len(moved), 4))

    def test_a_later_step_frees_what_an_earlier_one_left_pending(self):
        answer = self.plan([*NODES, WEB], "taint no --all k:NoExecute", "taint node/n2 k-")
        self.assertEqual([row["node"] for row in answer["steps"][0]["pods"]], [None] * 4)
        self.assertIn("untolerated taint", answer["steps"][0]["pods"][0]["message"])
        self.assertEqual([row["replacement"]["node"] for row in answer["removed"]], ["n2"] * 4)
        self.assertEqual(self.course(answer), (4, 0, 4))

    def test_labels_decide_only_where_new_pods_go(self):
        picky = workload("Deployment", "web", 3, nodeSelector={"tier": "a"})
        answer = self.plan([*NODES, picky], "label no -l 'zone in (a)' tier=a", "label node n1 tier-")
        self.assert_pods_per_node(answer, n1=3, n2=0)

    def test_a_pod_that_loses_its_label_stays_and_is_replaced(self):
        answer = self.plan([*NODES, WEB], "label pods -l app=web --field-selector spec.nodeName=n1 app-")
        self.assertEqual((answer["summary"]["scheduled"], answer["removed"]), (6, []))

    def test_cordon_and_uncordon(self):
        steps = ["cordon n1", "scale deploy/web --replicas 6"]
        self.assert_pods_per_node(self.plan([*NODES, WEB], *steps), n1=2, n2=4)
        self.assert_pods_per_node(self.plan([*NODES, WEB], "cordon n1", "uncordon -l zone", steps[1]), n1=3, n2=3)

    def test_added_nodes_keep_the_pools_taints_and_get_their_own_names(self):
        gpu = {"key": "gpu", "effect": "NoSchedule"}
        term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        objects = [node("g", taints=[gpu]), LOG, workload("Deployment", "web", 4, affinity=apart, tolerations=[gpu])]
        answer = self.plan(objects, "cordon g", "add nodes --like g --count 2", "add node --like=node/g")
        self.assert_pods_per_node(answer, **{"g": 1, "g-new-1": 1, "g-new-2": 1, "g-new-3": 1})

    def test_added_nodes_lose_only_the_taints_of_a_passing_state(self):
        for key, placed in (("karpenter.sh/disruption", True), ("karpenter.sh/controller", False)):
            objects = [node("g", taints=[{"key": key, "effect": "NoSchedule"}]), WEB]
            answer = self.plan(objects, "add nodes --like g", status=0 if placed else 1)
            self.assert_pods_per_node(answer, **{"g": 0, "g-new-1": 4 if placed else 0})

    def test_a_system_priority_class_cannot_be_deleted(self):
        critical = make("scheduling.k8s.io/v1", "PriorityClass", "system-node-critical", value=2000001000)
        run = self.attempt([*NODES, critical], "delete priorityclass system-node-critical")
        self.assertEqual(run.returncode, 2)
        self.assertIn("cannot be deleted", run.stderr)

    def test_a_failed_node_holds_its_stateful_pod_until_that_is_forced_out(self):
        objects = [*NODES, workload("StatefulSet", "db", 2)]
        (lost,) = self.plan(objects, "fail nodes -l zone=a", status=1)["removed"]
        self.assertFalse(lost["replaced"])
        self.assertGreaterEqual(lost["afterSeconds"], 300)
        (blocked,) = self.plan(objects, "fail nodes n1", "drain n1", status=1)["blocked"]
        self.assertIn("Terminating", blocked["reason"])
        force = f"delete pod {lost['pod'].split('/')[1]} --force --grace-period=0"
        for remedy in (force, "delete node n1", "drain n1 --grace-period=0"):
            (found,) = self.plan(objects, "fail nodes n1", "label pods --all a=b", remedy)["removed"]
            self.assertEqual(found["replacement"]["node"], "n2")

    def test_a_pod_stuck_on_a_failed_node_gives_back_its_quota_but_is_still_an_object(self):
        orphans = [pod(f"web-{i}", "n1", owned_by("ReplicaSet", "web")) for i in range(4)]
        for objects in ([WEB], orphans):
            for hard, status in (({"pods": "4", "requests.cpu": "400m"}, 0), ({"count/pods": "4"}, 1)):
                with self.subTest(hard=hard, kind=objects[0]["kind"]):
                    quota = make("v1", "ResourceQuota", "q", spec={"hard": hard})
                    answer = self.plan([*NODES, quota, *objects], "fail nodes n1", status=status)
                    self.assertEqual({row["replaced"] for row in answer["removed"]}, {status == 0})


class Drain(StepCase):
    def test_a_refusal_names_each_flag_and_leaves_the_node_cordoned(self):
        scratch = pod("scratch", "n1", owned_by("ReplicaSet", "gone"), volumes=[{"name": "v", "emptyDir": {}}])
        static = pod("static", "n1", {"annotations": {"kubernetes.io/config.mirror": "x"}})
        objects = [*NODES, WEB, LOG, BARE, scratch, static]
        answer = self.plan(objects, "drain n1", "scale deploy web --replicas=9", status=1)
        named = sorted(row["reason"].split("(use ")[1].split()[0] for row in answer["blocked"])
        self.assertEqual(named, ["--delete-emptydir-data", "--force", "--ignore-daemonsets"])
        self.assertEqual((answer["removed"], answer["blocked"][0]["step"]), ([], "drain n1"))
        self.assertEqual({row["node"] for row in answer["steps"][1]["pods"]}, {"n2"})

        answer = self.plan(objects, DRAIN, status=1)
        self.assertEqual([row["pod"] for row in answer["removed"] if not row["replaced"]], ["default/bare"])
        self.assert_pods_per_node(answer, n1=2, n2=6)

    def test_a_budget_sets_the_pace(self):
        objects = [*NODES, workload("Deployment", "web", 8)]
        self.assertEqual(self.course(self.plan(objects, DRAIN)), (8, 4, 8))
        self.assertEqual(self.course(self.plan([*objects, budget(maxUnavailable=1)], DRAIN)), (8, 7, 8))
        self.assertEqual(self.course(self.plan([*objects, budget(minAvailable="70%")], DRAIN)), (8, 6, 8))

    def test_a_budget_blocks_halfway_when_the_replacement_has_no_room(self):
        objects = [*NODES, workload("Deployment", "web", 4, cpu="2"), budget(maxUnavailable=1)]
        answer = self.plan(objects, DRAIN, status=1)
        (blocked,) = answer["blocked"]
        self.assertEqual(blocked["budget"], "default/web")
        self.assertIn("needs 3 healthy pods and has 3", blocked["reason"])
        self.assertEqual((self.course(answer), answer["summary"]["pending"]), ((4, 3, 3), 1))
        self.assertEqual(self.course(self.plan(objects, "add nodes --like n1", DRAIN)), (4, 3, 4))

    def test_ways_past_a_budget(self):
        objects = [*NODES, WEB, budget(maxUnavailable=0)]
        self.assertEqual(len(self.plan(objects, DRAIN, status=1)["blocked"]), 2)
        self.assert_pods_per_node(self.plan(objects, DRAIN + " --disable-eviction"), n1=0, n2=4)
        self.assert_pods_per_node(self.plan(objects, "delete pdb web", DRAIN), n1=0, n2=4)
        self.assert_pods_per_node(self.plan(objects, DRAIN + " --pod-selector='app!=web'"), n1=2, n2=2)

    def test_two_budgets_on_one_pod_block_it(self):
        answer = self.plan([*NODES, WEB, budget(minAvailable=0), budget("more", minAvailable=0)], DRAIN, status=1)
        self.assertIn("more than one PodDisruptionBudget (web, more)", answer["blocked"][0]["reason"])

    def test_several_nodes_are_cordoned_first(self):
        answer = self.plan([*NODES, WEB], "add nodes --like n2", "drain n1 node/n2")
        self.assertEqual([row["replacement"]["node"] for row in answer["removed"]], ["n2-new-1"] * 4)
        self.assertEqual(self.course(answer), (4, 0, 4))


class Workloads(StepCase):
    def test_a_rollout_dips_as_far_as_its_strategy_allows(self):
        rolling = {"strategy": {"rollingUpdate": {"maxUnavailable": 0}}}
        objects = [*NODES, LOG, workload("Deployment", "web", 8), workload("StatefulSet", "db", 3)]
        objects.append(workload("Deployment", "safe", 3, spec=rolling))
        objects.append(workload("Deployment", "blunt", 3, spec={"strategy": {"type": "Recreate"}}))
        answer = self.plan(objects, "rollout restart deploy,sts,ds", "rollout restart sts/db")
        lowest = {name: self.course(answer, name)[1] for name in ("web", "safe", "blunt", "db", "log")}
        self.assertEqual(lowest, {"web": 6, "safe": 3, "blunt": 0, "db": 2, "log": 1})
        self.assertEqual([len(step["removed"]) for step in answer["steps"]], [19, 3])

    def test_a_stuck_rollout_and_its_undoing(self):
        grow = "set resources deploy web -c=c --requests=cpu=5"
        (row,) = self.plan([*NODES, WEB], grow, status=1)["workloads"]
        self.assertIn("the rollout is stuck", row["reason"])
        self.assertEqual(self.course(self.plan([*NODES, WEB], grow, "rollout undo deploy/web")), (4, 3, 4))

    def test_a_paused_deployment_rolls_when_resumed(self):
        steps = ["rollout pause deploy/web", "set image deploy/web '*=j'", "rollout resume deploy/web"]
        self.assertEqual([len(step["removed"]) for step in self.plan([*NODES, WEB], *steps)["steps"]], [0, 0, 4])

    def test_each_type_of_patch(self):
        for patch in (
            """-p '{"spec":{"template":{"spec":{"nodeSelector":{"zone":"b"}}}}}'""",
            "--type merge --patch 'spec: {template: {spec: {nodeSelector: {zone: b}}}}'",
            """--type=json -p='[{"op":"add","path":"/spec/template/spec/nodeSelector","value":{"zone":"b"}}]'""",
        ):
            self.assert_pods_per_node(self.plan([*NODES, WEB], f"patch deployment web {patch}"), n1=0, n2=4)

    def test_a_status_changes_only_through_its_subresource(self):
        patch = """patch node n1 -p '{"status":{"allocatable":{"cpu":"9"}}}'"""
        objects = [*NODES, workload("Deployment", "web", 1, cpu="8")]
        self.assertIn("--subresource", self.plan(objects, patch, status=1)["notes"][0]["message"])
        self.assert_pods_per_node(self.plan(objects, patch + " --subresource status"), n1=1, n2=0)

    def test_deleting_loses_nothing_that_was_not_asked_for(self):
        shop = workload("Deployment", "cart", 2, "shop")
        objects = [*NODES, WEB, LOG, BARE, shop, pod("stray", "n1", owned_by("ReplicaSet", "gone"))]
        for step, causes, scheduled in (
            ("delete pod bare stray", {"Deletion": 2}, 9),
            ("delete po -A --all", {"Deletion": 10}, 9),
            ("delete deploy/web ds/log --cascade=foreground", {"OwnerDeleted": 6}, 4),
            ("delete deploy web --cascade=orphan", {}, 10),
            ("delete all -l app=web", {"Deletion": 4}, 6),
            ("delete ds,pods -l app=log", {"Deletion": 2}, 8),
            ("delete ns shop", {"OwnerDeleted": 2}, 8),
            (f"delete -f {self.write(shop)}", {"OwnerDeleted": 2}, 8),
            ("delete pod nobody --ignore-not-found", {}, 10),
            ("delete deploy web --dry-run=server", {}, 10),
        ):
            with self.subTest(step):
                answer = self.plan(objects, step)
                self.assertEqual(Counter(row["cause"] for row in answer["removed"]), causes)
                self.assertEqual(answer["summary"]["scheduled"], scheduled)

    def test_a_missing_claim_is_noted_only_where_a_replacement_needs_it(self):
        volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "absent"}}]
        objects = [*NODES, pod("db-0", "n1", {**owned_by("StatefulSet", "db"), "namespace": "shop"}, volumes=volumes)]
        self.assertIn("claims of its pods", self.plan(objects, "drain n1", status=1)["notes"][0]["message"])
        self.assertEqual(self.plan(objects, "delete ns shop")["notes"], [])

    def test_deleting_a_workload_makes_no_earlier_eviction_a_loss(self):
        answer = self.plan([*NODES, WEB], DRAIN, "delete deploy web")
        self.assertEqual((answer["workloads"], answer["summary"]["scheduled"]), ([], 0))

    def test_a_claim_goes_with_the_last_pod_that_uses_it(self):
        claim = {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "s",
            "resources": {"requests": {"storage": "1Gi"}},
        }
        stateful = workload(
            "StatefulSet", "db", 1, spec={"volumeClaimTemplates": [{"metadata": {"name": "d"}, "spec": claim}]}
        )
        disks = make(
            "storage.k8s.io/v1",
            "StorageClass",
            "s",
            provisioner="example.com/d",
            volumeBindingMode="WaitForFirstConsumer",
        )
        answer = self.plan([*NODES, disks, stateful], "delete pvc d-db-0", "delete pod db-0")
        self.assertEqual([len(step["removed"]) for step in answer["steps"]], [0, 1])
        self.assertEqual(self.course(answer, "db"), (1, 0, 1))

    def test_apply_removes_what_the_manifest_no_longer_has(self):
        picky = workload("Deployment", "web", 4, nodeSelector={"zone": "none"})
        answer = self.plan(
            [*NODES, picky], f"apply -f {self.write(WEB, node('n3'), workload('Deployment', 'x', 1, 'new'))}"
        )
        self.assertEqual(
            (self.course(answer), answer["summary"]), ((0, 0, 4), {"nodes": 3, "scheduled": 5, "pending": 0})
        )

    def test_apply_refuses_what_the_server_would(self):
        tolerant = pod("bare", "n1", tolerations=[{"key": "k", "operator": "Exists"}])
        self.assert_refused(
            self.attempt([*NODES, tolerant], f"apply -f {self.write(BARE)}"), r"new\.json:1", "tolerations"
        )
        self.assert_refused(self.attempt(NODES, f"apply -n shop -f {self.write(WEB)}"), "does not match -n shop")


CLUSTER = [*NODES, node("n3", taints=[{"key": "gpu", "effect": "NoSchedule"}]), WEB, LOG, BARE, budget(minAvailable=0)]

# kubectl refuses each of these too. berth's message must have the pattern.
MISTAKES = {
    "drian n1": '"drian".*drain',
    "rollout restrat deploy/web": '"rollout restrat".*rollout restart',
    "cordon n11": '"n11" not found; the input has n1, n2, n3',
    "cordon node n1": '"node" not found',
    "cordon n1 -l zone": "cannot go with",
    "drain n1 --ignore-daemonset": "--ignore-daemonset; did you mean --ignore-daemonsets",
    "drain n1 --timeout 5": "duration",
    "drain n1 --overwrite": "no flag --overwrite",
    "drain n1 --delete-local-data": "--delete-emptydir-data",
    "taint nodes n1 k=v:NoShedule": "NoShedule.*NoSchedule",
    "taint nodes n1 k=v": "needs an effect",
    "taint nodes n1 k": '"k" is not one',
    "taint nodes n1 k:NoSchedule k-": "second change",
    "taint nodes n3 gpu=x:NoSchedule": "--overwrite is false",
    "taint nodes n3 gpu:NoExecute-": 'taint "gpu:NoExecute" not found.*gpu:NoSchedule-',
    "taint pod bare k:NoSchedule": "only nodes",
    "label nods n1 a=b": '"nods".*nodes',
    "label node n1 zone=b": r"'zone' already has a value \(a\), and --overwrite is false",
    "label node n1 'a=b c'": "a=b c",
    "label node a=b": "which nodes",
    "label node -l 'a in b' c=d": "a in b",
    "scale deploy wbe --replicas=2": '"wbe" not found.*web',
    "scale deploy web": "--replicas",
    "scale deploy web --replicas=-1": "-1",
    "scale deploy web --replicas=2 --current-replicas=3": "has 4 replicas",
    "scale deploy web --replicas=2 -n kube-system": "did you mean -n default",
    "scale ds log --replicas=2": "no replicas",
    "scale deploy deploy/web --replicas=2": "TYPE/NAME",
    "delete pods": "which pods",
    "delete pod bare --force --grace-period=30": "cannot be specified together",
    "delete ns default": "may not be deleted",
    "delete deploy web --cascade=orfan": "orfan.*orphan",
    "delete pod --field-selector spec.node=n1": "spec.node",
    "patch deploy web -p '{'": "cannot read the patch",
    "patch deploy web -p 'spec: {replicas: many}'": "replicas",
    "patch deploy web -p 'spec: {selector: {matchLabels: {a: b}}}'": "selector",
    "patch deploy web -p 'metadata: {name: other}'": "metadata.name",
    "patch deploy web --type json -p '[{op: remove, path: /spec/nothing}]'": "/spec/nothing",
    "patch pod bare -p 'spec: {nodeSelector: {a: b}}'": "nodeSelector",
    "set image deploy/web app=j": '"app".*has c',
    "set resources deploy/web --limits cpu=lots": "cpu=lots",
    "set resources deploy/web --limits cpu=1m": "limit",
    "apply -f absent.yaml": "absent.yaml",
}

SPELLINGS = [
    "-n default taint no n1 n2 a=:PreferNoSchedule a:NoSchedule",
    "taint --overwrite node n3 gpu=x:NoSchedule",
    "taint nodes -lzone!=b,!zone gpu=wrong:NoSchedule-",
    "label --namespace=default po/bare tier=a absent-",
    "label pods -Al tier x=y",
    "annotate Deployment.apps web --overwrite=true 'a=b c'",
    "drain --ignore-daemonsets=true --force --timeout 1m30s --grace-period -1 -- node/n3",
    "scale --replicas 1 deployments.v1.apps -l app=web --current_replicas 4",
    "delete pdb,deploy web --wait=false --now",
    "patch pod bare --type=json -p '[{op: add, path: /spec/tolerations/-, value: {operator: Exists}}]'",
    "patch deploy web --subresource=scale --type merge -p 'spec: {replicas: 2}'",
    """patch node n3 -p "{\\"spec\\":{\\"taints\\":[]}}" -o name""",
    "set image deploy,ds --all c=example.com/j:1",
]


class Mistakes(StepCase):
    def test_each_is_named(self):
        for step, pattern in MISTAKES.items():
            with self.subTest(step):
                self.assert_refused(self.attempt(CLUSTER, step), pattern)

    def test_berth_is_stricter_where_silence_would_be_an_all_clear(self):
        for step, pattern in {
            "drain -l zone=c": "no nodes that match zone=c",
            "fail nodes -l zoen=a": "did you mean zone",
            "patch deploy web -p 'spec: {replica: 2}'": "replica.*replicas",
            "add nodes --like n1 --count 1000000": "1000000",
            "scale deploy web --replicas 2000000000": "limit",
        }.items():
            with self.subTest(step):
                self.assert_refused(self.attempt(CLUSTER, step), pattern)

    def test_every_spelling_is_taken(self):
        for step in SPELLINGS:
            with self.subTest(step):
                self.plan(CLUSTER, "kubectl " + step)

    def test_the_usual_alias_and_the_flags_of_a_wait_are_taken(self):
        answer = self.plan(CLUSTER, "k scale deploy web --replicas=2", "k rollout status deploy/web -w --revision=1")
        self.assertEqual(self.course(answer), (4, 2, 2))

    def test_steps_are_parsed_before_the_input_is_read_and_reach_no_shell(self):
        folder = self.folder()
        steps = ["cordon n1; touch made", "cordon $(touch made)", "cordon n1 | cat", "get pods", "cordon \x1b[2J -z"]
        run = berth("plan", "-f", "absent.yaml", *flags(steps), cwd=folder)
        self.assert_refused(run, "; is shell syntax", r"\$\( asks for", r"\| is shell", '"get" is not a step', r"\\x1b")
        self.assertNotIn("absent.yaml", run.stderr)
        self.assertEqual(list(folder.iterdir()), [])

    @needs("etcd", "openssl", "kube-apiserver", "kubectl")
    def test_kubectl_agrees(self):
        with ControlPlane() as plane:
            plane.kubectl("create", "-f", "-", stdin=as_list(CLUSTER))

            def is_accepted(step):
                # A dry run of a scale checks neither the kind nor the precondition; those that fail change nothing.
                is_real = step in MISTAKES and step.startswith(("scale", "rollout"))
                words = shlex.split(step)
                end = words.index("--") if "--" in words else len(words)
                words[end:end] = [] if is_real else ["--dry-run=server"]
                own = ["--kubeconfig", plane.kubeconfig, "--cache-dir", plane.dir / "cache"]
                return subprocess.run([program("kubectl"), *own, *words], capture_output=True).returncode == 0

            steps = [*SPELLINGS, *MISTAKES]
            with ThreadPoolExecutor(2) as pool:
                accepted = [step for step, is_fine in zip(steps, pool.map(is_accepted, steps), strict=True) if is_fine]
        self.assertEqual(accepted, SPELLINGS)


class Report(StepCase):
    def test_the_table_tells_the_difference(self):
        objects = [*NODES, workload("Deployment", "web", 4, cpu="1900m"), BARE, budget(maxUnavailable=1)]
        run = self.attempt(objects, DRAIN, "add nodes --like n1", "cordon n2")
        self.assertEqual(run.returncode, 1)
        for pattern in (
            r"Step 1: drain n1",
            r"default/bare +n1 +lost +Drain",
            r"n1 +replacement Pending",
            r"deployment/web +4 +3 +3/4 +1 Pending",
            r"Blocked at default/web-\S+ on n1: the disruption budget web",
            r"Placed on n1-new-1",
            r"Step 3: cordon n2\n +No pod is affected",
            r"1 pod lost and 1 step blocked",
        ):
            self.assertRegex(run.stdout, pattern)

    def test_the_suggested_why_explains_the_state_after_the_steps(self):
        path = self.write(*NODES, WEB)
        report = berth("plan", "-f", *shlex.split(path), "--do", "drain -l zone").stdout
        (command,) = (
            line.split("More, with fixes: ")[1] for line in report.splitlines() if "More, with fixes: " in line
        )
        run = berth(*shlex.split(command)[1:], "-o", "json")
        self.assertEqual(run.returncode, 1, run.stderr)
        self.assertIn("2 node(s) were unschedulable", run.stdout)
