"""Every action has a usage example, and every example runs."""

import pytest
from qiime2.sdk import PluginManager, usage

from q2_kmer_embed.plugin.examples import ARGUMENTS

ACTIONS = PluginManager().plugins["kmer-embed"].actions
EXAMPLES = {
    f"{action.id}-{name}": example
    for action in ACTIONS.values()
    for name, example in action.examples.items()
}


def test_every_action_has_an_example_and_every_example_an_action():
    assert {action.id for action in ACTIONS.values() if action.examples} == set(ACTIONS)
    assert set(ARGUMENTS) == set(ACTIONS)


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=list(EXAMPLES))
def test_example_runs(example):
    """An example asserts the type of each of its outputs."""
    use = usage.ExecutionUsage()
    example(use)
    assert any(
        variable.var_type in ("artifact", "visualization") for variable in use.render().values()
    )
