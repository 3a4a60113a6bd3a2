"""Stand-ins for two types that q2-types gained after 2024.5, under their real names.

They serve the environments that tools/with-qiime builds, which appends this module to q2-types.
The originals are in pull requests 386 and 388 of github.com/qiime2/q2-types.
"""

import re

from q2_types import feature_data, feature_table
from q2_types.plugin_setup import plugin
from rachis.plugin import SemanticType, ValidationError, model

_MATE = "[ACGTRYKMSWBDHVN]+"


class LinkedDNAFASTAFormat(model.TextFileFormat):
    """FASTA in which one space parts the mates of a pair that did not merge."""

    def _validate_(self, level):
        for number, line in enumerate(self.path.read_text().splitlines(), 1):
            if not re.fullmatch(f">.+|{_MATE}( {_MATE})?", line):
                raise ValidationError(f"Line {number} is neither a header nor linked DNA.")


LinkedDNASequencesDirectoryFormat = model.SingleFileDirectoryFormat(
    "LinkedDNASequencesDirectoryFormat", "linked-dna-sequences.fasta", LinkedDNAFASTAFormat
)


def _add_type(subpackage, name, parent, field, directory_format):
    variant = SemanticType(name, variant_of=parent.field[field])
    setattr(subpackage, name, variant)
    plugin.register_semantic_types(variant)
    plugin.register_artifact_class(parent[variant], directory_format)


if not hasattr(feature_data, "LinkedSequence"):
    for stored in (LinkedDNAFASTAFormat, LinkedDNASequencesDirectoryFormat):
        setattr(feature_data, stored.__name__, stored)
        plugin.register_formats(stored)
    _add_type(
        feature_data,
        "LinkedSequence",
        feature_data.FeatureData,
        "type",
        LinkedDNASequencesDirectoryFormat,
    )
if not hasattr(feature_table, "Unconstrained"):
    _add_type(
        feature_table,
        "Unconstrained",
        feature_table.FeatureTable,
        "content",
        feature_table.BIOMV210DirFmt,
    )
