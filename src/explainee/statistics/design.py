"""The design that a study really used, read from its tables."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from explainee.responses.fidelity import SHARES, get_distinct_controls
from explainee.stimuli.task import Task, get_task
from explainee.theory.clusters import get_cluster_indices, get_control_indices


class StudyDesign(BaseModel, frozen=True):
    """What the report, the methods paragraph and `explainee check` say about a study."""

    task: Task
    has_control: bool
    trial_count: int
    image_count: int
    cluster_count: int | None
    """None if the trials have no column `cluster`."""
    explainers: list[str]
    """Those shown in the main analysis. Empty if the trials do not name them."""
    further_explainers: list[str] = []
    """Those of further arms, which enter only the comparisons between maps."""
    shares_control: bool
    """Whether some trials share their control responses."""
    response_count: int | None
    """None if only proportions are given."""
    participant_count: int | None
    """Distinct participants. None if only counts or proportions are given."""
    participants: dict[str, int]
    """By condition. From counts, the largest number of responses to one trial."""
    participants_in_both: int = 0
    has_confidence: bool
    """Whether the AI's confidence is known for some trial."""
    has_flat: bool
    """Whether a flat map's similarities are known."""
    resamples_drawers: bool = False
    """Whether some human map has several drawers, whose variation enters the bootstrap."""
    within_image_count: int = 0
    """Images that were shown with several maps."""
    within_shape_covariates: tuple[str, ...] = ()
    """The measures of a map's shape that `map_content_within` controls for."""


def describe_design(
    trials: pd.DataFrame, responses: pd.DataFrame | None, **other_fields: Any
) -> StudyDesign:
    """`responses` has one row a response. Without it, the counts come from `trials`."""
    if responses is None:
        has_control = "prior" in trials or "control_n" in trials
        counts = {
            "control": get_distinct_controls(trials).get("control_n"),
            "explanation": trials.get("explanation_n"),
        }
        known = {name: values for name, values in counts.items() if values is not None}
        participants = {name: int(values.max()) for name, values in known.items()}
        response_count = int(sum(values.sum() for values in known.values())) or None
        participant_count, participants_in_both = None, 0
    else:
        responses = responses[responses["condition"].isin(SHARES)]
        by_condition = responses.groupby("condition")["participant"].nunique()
        participants = {str(name): count for name, count in by_condition.items()}
        has_control = "control" in participants
        response_count, participant_count = len(responses), responses["participant"].nunique()
        participants_in_both = sum(participants.values()) - participant_count
    return StudyDesign(
        task=get_task(trials),
        has_control=has_control,
        trial_count=len(trials),
        image_count=trials["image"].nunique(),
        cluster_count=get_cluster_indices(trials).max() + 1 if "cluster" in trials else None,
        explainers=sorted(map(str, set(trials.get("explainer", ())))),
        shares_control=has_control and len(np.unique(get_control_indices(trials))) < len(trials),
        response_count=response_count,
        participant_count=participant_count,
        participants=participants,
        participants_in_both=participants_in_both,
        has_confidence="ai_confidence" in trials and trials["ai_confidence"].notna().any(),
        has_flat="flat_ai" in trials and "flat_other" in trials,
        **other_fields,
    )
