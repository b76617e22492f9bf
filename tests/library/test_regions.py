"""Regions from every tool: the same shape gives the same mask."""

import json
from contextlib import suppress
from pathlib import Path

import annotations
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from readers import damaged, drawings_of, masks_of, trial_table

from explainee.config.sources import Annotations
from explainee.errors import InputError, Problems
from explainee.files.names import ImageNames, file_name
from explainee.notes import Notes
from explainee.regions.outlines import read_outlines
from explainee.regions.rasterize import union_mask
from explainee.regions.shapes import traced
from explainee.regions.sketchpad import lassos
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import SUFFIXES, Picture, picture_of

pytestmark = pytest.mark.usefixtures("here")

ROWS = [("t", "photos/a.jpg", "red_ant", "bee")]
FRAMES = [Frame(25, 17), Frame(17, 17, "crop"), Frame(35, 35, "pad")]


def shapes(width, height):
    """An L and a box, as polygons and as the pixels that they cover."""
    ell, box = np.zeros((2, height, width), bool)
    ell[2:20, 9:13] = ell[15:20, 9:21] = box[3:9, 15:23] = True
    return {
        "red_ant": ([[9, 2], [13, 2], [13, 15], [21, 15], [21, 20], [9, 20]], ell),
        "bee": ([[15, 3], [23, 3], [23, 9], [15, 9]], box),
    }


def in_frame(mask, frame):
    """The pixel under each of the frame's centres, worked out without the code under test."""
    original, wanted = np.array(mask.shape), np.array([frame.height, frame.width])
    scale = {"stretch": np.array, "crop": max, "pad": min}[frame.fit](wanted / original)
    axes = zip(wanted, original, np.broadcast_to(scale, 2), strict=True)
    places = [np.floor((np.arange(n) + 0.5 - n / 2) / by + m / 2).astype(int) for n, m, by in axes]
    return np.pad(mask, 50)[np.ix_(places[0] + 50, places[1] + 50)]


@pytest.mark.parametrize("write", annotations.WRITERS)
@pytest.mark.parametrize(("orientation", "covers"), [(1, "image"), (6, "image"), (6, "stored")])
def test_every_format_gives_the_same_mask(write, orientation, covers):
    size = (24, 40) if covers == "stored" else (40, 24)
    config, drawn = write(size, shapes(*size)) | {"covers": covers}, shapes(*size)
    for frame in FRAMES:
        found = masks_of(trial_table(ROWS, (40, 24), orientation), frame, **config)
        for side, (_, mask) in zip(("truth", "foil"), drawn.values(), strict=True):
            upright = np.rot90(mask, -1) if covers == "stored" else mask
            np.testing.assert_array_equal(found["t", side], [in_frame(upright, frame)])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_drawing_on_the_stored_image_turns_with_it(orientation):
    drawn, exif = shapes(40, 24), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(drawn["red_ant"][1]).save("a.png", exif=exif)
    picture = picture_of(Path("a.png"))
    config = annotations.cvat((40, 24), drawn) | {"covers": "stored"}
    found = masks_of(trial_table(ROWS, *picture), Frame(*picture.size), **config)
    assert np.array_equal(found["t", "truth"][0], ImageOps.exif_transpose(Image.open("a.png")))


@pytest.mark.parametrize("write", [annotations.sketchpad, annotations.coco_runs])
def test_a_drawing_on_the_cropped_frame_stays_where_it_is(write):
    config = write((24, 24), shapes(24, 24)) | {"covers": "frame"}
    found = masks_of(trial_table(ROWS, (400, 130)), Frame(24, 24, "crop"), **config)
    assert np.array_equal(found["t", "truth"][0], shapes(24, 24)["red_ant"][1])


@pytest.mark.parametrize(
    ("write", "size", "orientation", "message"),
    [
        (
            annotations.labelme,
            (24, 40),
            6,
            "EXIF tag turns it. If the drawing is that way, set `co",
        ),
        (annotations.mask_folder, (40, 40), 1, "80 × 48 pixels, where 40 × 40 are expected"),
        (annotations.via, (8, 5), 1, "2 of 2 polygons lie mostly outside"),
    ],
)
def test_a_drawing_on_another_picture_is_refused(write, size, orientation, message):
    with pytest.raises(InputError, match=message):
        drawings_of(trial_table(ROWS, size, orientation), **write((40, 24), shapes(40, 24)))


