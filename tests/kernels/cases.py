"""One example of every kernel, on any axis, for the tests that all of them must pass."""

import numpy as np

import basis_mismatch as bm
from basis_mismatch.kernels.entry import POWERS
from basis_mismatch.kernels.index import named_kernels

K = bm.kernels
_STEPS = np.arange(48)
BURST = np.exp(-((_STEPS - 24) ** 2) / 40) * np.cos(0.9 * (_STEPS - 24))

# A builder takes the samples and the length of one step on their axis. The number is the power of
# the axis's unit that positions have.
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
    if KERNELS.keys().isdisjoint([_entry.name, *_entry.aliases]):
        KERNELS[_entry.name] = from_entry(_entry, getattr(K, _class))
        for _name, _option in _entry.options.items():
            if _option.kind == "switch":
                _case = from_entry(_entry, getattr(K, _class), **{_name: True})
                KERNELS[f"{_entry.name}-{_name}"] = _case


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
    return KERNELS[name][0](samples, unit)


def two_components(kernel):
    """Positions off every grid, and amplitudes of the kernel's field, the larger first."""
    low, high = kernel.limits
    amplitudes = np.array([2 * np.exp(0.7j), 1j]) if kernel.is_complex else np.array([2.0, -1.0])
    return low + (high - low) * np.array([0.3123, 0.6741]), amplitudes


def signal(kernel, positions, amplitudes):
    y = kernel.atoms(positions) @ amplitudes
    return y.real if kernel.real_part else y


def noise_like(y, variance, rng, columns=()):
    """White noise in the field of y, with E|noise|² = variance."""
    shape = (*np.shape(y), *columns)
    if np.iscomplexobj(y):
        return rng.normal(0, np.sqrt(variance / 2), (*shape, 2)) @ [1, 1j]
    return rng.normal(0, np.sqrt(variance), shape)
