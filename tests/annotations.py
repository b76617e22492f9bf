"""Shapes as each tool would have saved them.

A writer takes the picture's size and, by label, a polygon and the mask that it encloses. It writes
into the working directory, for the image `photos/a.jpg`, and returns the configuration.
"""

import base64
import io
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from pycocotools import mask as coco_mask


def _saved(name, content, format):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return {"file": name, "format": format}


def _runs(flat):
    return [0] * int(flat[0]) + [len(list(run)) for _, run in groupby(flat)]


def _cropped(mask):
    rows, columns = np.nonzero(mask)
    top, left = int(rows.min()), int(columns.min())
    return left, top, mask[top : rows.max() + 1, left : columns.max() + 1]


def table(size, shapes):
    rows = [("ann", "t", label, points) for label, (points, _) in shapes.items()]
    pd.DataFrame(rows, columns=["participant", "trial", "label", "points"]).to_parquet("d.parquet")
    return {"file": "d.parquet"}


def sketchpad(size, shapes):
    def stroke(points):
        return [*({"x": 2 * x, "y": 2 * y} for x, y in [*points, points[0]]), {"action": "end"}]

    trials = [
        {"image": "a.jpg", "label": n, "strokes": [stroke(p)]} for n, (p, _) in shapes.items()
    ]
    return _saved("pad.json", trials, "jspsych") | {"size": [2 * side for side in size]}


def _coco(size, shapes, encode):
    coco = {
        "images": [{"id": 5, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [{"id": n, "name": label} for n, label in enumerate(shapes)],
        "annotations": [
            {"image_id": 5, "category_id": n, "segmentation": encode(*shape)}
            for n, shape in enumerate(shapes.values())
        ],
    }
    return _saved("coco.json", coco, "coco")


def coco_polygons(size, shapes):
    return _coco(size, shapes, lambda points, _: [np.ravel(points).tolist()])


def coco_runs(size, shapes):
    return _coco(
        size, shapes, lambda _, mask: {"size": mask.shape, "counts": _runs(mask.T.ravel())}
    )


def coco_compressed(size, shapes):
    def encode(_, mask):
        rle = coco_mask.encode(np.asfortranarray(mask, np.uint8))
        return rle | {"counts": rle["counts"].decode()}

    return _coco(size, shapes, encode)


def _labelme(size, shapes):
    about = {"imagePath": "..\\photos\\a.jpg", "imageWidth": size[0], "imageHeight": size[1]}
    return _saved("a.json", about | {"shapes": shapes}, "labelme")


def labelme(size, shapes):
    return _labelme(size, [{"label": n, "points": points} for n, (points, _) in shapes.items()])


def labelme_masks(size, shapes):
    listed = []
    for label, (_, mask) in shapes.items():
        (left, top, part), png = _cropped(mask), io.BytesIO()
        Image.fromarray(part.astype(np.uint8)).save(png, "PNG")
        corners = [[left, top], [left + part.shape[1] - 1, top + part.shape[0] - 1]]
        encoded = base64.b64encode(png.getvalue()).decode()
        listed.append({"label": label, "shape_type": "mask", "points": corners, "mask": encoded})
    return _labelme(size, listed)


def _via_regions(shapes):
    for label, (points, _) in shapes.items():
        xs, ys = zip(*points, strict=True)
        shape = {"name": "polygon", "all_points_x": xs, "all_points_y": ys}
        yield {"shape_attributes": shape, "region_attributes": {"animal": label}}


def via(size, shapes):
    image = {"filename": "a.jpg", "regions": list(_via_regions(shapes))}
    return _saved("via.json", {"_via_img_metadata": {"a.jpg1234": image}}, "via")


def via_csv(size, shapes):
    rows = pd.DataFrame(_via_regions(shapes)).map(json.dumps).assign(filename="a.jpg")
    return _saved(
        "via.csv",
        rows.rename(columns={"shape_attributes": "region_shape_attributes"}).to_csv(),
        "via",
    )


def label_studio_file(size, shapes, value):
    extent = {"original_width": size[0], "original_height": size[1]}
    results = [
        extent | {"id": label, "value": value(*shape) | labels}
        for label, shape in shapes.items()
        for labels in ({}, {"labels": [label]})
    ]
    by = {"id": 3, "email": "someone@example.org"}
    annotations = [{"completed_by": by, "result": results}]
    annotations.append({"completed_by": 4, "result": results, "was_cancelled": True})
    task = {"data": {"image": "/data/upload/1/0a1b2c3d-a.jpg"}, "annotations": annotations}
    return _saved("studio.json", [task], "label_studio")


def label_studio(size, shapes):
    return label_studio_file(
        size, shapes, lambda p, _: {"points": (100 * np.array(p) / size).tolist()}
    )


def label_studio_brush(size, shapes):
    def brush(_, mask):
        values = (mask[..., None] * np.array([0, 90, 200, 255])).ravel().tolist()
        bits = f"{len(values):032b}{7:05b}" + "".join(f"{n - 1:04b}" for n in (3, 4, 8, 16))
        for value, run in groupby(values):
            count = len(list(run))
            bits += f"111{count - 1:016b}{value:08b}" if count > 1 else f"000000{value:08b}"
        return {"format": "rle", "rle": np.packbits([int(bit) for bit in bits]).tolist()}

    return label_studio_file(size, shapes, brush)


def cvat_file(size, elements):
    image = f'<image name="photos/a.jpg" width="{size[0]}" height="{size[1]}">{"".join(elements)}'
    return _saved("cvat.xml", f"<annotations>{image}</image></annotations>", "cvat")


def cvat(size, shapes):
    lists = {n: ";".join(f"{x},{y}" for x, y in points) for n, (points, _) in shapes.items()}
    return cvat_file(size, (f'<polygon label="{n}" points="{text}"/>' for n, text in lists.items()))


def cvat_masks(size, shapes):
    elements = []
    for label, (_, mask) in shapes.items():
        left, top, part = _cropped(mask)
        place = f'left="{left}" top="{top}" width="{part.shape[1]}" height="{part.shape[0]}"'
        elements.append(f'<mask label="{label}" rle="{str(_runs(part.ravel()))[1:-1]}" {place}/>')
    return cvat_file(size, elements)


def mask_folder(size, shapes):
    Path("masks/ann").mkdir(parents=True)
    for label, (_, mask) in shapes.items():
        Image.fromarray(mask.repeat(2, 0).repeat(2, 1)).save(f"masks/ann/a_{label}.png")
    return {"file": "masks", "format": "masks", "pattern": "{participant}/{image}_{label}"}


def indexed_masks(size, shapes):
    Path("masks").mkdir()
    indices = sum(n * mask for n, (_, mask) in enumerate(shapes.values(), start=1))
    Image.fromarray(indices.astype(np.uint8)).save("masks/t.png")
    values = {"label": dict(enumerate(shapes, start=1))}
    return {"file": "masks", "format": "masks", "pattern": "{trial}", "values": values}


WRITERS = [
    *(table, sketchpad, coco_polygons, coco_runs, coco_compressed, labelme, labelme_masks, via),
    *(via_csv, label_studio, label_studio_brush, cvat, cvat_masks, mask_folder, indexed_masks),
]
