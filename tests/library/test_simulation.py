import numpy as np
import pandas as pd
import pytest

from explainee.config.blocks import Drawers, Guessers
from explainee.regions.rasterize import polygon_mask
from explainee.simulation.lassos import simulate_drawings
from explainee.simulation.responses import simulate_responses
from explainee.theory.fitting import fit

SQUARE = np.array([[30, 30], [70, 30], [70, 70], [30, 70]], float)


def trials(count):
    generator = np.random.default_rng(0)
    similarities = generator.uniform(0.2, 0.8, (count, 2))
    table = pd.DataFrame(similarities, columns=["similarity_ai", "similarity_other"])
    return table.assign(
        trial=table.index.astype(str), truth="a", foil="b", ai_correct=table.index % 3 == 0
    )


def test_the_fit_recovers_the_simulated_lambda():
    table = trials(90)
    guessers = Guessers(participants=1000, participant_sd=0, **{"lambda": 4})
    responses = simulate_responses(table, guessers, seed=0).merge(table, on="trial")
    responses["faithful"] = (responses["response"] == "a") == responses["ai_correct"]
    fidelity = responses.pivot_table("faithful", "trial", "condition").loc[table["trial"]]
    table[["prior", "observed"]] = fidelity[["control", "explanation"]].to_numpy()
    assert fit(table.assign(image=table["trial"]), "full").lambda_ == pytest.approx(4, rel=0.05)


def test_biases_make_participants_differ():
    def spread(sd):
        responses = simulate_responses(trials(300), Guessers(participant_sd=sd), seed=0)
        control = responses[responses["condition"] == "control"]
        return (control["response"] == "a").groupby(control["participant"]).mean().std()

    assert spread(0) < 0.04 < 0.1 < spread(1)


def test_a_trials_responses_depend_on_the_seed_and_not_on_other_trials():
    def first_trial(count, seed):
        responses = simulate_responses(trials(count), Guessers(), seed)
        assert responses["simulated"].all()
        return list(responses.loc[responses["trial"] == "1", "response"])

    assert first_trial(2, seed=0) == first_trial(9, seed=0) != first_trial(9, seed=1)


def test_lassos_follow_the_outline_loosely():
    outline = polygon_mask(SQUARE, (100, 100))
    drawings = list(simulate_drawings("t", "a", [SQUARE], Drawers(drawers=20), seed=0))
    masks = [polygon_mask(points, (100, 100)) for *_, points in drawings]
    overlaps = [(mask & outline).sum() / (mask | outline).sum() for mask in masks]
    assert 0.6 < np.mean(overlaps) < 0.9
    assert len(set(overlaps)) == 20
    assert all(drawer.startswith("simulated") for drawer, *_ in drawings)
