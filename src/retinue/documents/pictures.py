"""Turning photos, scans and a document's pictures into images that every provider takes."""

import io
import sys

from PIL import Image, ImageOps

if sys.version_info < (3, 15):
    from pi_heif import register_heif_opener
else:  # pi-heif, its smaller edition, has no wheel
    from pillow_heif import register_heif_opener

register_heif_opener()

SIDE = 2000
_ICON_SIDE = 64
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "HEIF", "AVIF", "TIFF", "BMP")
FAULTS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)


def is_icon(data: bytes) -> bool:
    try:
        with open_picture(data) as picture:
            return max(picture.size) <= _ICON_SIDE
    except FAULTS:
        return False


def sendable(data: bytes) -> bytes | None:
    """Convert a picture to JPEG, or return None if it can't be drawn here, as with a Windows metafile."""
    try:
        with open_picture(data) as picture:
            return as_jpeg(picture)
    except FAULTS:
        return None


def as_jpeg(picture: Image.Image) -> bytes:
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    upright.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    flat.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=80)
    return file.getvalue()


def open_picture(data: bytes) -> Image.Image:
    Image.init()
    return Image.open(io.BytesIO(data), formats=[name for name in _FORMATS if name in Image.OPEN])
