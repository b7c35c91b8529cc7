"""`berth plan` ends where a real control plane did."""

from support import BERTH, DATA, TestCase

from check_outcomes import check_folder


class Outcomes(TestCase):
    def test_reported_traps(self):
        self.assert_all_right(check_folder(BERTH, DATA / "reports"))

    def test_dumps_of_a_settled_cluster(self):
        self.assert_all_right(check_folder(BERTH, DATA / "dumps"))
