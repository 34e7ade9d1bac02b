"""How a message names a command or its option, and stays right where there is no command line.

The remedy is whole in plain words, and the option follows in a bracket: "Name fewer predictors (--predictors)."
The terminal and Python, whose keywords have the options' names, show it so. Pages, reports and cards drop the bracket.
"""

import re

_HINT = re.compile(r' \((?:--|kerato )[a-z](?:"[^"]*"|[^()"])*\)')


def without_hints(text: str) -> str:
    return _HINT.sub("", text)
