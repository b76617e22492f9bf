"""Each part of the sound analysis against an independent way to the same number."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from scipy.special import expit, logit
from statsmodels.stats.multitest import multipletests

from explainee.responses.fidelity import with_fidelity
from explainee.simulation.scenarios import Scenario, simulate_study
from explainee.statistics.effects import errors, noise_floors
from explainee.statistics.intervals import holm
from explainee.statistics.map_content import regress_change
from explainee.statistics.models import fit_models
from explainee.statistics.resampling import Resampler
from explainee.theory import extended
from explainee.theory.fitting import fit, fit_shift
from explainee.theory.rivals import RIVALS


def study(seed=0, **options):
    trials, responses = simulate_study(Scenario(**{"lambda_": 2} | options), seed)
    return with_fidelity(trials, responses), responses


@pytest.mark.parametrize(
    ("rival", "observed"),
    [
        ("lean", lambda t: expit(logit(t["prior"]) + np.where(t["ai_correct"], -0.6, 0.3))),
        ("shrunken", lambda t: expit(0.7 * logit(t["prior"]))),
        ("flat", lambda t: expit(logit(t["prior"]) + 3 * (t["flat_ai"] - t["flat_other"]))),
    ],
)
def test_a_rival_predicts_its_own_world_exactly(rival, observed):
    trials = study()[0].assign(observed=observed)
    assert fit_shift(trials, RIVALS[rival].shift(trials)).loo_error.max() < 1e-12


def test_map_content_is_a_weighted_regression_where_the_level_has_no_noise():
    trials = study()[0].query("0 < prior < 1 and 0 < observed < 1")
    trials = trials.assign(control_n=3e9, explanation_n=1e9)
    control, explanation = logit(trials["prior"]), logit(trials["observed"])
    level = 0.75 * control + 0.25 * explanation
    differences = [trials[f"{m}_ai"] - trials[f"{m}_other"] for m in ("similarity", "flat")]
    design = sm.add_constant(np.column_stack([*differences, trials["ai_correct"], level]))
    expected = sm.WLS(explanation - control, design, expit(level) * expit(-level)).fit().params
    actual = regress_change(Resampler(trials, None, None).observed).slope
    assert actual == pytest.approx(expected.iloc[1], rel=1e-5)


def test_a_refit_equals_a_global_fit_to_the_drawn_trials():
    trials, responses = study(seed=1, trials=60, trials_an_image=2)
    resampler = Resampler(trials, responses, None)
    studies = next(resampler.resamples(5, seed=0))
    refitted = fit_models(trials, resampler, ["full"])["full"].refit(studies)
    for number, weights in enumerate(studies.weights.astype(int)):
        assert np.array_equal(weights[::2], weights[1::2])
        table = studies.table[60 * number : 60 * (number + 1)]
        expected = fit(table.loc[table.index.repeat(weights)], "full")
        assert refitted.parameters["lambda"][number] == pytest.approx(expected.lambda_, abs=2e-3)
        held_out = refitted.held_out[number].repeat(weights)
        np.testing.assert_allclose(held_out, expected.loo_predicted, atol=0.01)


def test_the_extended_model_is_the_mode_of_its_posterior_by_brute_force():
    trials = study(trials=30, lapse=0.1)[0]
    right, difference = trials["ai_correct"], trials["similarity_ai"] - trials["similarity_other"]
    design = np.column_stack([right, ~right, difference / 0.17]).astype(float)
    chose = 40 * trials[["prior", "observed"]].to_numpy().T
    grid = np.linspace(-5, 5, 81)
    weights = stats.norm.pdf(grid) / stats.norm.pdf(grid).sum()

    def chances(parameters):
        prior = (design @ parameters[:3])[:, None] + np.exp(design[:, :2] @ parameters[6:8])[
            :, None
        ] * grid
        arms = np.array([prior, prior + (design @ parameters[3:6])[:, None]])
        lapse = expit(parameters[8])
        return (
            lapse / 2
            + (1 - lapse)
            * expit(arms[..., None] + 0.8 * grid[::4])
            @ weights[::4]
            / weights[::4].sum()
        )

    def loss(parameters):
        likelihoods = stats.binom.pmf(chose.round()[..., None], 40, chances(parameters))
        penalty = extended.PRECISIONS @ (parameters - extended.CENTRES) ** 2 / 2
        return penalty - np.log(likelihoods.prod(axis=0) @ weights).sum()

    counts = extended.Counts(
        chose[:, None], np.full((2, 1, 30), 40), design[None], np.array([[0.8]])
    )
    found = extended.fit_extended(counts, np.ones((1, 30))).parameters
    np.testing.assert_allclose(found[0], optimize.minimize(loss, extended.CENTRES).x, atol=0.01)
    control, explanation = chances(found[0])
    posterior = stats.binom.pmf(chose[0].round()[:, None], 40, control) * weights
    expected = (posterior * explanation).sum(axis=1) / posterior.sum(axis=1)
    np.testing.assert_allclose(
        extended.predict_extended(found[:, None], counts)[0], expected, atol=2e-3
    )


def test_no_held_out_prediction_knows_its_own_images_answers():
    trials, responses = study(trials=32, trials_an_image=2)
    own = (responses["trial"] < 2) & (responses["condition"] == "explanation")
    flipped = responses.assign(chose_ai=responses["chose_ai"] ^ own)
    predictions = []
    for answers in (responses, flipped):
        table = with_fidelity(trials, answers)
        names = ["full", "lean", "shrunken", "extended", "trees"]
        models = fit_models(table, Resampler(table, answers, None), names)
        predictions.append(np.vstack([model.exact.held_out for model in models.values()]))
    np.testing.assert_allclose(predictions[0][:, :2], predictions[1][:, :2], atol=1e-5)
    assert (np.abs(predictions[0] - predictions[1]).max(axis=1) > 1e-3).all()


@pytest.mark.parametrize("sd", [0, 0.5, 1.5])
def test_the_participants_spread_is_recovered(sd):
    trials, responses = study(participant_sd=sd, participants=(300, 300))
    assert Resampler(trials, responses, None).observed.participant_sd == pytest.approx(sd, abs=0.12)


@pytest.mark.parametrize("sd", [0, 1])
def test_resamples_vary_as_much_as_new_studies_do(sd):
    def change(studies):
        return studies.mean(studies["observed"] - studies["prior"], 1 - studies["ai_correct"])

    resamplers = [Resampler(*study(seed, participant_sd=sd, lambda_=0), None) for seed in range(80)]
    real = np.std([change(one.observed) for one in resamplers])
    claimed = np.mean([change(next(one.resamples(130, seed=0))).std() for one in resamplers])
    assert claimed == pytest.approx(real, rel=0.25)


def test_resampled_drawers_move_all_of_their_trials_together():
    trials, own = study(trials=20)[0], np.linspace(0, 1, 8)
    without = pd.DataFrame({"drawer": range(8), "similarity_ai": (own.sum() - own) / 7})
    drawers = trials[["trial"]].merge(without, how="cross")
    studies = next(Resampler(trials, None, drawers).resamples(600, seed=0))
    moved = studies["similarity_ai"] - trials["similarity_ai"].to_numpy()
    assert np.ptp(moved, axis=1).max() < 1e-12
    assert moved.std() == pytest.approx(own.std() / np.sqrt(8), rel=0.1)


def test_log_loss_keeps_a_certain_prediction_half_a_response_from_the_edge():
    trials = study(trials=3)[0].assign(observed=0.75)
    found = errors(Resampler(trials, None, None).observed, np.ones((1, 3)))["log_loss"]
    assert found == pytest.approx(-0.75 * np.log(40.5 / 41) - 0.25 * np.log(0.5 / 41))


def test_the_noise_floor_is_the_truths_own_error():
    observed = Resampler(study(trials=4000, participant_sd=0)[0], None, None).observed
    truths, floors = errors(observed, observed["true_fidelity"]), noise_floors(observed)
    assert floors["floor_mse"] == pytest.approx(truths["mse"], rel=0.06)
    assert floors["floor_log_loss"] == pytest.approx(truths["log_loss"], abs=0.002)


def test_holm_equals_statsmodels_and_skips_missing_tests():
    p_values = pd.Series([0.04, np.nan, 0.001, 0.03, 0.6, 0.03])
    assert holm(p_values).dropna().tolist() == pytest.approx(
        multipletests(p_values.dropna(), method="holm")[1]
    )
    assert np.isnan(holm(p_values)[1])


@pytest.mark.parametrize("asked", [5, 40, extended.MOST_IN_FLOAT32, 100_000])
def test_the_extended_model_in_float32_is_the_one_in_float64(asked):
    generator = np.random.default_rng(asked)
    right, difference = np.arange(200) % 3 == 0, generator.normal(size=200)
    log_odds = generator.normal(6 * right - 1, 2) + np.outer([0, 0.4], difference)
    chose = generator.binomial(asked, expit(log_odds))[:, None].astype(float)
    design = np.dstack([right, ~right, difference])
    counts = extended.Counts(chose, np.full((2, 1, 200), asked), design, np.array([[0.5]]))
    exact, rough = (
        extended.fit_extended(one, np.ones((1, 200))).parameters[0]
        for one in (counts, counts.in_float32())
    )
    assert rough[extended.LAMBDA] == pytest.approx(exact[extended.LAMBDA], abs=1e-4)
