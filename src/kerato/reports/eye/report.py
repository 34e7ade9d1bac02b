"""The reports of `analyze`: each sitting's two eyes side by side, the right eye on the left."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from markupsafe import Markup

from kerato.assessment.scans import Assessment
from kerato.domain.device import device_label
from kerato.domain.eye import Eye
from kerato.geometry import corneal_maps
from kerato.reports.eye import findings as words
from kerato.reports.eye.drawings import drawings_html, score_html
from kerato.reports.eye.maps import FOUR_MAPS, map_pictures
from kerato.reports.html import render
from kerato.reports.pdf import render_pdf
from kerato.reports.theme import PLOTLY_FOLDER, STATIC
from kerato.reports.wording import NOT_MEASURED, day


@dataclass(frozen=True)
class Sitting:
    """One patient on one device on one day."""

    eyes: tuple[Assessment | None, Assessment | None]  # right, left

    @property
    def scans(self) -> list[Assessment]:
        return [scan for scan in self.eyes if scan]

    @property
    def name(self) -> str:
        identity = self.scans[0].identity
        return ", ".join(filter(None, [identity.last_name, identity.first_name]))

    @property
    def subject(self) -> str:
        first = self.scans[0]
        who = self.name or first.patient or first.file_name
        return f"{who} · {day(first.date)}" if first.date else who

    @property
    def absent(self) -> str:
        """What to say of an eye that has no scan here."""
        if len(self.scans) == 2:
            return ""
        return f"{words.eye_heading(self.scans[0].eye.fellow)}: {NOT_MEASURED} in the scans given"

    @property
    def facts(self) -> list[tuple[str, str]]:
        first = self.scans[0]
        age = first.measures.get("age_years")
        pairs = [
            ("Patient", self.name),
            ("Id", first.patient or "not known"),
            ("Born", first.identity.birth_date and day(first.identity.birth_date)),
            ("Age", None if age is None else str(int(age))),
            ("Sex", first.sex and first.sex.name.lower()),
            ("Examined", first.date and day(first.date)),
            ("Device", device_label(first.device)),
        ]
        return [(label, str(value)) for label, value in pairs if value]


def sittings(scans: Sequence[Assessment]) -> list[Sitting]:
    """Eyes are paired only where id, name, birth date and day agree. A repeated scan starts another pair."""
    groups: dict[object, list[Assessment]] = {}
    for position, scan in enumerate(scans):
        key = (scan.patient, scan.identity, scan.date, scan.device) if scan.patient and scan.date else position
        groups.setdefault(key, []).append(scan)
    return [
        Sitting(pair)
        for group in groups.values()
        for pair in zip_longest([s for s in group if s.eye is Eye.OD], [s for s in group if s.eye is Eye.OS])
    ]


def html_report(scans: Sequence[Assessment]) -> str:
    scripts = [(PLOTLY_FOLDER / "plotly.min.js"), STATIC / "cornea.js"]
    return render(
        "eye/report.html",
        simulated=any(scan.simulated for scan in scans),
        sittings=sittings(scans),
        words=words,
        drawings_html=drawings_html,
        score_html=score_html,
        scripts=[Markup(script.read_text(encoding="utf-8")) for script in scripts],
    )


def pdf_report(scans: Sequence[Assessment]) -> bytes:
    """One page for each sitting."""
    return render_pdf("eye/report.typ", {"pages": [page_data(sitting) for sitting in sittings(scans)]})


def page_data(sitting: Sitting) -> dict[str, Any]:
    """What `sitting-page` in eye/sitting.typ takes."""
    return {
        "subject": sitting.subject,
        "simulated": any(scan.simulated for scan in sitting.scans),
        "facts": sitting.facts,
        "scans": [_scan_data(scan) for scan in sitting.scans],
        "absent": sitting.absent,
        "tables": words.key_tables(sitting.scans),
        "origins": words.ORIGINS_NOTE,
    }


def _scan_data(scan: Assessment) -> dict[str, Any]:
    maps = corneal_maps(scan.cornea) if scan.cornea else {}
    return {
        "findings": words.findings(scan),
        "scores": words.score_lines(scan.scores),
        "maps": list(map_pictures(maps, scan.eye, scan.measures, FOUR_MAPS).values()),
    }
