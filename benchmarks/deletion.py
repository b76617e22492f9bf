"""Deletion and insertion, set-up included, beside Quantus's pixel flipping on the same steps.

Quantus has no insertion, but inserting the best pixels is deleting the worst, read backward.
"""

import warnings

import bench
import numpy as np
import quantus
import torch
from bench import DEVICE, ON_GPU, best_batch, header, row, timed

import explainee
from explainee.audits.agreement import pixel_order
from explainee.classifiers.devices import device_name
from explainee.classifiers.network import Network

STEPS = 24  # Quantus counts colours, but demands that a step divide the number of pixels
IMAGES = 160 if ON_GPU else 8


def peer(model, images, classes, ranks, batch_size):
    metric = quantus.PixelFlipping(
        features_in_step=images[0].numel() // STEPS,
        perturb_baseline=0.0,
        normalise=False,
        disable_warnings=True,
    )
    given = {"x_batch": images.cpu().numpy(), "y_batch": classes.cpu().numpy(), "softmax": True}
    best_first, worst_first = (
        np.array(metric(model, a_batch=order, batch_size=batch_size, device=DEVICE, **given))
        for order in (ranks[:, None], -ranks[:, None])
    )
    return best_first, worst_first


def main(arguments):
    model, images = bench.pretrained(arguments.model), bench.photographs(arguments.photos, IMAGES)
    classes = bench.top_classes(model, images)
    maps = explainee.explain(model, images, classes.cpu(), "gradcam")
    # The same order for both, since they break ties differently.
    ranks = np.array([-np.argsort(pixel_order(one)) for one in maps], "f4").reshape(maps.shape)
    with torch.no_grad():
        whole = model(images).softmax(1).gather(1, classes[:, None]).cpu().numpy()
    Network(model, (224, 224), DEVICE, "scores")  # loads code, which neither side pays for
    torch.set_num_threads(1)
    batch_size, _ = best_batch(torch.no_grad()(model), images)
    theirs, curves = timed(peer, model, images, classes, ranks, batch_size)
    expected = np.transpose([np.trapezoid(np.hstack([whole, one])) / STEPS for one in curves])
    print(f"{arguments.model} on {device_name(DEVICE)}. Quantus's best batch: {batch_size}.")
    header("Precision", "Images", "explainee", "Quantus", "Ratio", "Largest difference in area")
    for precision in bench.PRECISIONS:
        call = explainee.audit, model, images, classes.cpu(), ranks, "deletion"
        ours, found = timed(*call, steps=STEPS, precision=precision)
        gap = np.abs(found[["deletion", "insertion"]].to_numpy() - expected).max()
        times = f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.2f}×"
        row(precision, len(images), *times, f"{gap:.0e}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = bench.parser()
    parser.add_argument("--model", default="resnet50.tv_in1k")
    main(parser.parse_args())
