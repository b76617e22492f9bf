"""Simulated tables of similarities and responses, in which the truth is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray
from scipy.special import expit

from explainee.simulation.responses import PRIOR_LOG_ODDS

Array = NDArray[np.float64]

SIMILARITY_SD, PROPORTION_RIGHT = 0.17, 30 / 89
# With the similarity difference, of the AI's confidence and of the map's spread and centrality.
FEATURE_CORRELATION = 0.4
CLASS_VARIANCE_PROPORTION = 0.5  # of the map's content, where images fall into classes


@dataclass(frozen=True)
class Scenario:
    """What a map does to the log-odds of the AI's class, and how the study is run."""

    lambda_: float = 0
    lean: float = 0  # toward the foil, whose drawings are then larger
    gain: float = 1  # multiplies the log-odds
    link: float = 0  # the similarity difference's correlation with the true prior
    # Log-odds for one SD of something that goes with the similarity difference.
    confidence_effect: float = 0
    spread_effect: float = 0
    centrality_effect: float = 0
    class_sd: float = 0  # of the effect of each class with each explainer
    misfit_sd: float = 0  # between images, in what each explainer's map does
    # The design.
    trials: int = 89  # before some are repeated with further maps
    trials_an_image: int = 1  # each with classes of its own
    participants: tuple[int, int] = (40, 40)  # without and with a map
    answered: float = 1  # the proportion of trials that each participant sees
    repeated_trials: int = 0  # shown with `maps_per_trial` maps, of which a participant sees one
    maps_per_trial: int = 2
    class_count: int = 0
    is_paired: bool = False  # the same participants are in both conditions
    is_verification: bool = False
    # The participants.
    participant_sd: float = 0.5
    lapse: float = 0
    lambda_sd: float = 0  # between participants
    skewed: bool = False  # priors and participants' biases


NULL_SCENARIOS = {
    "none": [Scenario()],
    "lean": [Scenario(lean=0.55)],
    "shrink": [Scenario(gain=0.7)],
    "linked": [Scenario(link=link) for link in (0.5, -0.5)],
    "both": [Scenario(gain=gain, link=link) for gain in (0.7, 1.3) for link in (0.5, -0.5)],
}
CONFOUNDED_SCENARIOS = {
    "confidence": [Scenario(confidence_effect=0.4)],
    "spread": [Scenario(spread_effect=0.4)],
    "centrality": [Scenario(centrality_effect=0.4)],
    "classes": [Scenario(class_count=10, class_sd=0.4)],
}


