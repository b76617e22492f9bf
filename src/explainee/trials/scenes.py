"""The demo's pictures: two objects cut from real photographs, on a blurred third."""

import json
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from explainee.regions.outlines import OutlinedImage
from explainee.regions.rasterize import union_mask
from explainee.seeds import generator_for
from explainee.stimuli.frame import Points
from explainee.stimuli.images import load_image

OBJECTS = resources.files("explainee.trials") / "scene_objects.json"
SIDE = 320
AREAS = (0.09, 0.2)  # an object's share of the scene
PLACES_TRIED = 30


@dataclass(frozen=True)
class Cutout:
    label: str
    picture: Image.Image  # RGBA
    outline: Points


def compose_scenes(count: int, seed: int, folder: Path) -> dict[str, OutlinedImage]:
    """Write the scenes into the new `folder`, and return their outlines."""
    folder.mkdir()
    cutouts, backgrounds = [], []
    for entry in json.loads(OBJECTS.read_bytes())["objects"]:
        photo = load_image(Path(str(metadata.distribution("foolbox").locate_file(entry["photo"]))))
        cutouts.append(_cut_out(entry["label"], photo, np.array(entry["percent"]) / 100))
        blurred = photo.resize((SIDE, SIDE)).filter(ImageFilter.GaussianBlur(SIDE / 6))
        backgrounds.append(blurred)

    scenes = {}
    for number in range(count):
        generator = generator_for("scene", seed, number)
        first, second, behind = generator.choice(len(cutouts), 3, replace=False)
        pair = [_scaled(cutouts[index], generator.uniform(*AREAS)) for index in (first, second)]
        scene, polygons = backgrounds[behind].copy(), {}
        for cutout, corner in zip(pair, _corners(pair, generator), strict=True):
            scene.paste(cutout.picture, tuple(corner), cutout.picture)
            polygons[cutout.label] = [cutout.outline + corner]
        name = f"scene{number:03}.jpg"
        scene.save(folder / name, quality=92)
        scenes[name] = OutlinedImage(scene.size, polygons)
    return scenes


def _cut_out(label: str, photo: Image.Image, shares: Points) -> Cutout:
    outline = shares * photo.size
    alpha = Image.fromarray(union_mask([outline], photo.size)).convert("L")
    picture = photo.copy()
    picture.putalpha(alpha.filter(ImageFilter.GaussianBlur(2)))
    left, top, right, bottom = picture.getbbox() or (0, 0, *photo.size)
    return Cutout(label, picture.crop((left, top, right, bottom)), outline - (left, top))


def _scaled(cutout: Cutout, area: float) -> Cutout:
    picture = cutout.picture
    covered = np.asarray(picture.getchannel("A")).sum() / 255
    scale = min(np.sqrt(area / covered), 0.8 / max(picture.size)) * SIDE
    size = (round(picture.width * scale), round(picture.height * scale))
    return Cutout(cutout.label, picture.resize(size), cutout.outline * size / picture.size)


def _corners(pair: list[Cutout], generator: np.random.Generator) -> list[list[int]]:
    """Of some random placements, the one in which the two boxes overlap least."""
    sizes = np.array([cutout.picture.size for cutout in pair])
    corners = generator.integers(0, SIDE - sizes + 1, size=(PLACES_TRIED, 2, 2))
    overlap = ((corners + sizes).min(axis=1) - corners.max(axis=1)).clip(0).prod(axis=1)
    return list(corners[overlap.argmin()].tolist())
