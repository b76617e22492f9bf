"""Annotation files as tools really write them give the right region, or name the cause."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image
from readers import drawings_of, masks_of, trial_table
from scipy import ndimage
from skimage import data

from explainee.errors import InputError
from explainee.files.names import ImageNames
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import SUFFIXES

pytestmark = pytest.mark.usefixtures("here")

# A verification study needs a region for one class only.
TRIALS = trial_table([("a", "a.jpg", "cat", ""), ("b", "b.jpg", "cat", "")]).assign(
    task="verification"
)
CORNERS = [[4, 6], [20, 6], [20, 18], [4, 18]]
FLAT_CORNERS = np.ravel(CORNERS).tolist()


def create_mask(left, top, right, bottom):
    mask = np.zeros((24, 40), bool)
    mask[top:bottom, left:right] = True
    return mask


BOX, HOLE = create_mask(4, 6, 20, 18), create_mask(8, 9, 12, 13)


def read_masks(format_, file="export.json", **options):
    masks = masks_of(TRIALS, Frame(40, 24), file=file, format=format_, **options)
    return {trial: mask for (trial, _), (mask,) in masks.items()}


def list_exclusions(format_, file="export.json", **options):
    notes = drawings_of(TRIALS, file=file, format=format_, **options)[1]
    return [exclusion.reason for exclusion in notes.exclusions if exclusion.unit != "trial"]


def write_json(content, name="export.json"):
    Path(name).write_text(json.dumps(content))


def save_mask(pixels, suffix="png", palette=None):
    Path("masks/a").mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(np.asarray(pixels, np.uint8))
    if palette:
        image.putpalette(palette)
    image.save(f"masks/a/cat.{suffix}", quality=95)


@pytest.mark.parametrize(
    "pixels",
    [
        BOX,
        BOX * 1 + HOLE,
        BOX * 254 + 1,
        np.where(BOX, 254, ndimage.binary_dilation(BOX) * 90),
        np.where(BOX[..., None], [252, 255, 164], [0, 0, 4]),
        np.where(HOLE[..., None], [0, 100, 0], BOX[..., None] * [255, 0, 0]),
        np.dstack([data.coffee()[:24, :40], BOX * 128]),
    ],
    ids=["ones", "instances", "nearly black", "soft edge", "inferno", "two colours", "cut-out"],
)
def test_mask_with_a_plain_inside_is_read(pixels):
    save_mask(pixels)
    assert np.array_equal(read_masks("masks", "masks")["a"], BOX)


BORDER = ndimage.binary_dilation(BOX) & ~BOX
VOC_PALETTE = [0, 0, 0, 128, 0, 0, *[0] * 759, 224, 224, 192]


@pytest.mark.parametrize(
    ("pixels", "palette", "cause", "inside"),
    [
        (
            plt.get_cmap("viridis")(BOX * 1.0, bytes=True),
            None,
            'no black.*"253,231,36"',
            "253,231,36",
        ),
        (2 - BOX, None, "no black background", 1),
        (~BOX * 255, None, "whole border is bright", 0),
        (BOX + 255 * BORDER, None, "more than two grey levels", 1),
        (BOX * 255 + create_mask(30, 0, 40, 9) * 128, None, "more than two grey levels", 255),
        (BOX + 255 * BORDER, VOC_PALETTE, "void index 255", 1),
        (BOX, [0] * 6, "hides all of its values", 1),
        (np.dstack([*[BOX * 255] * 3, (BOX | BORDER) * 255]), None, "black and white", 255),
    ],
)
def test_ambiguous_mask_is_refused_and_inside_resolves_it(pixels, palette, cause, inside):
    save_mask(pixels, palette=palette)
    with pytest.raises(InputError, match=rf"masks/a/cat\.png: .*{cause}.*`inside`"):
        read_masks("masks", "masks")
    assert np.array_equal(read_masks("masks", "masks", inside=inside)["a"], BOX)


@pytest.mark.parametrize(
    ("pixels", "suffix", "cause"),
    [(BOX * 4, "jpg", "too dark"), (data.astronaut()[:480:20, :400:10], "png", "a photograph")],
)
def test_image_that_is_no_mask_is_refused(pixels, suffix, cause):
    save_mask(pixels, suffix)
    with pytest.raises(InputError, match=cause):
        read_masks("masks", "masks")


def test_unlisted_value_of_a_label_map_is_counted():
    Path("masks").mkdir()
    Image.fromarray((BOX + 7 * BORDER).astype(np.uint8)).save("masks/a.png")
    options = {"pattern": "{image}", "values": {"label": {"1": "cat"}}}
    assert np.array_equal(read_masks("masks", "masks", **options)["a"], BOX)
    assert list_exclusions("masks", "masks", **options) == [
        "its pixel value is not listed as a class"
    ]


def write_coco(images=(), categories=(), **annotation):
    write_json(
        {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 40, "height": 24}, *images],
            "categories": [{"id": 1, "name": "cat"}, *categories],
            "annotations": [{"image_id": "1", "category_id": 1} | annotation],
        }
    )


@pytest.mark.parametrize(
    "segmentation", [FLAT_CORNERS, CORNERS, [CORNERS], [[], FLAT_CORNERS, FLAT_CORNERS]]
)
def test_coco_polygon_is_read_at_any_nesting(segmentation):
    write_coco(segmentation=segmentation, bbox=[0, 0, 2, 2])
    assert np.array_equal(read_masks("coco")["a"], BOX)


@pytest.mark.parametrize(
    "segmentation", [None, [], [[]], {}, [{}], {"counts": [], "size": [24, 40]}, [[4, 6, 16, 12]]]
)
def test_coco_annotation_without_an_outline_is_its_box(segmentation):
    write_coco(segmentation=segmentation, bbox=[4, 6, 16, 12])
    assert np.array_equal(read_masks("coco")["a"], BOX)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": [{"id": 1, "file_name": "b.jpg"}]}, "'a.jpg' and 'b.jpg' have the same id"),
        ({"categories": [{"id": 1, "name": "dog"}]}, "'cat' and 'dog' have the same id"),
        ({"category_id": 2}, "annotation 1 has an `image_id` or `category_id`"),
        ({"bbox": []}, "no segmentation, and no box"),
    ],
)
def test_inconsistent_coco_file_is_refused(options, message):
    write_coco(**{"bbox": [4, 6, 16, 12]} | options)
    with pytest.raises(InputError, match=message):
        read_masks("coco")


def write_labelme(*shapes, image="a.jpg"):
    entries = [dict(zip(["label", "shape_type", "points"], shape, strict=True)) for shape in shapes]
    write_json(
        {"imagePath": image, "imageWidth": 40, "imageHeight": 24, "shapes": entries}, "a.json"
    )


CAT, BACKGROUND = ("cat", "polygon", CORNERS), ("_background_", "rectangle", [[8, 9], [12, 13]])


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([CAT, BACKGROUND], BOX & ~HOLE),
        ([BACKGROUND, CAT], BOX),
        ([CAT, BACKGROUND, ("cat", *BACKGROUND[1:])], BOX),
        ([("cat", "rotation", CORNERS)], BOX),
        ([("cat", "linestrip", [*CORNERS, CORNERS[0]])], BOX),
    ],
)
def test_labelme_shapes_are_painted_in_order(shapes, expected):
    write_labelme(*shapes)
    assert np.array_equal(read_masks("labelme", "a.json")["a"], expected)
    assert list_exclusions("labelme", "a.json") == []


def test_labelme_shape_that_is_not_read_has_its_true_reason():
    write_labelme(CAT, ("cat", "cuboid", CORNERS), ("cat", "linestrip", CORNERS), (" ", *CAT[1:]))
    assert list_exclusions("labelme", "a.json") == [
        "its kind of shape, 'cuboid', is not read",
        "a line or a point encloses nothing",
        "it has no class",
    ]


def test_labelme_file_name_replaces_only_a_stale_image_path():
    write_labelme(CAT, image="..\\old\\IMG_1.jpg")
    assert np.array_equal(read_masks("labelme", "a.json")["a"], BOX)
    write_labelme(CAT, image="b.jpg")
    with pytest.raises(InputError, match=r"names b\.jpg, but it is named after a\.jpg"):
        read_masks("labelme", "a.json")
    write_labelme(CAT, image="other.jpg")
    Path("other.jpg").touch()
    with pytest.raises(InputError, match="its image is not in the study"):
        read_masks("labelme", "a.json")


@pytest.mark.parametrize(("z_order", "expected"), [(1, BOX & ~HOLE), (0, BOX)])
def test_cvat_background_on_a_higher_layer_cuts_a_hole(z_order, expected):
    Path("export.xml").write_text(
        '<annotations><image name="a.jpg" width="40" height="24">'
        f'<box label="background" xtl="8" ytl="9" xbr="12" ybr="13" z_order="{z_order}"/>'
        '<box label="cat" xtl="4" ytl="6" xbr="20" ybr="18" z_order="0"/></image></annotations>'
    )
    assert np.array_equal(read_masks("cvat", "export.xml")["a"], expected)


def create_result(labels=("cat",), **fields):
    value = {"x": 10, "y": 25, "width": 40, "height": 50, "rectanglelabels": labels}
    return {
        "id": "r",
        "to_name": "image",
        "original_width": 40,
        "original_height": 24,
        "value": value,
    } | fields


def write_task(task_data, *results):
    write_json([{"data": task_data, "annotations": [{"completed_by": 1, "result": results}]}])


@pytest.mark.parametrize(
    ("task_data", "fields"),
    [
        ({"left": "a.jpg", "right": "b.jpg"}, {"to_name": "right"}),
        ({"pages": ["a.jpg", "b.jpg"]}, {"item_index": 1}),
        ({"photo": "b.jpg", "note": "a"}, {}),
        ({"image": "https://example.org/9f3.jpg", "original_name": "b.jpg"}, {}),
    ],
)
def test_label_studio_region_belongs_to_the_image_that_it_was_drawn_on(task_data, fields):
    write_task(task_data, create_result(**fields))
    masks = read_masks("label_studio")
    assert list(masks) == ["b"]
    assert np.array_equal(masks["b"], BOX)


@pytest.mark.parametrize(
    ("task_data", "message"),
    [
        ({"first": "a.jpg", "second": "b.jpg"}, "several images, and a region's `to_name`"),
        ({"image": "other.jpg", "reference": "b.jpg"}, "its image is not in the study"),
    ],
)
def test_label_studio_region_is_not_given_to_another_image(task_data, message):
    write_task(task_data, create_result())
    with pytest.raises(InputError, match=message):
        read_masks("label_studio")


@pytest.mark.parametrize(
    ("labels", "answer"),
    [
        ([], {"choices": ["cat"]}),
        (["object"], {"taxonomy": [["animal", "cat"]]}),
        (["cat"], {"choices": ["occluded"]}),
    ],
)
def test_label_studio_class_can_come_from_a_question_about_the_region(labels, answer):
    write_task({"image": "a.jpg"}, create_result(labels), {"id": "r", "value": answer})
    assert np.array_equal(read_masks("label_studio")["a"], BOX)
    assert list_exclusions("label_studio") == []


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (f"train/a_jpg.rf.{'3c' * 16}.jpg", "a.jpg"),
        (f"my-cat-s-photo-1-_png_jpg.rf.{'3c' * 16}.jpg", "pets/My cat's photo (1).png"),
        ("/data/upload/3/0a1b2c3d-My_cats_photo_1.png", "pets/My cat's photo (1).png"),
        ("/data/upload/3/a_Xy12AbC.jpg", "a.jpg"),
        ("pets/My\u202fcat's  photo (1).png", "pets/My cat's photo (1).png"),
        ("My_cats_photo_1.png", None),
        ("/data/upload/3/a_closeup.jpg", None),
    ],
)
def test_name_that_a_tool_rewrote_finds_its_image(written, expected):
    names = ImageNames(["a.jpg", "pets/My cat's photo (1).png"], SUFFIXES)
    assert names.find(written) == expected


def test_rewritten_name_of_two_images_is_refused():
    with pytest.raises(InputError, match=r"could be a b\.jpg or a\+b\.jpg"):
        ImageNames(["a b.jpg", "a+b.jpg"], SUFFIXES).find(f"a-b_jpg.rf.{'3c' * 16}.jpg")
