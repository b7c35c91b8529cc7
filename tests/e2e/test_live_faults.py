"""Reading and watching a cluster whose API server is slow, busy, forgetful or broken."""

import json
import os
import pty
import re
import subprocess
import threading

from api_mock import HANG_UP, KIND_OF, ApiMock, environment, failure, kubeconfig, node, pod, stored
from support import BERTH, DATA, TestCase, berth, needs

from berth_process import SANITIZER_SETTINGS
from kube import wait_for


@needs("openssl")
class WithMock(TestCase):
    def setUp(self):
        self.mock = self.enterContext(ApiMock([node("n1"), *(pod(f"p{i}") for i in range(5))]))
        self.home = self.folder()
        self.env = environment(self.home, KUBECONFIG=self.home / "config")
        self.use_context()

    def use_context(self, **context):
        (self.home / "config").write_text(json.dumps(kubeconfig(self.mock.cluster, {"token": "t"}, context)))

    def berth(self, *args, **options):
        return berth(*args, env=self.env, **options)

    def placed(self):
        return [entry["pod"] for entry in self.answer("plan", "--live", env=self.env, status=0)["pods"]]

    def start(self, *args, **streams):
        child = subprocess.Popen([BERTH, *args], env=os.environ | SANITIZER_SETTINGS | self.env, **streams)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        return child

    def answer_pods(self, *answers, when=lambda request: True):
        """Those requests for pods get these answers in turn, and then the usual one."""
        left = list(answers)
        self.mock.script = lambda r: left.pop(0) if left and r.plural == "pods" and when(r) else None


def is_later_page(request):
    return "continue" in request.query


