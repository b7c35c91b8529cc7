"""The scenarios on `berth up`. Each has a cluster of its own."""

from kubectl_case import KubectlCase, SideBySide
from kubectl_scenarios import CONTROLLER_FLAGS, NODE_FLAGS, Scenarios
from support import BERTH, needs

from berth_cluster import BerthUp


@needs("kubectl")
class OnBerth(Scenarios, KubectlCase):
    def setUp(self):
        flags = [*NODE_FLAGS, *CONTROLLER_FLAGS, "--missing-node-grace-period=10s"]
        self.connect(self.enterContext(BerthUp(BERTH, *flags)))
        self.await_nodes()


def load_tests(loader, *_):
    return SideBySide(loader.loadTestsFromTestCase(OnBerth), width=4)
