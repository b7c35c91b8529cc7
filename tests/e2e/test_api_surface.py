"""The same requests to kube-apiserver and to `berth server` get the same answers. tests/data/api holds them."""

from api_script import play, problems, resources
from support import BERTH, DATA, TestCase, needs_control_plane

from berth_cluster import BerthServer
from kube import ControlPlane

LIFE = """
POST {plural}/life
  metadata: {{labels: {{life: first}}}}
  {body}
POST {plural}/life
  again
POST {plural}/Bad_Name dryRun=All ~
  {body}
TABLE {plural}/life includeObject=None
MERGE {plural}/life labeller
  {{"metadata": {{"labels": {{"life": "second"}}}}}}
APPLY {plural}/life applier
  metadata: {{annotations: {{a: b}}}}
  {body}
GET {plural} labelSelector=life
PUT {plural}/life
  metadata: {{labels: {{life: third}}}}
  {body}
DELETE {plural}/life
DELETE {plural}/never propagationPolicy=Background
PUT {plural}/never dryRun=All
  {body}
"""


def script(name):
    text = (DATA / "api" / f"{name}.txt").read_text()
    if name != "kinds":
        return text
    kinds = [line.partition(" ") for line in text.splitlines() if line and not line.startswith("#")]
    return "".join(LIFE.format(plural=plural, body=body) for plural, _, body in kinds)


class Reference(ControlPlane):
    disabled_admission = ""
    apiserver_flags = ("--enable-priority-and-fairness=false",)


@needs_control_plane
class SameAnswers(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.planes = [cls.enterClassContext(Reference()), cls.enterClassContext(BerthServer(BERTH))]

    def check(self, name, **options):
        self.assert_all_right(problems(*(play(plane.port, script(name), name, **options) for plane in self.planes)))

    def test_every_kind(self):
        self.check("kinds")

    def test_reads(self):
        self.check("reads")

    def test_writes(self):
        self.check("writes")

    def test_patches(self):
        self.check("patches")

    def test_ownership(self):
        self.check("ownership")

    def test_deletion(self):
        self.check("deletion")

    def test_subresources(self):
        self.check("subresources")

    def test_tables(self):
        self.check("tables", with_rows=True)

    def test_discovery(self):
        """berth leaves out the subresources that it refuses, and the hashes that only storage migration reads."""
        refused = ("proxy",)

        def comparable(value):
            if isinstance(value, dict):
                left_out = ("storageVersionHash", "serverAddress")
                kept = {key: comparable(member) for key, member in value.items() if key not in left_out}
                return {key: member for key, member in kept.items() if member != []}
            if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                return sorted(value) if isinstance(value, list) else value
            names = [item.get("subresource") or item.get("name", "").partition("/")[2] for item in value]
            return [comparable(item) for item, name in zip(value, names, strict=True) if name not in refused]

        aggregated = "Accept:application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        roots = {resource.collection().rpartition("/")[0] for resource in resources().values()}
        groups = {root.rpartition("/")[0] for root in roots}
        lines = [*sorted(roots | groups), "/apis", f"/api {aggregated}", f"/apis {aggregated}"]
        requests = "".join(f"GET {line}\n" for line in lines)
        answers = [play(plane.port, requests, "discovery") for plane in self.planes]
        self.assert_all_right(problems(*([(line, comparable(kept)) for line, kept in each] for each in answers)))
