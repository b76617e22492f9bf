"""What a job knows of the study's model, if it has one, from the input `card`."""

from explainee.classifiers.card import ModelCard, study_frame
from explainee.config.blocks import Framing
from explainee.jobs.job import Job
from explainee.stimuli.classes import Classes
from explainee.stimuli.frame import Frame


def card_of(job: Job) -> ModelCard | None:
    return ModelCard.read(job.input["card"]) if job.inputs["card"] else None


def classes_of(job: Job) -> Classes | None:
    return card.classes(job.settings["classes"]) if (card := card_of(job)) else None


def frame_of(job: Job) -> Frame:
    return study_frame(job.setting("frame", Framing), card_of(job))
