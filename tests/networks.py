"""Tiny networks whose attributions are known."""

import numpy as np
import torch
from torch import nn

FEW_MASKS = {"masks": 24, "precision": "float32"}
FOR_A_CONVNET = {
    "bayesian_teaching": FEW_MASKS,
    "rise": FEW_MASKS,
    "smoothgrad": {"samples": 4},
    "deep_shap": {"samples": 2},
    "shapley_sampling": {"samples": 2, "segments": 6, "precision": "float32"},
    **{m: {"samples": 30, "segments": 6, "precision": "float32"} for m in ("lime", "kernel_shap")},
    "occlusion": {"window": 8, "precision": "float32"},
    **{
        method: {}
        for method in ("cam", "gradcam", "gradient", "integrated_gradients", "deeplift", "random")
    },
}


def convnet(outputs=3):
    torch.manual_seed(0)
    trunk = nn.Sequential(nn.Conv2d(3, 6, 4, stride=4), nn.BatchNorm2d(6), nn.ReLU())
    trunk[1].running_mean.normal_(0, 0.2)
    trunk[1].running_var.uniform_(0.5, 2)
    return nn.Sequential(trunk, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, outputs)).eval()


def linear():
    """The model, and its weights as (class, colour, row, column)."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 24 * 32, 3))
    return model, model[1].weight.detach().reshape(3, 3, 24, 32)


def images(count=2):
    return torch.randn(count, 3, 24, 32, generator=torch.Generator().manual_seed(1))


def scaled(values):
    return ((values - values.min()) / (values.max() - values.min())).detach().numpy()


def drawn(masks, count, seed=0):
    draws = masks.draw(np.random.default_rng(seed), count)
    return masks.render(draws, torch.arange(24), torch.arange(32))
