"""A small style-based generator, an encoder into its `w`, and a classifier's direction there."""

from collections.abc import Callable, Iterator
from itertools import count, islice, pairwise

import torch
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.func import functional_call

from explainee.training.examples import BATCH, Examples
from explainee.training.generative import Generative, narrowing, resized, widths
from explainee.training.loop import train
from explainee.training.options import Style

FEATURES, ROUNDS = 64, 10  # a round is a line of progress
RATE, BETAS, NOISE, SAMPLES = 2e-3, (0.5, 0.99), 0.1, 4000
REALISM, PENALTY, PENALTY_EVERY = 0.03, 1.0, 4  # the critic's weight, and its gradient penalty


class Modulated(nn.Module):
    """A convolution whose inputs the style scales, and whose outputs keep their size."""

    def __init__(self, wide: int, narrow: int) -> None:
        super().__init__()
        self.style, self.convolution = (
            nn.Linear(FEATURES, wide),
            nn.Conv2d(wide, narrow, 3, padding=1, bias=False),
        )
        self.bias = nn.Parameter(torch.zeros(narrow, 1, 1))

    def forward(self, features: Tensor, w: Tensor) -> Tensor:
        scales = 1 + self.style(w)
        sizes = scales.square() @ self.convolution.weight.square().sum(dim=(2, 3)).T
        output = (
            self.convolution(features * scales[..., None, None])
            * (sizes + 1e-8).rsqrt()[..., None, None]
        )
        return nn.functional.leaky_relu(output + self.bias, 0.2) * 2**0.5


class Synthesis(nn.Module):
    """From a constant, doubling the side at each block. Each block adds to the picture."""

    def __init__(self, size: int) -> None:
        super().__init__()
        channels = widths(size)
        self.constant = nn.Parameter(torch.randn(1, channels[0], 4, 4))
        self.blocks = nn.ModuleList(Modulated(*pair) for pair in pairwise([channels[0], *channels]))
        self.colours = nn.ModuleList(nn.Conv2d(width, 3, 1) for width in channels)

    def forward(self, w: Tensor) -> Tensor:
        features, picture = self.constant.expand(len(w), -1, -1, -1), w.new_zeros(1, 3, 4, 4)
        for level, (block, colour) in enumerate(zip(self.blocks, self.colours, strict=True)):
            side = 4 * 2**level
            features = block(
                resized(features, side).contiguous(memory_format=torch.channels_last), w
            )
            picture = resized(picture, side) + colour(features)
        return picture


class StyleClassifier(Generative):
    """Adversarial training alone collapses in so few steps. So the generator also learns to redraw
    what the encoder gives it, and `w` is sampled from a Gaussian fitted to the training images'.
    """

    spread: Tensor  # a square root of that covariance

    def __init__(self, options: Style, classes: int) -> None:
        super().__init__(options.size, FEATURES, classes)
        self.options, self.decoder = options, Synthesis(options.size)
        scaled = nn.BatchNorm1d(FEATURES, affine=False)
        self.encoder = nn.Sequential(narrowing(options.size, FEATURES), scaled)
        self.register_buffer("spread", torch.eye(FEATURES))

    def sampled(self, number: int) -> Tensor:
        return torch.randn(number, FEATURES).to(self.spread) @ self.spread

    def fit(self, examples: Examples, teacher: Callable[[Tensor], Tensor]) -> None:
        batches = (resized(images, self.size) for _ in count() for images, _ in examples.epoch())
        self._fit_generator(batches)
        codes = examples.through(self.encode, examples.places("train"))
        variances, axes = torch.linalg.eigh(codes.T.cov())
        self.spread.copy_((axes * variances.relu().sqrt()).T)
        self._follow(teacher, examples.pixels.shape[1])
        self.remember_means(examples)

    def _fit_generator(self, real: Iterator[Tensor]) -> None:
        """Both players take their step at once, so one loop and one optimiser do."""
        critic, steps = narrowing(self.size, 1).to(self.means.device), count()
        softplus, each = nn.functional.softplus, -(-self.options.steps // ROUNDS)

        def loss(pictures: Tensor) -> Tensor:
            w = self.encoder(pictures)
            drawn = self.decoder(w + NOISE * torch.randn_like(w))
            fixed = {name: one.detach() for name, one in critic.named_parameters()}
            error = nn.functional.mse_loss(drawn, pictures)
            total = error + REALISM * softplus(-functional_call(critic, fixed, drawn)).mean()

            penalised = next(steps) % PENALTY_EVERY == 0
            believed = critic(pictures := pictures.detach().requires_grad_(penalised))
            total = total + (softplus(-believed) + softplus(critic(drawn.detach()))).mean()
            if penalised:
                (slope,) = torch.autograd.grad(believed.sum(), pictures, create_graph=True)
                total = total + PENALTY * PENALTY_EVERY / 2 * slope.square().sum() / len(slope)
            return torch.as_tensor(total)

        learning = nn.ModuleList([self.encoder, self.decoder, critic])
        optimiser = torch.optim.Adam(learning.parameters(), RATE, BETAS, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, ROUNDS * each)
        train(self, optimiser, ROUNDS, lambda: islice(real, each), loss, after_step=schedule.step)

    @torch.no_grad()
    def _follow(self, teacher: Callable[[Tensor], Tensor], side: int) -> None:
        w = self.sampled(min(SAMPLES, BATCH * self.options.steps))
        logits = torch.cat([teacher(resized(self.decoder(some), side)) for some in w.split(BATCH)])
        found = Ridge(len(w) / 10).fit(
            w.cpu().double(), (logits - logits.mean(1, keepdim=True)).cpu()
        )
        self.head.weight.copy_(torch.tensor(found.coef_))
        self.head.bias.copy_(torch.tensor(found.intercept_))
