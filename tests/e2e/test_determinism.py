"""The same input and seed give the same bytes, and a seed changes nothing but the breaking of ties."""

from support import DATA, TestCase, berth

from kube import as_list
from workloads import deployments, node, pod, preemption


class Determinism(TestCase):
    def test_a_run_repeats(self):
        inputs = [as_list(deployments(0.02)), as_list(preemption(0.02)), (DATA / "dumps/whole.yaml").read_text()]
        for number, text in enumerate(inputs):
            for command in [["plan"], ["plan", "-o", "json", "--seed", "7"], ["why"], ["validate", "-o", "yaml"]]:
                with self.subTest(input=number, command=command):
                    first, second = (berth(*command, "-f", "-", stdin=text) for _ in range(2))
                    self.assertIn(first.returncode, (0, 1), first.stderr)
                    self.assertEqual(first.stdout, second.stdout)

    def winners(self, nodes):
        cluster = as_list([*nodes, pod("p", "web")])
        plans = (self.answer("plan", "-f", "-", "--seed", str(seed), stdin=cluster) for seed in range(24))
        return {plan["pods"][0]["node"] for plan in plans}

    def test_seeds_reach_every_tied_node_and_no_other(self):
        self.assertEqual(self.winners([node(0), node(1, cpu="1"), node(2)]), {"node-0", "node-2"})

    def test_no_seed_moves_a_clear_winner(self):
        self.assertEqual(self.winners([node(0, cpu="1"), node(1), node(2, cpu="1")]), {"node-1"})
