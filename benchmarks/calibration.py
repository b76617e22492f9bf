"""Error rates over simulated studies: `python benchmarks/calibration.py [STUDIES]`."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

os.environ["OMP_NUM_THREADS"] = "1"  # a process a core

import pandas as pd

from explainee import analyse
from explainee.seeds import hash_rank
from explainee.simulation.scenarios import (
    CONFOUNDED_SCENARIOS,
    NULL_SCENARIOS,
    Scenario,
    simulate_study,
)

STUDY_COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 400
MIXED_MODEL_COUNT = STUDY_COUNT // 4  # its fit takes several times as long as the rest
RESAMPLES = 200
MAX_FALSE_POSITIVE_RATE = 0.075
PAPER_TESTS = ["H2", "H3", "H4", "H6"]  # H5 needs maps, and H1 and ρ always pass
DESIGNS = {
    **{f"SD {sd}": {"participant_sd": sd} for sd in (0, 0.5, 1)},
    "Awkward": {
        "participants": (50, 100),
        "answered": 0.5,
        "trials": 120,
        "trials_an_image": 2,
        "skewed": True,
        "lapse": 0.06,
        "lambda_sd": 2,
        "misfit_sd": 0.25,
    },
    "Small": {"trials": 20, "participants": (10, 10)},
    "Many trials": {"trials": 400, "participants": (15, 15)},
    "Paired": {"is_paired": True, "participants": (20, 20)},
    "Misfit": {"misfit_sd": 0.5},
    "Randomized": {"repeated_trials": 89},
    "Randomized, no control": {"repeated_trials": 89, "participants": (0, 40)},
    "Verification": {
        "is_verification": True,
        "trials": 60,
        "repeated_trials": 12,
        "maps_per_trial": 4,
        "participants": (0, 139),
        "answered": 1 / 12,
        "participant_sd": 0.8,
        "misfit_sd": 0.5,
    },
}
SEVERAL_MAPS = ["Randomized", "Randomized, no control", "Verification"]
# Each of the five scenarios equally often.
ALL_FIVE = [kind[index % len(kind)] for index in range(4) for kind in NULL_SCENARIOS.values()]


def analyse_study(scenario, seed, fits_mixed_model, dropped_column=None):
    trials, responses = simulate_study(scenario, seed)
    results = analyse(
        trials.drop(columns=dropped_column or []),
        responses,
        models=["extended"] if scenario.lambda_ and not scenario.repeated_trials else [],
        mixed_model=fits_mixed_model,
        resamples=RESAMPLES,
        seed=seed,
    )
    tests = results.hypotheses.set_index("hypothesis")
    effects, mixed = results.effects.set_index("effect"), results.mixed_model.iloc[0]
    outcome = dict(tests["supported"])
    outcome |= {f"{name}_either": p_value < 0.05 for name, p_value in tests["p_value"].items()}
    outcome["partial_r"] = effects["low"].get("change_correlation", 0) > 0
    if fits_mixed_model:
        outcome["mixed"] = mixed["low"] > 0
        outcome["lambda_mixed"] = mixed["estimate"]
        outcome["covers_mixed"] = mixed["low"] <= scenario.lambda_ <= mixed["high"]
    for name, model in (
        results.models.set_index("model").filter(["extended", "full"], axis=0).iterrows()
    ):
        errors = results.trials[f"loo_predicted_{name}"] - results.trials["true_fidelity"]
        outcome[f"error_{name}"] = errors.pow(2).mean()
        outcome[f"lambda_{name}"] = model["lambda"]
        outcome[f"covers_{name}"] = model["lambda_low"] <= scenario.lambda_ <= model["lambda_high"]
    return outcome


def compute_rates(pool, scenarios, design, with_mixed_model=True, dropped_column=None):
    """Each combination of scenario and design has its own seeds."""
    indices = range(STUDY_COUNT)
    studies = [replace(scenarios[index % len(scenarios)], **design) for index in indices]
    outcomes = pool.map(
        partial(analyse_study, dropped_column=dropped_column),
        studies,
        [hash_rank(repr(study), index) for index, study in enumerate(studies)],
        [with_mixed_model and index < MIXED_MODEL_COUNT for index in indices],
        chunksize=5,
    )
    return pd.DataFrame(outcomes, dtype=float).mean()


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def format_rates(rates, columns):
    return [f"{rates[name]:.1%}" if name in rates else "–" for name in columns]


def format_false_positives(rates, columns):
    """A failure is bold."""
    cells = zip(columns, format_rates(rates, columns), strict=True)
    return [
        f"**{cell}**" if rates.get(name, 0) > MAX_FALSE_POSITIVE_RATE else cell
        for name, cell in cells
    ]


def print_paper_design(pool):
    columns = ["map_content", "map_content_either", "partial_r", "mixed", *PAPER_TESTS]
    print_header(
        "Scenario",
        "Design",
        "`map_content`",
        "Either way",
        "Partial r",
        "Mixed model",
        *PAPER_TESTS,
    )
    cases = [
        (name.capitalize(), scenarios, f"SD {sd}", None)
        for name, scenarios in NULL_SCENARIOS.items()
        for sd in (0, 0.5, 1)
    ]
    cases += [
        ("All five", ALL_FIVE, design, None)
        for design in ("Awkward", "Small", "Many trials", "Paired", "Misfit")
    ]
    cases.append(("Linked", NULL_SCENARIOS["linked"], "Misfit", None))
    for name, scenarios in CONFOUNDED_SCENARIOS.items():
        cases.append((name.capitalize(), scenarios, "SD 0.5", None))
        if column := {"confidence": "ai_confidence", "classes": "cluster"}.get(name):
            cases.append((f"{name.capitalize()}, without `{column}`", scenarios, "SD 0.5", column))
    for name, scenarios, design, column in cases:
        with_mixed_model = design == "SD 0.5" and not column
        rates = compute_rates(pool, scenarios, DESIGNS[design], with_mixed_model, column)
        print_row(name, design, *format_false_positives(rates, columns))


def print_several_maps(pool):
    columns = [
        "map_content",
        "map_content_either",
        "map_content_within",
        "map_content_within_either",
    ]
    print_header(
        "Design", "Scenario", "`map_content`", "Either way", "`map_content_within`", "Either way"
    )
    for design in SEVERAL_MAPS:
        for name, scenarios in (NULL_SCENARIOS | CONFOUNDED_SCENARIOS).items():
            rates = compute_rates(pool, scenarios, DESIGNS[design], with_mixed_model=False)
            print_row(design, name.capitalize(), *format_false_positives(rates, columns))


def print_power(pool):
    models = ("full", "extended", "mixed")
    powers = ["map_content", "map_content_within", "H4"]
    print_header(
        "Design",
        "`map_content`",
        "`map_content_within`",
        "H4",
        *(f"λ: {name}" for name in models),
        "Extended’s gain",
    )
    for design in ("SD 0", "SD 0.5", "SD 1", "Awkward", "Small", "Misfit", *SEVERAL_MAPS):
        options = DESIGNS[design] | ({"misfit_sd": 0.5} if design in SEVERAL_MAPS else {})
        rates = compute_rates(pool, [Scenario(lambda_=2)], options)
        if design not in SEVERAL_MAPS:
            rates = rates.drop("map_content_within")
        lambdas = [
            f"{rates[f'lambda_{name}']:.2f} ({rates[f'covers_{name}']:.0%})"
            if f"lambda_{name}" in rates
            else "–"
            for name in models
        ]
        if "error_extended" in rates:
            rates["gain"] = 1 - rates["error_extended"] / rates["error_full"]
        print_row(design, *format_rates(rates, powers), *lambdas, *format_rates(rates, ["gain"]))


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print_paper_design(pool)
        print_several_maps(pool)
        print_power(pool)