@given(st.integers(0, 10**6), st.floats(0.05, 0.95))
def test_a_traced_mask_is_that_mask_with_its_holes_and_islands(seed, density):
    mask = np.random.default_rng(seed).random((13, 19)) < density
    assert np.array_equal(union_mask(traced(mask), (19, 13)), mask)
    enlarged = union_mask([3 * piece for piece in traced(mask)], (57, 39))
    assert np.array_equal(enlarged, mask.repeat(3, 0).repeat(3, 1))


@pytest.mark.parametrize("write", annotations.WRITERS)
def test_a_damaged_file_is_read_or_refused(write):
    config = write((40, 24), shapes(40, 24))
    source = Path(config["file"])
    file = max(source.rglob("*.png")) if source.is_dir() else source
    whole = file.read_bytes()

    @given(st.integers(0, 10**9))
    def check(seed):
        file.write_bytes(damaged(whole, seed))
        with suppress(InputError):
            assert set(masks_of(trial_table(ROWS), FRAMES[0], **config)) == {
                ("t", "truth"),
                ("t", "foil"),
            }

    check()


def test_turned_boxes_and_ellipses_agree_between_tools():
    turn, (y, x) = np.radians(30), np.mgrid[:24, :40] + 0.5
    along = (x - 20) * np.cos(turn) + (y - 12) * np.sin(turn)
    across = (y - 12) * np.cos(turn) - (x - 20) * np.sin(turn)
    oval, box = (along / 10) ** 2 + (across / 4) ** 2 < 1, (abs(along) < 10) & (abs(across) < 4)
    corner = np.array(
        [20 - 10 * np.cos(turn) + 4 * np.sin(turn), 12 - 10 * np.sin(turn) - 4 * np.cos(turn)]
    )
    left, top = 100 * corner / (40, 24)
    values = {
        "red_ant": ({"x": 50, "y": 50, "radiusX": 25, "radiusY": 400 / 24}, None),
        "bee": ({"x": left, "y": top, "width": 50, "height": 800 / 24}, None),
    }
    elements = [
        '<ellipse label="red_ant" cx="20" cy="12" rx="10" ry="4" rotation="30"/>',
        '<box label="bee" xtl="10" ytl="8" xbr="30" ybr="16" rotation="30"/>',
    ]
    for config in (
        annotations.cvat_file((40, 24), elements),
        annotations.label_studio_file((40, 24), values, lambda value, _: value | {"rotation": 30}),
    ):
        found = masks_of(trial_table(ROWS), Frame(40, 24), **config)
        assert np.array_equal([found["t", "truth"][0], found["t", "foil"][0]], [oval, box])


def test_degenerate_drawings_are_excluded_but_not_visible_is_an_answer():
    squares = {"tiny": 2, "fair": 20, "all": 99}
    rows = [f'{n},t,bee,"[[0,0],[{s},0],[{s},{s}],[0,{s}]]"' for n, s in squares.items()]
    Path("d.csv").write_text("\n".join(["participant,trial,label,points", *rows, "x,t,red ant,[]"]))
    exclude = {"smallest_drawing": 0.01, "largest_drawing": 0.9}
    table, notes = drawings_of(trial_table(ROWS), exclude=exclude, file="d.csv")
    assert sorted(table["excluded"] == "") == [False, False, True, True]
    assert [(one.row, one.reason) for one in notes.exclusions] == [
        (2, "covers less than 1% of the frame"),
        (4, "covers more than 90% of the frame"),
    ]


@pytest.mark.parametrize(
    ("strokes", "expected"),
    [
        ([[(50, 40), (98, 30)], [(97, 70), (50, 60)]], [4]),  # out by an edge, and back
        ([[(50, 50), (98, 60)], [(60, 98), (52, 52)]], [5]),  # around a corner
        ([[(20, 20), (60, 20)], [(61, 22), (40, 60)]], [4]),  # the pen was lifted
        ([[(97, 5), (80, 9), (80, 30), (98, 6)], [(98, 60), (70, 70), (90, 90)]], [4, 3]),
        ([], [0]),
    ],
)
def test_strokes_are_joined_into_lassos(strokes, expected):
    saved = [[{"x": x, "y": y} for x, y in stroke] for stroke in strokes]
    assert [len(lasso) for lasso in lassos(saved, (100, 100))] == expected


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("C:\\study\\cats\\1.JPG", "cats/1.jpg"),
        ("/data/local-files/?d=dogs/1.jpg", "dogs/1.jpg"),
        ("https://example.org/cafe%CC%81%202.png?token=x", "café 2.jpg"),
        ("birds/1.jpg", None),
    ],
)
def test_an_image_is_found_by_the_end_of_its_path(written, found):
    names = ImageNames(["cats/1.jpg", "dogs/1.jpg", "café 2.jpg"], SUFFIXES)
    assert names.find(written) == found
    with pytest.raises(InputError, match=r"could be cats/1\.jpg or dogs/1\.jpg"):
        names.find("1.jpg")


