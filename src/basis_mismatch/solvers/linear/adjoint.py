"""The dot-product test of a linear operator: vᴴ(Hu) = (Hᴴv)ᴴu for random u and v."""

from collections.abc import Callable

import numpy as np

from basis_mismatch.solvers.linear.products import Array

# A fault changes the products by about their own size. This lies far below that, and far above
# the rounding of single precision, in which an operator may work whatever its dtype says.
_TOLERANCE = 1e-3


def probe(random: np.random.Generator, length: int, is_complex: bool) -> Array:
    """A Gaussian vector of about unit norm."""
    parts = random.normal(size=(1 + is_complex) * length)
    return (parts.view(complex) if is_complex else parts) / np.sqrt(len(parts))


def check(name: str, forward: Callable[[Array], Array], u: Array, v: Array, back: Array) -> None:
    """Raise an error that names the cause, unless `back` is the adjoint of `forward` at v."""
    image = forward(u)
    norm = np.linalg.norm
    usual = norm(v) * norm(image) / np.sqrt(len(v)) + norm(back) * norm(u) / np.sqrt(len(u))
    if abs(v.conj() @ image - back.conj() @ u) <= _TOLERANCE * usual:
        return
    cause = (
        f"{name}.rmatvec is not the adjoint of {name}.matvec; if it is an approximation by design, "
        f"set {name}.approximate_adjoint = True"
    )
    if u.dtype.kind == "c":
        if norm(forward(1j * u) - 1j * image) > _TOLERANCE * norm(image):
            cause = (
                f"{name} is not linear over the complex numbers, as with a real FFT or any PyLops "
                "operator with clinear=False; for real coefficients, stack the real and imaginary "
                "parts of its output, and of y, in a real operator"
            )
        elif abs(v @ image - back @ u) <= _TOLERANCE * usual:
            cause = f"{name}.rmatvec is the transpose, but must be the conjugate transpose"
    raise ValueError(f"{name} fails the dot-product test: {cause}")
