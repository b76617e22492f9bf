import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from explainee.errors import InputError
from explainee.explainers.imported import find_maps, read_map
from explainee.explainers.shown import shown_map
from explainee.regions.rasterize import drawers_masks
from explainee.stimuli.frame import Frame
from explainee.stimuli.images import framed, list_images, load_image, picture_of

RAMP = np.tile(np.arange(0, 240, 10, dtype=np.uint8), (8, 1))


@pytest.mark.parametrize("fit", ["stretch", "crop", "pad"])
def test_image_drawing_and_imported_map_land_on_the_same_pixels(tmp_path, fit):
    pixels = np.zeros((200, 400), np.uint8)
    pixels[40:120, 220:280] = 255
    Image.fromarray(pixels).save(tmp_path / "image.png")
    frame = Frame(100, 100, fit)
    rows, columns = {
        "stretch": (slice(20, 60), slice(55, 70)),
        "crop": (slice(20, 60), slice(60, 90)),
        "pad": (slice(35, 55), slice(55, 70)),
    }[fit]
    expected = np.zeros((100, 100), bool)
    expected[rows, columns] = True
    outline = [[220, 40], [280, 40], [280, 120], [220, 120]]
    assert np.array_equal(framed(tmp_path / "image.png", frame)[..., 0] > 140, expected)
    assert np.array_equal(drawers_masks([[outline]], (400, 200), frame)[0], expected)
    assert np.array_equal(shown_map(pixels[::2, ::2], frame, covers=(400, 200)) > 0.5, expected)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, suffix, orientation, turns):
    exif, path = Image.Exif(), tmp_path / f"image{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(RAMP, turns)).save(path, exif=exif)
    assert picture_of(path).size == (24, 8)
    np.testing.assert_allclose(np.asarray(load_image(path), int)[..., 0], RAMP, atol=8)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "CMYK", "I;16"])
def test_every_pixel_format_gives_the_same_picture(tmp_path, mode):
    deep = Image.fromarray(RAMP.astype(np.uint16) * 257)
    (deep if mode == "I;16" else Image.fromarray(RAMP).convert(mode)).save(tmp_path / "image.tif")
    assert np.array_equal(load_image(tmp_path / "image.tif"), np.dstack([RAMP] * 3))


def test_a_damaged_image_is_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match=r"cut\.jpg cannot be read"):
        load_image(tmp_path / "cut.jpg")


def test_listing_skips_hidden_files_and_survives_a_circular_link(tmp_path):
    (tmp_path / "cats").mkdir()
    for name in ("cats/a.JPEG", "cats/._a.JPEG", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "cats/up").symlink_to(tmp_path)
    assert list_images(tmp_path) == ["cats/a.JPEG"]


@pytest.mark.parametrize("shape", [(7, 7), (90, 130), (10, 200)])
def test_a_map_is_resized_as_torch_does_and_then_scaled(shape):
    raw = np.random.default_rng(0).normal(-5, 1e-3, shape)
    resized = torch.nn.functional.interpolate(
        torch.tensor(raw)[None, None], (32, 48), mode="bilinear", antialias=True
    )[0, 0].numpy()
    expected = (resized - resized.min()) / np.ptp(resized)
    np.testing.assert_allclose(shown_map(raw, Frame(48, 32)), expected, atol=1e-5)


def test_a_constant_map_is_all_zero():
    assert not shown_map(np.full((7, 7), 0.3), Frame(32, 32)).any()


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.full((3, 3), np.nan), "NaN"), (np.ones((3, 4, 4)), "shape"), (np.array([{}]), "plain")],
)
def test_unusable_arrays_are_refused(tmp_path, values, cause):
    np.save(tmp_path / "t.npy", values)
    with pytest.raises(InputError, match=cause):
        read_map(tmp_path / "t.npy")


def test_a_coloured_heat_map_is_refused(tmp_path):
    Image.fromarray(np.dstack([RAMP, RAMP[:, ::-1], RAMP])).save(tmp_path / "t.png")
    with pytest.raises(InputError, match="coloured"):
        read_map(tmp_path / "t.png")


def test_missing_and_ambiguous_maps_are_named(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "a.npy").touch()
    with pytest.raises(InputError, match=r"(?s)both maps of trial 'a'.*no map for trial 'b'"):
        find_maps(tmp_path, pd.DataFrame({"trial": ["a", "b"], "location": "trials.csv"}), "mine")


def test_oversized_map_is_refused_before_it_is_read(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u1", (25_000, 25_000))  # a sparse file
    with pytest.raises(InputError, match="has 625,000,000 pixels, and a map can have 67,108,864"):
        read_map(tmp_path / "a.npy")