class Reading(WithMock):
    def test_it_lists_the_kinds_that_bear_on_scheduling_and_does_nothing_else(self):
        self.answer("plan", "--live", "--do", "drain n1 --force", env=self.env)
        self.assertCountEqual([(r.method, r.plural) for r in self.mock.requests], [("GET", p) for p in KIND_OF])

    def test_pages(self):
        self.mock.page_size = 2
        self.assertEqual(len(self.placed()), 5)
        asked = [(r.query["limit"], r.query.get("continue")) for r in self.mock.asked("pods")]
        self.assertEqual(asked, [("500", None), ("500", "page 2"), ("500", "page 4")])

    def test_an_expired_list_starts_over_and_keeps_nothing_of_the_first_try(self):
        def expire(request):
            if is_later_page(request) and request.query["limit"] == "500":
                self.mock.objects = [item for item in objects if item["metadata"]["name"] != "p0"]
                return failure(410, "too old")
            return None

        objects, self.mock.page_size, self.mock.script = self.mock.objects, 2, expire
        self.assertCountEqual(self.placed(), [f"default/p{i}" for i in range(1, 5)])
        self.mock.objects = objects
        names = [item["metadata"]["name"] for item in json.loads(self.berth("snapshot").stdout)["items"][1:]]
        self.assertEqual(names, ["p1", "p2", "p3", "p4", "n1"])

    def test_a_list_that_keeps_expiring_goes_on_from_the_newest_version_or_fails(self):
        self.mock.page_size = 3
        self.answer_pods(*[failure(410, metadata={"continue": "page 03"})] * 3, when=is_later_page)
        self.assertEqual(len(self.placed()), 5)
        self.mock.script = lambda r: failure(410, "too old") if is_later_page(r) else None
        self.assert_refused(self.berth("plan", "--live"), "cannot list pods.*too old")

    def test_it_waits_as_long_as_a_busy_server_asks(self):
        self.answer_pods(failure(429, headers={"Retry-After": 1}), failure(503, headers={"Retry-After": 0}))
        self.assertEqual(len(self.placed()), 5)
        first, second, _ = self.mock.asked("pods")
        self.assertGreaterEqual(second.time - first.time, 1)

    def test_a_broken_connection_is_tried_again(self):
        self.answer_pods(HANG_UP)
        self.assertEqual(len(self.placed()), 5)

    def test_a_failure_gives_no_part_of_an_answer(self):
        self.mock.page_size = 2
        for answer, cause in [
            (failure(500, "etcd is down"), "cannot list pods at https://127.0.0.1.*etcd is down"),
            (failure(403, "revoked"), "may not list pods.*revoked"),
            ((200, b"<html>Sign in</html>", {}), "cannot be read"),
            ((200, b'{"kind":"PodList","items":[{"metadata":', {}), "cannot be read"),
            ((200, {"kind": "Status"}, {}), "no PodList"),
            (HANG_UP, "cannot read the cluster at https://127.0.0.1"),
        ]:
            with self.subTest(cause):
                self.mock.script = lambda r, answer=answer: answer if is_later_page(r) else None
                self.assert_refused(self.berth("plan", "--live"), cause)

    def test_a_server_that_never_answers(self):
        self.mock.script = lambda request: self.mock.stay_silent()
        self.assert_refused(self.berth("why", "--live", "--request-timeout", "200ms"), self.mock.url, "time")

    def test_a_server_of_something_else(self):
        self.mock.script = lambda request: (404, b"not found", {})
        self.assert_refused(self.berth("plan", "--live"), "is it a Kubernetes API server")

    def test_each_kind_that_is_missing_has_its_cost(self):
        self.mock.script = lambda r: (
            None if r.plural in ("nodes", "pods") else failure(404 if "autos" in r.path else 403)
        )
        run = self.berth("plan", "--live")
        named = re.findall(r"^berth: warning: (?:may not list|the cluster serves no) (\w+).*: \w+ ", run.stderr, re.M)
        self.assertEqual(run.returncode, 0)
        self.assertCountEqual(named, set(KIND_OF) - {"nodes", "pods"})
        self.assertIn("serves no horizontalpodautoscalers.autoscaling in autoscaling/v2", run.stderr)

    def test_the_namespace_is_the_flags_or_else_the_contexts(self):
        self.mock.objects += [pod("p0", "shop"), pod("p0", "mail")]
        self.use_context(namespace="shop")
        self.assertEqual(self.answer("why", "p0", "--live", env=self.env)["pod"], "shop/p0")
        self.assertEqual(self.answer("why", "p0", "--live", "-n", "mail", env=self.env)["pod"], "mail/p0")
        self.assert_refused(self.berth("why", "p1", "--live"), "in namespace shop; did you mean default/p1")
        new = json.dumps(pod("new") | {"metadata": {"name": "new"}})
        plan = self.answer("plan", "--live", "-f", "-", "--do", "delete pod p0", stdin=new, env=self.env)
        self.assertIn("shop/new", [entry["pod"] for entry in plan["pods"]])
        self.assertEqual([entry["pod"] for entry in plan["removed"]], ["shop/p0"])

    def test_a_terminal_sees_progress_and_text_from_the_server_stays_text(self):
        seen = threading.Event()
        self.mock.page_size = 2
        self.mock.script = lambda r: seen.wait() and failure(500, "\x1b[2J") if is_later_page(r) else None
        self.addCleanup(seen.set)
        terminal, far_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.env |= {"TERM": "xterm", "COLUMNS": "200"}
        self.start("plan", "--live", stderr=far_end)
        os.close(far_end)
        shown = b""
        for wanted in [b"Reading: 2 pods and 1 other object from https://", b"\\x1b[2J"]:
            while wanted not in shown:
                shown += os.read(terminal, 4096)
            seen.set()
        self.assertNotIn(b"\x1b[2J", shown)


