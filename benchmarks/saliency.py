"""`explainee.explain`, set-up included, beside each peer at its best batch size."""

import resource
import warnings
from functools import partial
from typing import Any, NamedTuple

import bench
import peers
import torch
from bench import DEVICE, ON_GPU, best_batch, correlation, header, row, timed
from torch.utils.flop_counter import FlopCounterMode

import explainee
from explainee.classifiers.devices import device_name, has_bfloat16, true_float32
from explainee.classifiers.linears import fix_linears
from explainee.classifiers.network import Network
from explainee.errors import InputError
from explainee.explainers.methods import METHODS
from explainee.explainers.shown import shown_map, unsigned
from explainee.stimuli.frame import Frame

# The model, the side of its images, and Grad-CAM's layer. The last two were not tuned on.
MODELS = {
    "resnet50.tv_in1k": (224, "layer4"),
    "mobilenetv3_large_100.ra_in1k": (320, "blocks"),
    "convnext_atto.d2_in1k": (288, "stages"),
    "resnet18.a1_in1k": (352, "layer4"),
    "vit_tiny_patch16_224.augreg_in21k_ft_in1k": (224, None),
}
LONG_ENOUGH = 6 if ON_GPU else 30  # seconds


class Case(NamedTuple):
    method: str
    peer: Any
    images: int
    options: dict
    backward: bool = False


def cases(layer):
    def many(on_processor, on_gpu):
        return on_gpu if ON_GPU else on_processor

    samples = {"samples": many(300, 1000)}
    return [
        Case("occlusion", peers.occlusion, many(1, 32), {}),
        Case("lime", peers.lime, many(1, 4), samples),
        Case("kernel_shap", peers.kernel_shap, many(1, 4), samples),
        Case("shapley_sampling", peers.shapley_sampling, 1, {"samples": many(4, 10)}),
        Case("gradcam", peers.gradcam, 1, {"layer": layer}),
        Case("gradcam", peers.gradcam, many(160, 2048), {"layer": layer}),
        Case("gradcam", peers.pytorch_grad_cam, many(48, 512), {"layer": layer}, backward=True),
        Case("gradient", peers.gradient, many(64, 1024), {}, backward=True),
        Case("smoothgrad", peers.smoothgrad, many(2, 16), {}, backward=True),
        Case("integrated_gradients", peers.integrated_gradients, many(2, 32), {}, backward=True),
        Case("deeplift", peers.deeplift, many(24, 128), {"score": "logit"}, backward=True),
    ]


def in_turn(sides):
    """Each side's best time and its result. A passing slowdown would decide a short race."""
    rounds = []
    while len(rounds) < 3 and sum(seconds for one in rounds for seconds, _ in one) < LONG_ENOUGH:
        rounds.append([timed(side) for side in sides])
    return [min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True)]


def compare(model, images, classes, case, batch_size):
    chosen = torch.arange(case.images) % len(images)
    images, classes = images[chosen], classes[chosen]
    settings, frame = METHODS[case.method](), Frame(*images.shape[2:])

    def theirs():
        raw = case.peer(model, images, classes, batch_size, **case.options)
        return [shown_map(unsigned(one.detach().cpu(), settings.sign), frame) for one in raw]

    def theirs_in_float32():
        with true_float32():
            return theirs()

    ours = partial(explainee.explain, model, images, classes.cpu(), case.method, **case.options)
    precisions = bench.PRECISIONS if settings.precision == "auto" else ["float32"]
    sides = [partial(ours, precision=one) for one in precisions]
    try:
        # By default a GPU's convolutions keep 10 bits, so there the peer has two precisions too.
        found = in_turn([*sides, theirs, *[theirs_in_float32] * ON_GPU])
    except InputError:
        return row(case.method, "refused for this network", *[""] * 7)
    (seconds, maps), (in_float32, _) = found[0], found[len(sides) - 1]
    (peers_seconds, peers_maps), (peers_in_float32, expected) = found[len(sides)], found[-1]

    def least_r(some):
        pairs = zip(some, expected, strict=True)
        return f"{min(correlation(a, b) for a, b in pairs if a.any() or b.any()):.4f}"

    library = "pytorch-grad-cam" if case.peer is peers.pytorch_grad_cam else "Captum"
    times = f"{seconds:.2f} s", f"{peers_seconds:.2f} s"
    ratios = f"{peers_seconds / seconds:.2f}×", f"{peers_in_float32 / in_float32:.2f}×"
    agreements = least_r(maps), least_r(peers_maps)
    return row(case.method, len(images), library, *times, *ratios, *agreements)


def forward_limit(model, image, eager_rate):
    """Masked passes, from the mask to its score, against the same work as one matrix product."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model(image)
    side, count = (8192, 20_000) if ON_GPU else (2048, 160)
    for precision in ["float32", "bfloat16"][: 1 + has_bfloat16(DEVICE)]:
        square = torch.randn(side, side, device=DEVICE, dtype=getattr(torch, precision))
        layer = fix_linears(torch.nn.Linear(side, side).to(square).requires_grad_(False))
        products = [(torch.mm, square, square), (layer, square[None])] * 8  # whichever is faster
        flops = 2 * side**3 / min(timed(*product)[0] for product in products)
        limit = flops / counter.get_total_flops()
        options = {"estimator": "plain", "precision": precision}
        few, many = (
            timed(explainee.explain, model, image, [0], "rise", masks=masks, **options)[0]
            for masks in (16, 16 + count)
        )
        rate = count / (many - few)
        print(
            f"Masked passes in {precision}: {rate:.1f} a second, {rate / limit:.0%} of the limit "
            f"of {limit:.1f} ({flops / 1e9:.0f} GFLOP/s). Eager float32: {eager_rate:.1f}."
        )


def memory_by_masks(image):
    """On a network so small that holding the masks would show."""
    layers = torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten(), torch.nn.Linear(12, 2)
    for masks in (1000, 20_000):
        explainee.explain(torch.nn.Sequential(*layers), image, [0], "rise", masks=masks)
        kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"Peak memory, {masks:,} masks: {kilobytes / 1e3:.0f} MB")


def run(name, folder):
    side, layer = MODELS[name]
    model, images = bench.pretrained(name), bench.photographs(folder, 160, side)
    classes = bench.top_classes(model, images)
    Network(model, (side, side), DEVICE)  # loads the libraries' code, which neither side pays for
    forward, eager_rate = best_batch(torch.no_grad()(model), images)
    backward, _ = best_batch(
        lambda batch: list(peers.gradient(model, batch, classes[:1].repeat(len(batch)), 256)),
        images,
    )
    print(f"\n{name} at {side} px on {device_name(DEVICE)}.", end=" ")
    print(f"The peers' best batches: {forward} forward, {backward} with gradients.")
    forward_limit(model, images[:1], eager_rate)
    ratios, agreements = ("Ratio", "In float32"), ("Least r", "The peer's")
    header("Method", "Images", "Peer", "explainee", "Peer", *ratios, *agreements)
    for case in cases(layer):
        if layer or case.method != "gradcam":  # Captum's needs a convolutional layer
            compare(model, images, classes, case, backward if case.backward else forward)


if __name__ == "__main__":
    parser = bench.parser()
    parser.add_argument("--model", choices=MODELS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")  # Captum announces its hooks
    memory_by_masks(bench.photographs(arguments.photos, 1).cpu())
    for chosen in [arguments.model] if arguments.model else MODELS:
        run(chosen, arguments.photos)
