"""The factored rows of a product against the same rows spelled out."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from basis_mismatch import kernels as K
from basis_mismatch.observation.effect_rows import effect_rows
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.product_rows import ProductRows
from basis_mismatch.observation.rows import Rows
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.terms.autoregression import Autoregression
from basis_mismatch.pursuit.terms.gains import Gains, SmoothGains
from basis_mismatch.pursuit.terms.levels import Levels
from basis_mismatch.pursuit.terms.outliers import Outliers

X = np.arange(10.0)
FACTORS = {
    "complex": [K.Delay(X[::-1]), K.Gaussian(X[:9], 2), K.LineArray(X[:4] / 2)],
    "real part": [K.Tone(X), K.Sinusoid(X[:9])],
    "real": [K.Gaussian(X, 2), K.Sinc(X[:9])],
}


cases = given(
    st.sampled_from(list(FACTORS)),
    st.sampled_from([None, 0, 1]),
    st.integers(0, 2),
    st.sampled_from(["none", "trend"]),
    st.integers(0, 999),
)


def uneven_noise(model, axis, outliers, rng):
    factors = np.ones(model.size)
    factors[rng.choice(model.size, outliers, replace=False)] = 30
    levels = Levels(axis=1, factors=rng.uniform(0.5, 2, 9))
    noise = Noise(Samples(model), [Outliers(factors=factors), levels])
    if axis is None:
        return noise
    reflections = np.array([0.6, 0.3j if model.is_complex else -0.3])
    return noise.plus(Autoregression(axis=axis, reflections=reflections))


@settings(max_examples=40)
@cases
def test_factored_rows_give_the_same_products(kind, axis, outliers, background, seed):
    rng, kernel = np.random.default_rng(seed), K.Product(*FACTORS[kind])
    model = Observation(kernel, None, None, background, False)
    noise = uneven_noise(model, axis, outliers, rng)
    if model.is_complex:
        noise = noise.plus(Gains(axis=2, values=rng.normal(0, 0.1, (2, 4))))
    whitening = Whitening(noise.applied(model), noise)
    first, second = (rng.uniform(*kernel.ranges.T, (n, kernel.dimensions)).T for n in (3, 2))
    vectors = whitening.split(rng.normal(size=(2, model.length)))[0]
    coefficients = rng.normal(size=(3 * model.parts, 2))

    def products(make):
        rows = make(first, 1)
        return (
            rows.gram(),
            rows.cross(make(second, 0)),
            rows.atoms_on(vectors),
            rows.slopes_on(vectors),
            rows.combined(coefficients),
            rows.overlap,
        )

    assert isinstance(whitening.rows(first), ProductRows)
    for found, wanted in zip(
        products(whitening.rows),
        products(lambda *given: Rows(*whitening.dense(*given))),
        strict=True,
    ):
        assert_allclose(found, wanted, atol=1e-9 * np.abs(wanted).max(initial=0))


@settings(max_examples=40)
@cases
@example("complex", 0, 0, "none", 1)
@example("complex", 1, 1, "none", 2)
def test_factored_slopes_of_gains_give_the_same_products(kind, axis, outliers, background, seed):
    rng, kernel = np.random.default_rng(seed), K.Product(*FACTORS[kind][:2])
    model = Observation(kernel, None, None, background, False)

    def drawn(count):
        used = np.c_[[1, model.parts - 1]] * (np.arange(count) != 1)
        values, spreads = rng.uniform(0.01, 0.2, (2, 2, count)) * used
        return {"values": values, "spreads": spreads}

    smooth = SmoothGains(axis=0, waves=rng.normal(size=(3, 10)), **drawn(3))
    terms = [Gains(axis=1, **drawn(9)), smooth, Gains(axis=0, **drawn(10))]
    terms = [terms, terms[1:], terms[:1]][seed % 3]
    noise = uneven_noise(model, axis, outliers, rng).plus(*terms)
    whitening = Whitening(noise.applied(model), noise)
    points = rng.uniform(*kernel.ranges.T, (3, kernel.dimensions)).T
    residual = whitening.split(rng.normal(size=(1, model.length)))[0]
    coefficients = rng.normal(size=(3 * model.parts, 1))

    def products():
        rows = effect_rows(terms, whitening, points, coefficients, whitening.rows(points))
        return rows.gram, rows.with_rows, rows.on(residual)

    assert whitening.separable
    factored, whitening.separable = products(), None
    for found, wanted in zip(factored, products(), strict=True):
        assert_allclose(found, wanted, atol=1e-9 * np.abs(wanted).max(initial=0))
