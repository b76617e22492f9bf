"""What all pages share: escaping, and pictures that travel inside the file."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

from explainee.stimuli.frame import Frame

TEMPLATES = Path(__file__).with_name("templates")


def templates(folder: Path = TEMPLATES) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=jinja2.select_autoescape(disabled_extensions=["md"], default=True),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["describe_fit"] = lambda frame: Frame(**frame).describe_fit()
    return environment


def picture_url(path: Path) -> str:
    if path.suffix == ".svg":
        return data_url("image/svg+xml", path.read_bytes())
    return jpeg_url(Image.open(path))


def jpeg_url(picture: Image.Image, quality: int = 88) -> str:
    buffer = io.BytesIO()
    picture.convert("RGB").save(buffer, "JPEG", quality=quality, subsampling=0)
    return data_url("image/jpeg", buffer.getvalue())


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
