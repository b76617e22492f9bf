"""What can truly be said of a study's plan, and of the stimuli stored with its answers."""

from collections.abc import Mapping
from typing import Any

from explainee.report.design_text import format_count, join_words

PLAN_NAMES = {
    "stored": "its preregistration, as stored when the first participant joined",
    "named": "the plan that its configuration names as registered",
    "draft": "the draft plan among its results",
}


def describe_plan(plan: Mapping[str, Any]) -> str:
    """`plan` is the provenance's `preregistration`."""
    name = "its plan" if plan["had_data"] else PLAN_NAMES[plan["source"]]
    if deviation_count := len(plan["deviations"]):
        text = f"The study deviates in {format_count(deviation_count, 'way')} from {name}."
    elif plan["source"] == "stored" and not plan["had_data"]:
        text = f"The study follows {name}."
    else:
        text = f"The study matches {name}."
    if plan["had_data"]:
        return (
            f"{text} That plan was written when responses already existed, so it is no "
            "preregistration."
        )
    if plan["source"] != "stored":
        return f"{text} explainee cannot tell whether that plan preceded the responses."
    return text


def describe_stored_stimuli(study: Mapping[str, Any]) -> str:
    """Return an empty string for a study that explainee did not collect."""
    if not (stored := study.get("stored_stimuli")):
        return ""
    text = (
        "The analysis used the trials, images and maps that were stored with the answers, and no "
        "other maps."
    )
    if stored["changed"]:
        text += (
            f" The configuration's {join_words(stored['changed'])} have changed since, which is "
            "ignored."
        )
    return text