class Snapshots(WithMock):
    def test_it_is_written_whole_or_not_at_all(self):
        folder = self.folder()
        (folder / "old.json").write_text("old")
        self.mock.script = lambda r: failure(500) if r.plural == "jobs" else None
        for file in [[folder / "old.json"], [folder / "new.json"], []]:
            self.assert_refused(self.berth("snapshot", *file), "cannot list jobs")
        self.assertEqual({file.name: file.read_text() for file in folder.iterdir()}, {"old.json": "old"})

    def test_a_full_disk_leaves_the_old_file(self):
        folder = self.folder()
        (folder / "old.json").write_text("old")
        argv = ["sh", "-c", 'ulimit -f 1; exec "$0" snapshot old.json', BERTH]
        env = os.environ | SANITIZER_SETTINGS | self.env
        self.assert_refused(subprocess.run(argv, env=env, cwd=folder, capture_output=True, text=True), "cannot write")
        self.assertEqual({file.name: file.read_text() for file in folder.iterdir()}, {"old.json": "old"})

    def test_a_link_and_a_pipe_stay_what_they_are(self):
        folder = self.folder()
        (folder / "file").write_text("old")
        (folder / "link").symlink_to("file")
        self.assertEqual(self.berth("snapshot", folder / "link").stderr, f"Saved 6 objects to {folder}/link.\n")
        self.assertEqual(len(json.loads((folder / "file").read_text())["items"]), 7)
        os.mkfifo(folder / "pipe")
        with open(os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            self.assertEqual(self.berth("snapshot", folder / "pipe").returncode, 0)
            self.assertEqual(len(json.load(pipe)["items"]), 7)

    def test_mistakes_are_found_before_the_cluster_is_read(self):
        self.assert_refused(self.berth("snapshot", self.home / "none" / "a.json"), "cannot write.*No such file")
        self.assert_refused(self.berth("snapshot", self.home), "Is a directory")
        self.assert_refused(self.berth("snapshot", "-o", "a.json"), "say: berth snapshot a.json")
        self.assertEqual(self.mock.requests, [])

    def test_a_snapshot_that_is_cut_short_is_refused(self):
        for syntax in ["json", "yaml"]:
            lines = self.berth("snapshot", "-o", syntax).stdout.splitlines(keepends=True)
            self.assert_refused(berth("plan", "-f", "-", stdin="".join(lines[:-1])))

    def test_fields_of_a_newer_server_are_left_out(self):
        newer = pod("newer", script="HUSH", hostname={"of": "HUSH"}, tolerations="HUSH")
        newer["spec"]["containers"][0]["files"] = [{"text": "HUSH"}]
        newer["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": '{"HUSH'}
        self.mock.objects.append(newer)
        snapshot = self.berth("snapshot").stdout
        self.assertIn('"newer"', snapshot)
        self.assertNotIn("HUSH", snapshot)

    def test_pods_that_are_yet_to_be_made_get_the_same_names(self):
        spec = {"containers": [{"name": "app", "image": "app:1", "command": ["HUSH"]}]}
        template = {"metadata": {"labels": {"app": "web"}}, "spec": spec}
        spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
        self.mock.objects.append(stored("apps/v1", "Deployment", "web", "default", spec=spec))
        plan = self.answer("plan", "-f", "-", stdin=self.berth("snapshot").stdout)
        self.assertEqual([entry["pod"] for entry in plan["pods"]], self.placed())
        self.assertEqual(len(plan["pods"]), 6)


class StoredSnapshots(TestCase):
    FIRST = DATA / "snapshots" / "v1.json"

    def test_the_first_format_opens(self):
        run = berth("plan", "-f", self.FIRST, "-o", "json")
        plan = json.loads(run.stdout)
        self.assertEqual([entry["pod"] for entry in plan["pods"] if not entry["node"]], ["default/zk-2"])
        self.assertEqual([(entry["pod"], entry["cause"]) for entry in plan["removed"]], [("shop/db-0", "Rollout")])
        self.assertRegex(run.stderr, r"^\S+v1.json: warning: may not list poddisruptionbudgets.policy: .*\n$")

    def test_a_later_format_is_refused(self):
        later = self.FIRST.read_text().replace('"berth/v1"', '"berth/v2"')
        self.assert_refused(berth("plan", "-f", "-", stdin=later), "has the format berth/v2")


def events(*pairs):
    return 200, "".join(json.dumps({"type": kind, "object": item}) + "\n" for kind, item in pairs).encode(), {}


class Watching(WithMock):
    """berth scheduler stands for every command that keeps running."""

    def start_scheduler(self, *flags):
        fixed = ["--scheduler-name=default-scheduler", "--leader-elect=false", "--secure-port=0"]
        self.start("scheduler", *fixed, *flags, stderr=subprocess.DEVNULL)

    def bindings(self, count):
        return wait_for("bindings", lambda: len(found := self.mock.asked("binding")) >= count and found)

    def test_a_watch_resumes_from_a_bookmark_and_an_expired_one_lists_again(self):
        bookmark = {"apiVersion": "v1", "kind": "Pod", "metadata": {"resourceVersion": "77"}}
        answers = [events(("BOOKMARK", bookmark)), failure(500), events(("ERROR", failure(410)[1]))]
        self.answer_pods(*answers, when=lambda request: "watch" in request.query)
        self.start_scheduler()
        asked = wait_for("a second list", lambda: len(found := self.mock.asked("pods")) >= 6 and found)
        self.assertEqual([r.query.get("resourceVersion") for r in asked], [None, "10", "77", "77", None, "10"])

    def test_the_rate_limit_holds_calls_back(self):
        self.start_scheduler("--kube-api-qps=25", "--kube-api-burst=1")
        bindings = self.bindings(5)
        limited = [r for r in self.mock.requests if r.method == "GET" and "limit" in r.query] + bindings
        self.assertGreaterEqual(max(r.time for r in bindings) - self.mock.started, (len(limited) - 1) / 25)
