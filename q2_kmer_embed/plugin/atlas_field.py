"""The input and the parameter that the actions with an atlas share."""

from rachis.plugin import Bool

from .registry import Field
from .types import KmerAtlas

ATLAS = Field(
    KmerAtlas,
    "Whole reference genes from `build-atlas`. Leave it out to use the packaged 16S rRNA atlas "
    "(Greengenes 13_8); build your own for another marker or taxonomy.",
)
WHOLE_GENE = Field(
    Bool,
    "Embed the reference genes that each sequence is placed on, and not its own k-mers, so that "
    "all regions of the gene share one space. By default the reference's value, or else true if "
    "`atlas` is given.",
)
