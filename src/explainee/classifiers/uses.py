"""What can be asked of a network. It imports no torch, so that Snakemake starts fast."""

from typing import Literal

from explainee.settings import Settings

Score = Literal["probability", "log_probability", "logit"]
# What a method needs of the network. The less it is, the further the network can be optimized.
# `layers` reads only the last feature map, and `named_layers` any layer's output.
Use = Literal["scores", "gradients", "layers", "named_layers", "anything", "unmodified"]


class OutputOptions(Settings):
    output: Literal[
        "auto",
        "logits",
        "log_probabilities",
        "probabilities",
        "multilabel_logits",
        "multilabel_probabilities",
    ] = "auto"
    """What the model returns. `multilabel` outputs have independent sigmoids, not a softmax."""
    output_key: int | str | None = None
    """The index or key of the class scores, if the model returns several tensors."""
