from explainee.classifiers.loading import save_weights
from explainee.jobs.job import Job
from explainee.training.classifiers import backbone
from explainee.training.options import OnABackbone


def main(job: Job) -> None:
    save_weights(
        backbone(job.setting("options", OnABackbone), pretrained=True), job.output["weights"]
    )
