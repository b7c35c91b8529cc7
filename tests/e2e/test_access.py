"""Who may do what: berth gives the answers of kube-apiserver with the Node authorizer, RBAC and NodeRestriction."""

import contextlib
import json
import subprocess

from access_script import ISSUER, RBAC, ROBOT, Player, binding, play_all, rule, url
from scheduler_process import IN_PLACE, LONG_LEASE, Scheduler, deploy
from support import BERTH, EXAMPLE, ROOT, TestCase, needs

from berth_cluster import BerthServer, BerthUp
from kube import Client, ControlPlane, as_list, is_served, make, program, unverified, wait_for
from record_roles import aggregate, built_in_roles

VIEWED = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
QUESTIONS = [
    ("--as=viewer -n shop list pods", "yes"),
    ("--as=viewer -n shop get secrets", "no"),
    ("--as=editor -n shop create pods --subresource=exec", "yes"),
    ("--as=picky -n shop get secrets/used", "yes"),
    ("--as=ann --as-group=auditors -A list deployments", "yes"),
    (f"--as={ROBOT} -n other list pods", "no"),
    ("--as=prober get /metrics", "yes"),
]


class GuardedPlane(ControlPlane):
    authorization_mode = "Node,RBAC"
    disabled_admission = "StorageObjectInUseProtection"
    apiserver_flags = ("--enable-admission-plugins=NodeRestriction",)
    issuer = ISSUER


def can_i(plane, words):
    argv = [program("kubectl"), f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.dir}/cache", "auth", "can-i"]
    return subprocess.run([*argv, *words.split()], capture_output=True, text=True, check=False).stdout


def observe(plane):
    notes = play_all(plane.port, Client(plane.port, unverified()))
    notes["kubectl"] = {words: can_i(plane, words) for words, _ in QUESTIONS}
    notes["kubectl"]["--list"] = sorted(can_i(plane, "--list --as=picky -n shop").splitlines())
    return notes


@needs("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
class SameAnswers(TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        with GuardedPlane() as real, contextlib.closing(Client(real.port)) as api:
            aggregate(real, api)
            cls.real_roles = list(built_in_roles(api))
            cls.real = observe(real)
        with BerthServer(BERTH) as own:
            cls.own = observe(own)

    def compare(self, part):
        real, own = self.real[part], self.own[part]
        self.assertEqual(list(own), list(real))
        differences = [f"{k}\n  real:  {real[k]}\n  berth: {own[k]}" for k in real if own[k] != real[k]]
        self.assertFalse(differences, f"{len(differences)} differ:\n" + "\n".join(differences[:20]))

    def test_the_built_in_roles_are_those_of_this_version(self):
        recorded = (ROOT / "data" / "built-in-roles.jsonl").read_text().splitlines()
        self.assertEqual([json.loads(line) for line in recorded], self.real_roles)

    def test_a_table_of_users_verbs_and_resources(self):
        self.compare("table")

    def test_kubectl_auth_can_i(self):
        self.compare("kubectl")
        self.assertEqual([(words, self.own["kubectl"][words].strip()) for words, _ in QUESTIONS], QUESTIONS)

    def test_reviews(self):
        self.compare("reviews")

    def test_impersonation(self):
        self.compare("impersonation")

    def test_nobody_grants_more_than_they_hold(self):
        self.compare("escalation")

    def test_aggregation(self):
        self.compare("aggregation")

    def test_a_node_writes_only_its_own(self):
        self.compare("node_writes")

    def test_tokens(self):
        self.compare("tokens")

    def test_the_token_volume(self):
        self.compare("token_volumes")


@needs("kubectl")
class OnBerth(TestCase):
    def account(self, plane, name):
        token = plane.kubectl("create", "token", name, "-n=kube-system").strip()
        return f"--kubeconfig={plane.write_kubeconfig(name, {'token': token})}"

    def test_the_components_work_under_the_accounts_of_deploy(self):
        plane = self.enterContext(BerthServer(BERTH))
        deploy(plane, "in-place", "controllers")
        flags = [self.account(plane, "berth-controllers"), "--secure-port=0", f"--root-ca-file={plane.authority}"]
        plane.spawn("controllers", [BERTH, "controllers", *flags])
        plane.spawn("agent", [BERTH, "agent", f"--kubeconfig={plane.kubeconfig}", "--simulated-nodes=2"])
        scheduler = self.enterContext(Scheduler(self.account(plane, "berth-scheduler"), IN_PLACE, *LONG_LEASE))
        api = self.enterContext(contextlib.closing(Client(plane.port)))
        api.call("POST", "/api/v1/namespaces", make("v1", "Namespace", "shop"))
        plane.kubectl("apply", "-n=shop", "-f", EXAMPLE / "zookeeper.yaml")
        for path in ("kube-system/deployments/berth-scheduler", "shop/statefulsets/zk"):
            status = f"/apis/apps/v1/namespaces/{path}/status"
            scheduler.wait_for(path, lambda: api.call("GET", status)["status"].get("replicas"))  # noqa: B023
        own = "/apis/apps/v1/namespaces/kube-system/deployments/berth-scheduler"
        scheduler.wait_for("its own pods", lambda: api.call("GET", own)["status"].get("readyReplicas") == 2)
        api.call("DELETE", "/api/v1/namespaces/shop")
        wait_for("the namespace to go", lambda: not is_served(api, "/api/v1/namespaces/shop"))

        self.assertEqual(scheduler.get("/metrics", plane.kubectl("create", "token", "default").strip())[0], 403)
        self.assertNotRegex((plane.dir / "controllers.log").read_text() + scheduler.log(), r"User \S+ cannot")

    def test_a_copied_cluster_has_its_own_roles_and_the_built_in_ones(self):
        in_shop = {"metadata": {"name": "ann", "namespace": "shop"}}
        stale_view = make(
            RBAC, "ClusterRole", "view", aggregationRule={"clusterRoleSelectors": [{"matchLabels": VIEWED}]}
        )
        extension = make(RBAC, "ClusterRole", "nodes", {"labels": VIEWED}, rules=[rule("list", "leases")])
        objects = [stale_view, extension, binding("ann", "ClusterRole/view", "User/ann") | in_shop]
        (dump := self.folder() / "dump.json").write_text(as_list(objects))
        with BerthUp(BERTH, "-f", dump) as plane, contextlib.closing(Client(plane.port)) as api:
            play = Player(api, api)
            play.wait_until("ann", "list", "shop/leases")
            answers = [play.send("ann", "GET", url(place))[0] for place in ("shop/pods", "shop/secrets", "/pods")]
        self.assertEqual(answers, [200, 403, 403])
