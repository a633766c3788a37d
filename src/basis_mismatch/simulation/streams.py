"""Random streams that depend on what they are for, and not on the order of the work."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, index: int) -> np.random.Generator:
    """The generator for one purpose in one realisation or trial."""
    key = (zlib.crc32(purpose.encode()), int(index))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def gaussian(rng: np.random.Generator, shape: tuple[int, ...], field: str = "real") -> np.ndarray:
    """Independent Gaussian entries of unit variance, circular if `field` is complex."""
    if _is_complex(field):
        return rng.standard_normal((*shape, 2)).view(complex)[..., 0] / np.sqrt(2)
    return rng.standard_normal(shape)


def signs(rng: np.random.Generator, shape: tuple[int, ...], field: str = "real") -> np.ndarray:
    """Independent entries of modulus one: ±1, or a uniform phase if `field` is complex."""
    uniform = rng.random(shape)
    if _is_complex(field):
        return np.exp(2j * np.pi * uniform)
    return np.where(uniform < 0.5, -1.0, 1.0)


def unit_variance(
    rng: np.random.Generator, shape: tuple[int, ...], law: str, field: str = "real"
) -> np.ndarray:
    """Entries of unit variance under the law `gaussian` or `sign`."""
    if law not in ("gaussian", "sign"):
        raise ValueError(f"law must be 'gaussian' or 'sign', not {law!r}")
    return gaussian(rng, shape, field) if law == "gaussian" else signs(rng, shape, field)


def _is_complex(field: str) -> bool:
    if field not in ("real", "complex"):
        raise ValueError(f"field must be 'real' or 'complex', not {field!r}")
    return field == "complex"
