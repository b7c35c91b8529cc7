"""Bad input gets status 2 and its cause: never a crash, and never part of an answer."""

import copy
import json
import os
import random
import re

from support import DATA, EXAMPLE, TestCase, berth

from check_admission import read_cases
from kube import as_list, as_scheduler_config, make
from random_cluster import COMMON
from unusual_cluster import UnusualCluster
from workloads import deployments, node, pod

COMMANDS = ["plan", "why", "validate"]
ROUNDS = int(os.environ.get("BERTH_MUTATIONS", "24"))
POD_HEAD = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n"


def replicated(kind, replicas):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod("", "web")["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    return make("apps/v1", kind, "web", spec=spec)


class Refusals(TestCase):
    def refuse(self, text, *causes, commands=COMMANDS):
        """The bad file comes after good ones, which must not be answered alone."""
        bad = self.folder() / "bad.yaml"
        bad.write_bytes(text.encode() if isinstance(text, str) else text)
        for command in commands:
            with self.subTest(command):
                self.assert_refused(berth(command, "-f", EXAMPLE, "-f", bad), *causes)

    def test_a_missing_file(self):
        self.assert_refused(berth("plan", "-f", EXAMPLE, "-f", "absent.yaml"), "absent.yaml", "No such file")

    def test_no_objects(self):
        self.assert_refused(berth("plan", "-f", "-", stdin="# Nothing.\n---\n"), "no objects")

    def test_a_tab_as_indentation(self):
        self.refuse(POD_HEAD + "spec:\n\tcontainers: []\n", r"bad\.yaml:5", "tab")

    def test_a_file_that_is_not_text(self):
        self.refuse(random.Random(0).randbytes(4096), r"bad\.yaml")

    def test_every_error_is_reported(self):
        first = pod("a", "web", tolerations=[{"key": "k", "effect": "NoShedule"}])
        self.refuse(
            as_list([first, pod("b", "web", cpu="1 core"), pod("c", "web", nodeselector={})]),
            "NoShedule",
            "1 core",
            "nodeSelector",
        )

    def test_terminal_escapes_in_a_bad_value_are_not_passed_on(self):
        run = berth("plan", "-f", "-", stdin=as_list([pod("\x1b]0;title\x07\x9b2J", "web")]))
        self.assert_refused(run, "metadata.name")
        self.assertNotRegex(run.stderr, "[\x1b\x07\x9b]")

    def test_the_limit_on_nesting(self):
        self.refuse(POD_HEAD + "spec: " + "[" * 200_000, "(?i)nest|deep")
        self.refuse('{"spec":' * 200_000, "(?i)nest|deep")

    def test_the_limit_on_aliases(self):
        levels = "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(30))
        self.refuse(POD_HEAD + "a0: &a0 [x]\n" + levels, "(?i)alias")

    def test_an_alias_inside_its_own_anchor(self):
        self.refuse(POD_HEAD + "spec: &self {containers: [*self]}\n", "(?i)alias|anchor")

    def test_the_limit_on_object_size(self):
        huge = "x" * 80_000_000
        self.refuse(POD_HEAD + f"spec: {{hostname: {huge}}}\n", "(?i)large|size", commands=["plan"])
        self.refuse(json.dumps(pod("p", "web", hostname=huge)), "(?i)large|size", commands=["plan"])

    def test_the_limit_on_pods(self):
        for kind in ["Deployment", "ReplicaSet", "StatefulSet"]:
            self.refuse(as_list([replicated(kind, 2**31 - 1)]), "(?i)pods", "1,?000,?000", commands=["plan", "why"])

    def test_the_limit_on_pods_counts_all_workloads_together(self):
        def named(kind, name, replicas):
            workload = replicated(kind, replicas) | {"metadata": {"name": name}}
            if kind == "DaemonSet":
                del workload["spec"]["replicas"]
            return workload

        nodes = [make("v1", "Node", f"n{i}") for i in range(1000)]
        large = [named("Deployment", f"large-{i}", 499_000) for i in range(2)]
        for rest in [[named("StatefulSet", "db", 2001)], [named("DaemonSet", f"agent-{i}", 0) for i in range(3)]]:
            self.refuse(as_list(nodes + large + rest), "1000000 pods", commands=["plan", "why"])

    def test_an_error_that_a_server_sent_in_place_of_a_dump(self):
        reply = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": "nodes is forbidden"}
        self.refuse(json.dumps(reply), "API server's reply", "nodes is forbidden")


class Truncations(TestCase):
    def test_no_part_of_a_json_list_is_answered(self):
        text = as_list(deployments(0.002))
        for length in random.Random(1).sample(range(1, len(text)), 40):
            with self.subTest(length=length):
                self.assert_refused(berth("plan", "-f", "-", stdin=text[:length]))

    def test_no_part_of_a_yaml_dump_is_answered(self):
        """kubectl writes a List's kind after its items, so a cut dump is valid YAML that lacks it."""
        text = (DATA / "dumps/whole.yaml").read_text()
        line_ends = [found.end() for found in re.finditer("\n", text[: text.index("\nkind: List")])]
        rng = random.Random(2)
        for length in rng.sample(line_ends, 20) + rng.sample(range(line_ends[0], line_ends[-1]), 20):
            with self.subTest(length=length):
                self.assert_refused(berth("plan", "-f", "-", stdin=text[:length]))


def mutate_bytes(rng, data):
    pieces = [
        b"\0",
        b"\xff",
        b"\t",
        b"\r",
        b"\n---\n",
        b"&a ",
        b"*a",
        b"<<: ",
        b"[",
        b"{",
        b'"',
        b"!!binary ",
        b"- ",
        b"|",
    ]
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        data = (
            data[:at]
            + rng.choice([b"", rng.choice(pieces), data[other : other + 60]])
            + data[at + rng.choice([0, 1, 40]) :]
        )
    return data


def slots(value):
    """Each place that holds a value, as a container and a key."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def mutate_tree(rng, tree):
    """Most replacements keep the type, so that they get past decoding and reach the rules."""
    by_type = {
        str: ["", "0", "-1", "100%", "9Ei", "1e300", "1n", "x" * 300, "%s%n", "\x1b[2J", "9999-12-31T23:59:59Z"],
        int: [0, -1, 1, 101, 2**31 - 1, -(2**31), 2**63 - 1],
        bool: [True, False],
        list: [[], [{}], [None]],
        dict: [{}],
    }
    tree = copy.deepcopy(tree)
    places = list(slots(tree))
    for container, key in rng.sample(places, rng.randint(1, 3)):
        like = by_type.get(type(container[key]), [None])
        container[key] = copy.deepcopy(rng.choice([None, *like] if rng.random() < 0.9 else [[], {}, "a", 1.5, True]))
    return tree


class Mutations(TestCase):
    """BERTH_MUTATIONS sets the number of rounds."""

    def survive(self, seed, text, *flags):
        command = COMMANDS[seed % len(COMMANDS)]
        with self.subTest(seed=seed, command=command):
            run = berth(command, "-f", "-", "-o", "json" if seed % 2 else "wide", *flags, stdin=text)
            self.assertNotIn("\x1b", run.stdout + run.stderr)
            if run.returncode == 2 and not (command == "validate" and seed % 2):
                self.assert_refused(run)
            elif seed % 2 and run.stdout:
                answer = json.loads(run.stdout)
                self.assertEqual(run.returncode == 2, command == "validate" and bool(answer["errors"]))

    def test_bytes_of_manifests(self):
        files = sorted(DATA.glob("reports/*.yaml"))
        for seed in range(ROUNDS):
            rng = random.Random(seed)
            self.survive(seed, mutate_bytes(rng, rng.choice(files).read_bytes()))

    def test_values_of_new_objects(self):
        objects = [case["object"] for case in read_cases(DATA / "admission.jsonl") if "stored" in case]
        for seed in range(ROUNDS):
            rng = random.Random(seed)
            self.survive(seed, as_list([node(0), mutate_tree(rng, rng.choice(objects))]))

    def test_values_of_a_dump(self):
        """Stored objects are not validated, so the rules themselves meet these values."""
        objects = self.answer("validate", "-f", DATA / "dumps/whole.yaml")["objects"]
        for seed in range(ROUNDS):
            rng = random.Random(seed)
            self.survive(seed, as_list([mutate_tree(rng, obj) if rng.random() < 0.1 else obj for obj in objects]))

    def test_values_of_stored_clusters(self):
        for seed in range(ROUNDS):
            rng, cluster = random.Random(seed), UnusualCluster(seed)
            objects = cluster.objects + [cluster.question(f"p{i}")["pod"] for i in range(4)]
            for number, obj in enumerate(objects):
                obj["metadata"].setdefault("uid", f"uid-{number}")
            self.survive(
                seed, as_list(COMMON + [mutate_tree(rng, obj) if rng.random() < 0.1 else obj for obj in objects])
            )

    def test_values_of_a_configuration(self):
        config = self.folder() / "config.json"
        for seed in range(ROUNDS):
            if COMMANDS[seed % len(COMMANDS)] != "validate":
                cluster = UnusualCluster(seed)
                config.write_text(as_scheduler_config(mutate_tree(cluster.rng, cluster.config or cluster.profile())))
                self.survive(seed, as_list([*COMMON, *cluster.objects, cluster.pending("p")]), "--config", config)
