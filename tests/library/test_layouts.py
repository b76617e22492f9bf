"""The layout of feature maps and tokens is found by probing, whatever the model's conventions."""

import numpy as np
import pytest
import timm
import torch
from networks import scaled
from torch import nn

import explainee
from explainee.errors import InputError

PATCH, WIDTH = 8, 12  # 3 × 4 patches of a 24 × 32 image are as many as the channels
EXACT = {"sign": "both", "precision": "float32"}


class CustomVit(nn.Module):
    """Embeds its patches without a convolution, and holds its tokens in any order."""

    def __init__(self, token_order=slice(None), is_batch_first=True, class_token_index=0):
        super().__init__()
        torch.manual_seed(0)
        self.embed, self.head = nn.Linear(3 * PATCH**2, WIDTH), nn.Linear(WIDTH, 3)
        self.class_token = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.blocks = nn.Sequential(
            *(nn.TransformerEncoderLayer(WIDTH, 2, 16, batch_first=is_batch_first) for _ in "ab")
        )
        self.token_order, self.is_batch_first = token_order, is_batch_first
        self.class_token_index = class_token_index
        self.eval()

    def embed_tokens(self, images):
        patches = self.embed(nn.functional.unfold(images, PATCH, stride=PATCH).mT)
        parts = [self.class_token.expand(len(images), -1, -1), patches[:, self.token_order]]
        return torch.cat(parts[::-1] if self.class_token_index else parts, dim=1)

    def forward(self, images):
        tokens = self.embed_tokens(images)
        if self.is_batch_first:
            return self.head(self.blocks(tokens)[:, self.class_token_index])
        return self.head(self.blocks(tokens.transpose(0, 1))[self.class_token_index])


def create_image():
    return torch.randn(1, 3, 24, 32, generator=torch.Generator().manual_seed(1))


def resize_cells(cells):
    resized = nn.functional.interpolate(cells.reshape(1, 1, 3, 4), (24, 32), mode="bilinear")
    return scaled(resized[0, 0])


@pytest.mark.parametrize("options", [{}, {"is_batch_first": False}, {"class_token_index": -1}])
def test_post_norm_vit_has_the_same_maps_under_any_convention(options):
    reference, image = CustomVit(), create_image()
    tokens = reference.blocks[0](reference.embed_tokens(image))
    logit = reference.head(reference.blocks[1](tokens)[0, 0])[1]
    weights = torch.autograd.grad(logit, tokens)[0][0, 1:].mean(0)
    expected = {
        "gradcam": tokens[0, 1:] @ weights,
        "attention": reference.blocks[1].self_attn(tokens, tokens, tokens)[1][0, 0, 1:],
    }
    for method, cells in expected.items():
        actual = explainee.explain(CustomVit(**options), image, [1], method, **EXACT)[0]
        np.testing.assert_allclose(actual, resize_cells(cells), atol=1e-3)


@pytest.mark.parametrize(
    ("method", "message"), [("gradcam", "Probing finds no map"), ("rollout", "one grid of patches")]
)
def test_tokens_in_column_major_order_are_refused(method, message):
    model = CustomVit(token_order=torch.arange(12).reshape(3, 4).T.flatten())
    with pytest.raises(InputError, match=message):
        explainee.explain(model, create_image(), [1], method)


@pytest.mark.parametrize(
    ("layer", "message"), [("blocks.1", "only the class token"), ("head", r"shape \(1, 3\)")]
)
def test_named_layer_without_a_usable_map_is_refused(layer, message):
    with pytest.raises(InputError, match=message):
        explainee.explain(CustomVit(), create_image(), [1], "gradcam", layer=layer)


def test_model_that_resizes_its_input_has_a_map_of_the_whole_image():
    torch.manual_seed(0)
    vit = timm.create_model("test_vit", img_size=32, patch_size=8, depth=2, num_classes=3).eval()
    resize = nn.Upsample((32, 32), mode="bilinear")
    image = torch.randn(1, 3, 32, 96)
    for method in ("gradcam", "rollout"):
        square = torch.tensor(explainee.explain(vit, resize(image), [1], method, **EXACT))
        wide = explainee.explain(nn.Sequential(resize, vit), image, [1], method, **EXACT)
        assert np.corrcoef(resize(torch.tensor(wide)[None]).ravel(), square.ravel())[0, 1] > 0.999


def test_class_token_beside_a_4d_map_is_recognised():
    torch.manual_seed(0)
    shape = {"base_dims": (4, 4), "depth": (1, 1), "heads": (1, 2), "num_classes": 3}
    model, image = timm.models.PoolingVisionTransformer(64, **shape), torch.randn(1, 3, 64, 64)
    expected = explainee.explain(
        model, image, [1], "gradcam", layer="transformers.1.blocks.0.norm1", **EXACT
    )
    assert expected.any()
    assert np.array_equal(explainee.explain(model, image, [1], "gradcam", **EXACT), expected)


@pytest.mark.parametrize("explainer", [{"method": "gradcam", "precision": "bfloat16"}, "rollout"])
def test_logit_shift_probes_the_plain_model(explainer):
    torch.manual_seed(0)
    options = {"img_size": 32, "patch_size": 8, "depth": 2, "global_pool": "avg"}
    model = timm.create_model("test_vit", num_classes=3, **options).eval()
    table = explainee.audit(model, torch.randn(1, 3, 32, 32), [2], explainer, "logit_shift")
    assert table["probability_change"][0] < 1e-2
    if explainer == "rollout":
        assert table["unshifted"][0] == pytest.approx(1)
    else:
        assert table["forged"][0] > 0