@given(st.text(min_size=1, max_size=9))
def test_any_id_makes_one_visible_file_name(text):
    assert Path("maps", file_name(text)).parent == Path("maps")
    assert not file_name(text).startswith(".")


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_real_files_of_one_picture_agree(samples):
    rows = [
        ("a", "shapes.jpg", "rectangle", "triangle"),
        ("b", "shapes.jpg", "ellipse", "triangle"),
    ]
    trials, frame = trial_table(rows, (588, 643)), Frame(588, 643)
    circles = {"values": {"label": {"circle": "ellipse"}}}
    files = ["cvat/annotations.xml", "coco/instances_polygon_and_rle.json", "labelme/shapes.json"]
    files += ["via/via_region_data.json", "via/via_region_data.csv"]
    cvat, coco, *others = (
        masks_of(trials, frame, file=samples / name, format=name.partition("/")[0], **circles)
        for name in files
    )
    reference = np.asarray(Image.open(samples / "coco/reference_shapes.png")).any(axis=2)
    assert np.array_equal(coco["b", "truth"][0], reference)
    assert all(np.array_equal(cvat["a", side], coco["a", side]) for side in ("truth", "foil"))
    assert overlap(cvat["b", "truth"], reference) > 0.98
    # These were drawn again by hand in each tool.
    assert all(overlap(other[key], cvat[key]) > 0.94 for other in others for key in cvat)


def test_real_compressed_rle(samples):
    file = samples / "coco/instances_compressed_rle.json"
    Path("all").mkdir()
    Path("all/coco.json").write_bytes(file.read_bytes())
    Path("all/ball.json").write_text(file.read_text().replace('"person"', '"ball"'))
    trials = trial_table([("t", "000000142238.jpg", "person", "ball")], (640, 427))
    (mask,) = masks_of(trials, Frame(640, 427), file="all", format="coco")["t", "truth"]
    colours = np.asarray(Image.open(samples / "coco/reference_000000142238.png")) @ [65536, 256, 1]
    assert np.array_equal(mask, np.isin(colours, np.unique(colours[mask])))
    assert mask.sum() == 3528 + 3751 + 2301


def test_real_label_studio_and_sketchpad_files(samples):
    task = json.loads((samples / "label_studio/brush_and_polygon_split_labels.json").read_bytes())
    task["annotations"][0]["result"][3]["value"]["labels"] = ["Brushed"]
    Path("task.json").write_text(json.dumps(task | {"data": {"image": "a.jpg"}}))
    trials = trial_table([("t", "a.jpg", "Planet", "Brushed")], (2242, 2802))
    found = masks_of(trials, Frame(2242, 2802), file="task.json", format="label_studio")
    assert found["t", "truth"].mean() == pytest.approx(0.017771, rel=0.002)  # the shoelace formula
    # As label-studio-sdk decodes it.
    brushed = np.argwhere(found["t", "foil"][0])
    assert (len(brushed), *brushed.sum(axis=0)) == (57608, 90475213, 37197233)

    trials = trial_table(
        [("t", "shapes.jpg", "left_canvas", "closed"), ("u", "shapes.jpg", "empty", "closed")]
    )
    for suffix in ("csv", "json"):
        file = samples / f"jspsych/scripted_sketchpad.{suffix}"
        table, notes = drawings_of(trials, file=file, format="jspsych", size=[224, 224])
        assert [[len(one) // 16 for one in some] for some in table["polygons"]] == [
            [6],
            [6],
            [6],
            [0],
        ]
        assert {one.reason for one in notes.exclusions} == {"fewer than three points"}


def test_a_real_label_studio_upload_is_found_without_its_prefix(samples):
    file = samples / "label_studio/polygon_export.json"
    picture = Picture((640, 426))
    source = Annotations(file=file, format="label_studio")
    found = read_outlines(source, ["000000000025.jpg"], lambda _: picture, Notes(), Problems())
    (points,) = found["000000000025.jpg"].polygons["Airplane"]
    assert points.shape == (37, 2)
    assert points[0] == pytest.approx([0.6 * 640, 0.1955923 * 426])
