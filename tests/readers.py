"""Call the readers as the workflow does, and damage their files."""

import json

import numpy as np
import pandas as pd

from explainee.config.sources import DrawingExport, Exclude, ResponseExport
from explainee.regions.drawings import read_drawings
from explainee.regions.rasterize import drawers_masks, unpacked
from explainee.responses.preparing import read_responses
from explainee.stimuli.frame import Frame

ODD_VALUES = [None, True, -1, 0, 1.5, 1e308, 10**30, "", "x", [], {}, [[]], [1], {"x": 1}]


def trial_table(rows, size=(40, 24), orientation=1):
    """`rows` are trial, image, truth and foil."""
    table = pd.DataFrame(rows, columns=["trial", "image", "truth", "foil"])
    names = {"truth_name": table["truth"], "foil_name": table["foil"]}
    return table.assign(**names, width=size[0], height=size[1], orientation=orientation)


def responses_of(trials, *exports, exclude=None, classes=None, **export):
    exports = [ResponseExport(**one) for one in exports or [export]]
    return read_responses(exports, trials, classes, Exclude(**exclude or {}))


def drawings_of(trials, frame=None, exclude=None, **export):
    exclude = Exclude(**exclude or {})
    return read_drawings([DrawingExport(**export)], trials, None, frame or Frame(16, 16), exclude)


def masks_of(trials, frame, **export):
    """Each drawer's mask, by trial and side."""
    size, drawings = (trials["width"][0], trials["height"][0]), drawings_of(trials, frame, **export)
    return {
        key: drawers_masks(list(map(unpacked, some["polygons"])), size, frame)
        for key, some in drawings[0].groupby(["trial", "side"])
    }


def damaged(content, seed):
    """With a few bytes changed, or if it is JSON, perhaps with one value of another kind."""
    generator = np.random.default_rng(seed)
    if seed % 2 and content[:1] in b"[{" and b"\n" not in content:
        holder = root = [json.loads(content)]
        key = 0
        while isinstance(inner := holder[key], list | dict) and inner and generator.random() < 0.9:
            keys = list(inner) if isinstance(inner, dict) else range(len(inner))
            holder, key = inner, keys[generator.integers(len(keys))]
        holder[key] = ODD_VALUES[generator.integers(len(ODD_VALUES))]
        return json.dumps(root[0]).encode()
    for _ in range(generator.integers(1, 4)):
        at, gone = generator.integers(len(content) + 1), generator.choice([0, 1, 1, 5, 10**6])
        added = bytes(
            generator.choice(list(b"\0\xff\"',;\n[]{}<>-9.e x"), generator.integers(3)).tolist()
        )
        content = content[:at] + added + content[at + gone :]
    return content
