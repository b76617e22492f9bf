"""The time that RISE and Bayesian teaching take to reach the textbook estimator's error.

An error is 1 − r with an independent long run. The textbook's is that of resamples of the long run,
against other resamples, so that both sides meet a reference with the same noise.
"""

import bench
import numpy as np
import torch
from bench import DEVICE, best_batch, correlation, header, row, timed

import explainee
from explainee.classifiers.devices import device_name
from explainee.classifiers.network import Network
from explainee.explainers.masks import every_pixel, grid_masks, smooth_masks
from explainee.explainers.methods import BayesianTeaching, Rise

SIZE, STEP = (224, 224), 4  # maps are compared at every fourth pixel
LONG_RUN, SEEDS, RESAMPLES, TIMED_MASKS = 6000, (1, 2), 30, 400
LADDER = (40, 80, 160, 320, 640, 1280, 2560)
TEXTBOOK = {
    "rise": (grid_masks(Rise(), SIZE, DEVICE), 4000),
    "bayesian_teaching": (smooth_masks(BayesianTeaching(), SIZE, DEVICE), 1000),
}


@torch.no_grad()
def scored(logits, image, label, masks, count, batch_size):
    generator = np.random.default_rng(99)
    for _ in range(count // batch_size):
        some = masks.render(masks.draw(generator, batch_size), *every_pixel(SIZE, DEVICE))
        yield logits(image * some[:, None]).softmax(1)[:, label], some


def textbook(*arguments):
    return sum(torch.tensordot(scores, some, 1) for scores, some in scored(*arguments))


def long_run(network, image, label, masks, textbook_masks):
    """The reference map, and the textbook's error."""
    batches = scored(network.logits, image, label, masks, LONG_RUN, network.batch_size)
    kept = [(scores.cpu(), some[:, ::STEP, ::STEP].flatten(1).cpu()) for scores, some in batches]
    scores, pixels = (torch.cat(column).double().numpy() for column in zip(*kept, strict=True))
    generator = np.random.default_rng(0)

    def resampled(count, values):
        return (generator.multinomial(count, [1 / len(values)] * len(values)) * values) @ pixels

    centred = scores - scores.mean()
    agreements = [
        correlation(resampled(textbook_masks, scores), resampled(len(scores), centred))
        for _ in range(RESAMPLES)
    ]
    return centred @ pixels, 1 - np.mean(agreements)


def masks_needed(model, image, label, method, reference, target):
    """Between the rungs on either side of the target, or the last rung if none reaches it."""
    rungs = []
    for masks in LADDER:
        runs = [
            explainee.explain_with_errors(model, image, [label], method, masks=masks, seed=seed)
            for seed in SEEDS
        ]
        error = np.mean([1 - correlation(run.maps[0, ::STEP, ::STEP], reference) for run in runs])
        rungs.insert(0, np.log([error, masks]))
        if error <= target:
            break
    needed = round(np.exp(np.interp(np.log(target), *np.transpose(rungs[:2]))))
    return needed, f"{error:.3f} at {masks}", f"{np.mean([run.errors for run in runs]):.3f}"


def main(arguments):
    model, threads = bench.pretrained(arguments.model), torch.get_num_threads()
    images = bench.photographs(arguments.photos, arguments.images)
    network = Network(model, SIZE, DEVICE, "scores")
    torch.set_num_threads(1)
    batch_size, _ = best_batch(torch.no_grad()(model), images)
    print(f"{arguments.model} on {device_name(DEVICE)}. The textbook's best batch: {batch_size}.")
    for method, (masks, textbook_masks) in TEXTBOOK.items():
        errors = "Textbook's error", "Masks to reach it", "Error", "As reported"
        header(method, *errors, "explainee", "Textbook", "Ratio", "In float32")
        ratios = []
        for number, label in enumerate(bench.top_classes(model, images).tolist()):
            image = images[number, None]
            torch.set_num_threads(threads)
            reference, target = long_run(network, image, label, masks, textbook_masks)
            needed, *reached = masks_needed(model, image, label, method, reference, target)
            torch.set_num_threads(1)
            count = TIMED_MASKS // batch_size * batch_size
            theirs = timed(textbook, model, image, label, masks, count, batch_size)[0]
            theirs *= textbook_masks / count
            call = explainee.explain, model, image, [label], method
            ours = [timed(*call, masks=needed, precision=one)[0] for one in bench.PRECISIONS]
            ratios.append([theirs / ours[0], theirs / ours[-1]])
            times = f"{ours[0]:.1f} s", f"{theirs:.1f} s", *(f"{one:.1f}×" for one in ratios[-1])
            row(f"photo {number + 1}", f"{target:.3f}", needed, *reached, *times)
        typical = np.exp(np.log(ratios).mean(axis=0))
        row("Geometric mean", *[""] * 6, *(f"{one:.1f}×" for one in typical))


if __name__ == "__main__":
    parser = bench.parser()
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--images", type=int, default=5)
    main(parser.parse_args())
