"""The rules that keep every action usable from Galaxy."""

import pytest
from rachis.sdk import PluginManager
from rachis.sdk.util import interrogate_collection_type

PLUGIN = PluginManager().plugins["kmer-embed"]
PORTABLE = {"Int", "Float", "Str", "Bool", "Threads", "Metadata", "MetadataColumn"}

pytestmark = pytest.mark.parametrize("action", PLUGIN.actions.values(), ids=list(PLUGIN.actions))


def members(qiime_type):
    """The types that a value, or each value of a list, may have."""
    style = interrogate_collection_type(qiime_type).style
    # These are the collections for which q2galaxy has a form.
    assert style in (None, "simple", "composite")
    return list(qiime_type.fields[0] if style else qiime_type)


def test_galaxy_has_a_field_for_every_parameter(action):
    for name, spec in action.signature.parameters.items():
        for member in members(spec.qiime_type):
            assert member.name in PORTABLE, name
            if member.name in ("Int", "Float"):
                assert member.predicate is not None and member.predicate.name == "Range", name
        # A tool cannot read the user's disk.
        assert not {"path", "file", "dir", "directory", "folder"} & set(name.split("_"))


def test_outputs_carry_no_properties(action):
    """Galaxy matches an input on the exact text of its type."""
    for name, spec in action.signature.outputs.items():
        assert "Properties" not in repr(spec.qiime_type), name


def test_everything_has_help(action):
    signature = action.signature
    fields = {**signature.inputs, **signature.parameters, **signature.outputs}
    fields.pop("visualization", None)
    assert [name for name, spec in fields.items() if not spec.has_description()] == []
    assert action.name and action.description.endswith(".")


def test_shared_parameters_have_one_default(action):
    # A learner tells failed libraries by the study's own depths.
    min_reads = None if "cv" in action.signature.parameters else 1
    for name, default in {"n_jobs": 1, "random_state": 0, "min_reads": min_reads, "cv": 5}.items():
        if name in action.signature.parameters:
            assert action.signature.parameters[name].default == default, name
