"""The plugin object, and the decorators that register an action beside its definition."""

import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from decorator import decoratorx
from rachis.plugin import Citations, Plugin

from .. import __version__
from ..support.errors import writing_to
from .examples import usage_examples

citations = Citations.load("citations.bib", package="q2_kmer_embed.plugin")

plugin = Plugin(
    name="kmer-embed",
    version=__version__,
    website="https://library.qiime2.org",
    package="q2_kmer_embed",
    short_description="Classify samples across protocols; start with classify-samples.",
    description=(
        "Predicts a class or a number from samples' sequences, with models that hold across "
        "depths, trimming, 16S regions and laboratories. Start with classify-samples or "
        "regress-samples, then explain and predict-samples. It also builds k-mer embeddings, "
        "pseudo-OTUs and tables of whole genes."
    ),
    citations=[citations["woloszynek2019"], citations["ding2015"]],
)


class Field(NamedTuple):
    """The QIIME 2 type and the help text of an input, a parameter or an output."""

    type: Any
    help: str


def _run_action(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    # `n_jobs` alone decides how many cores are used, and results do not depend on it.
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), writing_to(tempfile.gettempdir()):
        return function(*args, **kwargs)


def _registrar[Function: Callable[..., Any]](
    actions: Any,
) -> Callable[..., Callable[[Function], Function]]:
    def describe(
        name: str,
        description: str,
        inputs: dict[str, Field],
        parameters: dict[str, Field],
        outputs: dict[str, Field] | None = None,
        cite: Sequence[str] = (),
    ) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            signature = {
                "inputs": {key: field.type for key, field in inputs.items()},
                "input_descriptions": {key: field.help for key, field in inputs.items()},
                "parameters": {key: field.type for key, field in parameters.items()},
                "parameter_descriptions": {key: field.help for key, field in parameters.items()},
            }
            if outputs is not None:
                signature["outputs"] = [(key, field.type) for key, field in outputs.items()]  # type: ignore[assignment]
                signature["output_descriptions"] = {key: out.help for key, out in outputs.items()}
            # QIIME 2 rewrites signatures from the code object, and `__wrapped__` would undo that.
            limited = decoratorx(_run_action)(function)
            del limited.__wrapped__
            actions.register_function(
                function=limited,
                name=name,
                description=description,
                citations=[citations[key] for key in cite],
                examples=usage_examples(function.__name__),
                **signature,
            )
            return limited

        return register

    return describe


method = _registrar(plugin.methods)
visualizer = _registrar(plugin.visualizers)
pipeline = _registrar(plugin.pipelines)
