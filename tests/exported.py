"""Reading a visualization without a browser."""

import pandas as pd


def exported(results, folder):
    """A page's text, and a reader of its tables."""
    results.visualization.export_data(folder)

    def table(name):
        frame = pd.read_csv(folder / "tables" / f"{name}.tsv", sep="\t", dtype={"sample-id": str})
        return frame.replace("'=1+1", "=1+1")

    return (folder / "index.html").read_text("utf-8"), table
