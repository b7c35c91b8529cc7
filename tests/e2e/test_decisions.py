"""berth gives the decisions that were recorded from kube-scheduler: nodes, scores, messages and victims."""

from support import BERTH, DATA, TestCase, sampled

from check_decisions import check_cluster, read_clusters


class Decisions(TestCase):
    def check(self, corpus):
        clusters = sampled(read_clusters(DATA / corpus))
        self.assert_all_right([problem for cluster in clusters for problem in check_cluster(BERTH, cluster)])

    def test_random_clusters(self):
        self.check("decisions.jsonl.gz")

    def test_unusual_clusters(self):
        self.check("unusual-decisions.jsonl.gz")
