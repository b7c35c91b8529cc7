"""--live, kubectl-berth and berth snapshot, on a real control plane."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from api_mock import KIND_OF, environment
from support import BERTH, DATA, EXAMPLE, TestCase, berth, needs, needs_control_plane

from berth_process import SANITIZER_SETTINGS
from full_cluster import FullCluster
from kube import TOKEN, program, wait_for

SECRETIVE = DATA / "snapshots" / "secretive.yaml"
QUESTIONS = [
    ["plan"],
    ["plan", "--do", "drain worker-1 worker-2 --force --ignore-daemonsets"],
    ["plan", "--do", "rollout restart deploy/web -n shop", "--do", "set image sts/db db=db:2 -n shop"],
    ["plan", "--do", "rollout undo deploy/web -n shop"],
    ["why"],
    ["why", "zk-2"],
    ["why", "shop/db-0"],
    ["audit"],
    ["capacity", "shop/deploy/web"],
]


@needs_control_plane
@needs("kubectl", "kube-controller-manager")
class RealCluster(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cluster = cls.enterClassContext(FullCluster(node_lifecycle=False))
        cluster.kubectl("apply", "-f", EXAMPLE, "-f", SECRETIVE)
        cluster.settle()
        # Versions that differ in nothing but a secret, and a rollout that has not begun.
        cluster.kubectl("set", "env", "-n", "shop", "deploy/web", "KEY=HUSH-2")
        cluster.settle()
        for child in cluster.children[2:]:
            cluster.stop(child)
        cluster.kubectl("set", "env", "-n", "shop", "sts/db", "KEY=HUSH-2")
        ended = {"name": "tool", "image": "tool:1", "state": {"waiting": {"message": "HUSH"}}}
        status = {"status": {"message": "HUSH", "containerStatuses": [ended]}}
        cluster.kubectl("patch", "-n", "shop", "pod/tool", "--subresource=status", "-p", json.dumps(status))
        cls.dump = cluster.kubectl("get", ",".join(KIND_OF), "-A", "-ojson")
        cls.admin = cluster.write_kubeconfig("admin", {"token": TOKEN})

    def env(self, kubeconfig=None):
        return environment(self.cluster.dir, KUBECONFIG=kubeconfig or self.admin)

    def live(self, *args, kubeconfig=None):
        return berth(*args, "--live", env=self.env(kubeconfig))

    def kubectl_berth(self, *args, kubeconfig=None):
        path = {"PATH": f"{Path(BERTH).parent}:{os.environ['PATH']}"}
        env = os.environ | SANITIZER_SETTINGS | self.env(kubeconfig) | path
        return subprocess.run([program("kubectl"), "berth", *args], env=env, capture_output=True, text=True)

    def user(self, name, plurals, namespaced=()):
        """The kubeconfig of one who may list some kinds everywhere, and others only in shop."""
        for role, kinds, place in [("clusterrole", plurals, []), ("role", namespaced, ["-n", "shop"])]:
            if kinds:
                self.cluster.kubectl("create", role, name, "--verb=list", f"--resource={','.join(kinds)}", *place)
                self.cluster.kubectl("create", f"{role}binding", name, f"--{role}={name}", f"--user={name}", *place)
                ask = ["auth", "can-i", "list", kinds[0], f"--as={name}", *place]
                wait_for("the role", lambda ask=ask: self.cluster.try_kubectl(*ask).returncode == 0)
        certificate, key = self.cluster.client_certificate(name)
        return self.cluster.write_kubeconfig(name, {"client-certificate": str(certificate), "client-key": str(key)})

    def test_the_cluster_its_dump_and_its_snapshots_give_the_same_answers(self):
        folder = self.folder()
        for name in ["cluster.json", "cluster.yaml"]:
            self.assertEqual(berth("snapshot", folder / name, env=self.env()).returncode, 0)
        (folder / "dump.json").write_text(self.dump)
        for question in QUESTIONS:
            live = self.live(*question, "-o", "json")
            self.assertIn(live.returncode, (0, 1), live.stderr)
            for file in folder.iterdir():
                with self.subTest(question=question, file=file.name):
                    run = berth(*question, "-f", file, "-o", "json")
                    self.assertEqual((run.returncode, run.stderr, run.stdout), (live.returncode, "", live.stdout))

    def test_a_change_that_only_a_secret_makes_rolls_out_in_a_snapshot(self):
        plan = self.answer("plan", "-f", "-", stdin=berth("snapshot", env=self.env()).stdout)
        self.assertEqual([(pod["pod"], pod["cause"]) for pod in plan["removed"]], [("shop/db-0", "Rollout")])

    def test_a_snapshot_holds_no_secret(self):
        snapshot = berth("snapshot", env=self.env()).stdout
        self.assertGreater(self.dump.count("HUSH"), 50)
        self.assertEqual(re.findall(".{0,80}HUSH", snapshot), [])
        self.assertNotIn(TOKEN, snapshot)
        self.assertEqual(len(json.loads(snapshot)["items"]), 1 + len(json.loads(self.dump)["items"]))

    def test_a_manifest_is_applied_over_the_cluster(self):
        self.assertEqual(self.live("plan", "-f", EXAMPLE / "zookeeper.yaml").stdout.count("Rollout"), 1)
        smaller = re.sub(r"replicas: \d+", "replicas: 2", (EXAMPLE / "zookeeper.yaml").read_text())
        plan = self.answer("plan", "--live", "-f", "-", stdin=smaller, env=self.env(), status=0)
        self.assertEqual(plan["summary"]["pending"], 0)

    def test_a_manifest_over_a_snapshot_removes_what_it_leaves_out(self):
        snapshot = self.folder() / "cluster.json"
        berth("snapshot", snapshot, env=self.env())
        web = next(part for part in SECRETIVE.read_text().split("---\n") if "kind: Deployment" in part)
        run = berth("validate", "-f", snapshot, "-f", "-", "-o", "json", stdin=re.sub(".*tolerations.*\n", "", web))
        self.assertIn("a snapshot has no environments or commands", run.stderr)
        (applied,) = (item for item in json.loads(run.stdout)["objects"] if item["kind"] == "Deployment")
        self.assertNotIn("tolerations", applied["spec"]["template"]["spec"])

    def test_the_plugin_is_live_by_default(self):
        run = self.kubectl_berth("why", "zk-2")
        self.assertEqual((run.returncode, run.stdout), (1, self.live("why", "zk-2").stdout))
        self.assertIn("default/zk-2", run.stdout)
        self.assertEqual(self.kubectl_berth("-n", "shop", "--context=local", "why", "db-0").returncode, 0)
        files_only = self.kubectl_berth("plan", "--live=false", "-f", EXAMPLE)
        self.assertEqual(files_only.stdout, berth("plan", "-f", EXAMPLE).stdout)

    def test_suggested_commands_name_the_same_cluster(self):
        flags = ["--kubeconfig", str(self.admin), "--context", "local"]
        nowhere = environment(self.folder())
        suggested = re.search(r"berth (why .*)", berth("plan", "--live", *flags, env=nowhere).stdout)[1]
        why = berth(*shlex.split(suggested), env=nowhere)
        self.assertEqual(why.returncode, 1, why.stderr)
        commands = re.findall(r"^ +kubectl (.*)", why.stdout, re.MULTILINE)
        self.assertEqual({tuple(shlex.split(command)[:4]) for command in commands}, {tuple(flags)})

    def test_the_right_to_list_is_enough_and_a_missing_one_is_named(self):
        user = self.user("ann", [plural for plural in KIND_OF if plural != "poddisruptionbudgets"])
        run = self.live("plan", kubeconfig=user)
        warning = "warning: may not list poddisruptionbudgets.policy: no disruption budget blocks a drain"
        self.assertEqual((run.returncode, len(run.stderr.splitlines())), (1, 1))
        self.assertIn(warning, run.stderr)
        snapshot = berth("snapshot", env=self.env(user))
        self.assertIn(warning, snapshot.stderr)
        self.assertIn(warning, berth("plan", "-f", "-", stdin=snapshot.stdout).stderr)

    def test_one_who_may_read_one_namespace_gets_an_answer_about_it(self):
        user = self.user("bob", ["nodes"], ["pods", "deployments", "replicasets"])
        run = self.live("why", "deploy/web", "-n", "shop", kubeconfig=user)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertRegex(run.stderr, "^berth: warning: may list pods only in namespace shop: .*look emptier")
        self.assert_refused(self.live("plan", kubeconfig=user), "may not list pods", 'User "bob" cannot list')

    def test_there_is_no_answer_without_nodes(self):
        self.assert_refused(self.live("plan", kubeconfig=self.user("cy", ["pods"])), "may not list nodes")

    def test_a_wrong_token(self):
        user = self.cluster.write_kubeconfig("wrong", {"token": "wrong"})
        self.assert_refused(self.live("audit", kubeconfig=user), "does not accept the kubeconfig's credentials")
