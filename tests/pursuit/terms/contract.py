"""What every term must do. It is checked wherever a flaw of `layouts` makes the term pay."""

from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from observation import dense
from pursuit.terms import layouts

from basis_mismatch.observation.noise.roles import Effects
from basis_mismatch.pursuit.fit import score
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import MARGIN, Findings


@cache
def examples(kind):
    """By layout and axis, the fit under this kind of term for the flaw that it mends best."""
    found = {}
    for name in layouts.LAYOUTS:
        for index, _ in enumerate(kind.blanks(layouts.plain_fit(name, None).problem.setup)):
            trials = []
            for flaw in layouts.FLAWS:
                plain = layouts.plain_fit(name, flaw)
                blank = list(kind.blanks(plain.problem.setup))[index]
                fits = (plain.under(noise) for noise in blank.propose(plain, False) if noise.terms)
                trials += [(refine(fit), plain) for fit in fits]
            fit, plain = max(trials, key=lambda t: t[1].score - t[0].score, default=(None, None))
            if fit and fit.score < plain.score:
                found[name, index] = fit, plain
    return found


def check_whitening(fit):
    """Along the measurements, and across the snapshots."""
    noise, snapshots = fit.noise, len(fit.residual)
    dense.assert_whitens(noise, dense.along_measurements(noise))
    model, covariance = fit.problem.model, dense.across_snapshots(noise, snapshots)[0]
    W = model.from_rows(noise.across.whitened(model.to_rows(np.eye(snapshots))))
    assert_allclose(W @ covariance @ W.conj().T, np.eye(snapshots), atol=1e-7)


def check_slopes(fit):
    for term in fit.noise.of(Effects):
        model, noise = fit.problem.model, fit.noise
        slopes = model.to_rows(model.measure(term.slopes(model, fit.parameters, fit.amplitudes)))
        direction = np.random.default_rng(0).normal(size=term.used.sum())
        ahead, behind = (
            noise.replacing(term, term.stepped(h * direction))
            .applied(fit.problem.setup.model)
            .signal(fit.parameters, fit.amplitudes)
            for h in (1e-5, -1e-5)
        )
        expected = np.tensordot(direction * term.spreads[term.used], slopes, 1)
        assert_allclose((ahead - behind) / 2e-5, expected, atol=1e-3 * np.abs(expected).max())


def dense_cost(fit):
    """−log of the restricted likelihood, by Laplace's method on the whole record as one vector.

    The priors are those of the score: flat on the background, a unit on each parameter, and on
    each amplitude the size that it has.
    """
    problem, noise, exact = fit.problem, fit.noise, fit.problem.setup.model
    snapshots, model, count = len(fit.residual), problem.model, fit.count
    across, levels = dense.across_snapshots(noise, snapshots)
    along = dense.along_measurements(noise)
    turn = np.kron(np.eye(model.size), [[0, -1], [1, 0]]) if model.width == 2 else 0 * along
    covariance = np.kron(across.real, along) + np.kron(across.imag, turn @ along)
    root = np.linalg.cholesky(covariance)

    def design(step):
        parameters = fit.parameters + fit.changes(step).reshape(fit.parameters.shape)
        atoms = noise.stepped(step[len(fit.units) :]).applied(exact).rows(parameters, 0)[0]
        return np.linalg.solve(root, np.kron(np.eye(snapshots), np.r_[atoms, exact.background].T))

    steps = 1e-5 * np.eye(len(fit.units) + len(noise.deviates))
    linear, data = design(0 * steps[0]), np.linalg.solve(root, problem.snapshots.ravel())
    coefficients = np.linalg.lstsq(linear, data)[0]
    rss = np.sum((data - linear @ coefficients) ** 2) + np.sum(noise.deviates**2)
    slopes = np.transpose([(design(s) - design(-s)) @ coefficients / 2e-5 for s in steps])
    slopes[:, : len(fit.units)] *= np.sqrt(problem.prices.dof / rss)
    jacobian = np.c_[linear, slopes]
    prior = np.diag(np.arange(jacobian.shape[1]) >= len(coefficients))
    amplitudes = coefficients.reshape(snapshots, -1)[:, : count * model.parts]
    sizes = (amplitudes**2 / levels[:, None]).reshape(snapshots, count, -1).sum((0, 2))
    twice = problem.prices.dof * np.log(rss) + np.linalg.slogdet(covariance)[1]
    twice += np.linalg.slogdet(jacobian.T @ jacobian + prior)[1]
    return (twice + model.parts * np.log(np.outer(levels, sizes / rss)).sum()) / 2


def check_score(fit):
    """A term that a line owns is linearised about the line's mean, so it agrees less closely."""
    with mock.patch.object(score, "COEFFICIENT", np.inf):  # No correlations in the prior.
        cost = score.restricted_cost(fit)
    assert cost == pytest.approx(dense_cost(fit), abs=2 if fit.noise.owners else 0.01)


def check_evidence(term, name, plain):
    """The cheap test sees the flaw, in a stack as alone, and sees none in clean data."""
    blank = next(b for b in type(term).blanks(plain.problem.setup) if b.is_like(term))
    each = [Residuals.of(fit) for fit in (plain, layouts.plain_fit(name, None))]
    alone = [blank.evidence(residuals)[0] for residuals in each]
    if np.isinf(alone).all():  # It has no cheap test, so no record is taken to be clear of it.
        return

    def stacked(field):
        def values(*arguments):
            found = (getattr(residuals, field) for residuals in each)
            return np.concatenate([v(*arguments) if callable(v) else v for v in found])

        return values if callable(getattr(each[0], field)) else values()

    fields = "values", "whole", "level", "signal", "lines", "basis", "loadings"
    stack = replace(each[0], **{field: stacked(field) for field in fields})
    assert_allclose(blank.evidence(stack), alone, rtol=1e-6, atol=1e-6)
    assert np.max(alone[1]) < min(MARGIN, np.max(alone[0]))


def check_description(fit):
    samples = fit.problem.model.kernel.samples
    findings = Findings(np.ones(len(samples)), np.zeros(samples.shape))
    fit.noise.terms[0].describe(fit, findings)
    assert findings.notes or findings.errors


def check(kind):
    assert examples(kind), "no flaw of `layouts.record` makes this term pay; add one"
    for (name, _), (fit, plain) in examples(kind).items():
        for each in check_whitening, check_slopes, check_score, check_description:
            each(fit)
        check_evidence(fit.noise.terms[0], name, plain)


def check_beside(kind, others):
    """With each other term that suits the same layout. Returns the number of such pairs."""
    pairs = 0
    for (name, _), (fit, _) in examples(kind).items():
        theirs = (f for other in others for k, (f, _) in examples(other).items() if k[0] == name)
        for other in theirs:
            both = fit.under(fit.noise.plus(*other.noise.terms))
            for each in check_whitening, check_slopes:
                each(both)
            assert np.isfinite(both.score)
            pairs += 1
    return pairs
