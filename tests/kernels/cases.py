"""One example of every kernel, on any axis, for the tests that all of them must pass."""

import numpy as np

import basis_mismatch as bm
from basis_mismatch.kernels.entry import POWERS
from basis_mismatch.kernels.index import named_kernels

K = bm.kernels
_STEPS = np.arange(48)
BURST = np.exp(-((_STEPS - 24) ** 2) / 40) * np.cos(0.9 * (_STEPS - 24))
RESPONSE = np.exp(-((_STEPS - 12) ** 2) / 8)


def _passing_faults(derive):
    """The few, faulty samples that test a kernel's checks reach it as they are."""
    return lambda t, *more: t if np.size(t) < 10 else derive(t, *more)


@_passing_faults
def first(t, count):
    """The earliest samples, in their order."""
    return t[np.sort(np.argsort(t, kind="stable")[:count])]


@_passing_faults
def spread(t, coordinates, count=32):
    """Places in a plane or in space, whose coordinates each take the earliest samples."""
    rng = np.random.default_rng(1)
    return np.column_stack([rng.permutation(first(t, count)) for _ in range(coordinates)])


def after(t, unit, steps):
    """So many steps after the earliest sample."""
    return (np.min(t) if np.size(t) >= 10 else 0) + unit * np.array(steps)


def table(t, unit, period=None):
    """The responses of 24 sensors, taken at `t`: complex and periodic, or else real."""
    if np.size(t) < 10:
        return K.Tabulated(t, np.ones((24, 6)))
    t = np.unique(t)
    turns = np.outer(np.arange(24) - 12, (t - t[0]) / (256 * unit))
    if period:
        return K.Tabulated(t, np.exp(2j * np.pi * turns), period * unit)
    return K.Tabulated(t, np.cos(1.5 * np.pi * turns + np.arange(24)[:, None] ** 2))


def spot(t, unit):
    def function(places, centre):
        lags = (places - centre).reshape(len(places), -1) / (12 * unit)
        return np.exp(-(lags**2).sum(1))

    return K.Custom(spread(t, 2, 100), function)


# A builder takes the samples and the length of one step on their axis. The number is the power of
# the axis's unit that positions have. These have one coordinate, and samples along one axis.
KERNELS = {
    "sinc": (lambda t, u: K.Sinc(t, 2.5 * u), 1),
    "gaussian": (lambda t, u: K.Gaussian(t, 3 * u), 1),
    "gaussian-free": (lambda t, u: K.Gaussian(t, 3 * u, free_width=True), 1),
    "tone": (lambda t, u: K.Tone(t), -1),
    "tone-damped": (lambda t, u: K.Tone(t, 0.004 / u), -1),
    "tone-free": (lambda t, u: K.Tone(t, 0.004 / u, free_damping=True), -1),
    "sinusoid": (lambda t, u: K.Sinusoid(t), -1),
    "sinusoid-free": (lambda t, u: K.Sinusoid(t, 0.004 / u, free_damping=True), -1),
    "delay": (lambda t, u: K.Delay(t), -1),
    "line-array": (lambda t, u: K.LineArray(t, 2.5 * u), 0),
    "template": (lambda t, u: K.Template(t, BURST, _STEPS * u), 1),
    "template-free": (lambda t, u: K.Template(t, BURST, _STEPS * u, free_phase=True), 1),
    "custom": (lambda t, u: K.Custom(t, lambda x, p: 1 / (1 + ((x - p) / (4 * u)) ** 2)), 1),
    "tone-onset": (lambda t, u: K.Tone(t, 0.004 / u, onset=after(t, u, 2.5)), -1),
    "harmonics": (lambda t, u: K.Harmonics(t), -1),
    "decay": (lambda t, u: K.Decay(t), -1),
    "decay-response": (lambda t, u: K.Decay(t, RESPONSE, after(t, u, _STEPS - 8)), -1),
    "peak": (lambda t, u: K.Peak(t, 6 * u, 0.4), 1),
    "peak-tailing": (lambda t, u: K.Peak(t, 4 * u, 0.4, tail=0.5), 1),
    "peak-free": (lambda t, u: K.Peak(t), 1),
    "table": (table, 1),
    "table-periodic": (lambda t, u: table(t, u, 256), 1),
}

