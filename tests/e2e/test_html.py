"""`-o html`, as a browser shows it."""

import shlex

from support import TestCase, berth, needs
from test_cli import ZOOKEEPER, deployment, node, pod, stream

from browser import Browser

SHOP = ("-f", "examples/shop")
ZONE = "topology.kubernetes.io/zone"
HOSTILE = [
    "</script><script>window.broken=1</script>",
    "<!--<script>",
    '"><img src="http://127.0.0.1:9/" onerror="window.broken=1">',
    "{{script}}&amp;\\",
    "__proto__",
]


def stored(thing):
    """An object with a uid comes from a cluster, and is not validated."""
    thing["metadata"].update(uid=thing["metadata"]["name"], resourceVersion="1")
    return thing


@needs("chromium")
class Pages(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(Browser())

    def show(self, *args, objects=None, status=1, **view):
        run = berth(*args, *(("-f", "-") if objects else ()), "-o", "html", stdin=stream(*objects or ()))
        self.assertIn(run.returncode, (0, 1) if status is None else (status,), run.stderr)
        self.page = self.folder() / "page.html"
        self.page.write_text(run.stdout)
        self.browser.open(self.page, **view)
        return self.browser

    def tearDown(self):
        """Whatever a test did, the page asked for nothing and met no error."""
        browser = self.browser
        requests = {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")}
        self.assertEqual(requests - {"data:,"}, {self.page.resolve().as_uri()})
        self.assertEqual(browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded"), [])

    def rows(self, table):
        return self.browser.evaluate(
            f"[...document.querySelectorAll('{table} tbody tr')].map((row) => [...row.cells].map((c) => c.innerText))"
        )

    def figures(self):
        return dict(zip(self.browser.texts("dt"), self.browser.texts("dd"), strict=True))

    def search(self, text):
        self.browser.click("#search")
        self.browser.type(text)

    def test_a_plan(self):
        page = self.show("plan", *SHOP, status=0)
        self.assertEqual(page.texts(".verdict h2"), ["✓ Nothing is Pending"])
        self.assertEqual(
            self.figures(), {"Nodes": "9", "Scheduled": "16", "Placed": "16", "Removed": "0", "Pending": "0"}
        )
        self.assertEqual(
            [text.split(" · ")[:2] for text in page.texts(".zone h3")], [[f"zone-{z}", "3 nodes"] for z in "abc"]
        )
        self.assertIn(["default/web", "Deployment", "8 of 8", "✓ Ready"], self.rows("#workloads"))
        self.assertEqual(len(page.texts(".chip.good")), 16)
        page.click(".switch button", "Before")
        self.assertEqual(page.texts(".chip"), [])

    def test_a_node_shows_its_use_before_and_after(self):
        page = self.show("plan", objects=[node("n1"), pod("old", nodeName="n1"), pod("new", cpu="500m")], status=0)
        page.click(".card")
        rows = self.rows("dialog[open]")
        self.assertIn(["cpu", "1 of 4 (25%)", "1500m of 4 (38%)"], rows)
        self.assertIn(["default/new", "500m", "0", "+ placed"], rows)
        self.assertIn(["default/old", "1", "0", "Ready"], rows)
        page.click("dialog button", "Close")
        self.assertEqual(page.texts("dialog[open]"), [])

    def test_a_pending_pod_shows_nodes_against_rules(self):
        page = self.show("plan", *ZOOKEEPER)
        self.assertEqual(page.texts(".matrix"), [])
        page.click("summary", "default/zk-2")
        rules = page.texts(".matrix thead th")[1:]
        failures = {
            names: [rule for rule, cell in zip(rules, cells, strict=True) if cell.startswith("✗")]
            for names, *cells in self.rows(".matrix")
        }
        self.assertEqual(list(failures), ["2 nodes: worker-1, worker-2", "control-plane", "gpu-1", "worker-3"])
        self.assertEqual(failures["gpu-1"], ["TaintTolerationtaint nvidia.com/gpu=present:NoSchedule is not tolerated"])
        page.click(".matrix summary")
        self.assertIn("worker-2: default/zk-0 is on this node", page.texts(".matrix details[open] .faint"))
        (command,) = page.texts("#pending .command code")
        self.assertIn("default/zk-2 fits on no node", berth(*shlex.split(command)[1:]).stdout)
        page.click(".matrix .link", "gpu-1")
        self.assertEqual(page.texts("dialog[open] h2"), ["gpu-1"])

    def test_steps_show_before_and_after(self):
        step = f"drain -l {ZONE}=zone-b"
        page = self.show("plan", *SHOP, "--do", step)
        self.assertEqual(page.texts(".verdict li"), [step])
        self.assertEqual(page.texts(".card:has(.badge.warning) b"), ["worker-b1", "worker-b2", "worker-b3"])
        plan = self.answer("plan", *SHOP, "--do", step)
        removed = [[each["pod"], each["node"]] for each in plan["removed"]]
        self.assertCountEqual([row[:2] for row in self.rows("#removed")], removed)
        self.assertEqual(self.rows("#workloads")[0][:5], ["default/db", "StatefulSet", "3", "2", "2 of 3"])
        page.click("summary")
        (command,) = page.texts("#pending .command code")
        self.assertIn("default/db-", berth(*shlex.split(command)[1:]).stdout)
        page.click("label", "Only changed")
        self.assertNotIn("gpu-c1", page.texts(".card b"))
        page.click(".switch button", "Before")
        self.assertEqual(page.texts(".card .badge"), [])

    def test_what_is_blocked_lost_and_added(self):
        steps = ["drain n1", "taint node n1 a=b:NoExecute", "add nodes --like n2 --count 1"]
        flags = [word for step in steps for word in ("--do", step)]
        page = self.show("plan", *flags, objects=[node("n1"), node("n2"), pod("bare", nodeName="n1")])
        self.assertEqual([row[:2] for row in self.rows("#blocked")], [["drain n1", "default/bare"]])
        self.assertEqual([row[3:] for row in self.rows("#removed")], [["0s of step 2", "✗ lost"]])
        self.assertCountEqual(page.texts(".card .badge"), ["tainted", "cordoned", "new"])
        page.click(".card", "n1")
        self.assertIn("a=b:NoExecute + added", page.texts("dialog li"))

    def test_a_lost_node_keeps_its_terminating_pods(self):
        objects = [node("n1"), node("n2"), pod("bare", nodeName="n1")]
        page = self.show("plan", "--do", "fail nodes n1", objects=objects)
        self.assertEqual(page.texts(".card.down :is(b, .badge, .chip)"), ["n1", "unreachable", "Terminating: bare"])

    def test_an_audit(self):
        findings = self.answer("audit", *SHOP)["findings"]
        page = self.show("audit", *SHOP)
        self.assertEqual(page.texts("#findings summary b"), [finding["subject"] for finding in findings])
        self.assertEqual(self.figures()["Errors"], "1")
        page.click("summary", "default/Deployment/ranker")
        self.assertIn(findings[0]["id"], page.texts(".entry code"))
        command = shlex.split(page.texts(".command code")[0])
        self.assertEqual(command, ["berth", "plan", *SHOP, "--do", "fail nodes gpu-c1"])
        self.assertEqual(berth(*command[1:]).returncode, 1)
        page.click(".entry .link", "gpu-c1")
        self.assertIn([findings[0]["id"]], self.rows("dialog[open]"))
        page.press("Escape")
        page.click("label", "Only with findings")
        self.assertCountEqual(page.texts(".card b"), {name for finding in findings for name in finding["nodes"]})
        self.search("ranker")
        self.assertEqual(page.texts("#findings summary b"), ["default/Deployment/ranker"])

    def test_an_audit_with_nothing_to_show(self):
        page = self.show("audit", *SHOP, "--ignore", "*", status=0)
        self.assertEqual(page.texts(".verdict h2"), ["✓ No findings"])

    def test_an_audit_keeps_names_text(self):
        name = HOSTILE[0]
        page = self.show("audit", objects=[node("n1"), stored(pod(name, nodeName="n1"))], status=None)
        page.click("summary", name)
        self.assertEqual((len(page.texts("script")), page.evaluate("window.broken")), (2, None))

    def test_the_keyboard_reaches_everything(self):
        page = self.show("plan", *ZOOKEEPER)
        page.press("/", "Tab", "Enter")
        self.assertEqual(len(page.texts("details[open] .matrix")), 1)
        page.press("Tab", "Enter")
        self.assertEqual(page.texts("dialog[open] h2"), ["worker-1"])
        page.press("Escape")
        self.assertEqual((page.texts("dialog[open]"), page.texts(":focus")), ([], ["worker-1"]))

    def test_light_dark_and_narrow(self):
        backgrounds = set()
        for dark in (False, True):
            page = self.show("plan", *ZOOKEEPER, dark=dark, width=380)
            page.click("summary")
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 380)
        self.assertEqual(len(backgrounds), 2)

    def test_no_nodes(self):
        page = self.show("plan", objects=[pod("p")])
        page.click("summary")
        self.assertIn("no nodes", page.texts("#nodes .empty")[0])

    def test_names_stay_text(self):
        objects = [stored(pod("waits" + HOSTILE[0], nodeSelector={HOSTILE[2]: HOSTILE[1]}))]
        for text in [*HOSTILE, "a\u2028b\u202ec"]:
            taints = [{"key": text, "effect": "NoSchedule"}]
            objects += [stored(node(text, taints=taints, labels={ZONE: text})), stored(pod(text, nodeName=text))]
        page = self.show("plan", objects=objects)
        self.assertCountEqual(page.texts(".card b"), [*HOSTILE, "a\\u2028b\\u202ec"])
        self.assertNotIn("\u2028", self.page.read_text())
        page.click("summary")
        for text in HOSTILE:
            self.assertIn(text, page.texts(".chip"))
            self.assertIn(text, page.texts(".matrix .link"))
            page.click(".card b", text)
            self.assertEqual(page.texts("dialog[open] h2"), [text])
            self.assertIn(f"{ZONE}={text}", page.texts("dialog code"))
            page.press("Escape")
        self.assertEqual((len(page.texts("script")), page.texts("img"), page.evaluate("window.broken")), (2, [], None))

    def test_the_policy_allows_no_request_and_no_markup(self):
        page = self.show("plan", *ZOOKEEPER)
        (policy,) = page.evaluate("[...document.querySelectorAll('meta[http-equiv]')].map((meta) => meta.content)")
        self.assertRegex(policy, r"^default-src 'none'; style-src 'sha256-\S+'; script-src 'sha256-\S+';")
        with self.assertRaisesRegex(RuntimeError, "TrustedHTML"):
            page.evaluate("document.body.innerHTML = 'text'")
        page.open(self.page)

    def test_a_large_cluster(self):
        nodes = [node(f"node-{i}", cpu="8", labels={ZONE: f"zone-{i % 3}"}) for i in range(5000)]
        workloads = [deployment(f"app-{i}", 2500) for i in range(10)]
        too_large = [pod(f"large-{i}", cpu=str(9 + i)) for i in range(52)]
        page = self.show("plan", objects=nodes + workloads + too_large)
        self.assertEqual(
            [self.figures()[name] for name in ("Nodes", "Scheduled", "Pending")], ["5,000", "25,000", "52"]
        )
        self.assertLess(self.page.stat().st_size, 3_000_000)
        self.assertEqual(len(page.texts(".tile")), 5000)
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 6000)
        self.assertEqual(len(page.texts(".tile[tabindex='0']")), 3)

        page.click(".tile")
        page.press("Escape", "ArrowRight", "Enter")
        self.assertEqual(page.texts("dialog[open] h2"), ["node-3"])
        page.press("Escape")
        page.click("summary")
        self.assertRegex(self.rows(".matrix")[0][0], "^5,000 nodes: node-0, .* and 4,996 more$")
        page.click("#pending .more")
        self.assertEqual(len(page.texts("#pending summary .badge")), 40)

        self.search("large-51")
        page.click("summary")
        self.assertIn("explains only the first", page.texts(".entry")[0])
        self.search("NODE-4999")
        self.assertEqual(page.texts(".card b"), ["node-4999"])
        self.search(page.texts(".chip")[0].removeprefix("+ "))
        self.assertEqual(page.texts(".card b"), ["node-4999"])
