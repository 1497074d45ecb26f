"""Users' text, made safe to show."""

import re

# Control characters but tabs and line ends, and the rest of what XML forbids.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# After any apostrophes, so that taking one off undoes putting one on.
FORMULA_START = r"'*\s*[-=+@]"


def printable(text: str) -> str:
    """Spell out all that is not plain to see, so that a name can neither move the cursor nor add a line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def without_controls(text: str) -> str:
    """For a file, which keeps its line ends and its unusual spaces."""
    return _CONTROLS.sub(lambda control: printable(control[0]), text)
