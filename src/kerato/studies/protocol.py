"""The choice between the default method and a paper's own."""

from kerato.domain.errors import KeratoError


def is_paper(protocol: str | None) -> bool:
    word = (protocol or "default").strip().casefold()
    if word not in ("default", "paper"):
        raise KeratoError(
            f"The protocol is '{protocol}'. Give paper, or leave it out for the default method (--protocol)."
        )
    return word == "paper"
