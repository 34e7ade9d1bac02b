"""The drawn parts of an eye as HTML, which the report and the web app's pages both hold."""

from collections.abc import Mapping

from markupsafe import Markup

from kerato.domain.eye import Eye
from kerato.geometry import Cornea, corneal_maps
from kerato.models.score import SURE, UNCLEAR, Score
from kerato.reports.eye.cornea3d import cornea_figure
from kerato.reports.eye.maps import FOUR_MAPS, Grid, difference_pictures, map_pictures
from kerato.reports.html import render


def drawings_html(cornea: Cornea, eye: Eye, measures: Mapping[str, float | None]) -> Markup:
    """The four maps, the others on request, and the 3D cornea."""
    maps = corneal_maps(cornea)
    pictures = map_pictures(maps, eye, measures)
    usual = [pictures.pop(name) for name in FOUR_MAPS if name in pictures]
    model = cornea_html(cornea, maps, eye)
    return Markup(render("eye/drawings.html", usual=usual, further=list(pictures.values()), model=model))


def differences_html(earlier: Cornea, later: Cornea, eye: Eye, measures: Mapping[str, float | None]) -> Markup:
    return Markup(render("eye/differences.html", maps=difference_pictures(earlier, later, eye, measures).values()))


def cornea_html(cornea: Cornea, maps: Mapping[str, Grid], eye: Eye) -> Markup:
    return Markup(render("eye/cornea.html", figure=cornea_figure(cornea, maps, eye), eye=eye))


def score_html(score: Score) -> Markup:
    """Each level's probability on one line, or the reason for giving none."""
    return Markup(render("eye/score.html", score=score, unclear=UNCLEAR, sure=SURE))
