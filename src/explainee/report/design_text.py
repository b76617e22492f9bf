"""The study's design in sentences, for the report, the methods paragraph and `explainee check`."""

from collections.abc import Sequence

from explainee.statistics.design import StudyDesign

FIDELITY_DEFINITIONS = {
    "choice": "the share of answers that name the AI’s class",
    "verification": "the share of answers that judge the AI rightly",
}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_words(words: Sequence[str]) -> str:
    """Return `a`, `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def describe_trials(design: StudyDesign) -> str:
    """Return a noun phrase, such as `96 trials on 60 images`."""
    text = format_count(design.trial_count, "trial")
    text += f" on {format_count(design.image_count, 'image')}"
    if design.cluster_count:
        text += f" in {format_count(design.cluster_count, 'cluster')}"
    return text


def describe_participants(design: StudyDesign, is_simulated: bool) -> str:
    """Return sentences that say who answered what, in which conditions."""
    noun = "simulated participant" if is_simulated else "participant"
    with_map, without_map = (
        design.participants.get(name, 0) for name in ("explanation", "control")
    )
    if design.participant_count:
        subject = format_count(design.participant_count, noun)
    elif with_map:
        subject = (
            f"Up to {format_count(max(with_map, without_map), noun)} for each trial and condition"
        )
    else:
        subject = f"An unknown number of {noun}s"
    question = {
        "choice": "guessed which of two classes the AI had chosen",
        "verification": "said whether the AI had recognised a named class",
    }[design.task]
    maps = "a saliency map"
    if len(design.explainers) > 1:
        maps += f" from each trial’s explainer ({' or '.join(design.explainers)})"
    elif design.explainers:
        maps += f" from {design.explainers[0]}"

    if not design.has_control:
        sentences = [f"{subject} {question}, with {maps}.", "There was no control condition."]
    elif not design.participant_count:
        sentences = [f"{subject} {question}, without or with {maps}."]
    elif design.participants_in_both == design.participant_count:
        sentences = [f"{subject} {question}, each both without and with {maps}."]
    else:
        sentences = [
            f"{subject} {question}: {without_map:,} without a map, and {with_map:,} with {maps}."
        ]
        if design.participants_in_both:
            sentences.append(
                f"Of these, {design.participants_in_both:,} took part in both conditions."
            )
    if design.shares_control:
        sentences.append("Trials that differ only in their map share their control responses.")
    if design.further_explainers:
        sentences.append(
            f"Responses to the maps from {join_words(design.further_explainers)} are not counted "
            "here, and enter only the comparisons between maps."
        )
    return " ".join(sentences)
