"""Every action has a usage example, and every example runs and finds the lines that it expects."""

import pytest
from rachis.sdk import PluginManager, usage

from q2_kmer_embed.plugin import examples
from q2_kmer_embed.plugin.types import Unconstrained

ACTIONS = PluginManager().plugins["kmer-embed"].actions
EXAMPLES = {
    f"{example.action_id}-{example.name}": example
    for example in examples.EXAMPLES
    if Unconstrained is not None or example.action_id != "to_table"
}


def run(example):
    ACTIONS[example.action_id].examples[example.name](usage.ExecutionUsage())


def test_every_action_has_an_example_and_every_example_an_action():
    assert {example.action_id for example in EXAMPLES.values()} == set(ACTIONS)


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=list(EXAMPLES))
def test_example_finds_what_it_expects(example):
    outputs = ACTIONS[example.action_id].signature.outputs
    assert set(example.expected) <= set(outputs)
    only_biom = all(spec.qiime_type.name == "FeatureTable" for spec in outputs.values())
    assert example.expected or only_biom
    run(example)


def test_an_example_fails_on_a_wrong_result(monkeypatch):
    example = EXAMPLES["count_kmers-count_in_reads"]
    monkeypatch.setitem(example.arguments, "kmer_size", 5)
    with pytest.raises(AssertionError, match="not found"):
        run(example)
