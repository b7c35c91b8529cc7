"""`berth validate` gives the verdicts that were recorded from kube-apiserver."""

from support import BERTH, DATA, TestCase, sampled

from check_admission import check_case, read_cases


class Admission(TestCase):
    def test_recorded_verdicts(self):
        cases = [case for path in sorted(DATA.glob("admission*.jsonl")) for case in read_cases(path)]
        self.assert_all_right([check_case(BERTH, case) for case in sampled(cases)])
