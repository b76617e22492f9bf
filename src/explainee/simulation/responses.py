"""Simulated guessers who follow the theory."""

import numpy as np
import pandas as pd
from scipy.special import expit

from explainee.config.blocks import Guessers
from explainee.seeds import generator_for
from explainee.stimuli.task import get_task
from explainee.theory.variants import full

# Mean and SD over trials of the prior log-odds of the AI's class, by whether the AI is right.
PRIOR_LOG_ODDS = {True: (2.0, 0.6), False: (-0.85, 1.0)}


def simulate_responses(trials: pd.DataFrame, guessers: Guessers, seed: int) -> pd.DataFrame:
    """Everyone answers every trial, and leans toward the truth by a bias of their own.

    `trials` has trial, truth, foil, ai_correct, similarity_ai and similarity_other.
    """
    slope = full(trials).slope
    assert slope is not None
    people = guessers.participants
    generators = [generator_for("responses", seed, trial) for trial in trials["trial"]]
    correct = trials["ai_correct"].to_numpy(bool)
    prior = np.array(
        [g.normal(*PRIOR_LOG_ODDS[right]) for g, right in zip(generators, correct, strict=True)]
    )
    is_verification = get_task(trials) == "verification"
    answers = ["yes", "no"] if is_verification else [trials[["truth"]], trials[["foil"]]]
    arms = []
    for condition, shift in (("control", 0), ("explanation", np.nan_to_num(slope))):
        bias = generator_for("bias", seed, condition).normal(0, guessers.participant_sd, people)
        toward_truth = np.where(correct, 1, -1) * (prior + guessers.lambda_ * shift)
        chance = np.array([generator.random(people) for generator in generators])
        chose_truth = chance < expit(toward_truth[:, None] + bias)
        names = [f"simulated-{condition}-{number + 1}" for number in range(people)]
        responses = np.where(chose_truth, *answers)
        arms.append(
            pd.DataFrame(
                {
                    "participant": np.tile(names, len(trials)),
                    "condition": condition,
                    "trial": np.repeat(trials["trial"].to_numpy(), people),
                    "response": responses.ravel(),
                    "simulated": True,
                }
            )
        )
    return pd.concat(arms, ignore_index=True)
