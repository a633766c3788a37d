"""Default grids where the cells differ from place to place."""

import numpy as np
import pytest
from kernels.cases import K

WAVELENGTH = 0.003
X = (np.arange(256) - 127.5) * WAVELENGTH / 2


def spherical(x, position):
    sine, r = position
    return np.exp(-2j * np.pi / WAVELENGTH * (np.sqrt(r**2 + x**2 - 2 * r * x * sine) - r))


def sources():
    rng = np.random.default_rng(0)
    sines, distances = rng.uniform(-1, 1, 500), 1 / rng.uniform(1 / 120, 1 / 3, 500)
    places = distances[:, None] * np.c_[sines, np.sqrt(1 - sines**2)]
    return np.c_[sines, distances], places[places[:, 1] > 3]


@pytest.mark.parametrize(
    ("kernel", "positions"),
    [
        (K.NearField(X, WAVELENGTH, [(-120, 120), (3, 120)]), sources()[1]),
        (K.NearField(X, WAVELENGTH, [(0, 0), (3, 120)]), sources()[0][:, 1]),
        (K.Custom(X, spherical, [(-1, 1), (3, 120)]), sources()[0]),
    ],
    ids=["plane", "broadside", "own"],
)
def test_a_near_field_grid_is_small_covers_every_source_and_is_nested(kernel, positions):
    """The polar codebook of Cui and Dai (2022) has 2,201 atoms for this array."""
    grid, fine = (kernel.points("grid", kernel.grid(each)).T for each in (1, 2))
    assert len(grid) < 2201
    assert (grid >= kernel.ranges[:, 0] - 1e-9).all() and (grid <= kernel.ranges[:, 1] + 1e-9).all()
    assert np.abs(grid[:, None] - fine).max(2).min(1).max() < 1e-9
    atoms, true = (
        each / np.linalg.norm(each, axis=0) for each in map(kernel.atoms, (grid, positions))
    )
    # Half a bin off in each of two coordinates, tones would have a coherence of (2/π)².
    assert np.abs(atoms.conj().T @ true).max(0).min() > (2 / np.pi) ** 2
