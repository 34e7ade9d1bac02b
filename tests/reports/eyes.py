"""Corneas in closed form, and pictures read back as pixels."""

import datetime
import io

import numpy as np
import typst
from PIL import Image
from pypdf import PdfReader
from scipy import ndimage

from kerato.assessment.scans import ScanFacts, assess
from kerato.domain.device import PENTACAM
from kerato.domain.eye import Eye
from kerato.domain.scan import Scan, SquareGrid

CONE_MM = (1.0, -1.5)
DRAWN_RADIUS_MM = 4.1


def cone(eye=Eye.OD, *, height_mm=0.02, eyelid_mm=9.0, back=True, measures=None, **details):
    """Two concentric spheres, each pushed forward at CONE_MM. The back moves more, so the cornea is thinnest there."""
    grid = SquareGrid.centred(5.0, 0.1)
    x, y = grid.positions()
    bump = np.exp(-((x - CONE_MM[0]) ** 2 + (y - CONE_MM[1]) ** 2) / (2 * 0.9**2))
    lid = np.where(y > eyelid_mm, np.nan, 0)
    front_mm = 7.8 - np.sqrt(7.8**2 - x**2 - y**2) - height_mm * bump + lid
    back_mm = 7.8 - np.sqrt(7.25**2 - x**2 - y**2) - 5 * height_mm * bump + lid
    details = {"source": "cone.csv", "patient": "P1", "date": datetime.date(2024, 5, 3), **details}
    scan = Scan(device=PENTACAM, eye=eye, grid=grid, front_mm=front_mm, back_mm=back_mm if back else None, **details)
    return assess(scan, ScanFacts(measures=measures or {}))


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def pdf_pixels(pdf, folder):
    (folder / "page.pdf").write_bytes(pdf)
    (folder / "look.typ").write_bytes(b'#set page(margin: 0pt)\n#image("page.pdf")')
    return pixels(typst.compile(folder / "look.typ", format="png", ppi=220, ignore_system_fonts=True))


def pdf_pages(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]


def discs(image):
    """The maps in an image, cut out, in reading order."""
    blobs, _ = ndimage.label(np.ptp(image, axis=2) > 60)
    boxes = [box for box in ndimage.find_objects(blobs) if min(image[box].shape[:2]) > 150]
    return [image[box] for box in sorted(boxes, key=lambda box: (box[0].start // 100, box[1].start))]


def place_mm(disc, chosen):
    """The centre of the chosen pixels, with +x right and +y up."""
    row, column = ndimage.center_of_mass(chosen)
    height, width = disc.shape[:2]
    return np.array([2 * (column + 0.5) / width - 1, 1 - 2 * (row + 0.5) / height]) * DRAWN_RADIUS_MM


def warm_place_mm(disc):
    red, _, blue = disc.transpose(2, 0, 1)
    return place_mm(disc, ndimage.binary_fill_holes((red > 220) & (blue < 90)))


def marker_places_mm(disc):
    """The white marks inside a map."""
    blobs, count = ndimage.label(disc.min(axis=2) > 240)
    places = [place_mm(disc, blobs == blob) for blob in range(1, count + 1) if (blobs == blob).sum() > 30]
    return [place for place in places if np.hypot(*place) < 3.5]