def simulate_study(scenario: Scenario, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the trials, with the population's `true_fidelity` given the map, and the responses."""
    generator = np.random.default_rng(seed)
    trials = _simulate_trials(scenario, generator)
    responses = _simulate_responses(trials, scenario, generator)

    nodes, weights = hermegauss(21)
    between = np.hypot(
        scenario.participant_sd, scenario.lambda_sd * trials["difference"].to_numpy()
    )
    log_odds = trials["explanation"].to_numpy()[:, None] + between[:, None] * nodes
    trials["true_fidelity"] = _compute_probability(log_odds, scenario) @ weights / weights.sum()
    trials = trials.drop(columns=["control", "explanation", "difference", "map_index"])
    return trials.assign(simulated=True), responses.assign(simulated=True)


def _simulate_trials(scenario: Scenario, generator: np.random.Generator) -> pd.DataFrame:
    """The columns `control` and `explanation` have the true log-odds in those conditions."""
    count = scenario.trials
    map_counts = np.where(
        generator.permutation(count) < scenario.repeated_trials, scenario.maps_per_trial, 1
    )
    stimulus = np.repeat(np.arange(count), map_counts)
    map_index = np.concatenate([np.arange(map_count) for map_count in map_counts])
    explainer = (stimulus + map_index) % 2 if scenario.repeated_trials else map_index
    image = stimulus // scenario.trials_an_image
    proportion_right = 0.5 if scenario.is_verification else PROPORTION_RIGHT
    is_right = stimulus < round(proportion_right * count)
    toward_truth = np.where(is_right, 1, -1)

    def draw_per_map() -> Array:
        return np.asarray(
            generator.standard_normal((count, scenario.maps_per_trial))[image, map_index]
        )

    def draw_per_class() -> Array:
        class_count = max(1, scenario.class_count)
        return np.asarray(
            generator.standard_normal((class_count, 2))[image % class_count, explainer]
        )

    mean, sd = np.transpose([PRIOR_LOG_ODDS[bool(correct)] for correct in is_right])
    prior = mean + sd * _draw_standardised(scenario, generator, count)[stimulus]
    truth_flat, foil_flat = generator.normal(0.4, 0.08, (2, count)).clip(0.1, 0.7)[:, stimulus]
    foil_flat += 0.3 * bool(scenario.lean)
    flat = np.where(is_right, [truth_flat, foil_flat], [foil_flat, truth_flat])
    content = draw_per_map()
    if scenario.class_count:
        content = _mix_signal_with_noise(
            draw_per_class(), content, np.sqrt(CLASS_VARIANCE_PROPORTION)
        )
    unlinked = 0.7 * (flat[0] - flat[1]) + 0.13 * content
    standardised = _mix_signal_with_noise(
        _standardise_values(prior), unlinked / unlinked.std(), scenario.link
    )
    difference = SIMILARITY_SD * standardised

    stimulus_mean = pd.Series(standardised).groupby(stimulus).transform("mean").to_numpy()
    noise = generator.standard_normal(count)[stimulus]
    confidence = _mix_signal_with_noise(
        _standardise_values(stimulus_mean), noise, FEATURE_CORRELATION
    )
    spread = _mix_signal_with_noise(standardised, draw_per_map(), FEATURE_CORRELATION)
    centrality = _mix_signal_with_noise(standardised, draw_per_map(), FEATURE_CORRELATION)
    shift = (
        scenario.lambda_ * difference
        - scenario.lean * toward_truth
        + scenario.confidence_effect * confidence
        + scenario.spread_effect * spread
        + scenario.centrality_effect * centrality
        + scenario.class_sd * draw_per_class()
        + scenario.misfit_sd * draw_per_map()
    )
    trials = pd.DataFrame(
        {
            "trial": np.arange(len(stimulus)),
            "image": image,
            "truth": stimulus,
            "foil": -1,
            "ai_correct": is_right,
            "map_spread": expit(0.5 * spread),
            "map_centrality": expit(0.5 * centrality),
            "control": prior,
            "explanation": scenario.gain * prior + shift,
            "difference": difference,
            "map_index": map_index,
        }
    )
    mean_similarity = generator.uniform(0.35, 0.55, len(stimulus))
    for role, sign, size in (("ai", 1, flat[0]), ("other", -1, flat[1])):
        trials[f"similarity_{role}"] = (mean_similarity + sign * difference / 2).clip(0, 1)
        trials[f"flat_{role}"], trials[f"area_{role}"] = size, size**2
    if scenario.confidence_effect:
        trials["ai_confidence"] = expit(2.5 + confidence)
    if scenario.repeated_trials:
        trials["explainer"] = np.take(["first", "second"], explainer)
    if scenario.class_count:
        trials["cluster"] = image % scenario.class_count
    if scenario.is_verification:
        trials = trials.drop(columns="foil").assign(task="verification")
    return trials


def _simulate_responses(
    trials: pd.DataFrame, scenario: Scenario, generator: np.random.Generator
) -> pd.DataFrame:
    stimulus, map_index = trials["truth"].to_numpy(), trials["map_index"].to_numpy()
    map_count = np.bincount(stimulus)[stimulus]
    toward_truth = np.where(trials["ai_correct"], 1, -1)
    biases = scenario.participant_sd * _draw_standardised(
        scenario, generator, sum(scenario.participants)
    )
    tables = []
    for arm, condition in enumerate(("control", "explanation")):
        count = scenario.participants[arm]
        if not count:
            continue
        ids = np.arange(count) + (0 if scenario.is_paired else arm * scenario.participants[0])
        reading = arm * generator.normal(0, scenario.lambda_sd, (count, 1))
        log_odds = trials[condition].to_numpy() + biases[ids, None] * toward_truth
        log_odds += reading * trials["difference"].to_numpy()
        chose_ai = generator.random(log_odds.shape) < _compute_probability(log_odds, scenario)

        # Each participant has one of a stimulus's maps, and each trial has some participant.
        turn = generator.permuted(np.tile(np.arange(count), (scenario.trials, 1)), axis=1).T
        is_assigned = (arm * turn[:, stimulus]) % map_count == map_index
        priority = np.where(is_assigned, generator.random(log_odds.shape), np.inf)
        is_asked = is_assigned & (
            (priority < scenario.answered * map_count) | (priority == priority.min(axis=0))
        )
        person, trial = np.nonzero(is_asked)
        columns = {"participant": ids[person], "condition": condition, "trial": trial}
        tables.append(pd.DataFrame(columns).assign(chose_ai=chose_ai[person, trial]))
    return pd.concat(tables, ignore_index=True)


def _compute_probability(log_odds: Array, scenario: Scenario) -> Array:
    return np.asarray(scenario.lapse / 2 + (1 - scenario.lapse) * expit(log_odds))


def _draw_standardised(scenario: Scenario, generator: np.random.Generator, count: int) -> Array:
    if scenario.skewed:
        return (generator.gamma(4, size=count) - 4) / 2
    return generator.standard_normal(count)


def _mix_signal_with_noise(signal: Array, noise: Array, correlation: float) -> Array:
    return np.asarray(correlation * signal + np.sqrt(1 - correlation**2) * noise)


def _standardise_values(values: Array) -> Array:
    return np.asarray((values - values.mean()) / values.std())
