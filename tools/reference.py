"""Write docs/reference.md from the plugin's own help: `make reference`."""

from pathlib import Path

import rachis
from rachis.core.type.meta import TypeVarExp
from rachis.sdk import PluginManager

from q2_kmer_embed.plugin.types import FEATURE_SEQUENCES, READS

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
MANAGER = PluginManager()
PLUGIN = MANAGER.plugins["kmer-embed"]

INTRO = f"""# Reference

`make reference` writes this page from the plugin's help, which `qiime kmer-embed ACTION --help`
also shows, with examples. `qiime kmer-embed --example-data DIR` writes the examples' inputs.
In Python, the actions are in `rachis.plugins.kmer_embed.actions`, with `_` in place of `-`.

`SEQUENCES` below stands for `{FEATURE_SEQUENCES}`, and `READS` for `{READS}`.
"""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def dashed(name):
    return name.replace("_", "-")


def type_text(qiime_type):
    """The type, without the marks by which QIIME 2 ties an output to an input."""
    if isinstance(qiime_type, TypeVarExp):
        return " | ".join(map(type_text, qiime_type.members))
    if qiime_type.name == "List":
        return f"List[{type_text(qiime_type.fields[0])}]"
    text = repr(qiime_type)
    return text.replace(repr(FEATURE_SEQUENCES), "SEQUENCES").replace(repr(READS), "READS")


def options(signature):
    for prefix, fields in [
        ("i", signature.inputs),
        ("p", signature.parameters),
        ("o", signature.outputs),
    ]:
        for name, spec in fields.items():
            option = f"--{prefix}-{dashed(name)}"
            if spec.qiime_type.name in ("Metadata", "MetadataColumn"):
                option = f"--m-{dashed(name)}-file"
            if spec.qiime_type.name == "MetadataColumn":
                option += f"`, `--m-{dashed(name)}-column"
            default = "" if prefix == "o" else "required"
            if spec.has_default():
                default = "optional" if spec.default is None else f"`{spec.default}`"
            meaning = spec.description if spec.has_description() else "The page."
            yield [f"`{option}`", f"`{type_text(spec.qiime_type)}`", default, meaning]


def types():
    """Each of the plugin's types, with the actions that make it and what it can be viewed as."""
    views = {"pandas": "DataFrame", "gensim": "KeyedVectors"}
    records = sorted(PLUGIN.type_formats, key=lambda record: repr(record.type_expression))
    for record in records:
        targets = MANAGER.transformers[record.format]
        offered = [views[top] for top in views if any(top in view.__module__ for view in targets)]
        offered += ["Metadata"] * (rachis.Metadata in targets)
        offered += sorted(view.__name__ for view in targets if view.__name__ in PLUGIN.formats)
        for semantic_type in record.type_expression:
            makers = [
                f"`{dashed(name)}`"
                for name, action in sorted(PLUGIN.actions.items())
                if any(
                    repr(semantic_type) in map(repr, spec.qiime_type)
                    for spec in action.signature.outputs.values()
                )
            ]
            yield [f"`{semantic_type}`", ", ".join(makers), ", ".join(f"`{v}`" for v in offered)]


def page():
    actions = [(dashed(name), action) for name, action in sorted(PLUGIN.actions.items())]
    index = [[f"[`{name}`](#{name})", action.type, action.name] for name, action in actions]
    parts = [
        INTRO,
        "## Types\n",
        table(["Type", "Made by", "Views and export formats"], types()),
        "## Actions\n",
        table(["Action", "Kind", "Purpose"], index),
    ]
    for name, action in actions:
        fields = table(["Option", "Type", "Default", "Meaning"], options(action.signature))
        parts += [f"### {name}\n", f"{action.description}\n", fields]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