# These have samples along no one axis, and a power for each coordinate.
SEVERAL = {
    "product": (lambda t, u: K.Product(K.Tone(first(t, 20)), K.Delay(first(t, 14))), (-1, -1)),
    "product-real": (
        lambda t, u: K.Product(K.Gaussian(first(t, 24), 1.5 * u), K.Sinc(first(t, 20), 2.5 * u)),
        (1, 1),
    ),
    "product-real-part": (
        lambda t, u: K.Product(K.Sinusoid(first(t, 24)), K.Gaussian(first(t, 16), 1.5 * u)),
        (-1, 1),
    ),
    "product-of-three": (
        lambda t, u: K.Product(K.Array(spread(t, 2, 16), 6 * u), K.Tone(first(t, 12))),
        (0, 0, -1),
    ),
    "array": (lambda t, u: K.Array(spread(t, 2), 8 * u), (0, 0)),
    "array-solid": (lambda t, u: K.Array(spread(t, 3), 10 * u), (0, 0)),
    "near-field": (
        lambda t, u: K.NearField(spread(t, 2), 6 * u, [*after(t, u, [[0, 32]] * 2), [20 * u] * 2]),
        (1, 1),
    ),
    "near-field-solid": (
        lambda t, u: K.NearField(spread(t, 3), 8 * u, after(t, u, [[0, 32], [0, 32], [45, 70]])),
        (1, 1, 1),
    ),
    "near-field-line": (
        lambda t, u: K.NearField(first(t, 48), 4 * u, [after(t, u, [0, 48]), [20 * u] * 2]),
        1,
    ),
    "custom-spot": (spot, (1, 1)),
}


def from_entry(entry, family, **switches):
    """A kernel with the options that a study gives it, and `BURST` for a curve that it needs."""

    def builder(samples, unit):
        arguments = entry.study_options | switches
        for name, option in entry.options.items():
            if option.kind == "curve" and option.required:
                arguments.update(zip(option.arguments, (_STEPS * unit, BURST), strict=True))
            elif name in arguments and option.unit in POWERS:
                arguments[name] = np.multiply(arguments[name], unit ** POWERS[option.unit])
        return family(samples, **arguments)

    return builder, POWERS.get(entry.position_unit, 0)


# A kernel without a case above gets one from its entry, and one more for each of its switches.
for _entry, _, _class in named_kernels().values():
    if (KERNELS | SEVERAL).keys().isdisjoint([_entry.name, *_entry.aliases]):
        KERNELS[_entry.name] = from_entry(_entry, getattr(K, _class))
        for _name, _option in _entry.options.items():
            if _option.kind == "switch":
                _case = from_entry(_entry, getattr(K, _class), **{_name: True})
                KERNELS[f"{_entry.name}-{_name}"] = _case

EVERY = KERNELS | SEVERAL


def axis(kind, size=256):
    """Regular samples, a shuffled subset with repeats, or scattered ones."""
    rng = np.random.default_rng(7)
    if kind == "regular":
        return np.arange(float(size))
    if kind == "subset":
        chosen = rng.choice(size, 3 * size // 4, replace=False)
        return np.r_[chosen, chosen[:5]].astype(float)
    return rng.uniform(0, size, size)


def build(name, samples, unit=1.0):
    return EVERY[name][0](samples, unit)


def two_components(kernel):
    """Positions off every grid, and amplitudes of the kernel's field, the larger first."""
    shares = [[0.3123, 0.6741], [0.6417, 0.2859], [0.3571, 0.7013]]
    points = [
        np.interp(share, (np.arange(len(values)) + 0.5) / len(values), values)
        for share, values in zip(
            shares, kernel.lattice(kernel.ranges, kernel.shape, 4), strict=False
        )
    ]
    real = [2.0, 1.0 if kernel.positive else -1.0]
    amplitudes = [2 * np.exp(0.7j), 1j] if kernel.is_complex else real
    return kernel.positions(np.array(points)), np.array(amplitudes)


def parameters_of(kernel, positions):
    """All that the atoms at these positions depend on, (free, P)."""
    return kernel.parameters(kernel.points("positions", positions), kernel.shape)


def cells_at(kernel, positions):
    """One cell in each coordinate, in the shape of the positions."""
    return kernel.positions(kernel.units(parameters_of(kernel, positions)))


def signal(kernel, positions, amplitudes):
    y = kernel.atoms(positions) @ amplitudes
    return y.real if kernel.real_part else y


def noise_like(y, variance, rng, columns=()):
    """White noise in the field of y, with E|noise|² = variance."""
    shape = (*np.shape(y), *columns)
    if np.iscomplexobj(y):
        return rng.normal(0, np.sqrt(variance / 2), (*shape, 2)) @ [1, 1j]
    return rng.normal(0, np.sqrt(variance), shape)
