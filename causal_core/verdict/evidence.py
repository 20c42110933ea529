"""The results of all tests on one pair. The decision rule reads nothing else."""

from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

from causal_core.verdict.contemporaneous import ContemporaneousTest
from causal_core.verdict.diagnosis import Diagnosis
from causal_core.verdict.granger import GrangerTest
from causal_core.verdict.identities import Identity


class Levels(NamedTuple):
    """The log significance level of each test of a pair."""

    mean: float
    contemporaneous: float
    variance: float

    @classmethod
    def from_pair_level(cls, log_level: float) -> Levels:
        """Split a pair's level over two tests of the mean, one within a step and two of the variance."""
        return cls(log_level + log(0.38), log_level + log(0.2), log_level + log(0.02))


@dataclass(frozen=True)
class DirectionTests:
    """The evidence that one series of a pair drives the other.

    Attributes
    ----------
    marginal : GrangerTest
        On the pair alone.
    conditional, variance : GrangerTest
        With the series in ``held`` fixed.
    held : tuple of str
    is_allowed : bool
        False if the user has ruled it out.
    is_instant : bool
        Whether the cause's present value accounts for all that its past predicts.
    noise_p_value : float or None
        Of the additive noise test, if it was run.
    equivalent : str or None
        A series that predicts the effect as well as the cause does, so that each makes the other redundant.
    interaction_z : float
        The evidence that the cause acts in a product with another series. Only the score uses it.
    """

    marginal: GrangerTest = field(default_factory=GrangerTest)
    conditional: GrangerTest = field(default_factory=GrangerTest)
    variance: GrangerTest = field(default_factory=GrangerTest)
    held: tuple[str, ...] = ()
    is_allowed: bool = True
    is_instant: bool = False
    noise_p_value: float | None = None
    equivalent: str | None = None
    interaction_z: float = 0.0

    @property
    def retained_fraction(self) -> float:
        """The fraction of the one-step partial R² that remains with ``held`` fixed, up to 1."""
        return min(self.conditional.one_step_r2 / max(self.marginal.one_step_r2, 1e-9), 1.0)

    @property
    def direct_size(self) -> float:
        """The partial R² at the best horizon, less the fraction that ``held`` explains."""
        return max(self.marginal.partial_r2 * self.retained_fraction, self.conditional.one_step_r2)


@dataclass(frozen=True)
class Evidence:
    """The tests of a pair. Direction 0 is "the first series drives the second", and 1 the reverse.

    Attributes
    ----------
    marginal_levels, levels : Levels
        For the tests on the pair alone, and for the conditional ones.
    marginal_contemporaneous, contemporaneous : ContemporaneousTest
    held : tuple of str
        The series that any conditional test held fixed.
    period : int
        The steps within which the order of events is unknown: 1, or the period of a slower series.
    identity : Identity or None
        The relation that makes the pair dependent by definition.
    """

    series: tuple[Diagnosis, Diagnosis]
    marginal_levels: Levels
    levels: Levels
    directions: tuple[DirectionTests, DirectionTests] = (DirectionTests(), DirectionTests())
    marginal_contemporaneous: ContemporaneousTest = field(default_factory=ContemporaneousTest)
    contemporaneous: ContemporaneousTest = field(default_factory=ContemporaneousTest)
    held: tuple[str, ...] = ()
    period: int = 1
    identity: Identity | None = None

    @property
    def log_alpha(self) -> float:
        """The log significance level of a direction."""
        return self.levels.mean

    @property
    def is_contemporaneous(self) -> bool:
        """Whether the conditional test of the innovations is significant."""
        return self.contemporaneous.log_p < self.levels.contemporaneous

    @property
    def is_marginally_linked(self) -> bool:
        """Whether the pair alone shows a link, in either direction or within a step."""
        levels = self.marginal_levels
        has_lead = any(tests.marginal.log_p < levels.mean for tests in self.directions)
        return has_lead or self.marginal_contemporaneous.log_p < levels.contemporaneous

    def predicts_mean(self, direction: int) -> bool:
        """Return whether the conditional Granger test is significant."""
        return self.directions[direction].conditional.log_p < self.levels.mean

    def predicts_variance(self, direction: int) -> bool:
        """Return whether the test of the conditional variance is significant."""
        return self.directions[direction].variance.log_p < self.levels.variance
