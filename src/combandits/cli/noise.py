"""The options of `advise` that state the noise."""

from dataclasses import dataclass
from typing import Any

from combandits.core import checks


@dataclass(frozen=True)
class NoiseOptions:
    sigma: str | None
    noise: str | None
    bounds: tuple[float, float] | None
    quantile: float | None

    def of_samples(self) -> dict[str, Any]:
        """The arguments of a `Problem` without examples."""
        options: dict[str, Any] = {"bounds": self.bounds, "quantile": self.quantile}
        if self.quantile is not None:
            if self.sigma is not None or self.noise is not None:
                raise ValueError("--quantile needs no noise model: leave out --sigma and --noise")
            return options
        if self.noise is not None:
            options["noise"] = checks.choice("--noise", self.noise.casefold(), ("gaussian",))
        if self.sigma is None:
            if self.bounds is None:
                raise ValueError(
                    "state the noise: pass --bounds LOW HIGH, --sigma S, or --sigma unknown with "
                    "--noise gaussian. For timings, --quantile 0.5 compares medians, and needs none"
                )
            return options
        if self.sigma.casefold() == "unknown":
            if self.noise is None:
                raise ValueError(
                    "--sigma unknown holds only for Gaussian noise: with rare large values, such "
                    "as stalls in timings, it certifies wrong answers. Pass --noise gaussian if "
                    "the noise is so, or else --bounds LOW HIGH or --quantile 0.5 in its place"
                )
            return options | {"sigma": "unknown"}
        try:
            return options | {"sigma": float(self.sigma)}
        except ValueError:
            raise ValueError(f"--sigma must be a number or 'unknown', not {self.sigma!r}") from None

    def check_suits_examples(self, *, are_implied: bool) -> None:
        """Examples `are_implied` if only a column's name says that there are any."""
        if self.quantile is not None:
            raise ValueError(
                "--quantile needs independent samples, not a fixed set of examples. If each row is "
                "a fresh draw, leave out the examples' column with --ignore-column"
            )
        if self.sigma is not None or self.noise is not None:
            way_out = ". If each row is a fresh draw, pass --ignore-column example"
            raise ValueError(
                "scores on a fixed set of examples need --bounds LOW HIGH, and no --sigma or "
                f"--noise{way_out if are_implied else ''}"
            )
