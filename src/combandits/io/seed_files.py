"""The file beside a table of scores that keeps the seed of its order (docs/reference/files.md).

The proof needs scores that owe nothing to the order in which the examples are dealt. A model that
was tuned on the examples dealt first breaks that. So the file also has a fingerprint of each score
seen so far, and the order is given up once one of them changes or goes.
"""

import json
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from combandits.io.fingerprints import Prints, by_arm, changed_arm, decoded, encoded, fingerprints
from combandits.io.logs.dealt import dealt_path
from combandits.io.measurements.records import Layout, Measurements
from combandits.io.replacing import replacing
from combandits.io.scores import Scores

_FORMAT = 1
_SEED_BITS = 49  # it may go into identify's log, of which a spreadsheet keeps fifteen digits


def seed_path(table: Path) -> Path:
    return Path(f"{table.resolve()}.seed")


@dataclass
class _Record:
    """What is kept for one reading of a table."""

    seed: int
    drawn_late: bool  # whether the table had scores before the seed was drawn
    seen: Prints = field(default_factory=dict)


class KeptOrder:
    """The order that is kept beside some tables, if it still serves, or else a new one.

    A full table's own answer is exact in any order. One `of_population` never is.

    Raises:
        ValueError: if the seed that is `given` cannot be that order's.
    """

    def __init__(
        self,
        data: Measurements,
        scores: Scores,
        layout: Layout,
        given: int | None,
        *,
        of_population: bool,
    ) -> None:
        self._scores, self._files = scores, scores.files
        self._prints = fingerprints(scores.ids, scores.examples, scores.scores)
        self._paths = list(map(seed_path, data.paths))
        # Other rows or another column may be those of a tuned model, so each has its own order.
        conditions = sorted(f"{column}={entry}" for column, entry in layout.where)
        self._reading = " and ".join([layout.value, *conditions])
        self._stored = list(map(_read, self._paths))
        self._kept = {
            path: stored[self._reading]
            for path, stored in zip(self._paths, self._stored, strict=True)
            if self._reading in stored
        }
        self._is_exact = scores.is_full() and not of_population
        is_dealt = any(dealt_path(path).exists() for path in data.paths)
        self._may_be_old = not (of_population or data.kept_as or is_dealt)
        self._is_drawn, self.notes = False, list[str]()
        self.seed, self.drawn_late = self._chosen(None if self._is_exact else given)

    def _chosen(self, given: int | None) -> tuple[int, bool]:
        kept = self._kept
        if not kept and (given is not None or self._is_exact):
            return given or 0, False
        fault = self._fault(list(kept.values()))
        for path, record in kept.items():
            if given not in (None, record.seed):
                raise ValueError(
                    f"{path} keeps the seed {record.seed}: leave --seed out. Only if the scores "
                    f"were asked for with the seed {given}, delete that file"
                )
        if kept and not fault:
            return record.seed, any(record.drawn_late for record in kept.values())
        if given is not None:
            raise ValueError(f"{fault}, so the order cannot be used again: leave --seed out")
        self._is_drawn, has_scores = True, len(self._prints) > 0
        if fault and not self._is_exact:
            self.notes.append(f"{fault}, so the examples are dealt in a new order.")
        elif has_scores and not any(self._stored) and self._may_be_old:
            self.notes.append(
                f"a new order was drawn, and is kept in {self._paths[0].name}. If version 0.2 "
                "asked for these scores, delete that file and pass --seed 0."
            )
        return secrets.randbits(_SEED_BITS), has_scores

    def _fault(self, records: list[_Record]) -> str | None:
        """Why the kept order no longer serves, if it does not."""
        if len({record.seed for record in records}) > 1:
            return "the files were dealt in different orders"
        now = self._by_arm(np.arange(len(self._prints)))
        for record in records:
            if (arm := changed_arm(record.seen, now)) is not None:
                return f"some scores of {arm!r} have changed or gone"
        return None

    def _by_arm(self, cells: Any) -> Prints:
        return by_arm(self._scores.labels, self._scores.arms[cells], self._prints[cells])

    def keep(self) -> None:
        """Write the seed beside each table, with that table's scores.

        Raises:
            ValueError: if a seed that was just drawn cannot be kept.
        """
        if self._is_exact and not self._kept:
            return
        for file, (path, stored) in enumerate(zip(self._paths, self._stored, strict=True)):
            # An arm that is left out now may come back with other scores.
            old = self._kept.get(path)
            seen = old.seen if old and not self._is_drawn else {}
            seen = seen | self._by_arm(np.flatnonzero(self._files == file))
            try:
                _write(path, stored | {self._reading: _Record(self.seed, self.drawn_late, seen)})
            except OSError as error:
                cause = f"{path} cannot be written ({error.strerror})"
                if self._is_drawn and not self._is_exact:
                    raise ValueError(
                        f"{cause}, and it must keep the examples' order. Copy the table to a "
                        f"folder that can be, or pass --seed {self.seed} now and each time you ask"
                    ) from None
                if not self._is_exact:
                    self.notes.append(f"{cause}. If a model changes, give it a new name.")


def rename_reading(table: Path, old: str, new: str) -> None:
    """Hand the order of one reading on to another that has none."""
    stored = _read(path := seed_path(table))
    if old in stored and new not in stored:
        stored[new] = stored.pop(old)
        _write(path, stored)


def kept_beside(table: Path) -> tuple[int, Prints] | None:
    """The seed by which `advise` dealt a plain table, and the scores that it has seen."""
    record = _read(seed_path(table)).get(Layout().value)
    return (record.seed, record.seen) if record else None


def note_beside(table: Path, seed: int | None, seen: Prints) -> None:
    """Add the scores of `identify`, if it went on in the order that `advise` keeps."""
    stored = _read(path := seed_path(table))
    if (record := stored.get(Layout().value)) and record.seed == seed:
        record.seen |= {arm: prints for arm, prints in seen.items() if len(prints)}
        _write(path, stored)


def _read(path: Path) -> dict[str, _Record]:
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _FORMAT:
            raise ValueError(f"its format is {stored['format']}, so upgrade combandits")
        return {
            reading: _Record(int(record["seed"]), record["drawn_late"], decoded(record["seen"]))
            for reading, record in stored["orders"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} cannot be read ({error}). Restore it, or delete it to get a new order"
        ) from None


def _write(path: Path, records: dict[str, _Record]) -> None:
    orders = {}
    for reading, record in records.items():
        orders[reading] = vars(record) | {"seen": encoded(record.seen)}
    data = (json.dumps({"format": _FORMAT, "orders": orders}, indent=1) + "\n").encode()
    if not path.exists() or path.read_bytes() != data:
        with replacing(path) as file:
            file.write(data)
