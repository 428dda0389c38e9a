"""Users' labels, as messages show them."""

from collections.abc import Iterable, Sequence
from typing import Any

from combandits.experiments.estimates import LISTED


def show_label(label: Any) -> str:
    """A label on one line, quoted if it could be misread there."""
    if isinstance(label, tuple):
        return f"({', '.join(map(show_label, label))})"
    text = str(label)
    plain = text and text.isprintable() and text == text.strip() and "," not in text
    return text if plain else repr(text)


def show_labels(labels: Iterable[Any]) -> str:
    return ", ".join(map(show_label, labels)) or "nothing"


def show_some_labels(labels: Sequence[Any]) -> str:
    shown = show_labels(labels[:LISTED])
    return shown if len(labels) <= LISTED else f"{shown} and {len(labels) - LISTED:,} more"
