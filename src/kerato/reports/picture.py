"""A finished figure, which pages and PDFs both take."""

import base64
from dataclasses import dataclass


@dataclass(frozen=True)
class Picture:
    svg: str
    alt: str  # what the figure shows, for someone who cannot see it

    @property
    def uri(self) -> str:
        return data_uri(self.svg.encode(), "image/svg+xml")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
