"""Time one action through the Artifact API, in a process of its own, for `calls.py`.

It imports nothing of this checkout, so that it can time another release or another plugin.
"""

import json
import signal
import sys
import time

import rachis


def load(call: dict) -> dict:
    arguments = dict(call["parameters"])
    for name, stems in call["inputs"].items():
        if isinstance(stems, str):
            arguments[name] = rachis.Artifact.load(f"{stems}.qza")
        else:
            arguments[name] = [rachis.Artifact.load(f"{stem}.qza") for stem in stems]
    for name, column in call["columns"].items():
        metadata = rachis.Metadata.load("metadata.tsv")
        arguments[name] = metadata.get_column(column) if column else metadata
    return arguments


def moments_of(call: dict) -> list[float]:
    """The clock at the start, and after loading, after each call and after saving."""
    action = rachis.sdk.PluginManager().get_plugin(id=call["plugin"]).actions[call["action"]]
    moments = [time.perf_counter()]
    arguments = load(call)
    moments.append(time.perf_counter())
    for _ in range(call["repeats"]):
        results = action(**arguments)
        moments.append(time.perf_counter())
    for name, result in zip(results._fields, results, strict=True):
        result.save(f"{call['action']}.{name}{result.extension}")
    return [*moments, time.perf_counter()]


if __name__ == "__main__":
    call = json.loads(sys.argv[1])
    signal.alarm(call["most_seconds"])
    print(json.dumps(moments_of(call)))
