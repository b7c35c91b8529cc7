"""The command line itself: flags, statuses, names, and what people and programs are shown."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shlex
import struct
import subprocess
import termios

from support import BERTH, DATA, EXAMPLE, TestCase, berth

from berth_process import HANG_SECONDS, SANITIZER_SETTINGS

ZOOKEEPER = ("-f", EXAMPLE)
UTF8 = {"LC_ALL": "C.UTF-8"}
COLOUR = re.compile(r"\x1b\[\d+m")


def node(name, cpu="4", taints=(), labels=None, **more):
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
    status = {"allocatable": {"cpu": cpu, "memory": "8Gi", "pods": "110", **more}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": status}


def pod_spec(cpu="1", **spec):
    return {"containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": cpu}}}], **spec}


def pod(name, namespace="default", **spec):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(**spec)}


def deployment(name, replicas, namespace="default", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def stream(*objects):
    return "\n".join(map(json.dumps, objects))


def report(name):
    return "-f", DATA / "reports" / f"{name}.yaml"


def start(*args, env=None, **streams):
    settings = {**SANITIZER_SETTINGS, "TERM": "xterm", **UTF8, **(env or {})}
    return subprocess.Popen([BERTH, *map(str, args)], env=settings, **streams)


def open_terminal(columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    return ours, theirs


def drain(terminal):
    shown = b""
    with contextlib.suppress(OSError):  # A terminal ends with EIO.
        while chunk := os.read(terminal, 65536):
            shown += chunk
    os.close(terminal)
    return shown.decode().replace("\r\n", "\n")


def on_terminal(*args, columns=100, env=None):
    ours, theirs = open_terminal(columns)
    with start(*args, env=env, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = drain(ours)
    assert process.returncode in (0, 1, 2), shown
    return shown


class Usage(TestCase):
    def commands(self):
        listed = berth("--help").stdout.split("Commands:")[1].split("Examples:")[0]
        commands = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
        self.assertLessEqual({"plan", "why", "validate", "scheduler", "up", "version", "help"}, set(commands))
        return commands

    def test_each_command_has_help_with_examples(self):
        overview = berth("--help")
        self.assertEqual((overview.returncode, overview.stderr), (0, ""))
        for command in self.commands():
            run = berth(command, "--help")
            self.assertEqual((run.returncode, run.stdout), (0, berth("help", command).stdout))
            self.assertRegex(run.stdout, rf"Examples:\n  # .*\n  berth {command}")
            self.assertNotRegex(run.stdout, r"--[a-z-]+( [A-Z]+)?[A-Z][a-z]", "a flag runs into its help")

    def test_the_reference_has_every_flag(self):
        reference = "".join(page.read_text() for page in (EXAMPLE.parents[1] / "docs").rglob("*.md"))
        flags = {flag for name in self.commands() for flag in re.findall(r"--[a-z-]+", berth(name, "-h").stdout)}
        self.assertEqual({flag for flag in flags if flag not in reference}, set())

    def test_version(self):
        version = self.answer("version", status=0)
        self.assertEqual(berth("--version").stdout, f"berth {version['version']} (Kubernetes 1.34.3)\n")

    def test_mistakes_are_named(self):
        for args, cause in [
            ((), "Commands:"),
            (("paln",), "did you mean plan"),
            (("help", "validat"), "did you mean validate"),
            (("-n", "shop", "plan"), "command comes before -n"),
            (("plan",), "no input"),
            (("validate",), "no input"),
            (("plan", "-f"), "-f needs a value"),
            (("plan", "-Rf"), "needs a value"),
            (("plan", "-f", ""), "empty file name"),
            (("plan", "-f", "absent.yaml"), "absent.yaml: error: cannot open"),
            (("plan", *ZOOKEEPER, "--namspace=a"), "did you mean --namespace"),
            (("plan", "-x", *ZOOKEEPER), "no flag -x"),
            (("plan", *ZOOKEEPER, "-o", "jsno"), "did you mean json"),
            (("plan", *ZOOKEEPER, "--seed", "-1"), "--seed takes"),
            (("plan", *ZOOKEEPER, "-n", "Shop"), "-n takes a namespace"),
            (("plan", *ZOOKEEPER, "--recursive=perhaps"), "true or false"),
            (("plan", *ZOOKEEPER, "zk"), 'unexpected argument "zk"'),
            (("why", "-f", EXAMPLE / "nodes.yaml", EXAMPLE / "zookeeper.yaml"), "needs its own -f"),
            (("plan", EXAMPLE), "a folder needs -f"),
            (("plan", *ZOOKEEPER, "--config", "absent.yaml"), "absent.yaml: error"),
            (("validate", *ZOOKEEPER, "--scheduler-only"), "validate has no flag --scheduler-only"),
        ]:
            with self.subTest(args=args):
                self.assert_refused(berth(*args), cause)

    def test_flags_take_kubectls_spellings(self):
        expected = berth("why", "sts/zk", *ZOOKEEPER, "-o", "yaml").stdout
        self.assertIn("pod: default/zk-2\n", expected)
        files = f"{EXAMPLE}/nodes.yaml,{EXAMPLE}/zookeeper.yaml"
        for args in [
            ("-oyaml", f"--filename={EXAMPLE}", "sts/zk"),
            ("-o=yaml", "sts/zk", f"-f={EXAMPLE}", "-n=default"),
            ("--output", "yaml", "-Rf", EXAMPLE, "--", "sts/zk"),
            ("sts", "zk", "--output=yaml", "-f", files, "--recursive=true", "--scheduler-only=false"),
        ]:
            with self.subTest(args=args):
                self.assertEqual(berth("why", *args).stdout, expected)


class Faults(TestCase):
    BAD = stream(node("n"), pod("a", restartPolicy="Alway"), pod("b", cpu="lots"))

    def test_there_is_no_answer_beside_an_error(self):
        for command in ("plan", "why"):
            for output in ("table", "json"):
                run = berth(command, "-f", "-", "-o", output, stdin=self.BAD)
                self.assert_refused(run, r"^<stdin>:2: error: Pod default/a: spec.restartPolicy: .*\n<stdin>:3: error")

    def test_people_get_some_errors_and_programs_get_all(self):
        bad = stream(*(pod(f"p{i}", restartPolicy="x") for i in range(70)))
        self.assert_refused(berth("validate", "-f", "-", stdin=bad), "and 20 more errors")
        self.assertEqual(berth("validate", "-f", "-", "-o", "wide", stdin=bad).stderr.count(": error: "), 70)
        answer = self.answer("validate", "-f", "-", stdin=bad, status=2)
        self.assertEqual([error["line"] for error in answer["errors"]], list(range(1, 71)))
        self.assertEqual(answer["errors"][0]["object"], "Pod default/p0")

    def test_a_warning_is_no_failure(self):
        twice = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  name: b\n"
        run = berth("validate", "-f", "-", "-o", "json", stdin=twice)
        self.assertEqual((run.returncode, len(json.loads(run.stdout)["warnings"])), (0, 1))
        self.assertRegex(run.stderr, "^<stdin>:5: warning: ")

    def test_validate_says_what_it_checked(self):
        custom = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}
        run = berth("validate", "-f", "-", stdin=stream(node("n"), pod("a"), pod("b"), custom))
        self.assertIn("Checked 3 objects: 1 Node and 2 Pod.", run.stdout)
        self.assertIn("Passed over 1 custom resource: 1 Widget.", run.stdout)


class Names(TestCase):
    CLUSTER = stream(
        node("n"), pod("a"), pod("b", "shop"), pod("c", "shop"), pod("c", "jobs"), deployment("web", 1, "shop", cpu="9")
    )

    def test_a_pod_is_found(self):
        for args, expected in [
            (["a"], "default/a"),
            (["po/a"], "default/a"),
            (["Pods/a"], "default/a"),
            (["b"], "shop/b"),
            (["c", "-n", "shop"], "shop/c"),
            (["jobs/c"], "jobs/c"),
            (["shop/pod/c"], "shop/c"),
        ]:
            with self.subTest(args=args):
                self.assertEqual(self.answer("why", *args, "-f", "-", stdin=self.CLUSTER, status=0)["pod"], expected)

    def test_a_workload_is_found(self):
        for name in ("web", "deploy/web", "deployments.v1.apps/web", "shop/Deployment/web", "shop/web"):
            with self.subTest(name=name):
                answer = self.answer("why", name, "-f", "-", stdin=self.CLUSTER, status=1)
                self.assertEqual(answer["workloads"][0]["workload"], "shop/Deployment/web")

    def test_a_wrong_name_gets_help(self):
        for args, cause in [
            (["c"], "several namespaces: say (shop|jobs)/c or (jobs|shop)/c"),
            (["b", "-n", "default"], "in namespace default; did you mean shop/b"),
            (["deploy/wbe"], "did you mean shop/deploy/web"),
            (["sts/web"], "no StatefulSet named .*did you mean shop/deploy/web"),
            (["deploy/w"], "did you mean shop/deploy/web"),
            (["node/n"], "only pods and workloads"),
            (["a//b"], "is not NAME"),
        ]:
            with self.subTest(args=args):
                self.assert_refused(berth("why", *args, "-f", "-", stdin=self.CLUSTER), cause)


class Why(TestCase):
    def why(self, *args, objects, status):
        """The JSON answer and the text."""
        text = berth("why", *args, "-f", "-", stdin=stream(*objects))
        self.assertEqual(text.returncode, status, text.stderr)
        return self.answer("why", *args, "-f", "-", stdin=stream(*objects), status=status), text.stdout

    def test_a_pod_of_the_input_is_judged_before_anything_settles(self):
        answer, text = self.why("b", objects=[node("n"), pod("a", cpu="3"), pod("b", cpu="3")], status=0)
        self.assertEqual((answer["node"], answer["decision"], answer["fixes"]), ("n", "Fits", []))
        self.assertIn("the input as given", text)

    def test_a_bound_pod_does_not_stand_in_its_own_way(self):
        answer, text = self.why("a", objects=[node("n"), pod("a", cpu="3", nodeName="n")], status=0)
        self.assertEqual((answer["node"], answer["currentNode"]), ("n", "n"))
        self.assertIn("It is on n in the input", text)

    def test_a_pod_that_settling_creates(self):
        self.assertIsNone(self.answer("why", "zk-2", *ZOOKEEPER, status=1)["node"])
        placed = self.answer("why", "zk-0", *ZOOKEEPER, status=0)
        self.assertEqual(placed["node"], placed["currentNode"])

    def test_replicas_are_explained_once(self):
        objects = [node("n"), deployment("web", 3, cpu="9"), pod("a", cpu="8"), pod("b", cpu="8"), pod("c")]
        answer, text = self.why(objects=objects, status=1)
        self.assertEqual(sorted(len(entry["replicas"]) for entry in answer["pods"]), [2, 3])
        first = answer["pods"][0]
        self.assertEqual(first, {**{key: answer.get(key) for key in first}, "replicas": first["replicas"]})
        self.assertEqual(text.count("fits on no node"), 2)

    def test_a_workload_that_is_all_placed(self):
        answer, text = self.why("deploy/web", objects=[node("n"), deployment("web", 2)], status=0)
        self.assertEqual((answer["pod"], answer["nodes"], answer["pods"]), (None, [], []))
        self.assertEqual([entry["node"] for entry in answer["workloads"][0]["pods"]], ["n", "n"])
        self.assertIn("2 of 2 pods ready", text)

    def test_a_workload_that_cannot_create_pods(self):
        quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": 1}}}
        for args in ([], ["deploy/web"]):
            answer, text = self.why(*args, objects=[node("n"), quota, deployment("web", 2)], status=1)
            self.assertIn("exceeded quota", answer["workloads"][0]["reason"])
            self.assertIn("exceeded quota", text)

    def test_a_daemon_set_says_which_nodes_it_leaves_out(self):
        daemons = deployment("logs", 1, nodeSelector={"os": "linux"}) | {"kind": "DaemonSet"}
        del daemons["spec"]["replicas"]
        taints = [{"key": key, "effect": "NoSchedule"} for key in ("node.kubernetes.io/disk-pressure", "gpu")]
        objects = [node("n1", labels={"os": "linux"}, taints=taints), node("n2"), daemons]
        _, text = self.why("ds/logs", objects=objects, status=0)
        self.assertRegex(text, r"n1\n.* taint gpu:NoSchedule is not tolerated\n.*n2\n.* only nodes with os=linux\n")
        selected = berth("why", "ds/tuner", *report("selector-terms-are-or")).stdout
        self.assertRegex(selected, r"worker-4\n.* only nodes with role=db or env=prod\n")
        self.assertIn("suits no node", berth("plan", "-f", "-", stdin=stream(*objects)).stdout)

    def test_a_tie_is_a_tie(self):
        objects = [node("n1"), node("n2"), node("small", cpu="2"), pod("a")]
        answer, text = self.why("a", objects=objects, status=0)
        self.assertEqual(answer["tied"], 2)
        self.assertRegex(text, r"n\d and n\d tie at")
        self.assertRegex(text, r"beats small by \d+ points, on .*NodeResourcesFit \+\d+")
        winners = {self.answer("why", "a", "-f", "-", "--seed", n, stdin=stream(*objects))["node"] for n in range(12)}
        self.assertEqual(winners, {"n1", "n2"})

    def test_pods_that_are_not_judged_say_so(self):
        for spec, decision, words in [
            ({"schedulingGates": [{"name": "example.com/hold"}]}, "Gated", "example.com/hold"),
            ({"schedulerName": "other"}, "NotModelled", "other"),
        ]:
            answer, text = self.why("a", objects=[node("n"), pod("a", **spec)], status=1)
            self.assertEqual((answer["decision"], answer["node"], answer["nodes"]), (decision, None, []))
            self.assertIn(words, text)

    def test_preemption_names_its_victims(self):
        urgent = pod("a", cpu="3", priorityClassName="system-cluster-critical")
        answer, text = self.why("a", objects=[node("n"), pod("low", cpu="3", nodeName="n"), urgent], status=1)
        self.assertEqual(answer["preemption"], {"node": "n", "victims": ["default/low"]})
        self.assertRegex(text, r"makes room on n by removing:\n +default/low")

    def test_like_nodes_are_grouped_under_every_rule(self):
        taints = [{"key": "pool", "value": "ml", "effect": "NoSchedule"}]
        nodes = [node("n10"), node("n9"), node("gpu", taints=taints)]
        _, text = self.why("a", objects=[*nodes, pod("a", cpu="5")], status=1)
        self.assertRegex(text, r"2 nodes: n9 and n10\n.*cpu.*\n")
        self.assertRegex(text, r"1 node: gpu\n.*pool=ml:NoSchedule.*\n.*cpu")
        self.assertIn("kube-scheduler: 0/3 nodes are available", text)


class Plan(TestCase):
    def test_the_report_names_taints_and_pods(self):
        run = berth("plan", *ZOOKEEPER)
        self.assertEqual((run.returncode, run.stderr), (1, ""))
        self.assertRegex(run.stdout, r"statefulset/zk +2/3 +\+2 +1 Pending +worker-1 and worker-2\n")
        for words in ("default/zk-2 is Pending", "nvidia.com/gpu=present:NoSchedule", "zk-0", "1 pod Pending."):
            self.assertIn(words, run.stdout)

    def test_the_suggested_command_works(self):
        path = self.folder() / "it's here.json"
        path.write_text(stream(node("n"), deployment("web", 1, "shop", cpu="9"), pod("a", cpu="3"), pod("b", cpu="3")))
        commands = re.findall(r"More, with fixes: berth (.*)", berth("plan", "-f", path, "--seed", "7").stdout)
        self.assertEqual(len(commands), 2)
        for command in commands:
            self.assertIn("fits on no node", berth(*shlex.split(command)).stdout)

    def test_removals_are_shown(self):
        self.assertRegex(berth("plan", *report("preempt-despite-budget")).stdout, r"REMOVED POD.*\n.*Preemption")

    def test_a_large_cluster_is_summarised_unless_wide(self):
        cluster = stream(*(node(f"n{i}") for i in range(100)), *(pod(f"p{i}") for i in range(100)))
        brief, wide = (berth("plan", "-f", "-", "-o", output, stdin=cluster).stdout for output in ("table", "wide"))
        self.assertRegex(brief, r"100 bare pods +100/100")
        self.assertRegex(brief, r"ALL 100 NODES.*\ncpu .* 25% +100 +400")
        self.assertIn("and 90 more nodes", brief)
        self.assertEqual(len(re.findall(r"^(n|pod/p)\d+ ", wide, re.MULTILINE)), 200)

    def test_many_pending_pods_are_cut_short_and_counted(self):
        cluster = stream(node("n"), *(pod(f"p{i}", cpu=str(5 + i)) for i in range(60)))
        for command, mark in (("plan", " is Pending\n"), ("why", "fits on no node")):
            brief = berth(command, "-f", "-", stdin=cluster).stdout
            self.assertIn(f"and {60 - brief.count(mark)} more Pending pods", brief)
            self.assertEqual(berth(command, "-f", "-", "-o", "wide", stdin=cluster).stdout.count(mark), 60)

    def test_every_list_is_present(self):
        answer = self.answer("plan", "-f", "-", stdin=stream(node("n")), status=0)
        empty = {key: [] for key in ("pods", "workloads", "removed", "blocked", "notes")}
        summary = {"nodes": 1, "scheduled": 0, "pending": 0}
        self.assertEqual(answer, {"summary": summary, "nodes": [{"name": "n", "pods": 0}], **empty})


class Streams(TestCase):
    def test_colour_is_for_terminals(self):
        self.assertRegex(on_terminal("plan", *ZOOKEEPER), COLOUR)
        self.assertNotIn("\x1b", on_terminal("plan", *ZOOKEEPER, env={"NO_COLOR": "1"}))
        self.assertNotIn("\x1b", on_terminal("plan", *ZOOKEEPER, env={"TERM": "dumb"}))
        self.assertNotIn("\x1b", on_terminal("plan", *ZOOKEEPER, "-o", "json"))
        self.assertNotIn("\x1b", berth("plan", *ZOOKEEPER).stdout)

    def test_other_locales_get_ascii(self):
        self.assertIn("█", berth("plan", *ZOOKEEPER, env=UTF8).stdout)
        self.assertTrue(berth("plan", *ZOOKEEPER, env={"LC_ALL": "C"}).stdout.isascii())

    def test_lines_fit_the_terminal(self):
        for columns in (60, 80):
            for args in (("plan",), ("why",), ("why", "zk-0")):
                lines = COLOUR.sub("", on_terminal(*args, *ZOOKEEPER, columns=columns)).splitlines()
                prose = [line for line in lines if not re.match(r" *(kubectl|Preview:|More, with fixes:) ", line)]
                self.assertEqual([line for line in prose if len(line) > columns], [])

    def test_bars_shrink_before_they_go(self):
        self.assertRegex(on_terminal("plan", *ZOOKEEPER, columns=80), "[^█░][█░]{6} +25%")

    def test_input_cannot_write_to_the_terminal(self):
        stored = node("n\x1b[2J", taints=[{"key": "\x9b31m\n", "effect": "NoSchedule"}])
        stored["metadata"]["uid"] = "1"
        for objects in ([stored, pod("a")], [pod("a\x1b[2J")]):
            for args in (["plan"], ["why"], ["plan", "-owide"], ["why", "-oyaml"], ["validate", "-ojson"]):
                run = berth(*args, "-f", "-", stdin=stream(*objects), env=UTF8)
                self.assertRegex(run.stdout + run.stderr, r"(?i)\\(x|u00)1b")
                self.assertNotRegex(run.stdout + run.stderr, "[\x1b\x9b]")

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "w") as full, start("plan", *ZOOKEEPER, stdout=full, stderr=subprocess.PIPE) as process:
            self.assertIn(b"No space left on device", process.stderr.read())
        self.assertEqual(process.returncode, 2)

    def test_a_closed_pipe_is_quiet(self):
        reader, writer = os.pipe()
        os.close(reader)
        with start("plan", *ZOOKEEPER, stdout=writer, stderr=subprocess.PIPE) as process:
            os.close(writer)
            self.assertEqual(process.stderr.read(), b"")
        self.assertEqual(process.returncode, 1)

    def test_a_long_read_shows_progress_and_erases_it(self):
        ours, theirs = open_terminal(80)
        with start("validate", "-f", "-", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=theirs) as process:
            os.close(theirs)
            process.stdin.write(stream(node("n")).encode())
            for _ in range(HANG_SECONDS * 20):
                process.stdin.write(b"\n")
                process.stdin.flush()
                if select.select([ours], [], [], 0.05)[0]:
                    break
            process.stdin.close()
            self.assertRegex(drain(ours), r"^(\r\x1b\[KReading: .* of <stdin>)+\r\x1b\[K$")


class NamespaceOption(TestCase):
    def ask(self, asked):
        """Where a pod goes that repels, in `shop`, a pod that the cluster's file gives no namespace."""
        resident = pod("old", nodeName="n1")
        resident["metadata"] = {"name": "old", "labels": {"app": "web"}}
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
        newcomer = pod("new", affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
        newcomer["metadata"] = asked
        cluster = self.folder() / "cluster.json"
        cluster.write_text(stream(node("n1"), resident))
        return self.answer("why", "new", "-n", "shop", "-f", cluster, "-f", "-", stdin=stream(newcomer))["node"]

    def test_it_places_the_objects_that_name_no_namespace(self):
        self.assertIsNone(self.ask({"name": "new"}))

    def test_it_only_picks_out_a_pod_that_names_its_own(self):
        self.assertEqual(self.ask({"name": "new", "namespace": "shop"}), "n1")
