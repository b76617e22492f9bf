"""The main results with and without the declared exclusions."""

import numpy as np
import pandas as pd

from explainee.statistics.results import Results


def sensitivity(declared: Results, without: Results) -> pd.DataFrame:
    table = _main(declared).join(_main(without).add_suffix("_without"))
    return table.rename_axis("result").reset_index()


def _main(results: Results) -> pd.DataFrame:
    full = results.models.set_index("model").loc["full"]
    described = {
        "trials": len(results.trials),
        "responses": results.design.response_count,
        "lambda": full["lambda"],
        "loo_mse": full["loo_mse"],
    }
    tests = results.hypotheses.set_index("hypothesis")[["statistic", "p_value", "supported"]]
    rows = pd.DataFrame({"statistic": pd.Series(described, dtype=float), "p_value": np.nan})
    return pd.concat([rows, tests]).astype({"supported": "boolean"})
