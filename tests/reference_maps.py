"""Each method's raw attribution, by Captum or from its definition, on the unmodified model."""

import copy
from functools import reduce
from unittest.mock import patch

import numpy as np
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnLinearRegression
from torch import nn

from explainee.explainers.masks import grid_masks, smooth_masks
from explainee.explainers.methods import BayesianTeaching, Rise
from explainee.explainers.superpixels import superpixels
from explainee.seeds import hash_rank

MASK_COUNT, SEGMENT_COUNT, SAMPLE_COUNT = 12, 6, 20


class Reference:
    """`image` has the shape (1, 3, H, W), and `target` is an output's index."""

    def __init__(self, architecture, model, image, target):
        self.architecture, self.model = architecture, model
        self.image, self.target = image, target

    def compute_map(self, method):
        """Return the signed map at the image's size, scaled to [0, 1]."""
        raw = getattr(self, f"compute_{method}")().detach().double()
        raw = raw.reshape(1, -1, *raw.shape[-2:]).sum(1, keepdim=True)
        values = nn.functional.interpolate(raw, self.image.shape[2:], mode="bilinear")[0, 0]
        return ((values - values.min()) / (values.max() - values.min())).numpy()

    def compute_logits(self, images):
        output = self.model(images.contiguous())
        return getattr(output, "logits", output)

    def compute_log_probability(self, images):
        return self.compute_logits(images).double().log_softmax(1)[:, self.target]

    def compute_probability(self, images):
        return self.compute_log_probability(images).exp()

    def compute_gradient(self, images=None):
        images = (self.image if images is None else images).clone().requires_grad_()
        return attr.Saliency(self.compute_log_probability).attribute(images, abs=False)

    def compute_function(self):
        return self.compute_gradient()

    def compute_smoothgrad(self):
        noise = np.random.default_rng(0).standard_normal((2, *self.image.shape[1:]), np.float32)
        sd = 0.15 * (self.image.max() - self.image.min())
        return self.compute_gradient(self.image + sd * torch.from_numpy(noise))

    def compute_integrated_gradients(self):
        return attr.IntegratedGradients(self.compute_log_probability).attribute(
            self.image, n_steps=3
        )

    def compute_occlusion(self):
        method = attr.Occlusion(self.compute_log_probability)
        return method.attribute(self.image, (3, 32, 32), (3, 16, 16), perturbations_per_eval=16)

    def score_masks(self, build_masks, options):
        height, width = self.image.shape[2:]
        family = build_masks(options, (width, height), self.image.device)
        draws = family.draw(np.random.default_rng(0), MASK_COUNT)
        masks = family.render(draws, torch.arange(height), torch.arange(width))[:, None]
        return masks, self.compute_probability(self.image * masks)[:, None, None, None]

    def compute_rise(self):
        masks, scores = self.score_masks(grid_masks, Rise())
        return masks * (scores - scores.mean())

    def compute_bayesian_teaching(self):
        masks, scores = self.score_masks(smooth_masks, BayesianTeaching())
        return masks * scores

    def attribute_superpixels(self, method, sample_count):
        mask = superpixels(self.image[0], SEGMENT_COUNT)[None, None]
        torch.manual_seed(hash_rank(0, 0))
        return method.attribute(
            self.image, feature_mask=mask, n_samples=sample_count, perturbations_per_eval=16
        )

    def compute_lime(self):
        method = attr.Lime(self.compute_probability, SkLearnLinearRegression())
        return self.attribute_superpixels(method, SAMPLE_COUNT)

    def compute_kernel_shap(self):
        # Captum counts the whole and the empty image among its samples.
        return self.attribute_superpixels(
            attr.KernelShap(self.compute_probability), SAMPLE_COUNT + 2
        )

    def compute_shapley_sampling(self):
        method = attr.ShapleyValueSampling(self.compute_probability)
        mask, orders = superpixels(self.image[0], SEGMENT_COUNT)[None, None], []
        for index in range(2):
            torch.manual_seed(hash_rank(0, index))
            orders.append(
                method.attribute(
                    self.image, feature_mask=mask, n_samples=1, perturbations_per_eval=16
                )
            )
        return torch.cat(orders)

    def convert_to_maps(self, values):
        """Return a layer's output for one image as (C, rows, columns)."""
        if self.architecture.layout == "tokens":
            rows, columns = (side // self.architecture.stride for side in self.image.shape[2:])
            return values[0, -rows * columns :].T.reshape(-1, rows, columns)
        return (
            values[0].permute(2, 0, 1) if self.architecture.layout == "channels_last" else values[0]
        )

    def compute_features(self):
        """Return the default layer's output, and the logit's gradient there."""
        outputs = []

        def record_output(_, __, output):
            outputs.append(output.detach().clone().requires_grad_())
            return outputs[0].clone()

        with self.model.get_submodule(self.architecture.layer).register_forward_hook(record_output):
            logit = self.compute_logits(self.image)[0, self.target]
        return map(self.convert_to_maps, (outputs[0], *torch.autograd.grad(logit, outputs)))

    def compute_gradcam(self):
        features, gradient = self.compute_features()
        return gradient.mean((1, 2), keepdim=True) * features

    def compute_cam(self):
        features, _ = self.compute_features()
        weights = self.model.get_submodule(self.architecture.cam_head).weight[self.target]
        return weights[:, None, None] * self.architecture.cam_activation(features)

    def list_attention_matrices(self):
        """Ask each library for its attention weights in its own way."""
        model, weights = copy.deepcopy(self.model), []
        if self.architecture.library == "transformers":
            model.set_attn_implementation("eager")
            weights = model(self.image, output_attentions=True).attentions
        elif self.architecture.library == "timm":
            for block in model.blocks:
                block.attn.fused_attn = False
                block.attn.attn_drop.register_forward_hook(lambda *call: weights.append(call[2]))
            model(self.image)
        else:
            inputs = []
            for block in model.encoder.layers:
                block.ln_1.register_forward_hook(lambda *call: inputs.append(call[2]))
            model(self.image)
            for block, tokens in zip(model.encoder.layers, inputs, strict=True):
                weights.append(block.self_attention(*[tokens] * 3, average_attn_weights=False)[1])
        return [matrices[0].mean(0) for matrices in weights]

    def read_attention(self, matrix):
        by_query = self.convert_to_maps(matrix.T[None])
        cell_count = by_query[0].numel()
        is_pooled = self.architecture.attention_rows == "patches"
        return by_query[-cell_count:] if is_pooled else by_query[0]

    def compute_attention(self):
        return self.read_attention(self.list_attention_matrices()[-1])

    def compute_rollout(self):
        blocks = [
            (matrix + torch.eye(len(matrix))) / 2 for matrix in self.list_attention_matrices()
        ]
        return self.read_attention(reduce(lambda product, block: block @ product, blocks))

    def compute_deeplift(self, baseline=None):
        """Apply the rescale rule in float64: each nonlinearity's gradient is its chord."""
        baseline = torch.zeros_like(self.image) if baseline is None else baseline
        pair = torch.cat([self.image, baseline]).double().requires_grad_()
        with patch.multiple(
            nn.functional,
            relu=lambda values, inplace=False: rescale(values, 0, None),
            hardtanh=lambda values, low, high, inplace=False: rescale(values, low, high),
            max_pool2d=pool_pairwise,
        ):
            output = copy.deepcopy(self.model).double()(pair)
        logit = getattr(output, "logits", output)[0, self.target]
        return torch.autograd.grad(logit, pair)[0][0] * (self.image - baseline)

    def compute_deep_shap(self):
        return self.compute_deeplift(self.image.flip(3))


def rescale(pair, low, high):
    activated = pair.clamp(low, high)
    chord = (activated.diff(dim=0) / pair.diff(dim=0)).nan_to_num(0).detach()
    return activated.detach() + chord * (pair - pair.detach())


def pool_pairwise(values, window, stride, padding, *_, **__):
    values = nn.functional.pad(values, [padding] * 4, "replicate")
    for axis in (2, 3):
        values, *others = values.unfold(axis, window, stride).unbind(-1)
        for other in others:
            values = values + rescale(other - values, 0, None)
    return values
