"""Changing the terms. The misfit proposes each, and the score decides."""

from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import BUDGET
from basis_mismatch.pursuit.fit.refine import refine_against
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.terms.registry import blanks, stages
from basis_mismatch.pursuit.terms.term import Term


def learn(
    mixture: Mixture, quick: bool = False, noise: bool | None = None, last: Term | None = None
) -> Mixture:
    """The mixture under the best terms that one pass through the stages finds.

    `quick` tries only what is cheap and broad. `noise` overrules the setup on whether the noise
    is learnt. The kind of the term `last` gets only what all others leave.
    """
    if not mixture.valid or mixture.is_exact:
        return mixture
    setup = mixture.problem.setup
    noise = setup.learns if noise is None else noise
    allowed = [blank for blank in blanks(setup) if noise or blank.is_mismatch]
    late = [blank for blank in allowed if last and last.is_like(blank)]
    first, second, *later = (
        (rounds, [blank for blank in stage if blank in allowed and blank not in late], quick)
        for rounds, stage in stages(setup)
    )
    best = _repeated(mixture, *first)
    # A sensor with a wrong gain looks like an outlier, so each stage is given the first turn.
    if setup.snapshots > 1 and len(best.noise.outliers):
        other = _repeated(_repeated(mixture, *second), *first)
        best = min(best, other, key=lambda each: each.score)
    for stage in second, *later, (1, late, quick):
        best = _repeated(best, *stage)
    return best


def least_gain(mixture: Mixture) -> float:
    """What a fit of the same size must take off the score to be worth another round.

    A long record always offers a little more, which changes no position and no error bar.
    """
    return max(2 * PARAMETER, mixture.dof / 500)


def _repeated(mixture: Mixture, rounds: int, stage: list[Term], quick: bool) -> Mixture:
    """Each round mends the fit, and so shows what the last one hid."""
    effort = mixture.problem.effort
    for _ in range(rounds):
        before = mixture
        for blank in stage:
            if blank.is_mismatch and effort.is_short:
                continue
            noises = (each for each in blank.propose(mixture, quick) if each is not mixture.noise)
            steps = 4 if mixture.cost < BUDGET / 100 else 1
            trials = [refine_against(mixture.under(n), mixture, 1, steps) for n in noises]
            mixture = min([mixture, *trials], key=lambda each: each.score)
        worthwhile = max(10 * mixture.noise.has_mismatch, least_gain(mixture))
        if effort.is_short or mixture.score > before.score - worthwhile:
            break
    return mixture
