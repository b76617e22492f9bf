"""The peers as their users call them, on explainee's samples. Each yields raw attributions."""

import numpy as np
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnLinearRegression
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from explainee.explainers.superpixels import superpixels
from explainee.seeds import hash_rank


def log_probabilities(model):
    return lambda batch: model(batch).log_softmax(1)


def in_batches(images, classes, size):
    return zip(images.split(size), classes.split(size), strict=True)


def occlusion(model, images, classes, size):
    method = attr.Occlusion(log_probabilities(model))
    for image, label in in_batches(images, classes, 1):
        shapes = {"sliding_window_shapes": (3, 32, 32), "strides": (3, 16, 16)}
        yield method.attribute(image, target=label, perturbations_per_eval=size, **shapes)[0, 0]


def by_superpixels(method, images, classes, size, samples):
    for image, label in in_batches(images, classes, 1):
        segments = superpixels(image[0], 50)[None, None]
        torch.manual_seed(hash_rank(0, 0))
        yield method.attribute(
            image,
            target=label,
            feature_mask=segments,
            n_samples=samples,
            perturbations_per_eval=size,
        )[0, 0]


def lime(model, images, classes, size, samples):
    method = attr.Lime(lambda batch: model(batch).softmax(1), SkLearnLinearRegression())
    return by_superpixels(method, images, classes, size, samples)


def kernel_shap(model, images, classes, size, samples):
    method = attr.KernelShap(lambda batch: model(batch).softmax(1))
    return by_superpixels(method, images, classes, size, samples + 2)  # its first two are fixed


def shapley_sampling(model, images, classes, size, samples):
    method = attr.ShapleyValueSampling(lambda batch: model(batch).softmax(1))
    for image, label in in_batches(images, classes, 1):
        options = {"target": label, "feature_mask": superpixels(image[0], 50)[None, None]}
        total = 0
        for order in range(samples):
            torch.manual_seed(hash_rank(0, order))
            total += method.attribute(image, n_samples=1, perturbations_per_eval=size, **options)
        yield total[0, 0]


def gradcam(model, images, classes, size, layer):
    method = attr.LayerGradCam(model, model.get_submodule(layer))
    for batch, labels in in_batches(images, classes, size):
        yield from method.attribute(batch, labels)[:, 0]


def pytorch_grad_cam(model, images, classes, size, layer):
    with GradCAM(model, [model.get_submodule(layer)]) as method:
        for batch, labels in in_batches(images, classes, size):
            targets = [ClassifierOutputTarget(label) for label in labels.tolist()]
            yield from torch.from_numpy(method(batch, targets))


def gradient(model, images, classes, size):
    method = attr.Saliency(log_probabilities(model))
    for batch, labels in in_batches(images, classes, size):
        yield from method.attribute(batch.clone().requires_grad_(), labels, abs=False)


def smoothgrad(model, images, classes, size):
    """`NoiseTunnel`'s loop, with explainee's noise in place of its own."""
    for image, label in zip(images, classes, strict=True):
        noise = np.random.default_rng(0).standard_normal((50, *image.shape), np.float32)
        noisy = image + 0.15 * (image.max() - image.min()) * torch.from_numpy(noise).to(image)
        yield sum(gradient(model, noisy, label.repeat(50), size))


def integrated_gradients(model, images, classes, size):
    method = attr.IntegratedGradients(log_probabilities(model))
    for image, label in in_batches(images, classes, 1):
        yield method.attribute(image, target=label, internal_batch_size=size)[0]


def deeplift(model, images, classes, size, score):
    for batch, labels in in_batches(images, classes, max(1, size // 2)):  # each has a baseline
        yield from attr.DeepLift(model).attribute(batch.clone().requires_grad_(), target=labels)
