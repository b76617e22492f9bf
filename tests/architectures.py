"""Tiny architectures from three libraries, each with facts that were read from its source code.

`python tests/architectures.py` prints the support table of `docs/models.md`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import timm
import torch
import torchvision
import transformers
from torch import nn

CLASS_COUNT = 5


@dataclass(frozen=True)
class Architecture:
    library: str
    name: str
    build: Callable  # from (height, width)
    layer: str
    """The layer that Grad-CAM must read by default."""
    layout: str = "channels_first"  # or channels_last, or tokens
    stride: int = 0  # of tokens, in pixels
    cam_head: str | None = None
    cam_activation: Callable = torch.clone  # between `layer` and the pooling
    attention_rows: str | None = None  # class_token or patches
    has_deeplift: bool = False
    is_square_only: bool = False

    def supports(self, method):
        return {
            "cam": self.cam_head is not None,
            "attention": self.attention_rows is not None,
            "rollout": self.attention_rows is not None,
            "deeplift": self.has_deeplift,
            "deep_shap": self.has_deeplift,
        }.get(method, True)


def create_timm_model(name, size, takes_size=False, **options):
    options |= {"img_size": size} if takes_size else {}
    return timm.create_model(name, num_classes=CLASS_COUNT, **options)


def create_timm_vit(size, **options):
    shape = {"patch_size": 16, "embed_dim": 16, "depth": 2, "num_heads": 2}
    return create_timm_model("test_vit", size, True, **shape, **options)


def create_transformers_model(name, size, **options):
    config = getattr(transformers, f"{name}Config")(num_labels=CLASS_COUNT, **options)
    if hasattr(config, "image_size"):
        config.image_size = size
    return getattr(transformers, f"{name}ForImageClassification")(config)


def create_torchvision_resnet(_):
    model = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1] * 4, CLASS_COUNT)
    model.layer3, model.layer4, model.fc = nn.Identity(), nn.Identity(), nn.Linear(128, CLASS_COUNT)
    return model


def create_torchvision_vgg(_):
    features = torchvision.models.vgg.make_layers([8, "M", 8, "M", 16, "M"], batch_norm=True)
    with torch.device("meta"):  # its classifier has 120 million weights
        model = torchvision.models.VGG(features, init_weights=False)
    model.avgpool = nn.AdaptiveAvgPool2d(2)
    model.classifier = nn.Sequential(nn.Linear(64, 16), nn.ReLU(True), nn.Linear(16, CLASS_COUNT))
    return model


VIT_SHAPE = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "patch_size": 16,
}
TOKENS = {"layout": "tokens", "stride": 16}
ARCHITECTURES = [
    Architecture(
        "timm",
        "ResNet",
        partial(create_timm_model, "resnet10t", channels=(8, 8, 16, 16)),
        "layer4",
        cam_head="fc",
        has_deeplift=True,
    ),
    Architecture(
        "timm",
        "EfficientNet",
        partial(create_timm_model, "test_efficientnet"),
        "bn2",
        cam_head="classifier",
    ),
    Architecture(
        "timm",
        "ConvNeXt",
        partial(create_timm_model, "test_convnext", dims=(8, 8, 16, 16), depths=(1, 1, 1, 1)),
        "stages",
    ),
    Architecture(
        "timm", "ViT", create_timm_vit, "blocks.1.norm1", **TOKENS, attention_rows="class_token"
    ),
    Architecture(
        "timm",
        "ViT with registers and pooling",
        partial(create_timm_vit, reg_tokens=3, global_pool="avg"),
        "blocks.1.norm1",
        **TOKENS,
        attention_rows="patches",
    ),
    # Its last feature map is 8 × 8 × 8 on the square image, so the shape does not show the layout.
    Architecture(
        "timm",
        "Swin",
        partial(
            create_timm_model,
            "swin_tiny_patch4_window7_224",
            takes_size=True,
            window_size=4,
            embed_dim=4,
            depths=(2, 1),
            num_heads=(1, 2),
        ),
        "norm",
        "channels_last",
        cam_head="head.fc",
    ),
    Architecture(
        "timm",
        "MLP-Mixer",
        lambda size: timm.models.MlpMixer(CLASS_COUNT, size, num_blocks=2, embed_dim=16),
        "norm",
        **TOKENS,
        cam_head="head",
    ),
    Architecture(
        "torchvision",
        "ResNet",
        create_torchvision_resnet,
        "layer2",
        cam_head="fc",
        has_deeplift=True,
    ),
    Architecture("torchvision", "VGG", create_torchvision_vgg, "avgpool", has_deeplift=True),
    Architecture(
        "torchvision",
        "DenseNet",
        lambda _: torchvision.models.DenseNet(4, (2, 2), 8, num_classes=CLASS_COUNT),
        "features",
        cam_head="classifier",
        cam_activation=torch.relu,
        has_deeplift=True,
    ),
    Architecture(
        "torchvision",
        "MobileNetV2",
        lambda _: torchvision.models.MobileNetV2(
            CLASS_COUNT, 0.25, [[1, 32, 1, 2], [2, 32, 2, 2], [2, 64, 1, 2]]
        ),
        "features",
        cam_head="classifier.1",
        has_deeplift=True,
    ),
    Architecture(
        "torchvision",
        "ViT",
        lambda size: torchvision.models.VisionTransformer(
            size[0], 16, 2, 2, 16, 32, num_classes=CLASS_COUNT
        ),
        "encoder.layers.encoder_layer_1.ln_1",
        **TOKENS,
        attention_rows="class_token",
        is_square_only=True,
    ),
    Architecture(
        "torchvision",
        "Swin",
        lambda _: torchvision.models.SwinTransformer(
            [4, 4], 8, [2, 1], [1, 2], [4, 4], num_classes=CLASS_COUNT
        ),
        "norm",
        "channels_last",
        cam_head="head",
    ),
    Architecture(
        "transformers",
        "ViT",
        partial(create_transformers_model, "ViT", **VIT_SHAPE),
        "vit.layers.1.layernorm_before",
        **TOKENS,
        attention_rows="class_token",
    ),
    Architecture(
        "transformers",
        "Swin",
        partial(
            create_transformers_model,
            "Swin",
            embed_dim=8,
            depths=[2, 1],
            num_heads=[1, 2],
            window_size=4,
        ),
        "swin.layernorm",
        "tokens",
        8,
        cam_head="classifier",
    ),
    Architecture(
        "transformers",
        "ResNet",
        partial(
            create_transformers_model,
            "ResNet",
            embedding_size=8,
            hidden_sizes=[8, 16],
            depths=[1, 1],
            layer_type="basic",
        ),
        "resnet.encoder.stages.1",
        cam_head="classifier.1",
        has_deeplift=True,
    ),
    Architecture(
        "transformers",
        "ConvNeXt",
        partial(
            create_transformers_model, "ConvNext", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]
        ),
        "convnext.encoder.stages.1",
    ),
]


@torch.no_grad()
def build_model(architecture, size):
    """Return the model with weights that keep every activation's scale, so no path is dormant."""
    torch.manual_seed(0)
    model = architecture.build(size)
    for name, parameter in model.named_parameters():
        if parameter.ndim == 1:
            parameter.normal_(0 if name.endswith("bias") else 1, 0.1)
        else:
            parameter.normal_(0, parameter[0].numel() ** -0.5)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.2)
            layer.running_var.uniform_(0.5, 1)
    return model.eval()


def format_support_table():
    methods = ["gradcam", "cam", "attention", "deeplift"]
    lines = [
        "| Library | Architecture | `gradcam` | `cam` | `attention`, `rollout` "
        "| `deeplift`, `deep_shap` | Other methods |",
        "|" + " --- |" * 7,
    ]
    for architecture in ARCHITECTURES:
        cells = ["Yes" if architecture.supports(method) else "Refused" for method in methods]
        lines.append(f"| {' | '.join([architecture.library, architecture.name, *cells])} | Yes |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(format_support_table())
