"""Each estimator in enough words to rebuild it, for the methods and the preregistration."""

from collections.abc import Collection

from explainee.report.design_text import join_words
from explainee.statistics.design import StudyDesign

SHAPE_DEFINITIONS = {
    "map_spread": "spread (its squared mean over its mean square)",
    "map_centrality": (
        "centrality (its cosine with a central Gaussian, of SD a quarter of each side)"
    ),
}


def get_unit(design: StudyDesign) -> str:
    """Return the name of what is resampled and held out."""
    return "cluster" if design.cluster_count else "image"


def list_covariates(design: StudyDesign) -> list[str]:
    """Return the plain names of what `map_content` controls for."""
    is_used = {
        "whether the AI was right": True,
        "the explainer": len(design.explainers) > 1,
        "the AI’s confidence": design.has_confidence,
        "the regions’ sizes": design.has_flat,
        "any shrinking of all beliefs": design.has_control,
    }
    return [name for name, used in is_used.items() if used]


def _define_covariates(design: StudyDesign, has_several_explainers: bool) -> str:
    is_used = {
        "an intercept for each value of the AI’s correctness": True,
        "a term toward the true class for each explainer": has_several_explainers,
        "slopes of the AI’s confidence and of its log-odds for each value of the AI’s correctness "
        "(with an indicator for any missing confidence)": design.has_confidence,
        "the value of d for a flat map": design.has_flat,
    }
    return "; ".join(name for name, used in is_used.items() if used)


def describe_primary_test(design: StudyDesign) -> str:
    covariates = _define_covariates(design, len(design.explainers) > 1)
    if not design.has_control:
        return (
            "The primary test is the slope of d in a logistic regression of whether an answer "
            f"counts toward fidelity. The other terms are: {covariates}. Trials with a constant "
            f"map are excluded. {_describe_clustered_variance(design)} The slope is an association "
            "between trials."
        )
    return (
        "The primary test is the slope of d in a weighted regression over trials. If k of a "
        "condition’s n answers count toward fidelity, its log-odds are "
        "log((k + 0.5) / (n − k + 0.5)). The outcome is the log-odds with a map, y₁, minus those "
        "without, y₀. The level L is their mean weighted by n₁ and n₀, v is expit(L) × expit(−L), "
        "and a trial’s weight is w = v / (1/n₀ + 1/n₁), or 0 if its map is constant. The other "
        f"terms are L and these covariates: {covariates}. L is measured with noise. So once the "
        "covariates are partialled out, Σ w / (v (n₀ + n₁ + 4)) is subtracted from the sum of "
        "squares of L, up to half of the part that d does not explain, and "
        "Σ 2w (cosh y₁ − cosh y₀) / (n₀ + n₁ + 4) is subtracted from its cross-product with the "
        "outcome. The slope is an association between trials."
    )


def _describe_clustered_variance(design: StudyDesign) -> str:
    unit = get_unit(design)
    jackknife = f"the jackknife variance over {unit}s (one Newton step without each)"
    if not design.participant_count:
        return (
            f"Its t-test uses {jackknife}, with one degree of freedom fewer than there are {unit}s."
        )
    return (
        f"Its t-test uses the largest of {jackknife}, the sandwich variance over participants, and "
        f"their sum minus the sandwich variance over pairs of participant and {unit}. The degrees "
        f"of freedom are one fewer than the {unit}s or the participants, whichever are fewer. The "
        "human maps are held fixed."
    )


def describe_within_test(design: StudyDesign) -> str:
    explainer_count = len(design.explainers) + len(design.further_explainers)
    text = (
        "The test within images uses the answers with a map, on the images that were shown with "
        "several maps. It is the slope of d in a logistic regression with an intercept toward the "
        "true class for each image and its classes. The other terms are: "
        f"{_define_covariates(design, explainer_count > 1)}"
    )
    if shape := [SHAPE_DEFINITIONS[name] for name in design.within_shape_covariates]:
        text += f"; slopes of the map’s {join_words(shape)} for each value of the AI’s correctness"
    return f"{text}. {_describe_clustered_variance(design)}"


def describe_mixed_model(design: StudyDesign, terms: Collection[str]) -> str:
    """`terms` are those of the table `mixed_model`."""
    groups = [
        name for name in ("participant", "image", "cluster", "trial") if f"sd_{name}" in terms
    ]
    intercepts = f"random intercepts for {join_words([f'{name}s' for name in groups])}"
    if design.has_control:
        explainer = ", the explainer" if len(design.explainers) > 1 else ""
        model = (
            f"whether an answer counts toward fidelity. It has fixed effects of d{explainer} and "
            f"the AI’s correctness in each condition, {intercepts}, and an independent random "
            "effect of condition for images. Its estimate is the interaction of condition and d"
        )
    else:
        model = (
            "whether an answer favours the true class. It has the primary test’s fixed effects, "
            f"{intercepts}, and an independent random slope of d for participants"
        )
    return (
        f"A logistic mixed model, reported beside the primary test, predicts {model}. It is fitted "
        "by GPBoost with the Laplace approximation, and has a Wald interval."
    )


def describe_bootstrap(design: StudyDesign, resamples: int) -> str:
    unit = get_unit(design)
    scope = "The primary test, the other effects and the" if design.has_control else "The"
    sentences = [
        f"{scope} models’ intervals use {resamples:,} bootstrap resamples. Each draws {unit}s with "
        "replacement, and weights a trial by its number of draws."
    ]
    if design.participant_count:
        sentences.append(
            "It also draws participants with replacement, who enter as shrunken traits and not as "
            "copies of their answers. A participant’s residuals from the trial means are "
            "projected, in each condition, on a constant, the AI’s correctness, the trial’s mean "
            "log-odds, d and a flat map’s d. These scores are whitened by their covariance under "
            "independent answers, and a principal component of variance s is scaled by "
            "√(1 − 1/s), or dropped if s is below 1. The traits, weighted by each participant’s "
            "number of draws minus 1, shift the trials’ log-odds."
        )
    else:
        sentences.append("Participants are not resampled, because only their totals are known.")
    if design.resamples_drawers:
        sentences.append(
            "Drawers are drawn with replacement too, and enter by the jackknife. For a human map "
            "of m drawers, each draw of a drawer beyond one adds (1 − 1/m) times the difference "
            "between a measure’s mean leave-one-out value and its value without that drawer."
        )
    else:
        sentences.append("The human maps are held fixed.")
    limits = ["the images minus 5"]
    if design.has_confidence or len(design.explainers) > 1:
        limits.append("the trials minus 5 and minus the terms for explainers and confidence")
    if design.cluster_count:
        limits.append("the clusters minus 2")
    if design.participant_count:
        limits.append("the participants minus 2")
    df = f"the least of these: {'; '.join(limits)}" if len(limits) > 1 else limits[0]
    sentences.append(
        "An interval is the estimate ± t times the resamples’ SD, whose degrees of freedom are "
        f"{df}. A λ that cannot be negative has a percentile interval. In a resample, a model is "
        "refitted from the study’s estimate, and its held-out predictions are approximated by one "
        f"further step without each {unit}."
    )
    return " ".join(sentences)
