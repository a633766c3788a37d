"""Kernels: the shape of one component as a function of its position."""

import lazy_loader

from basis_mismatch.kernels.index import exports

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=exports())
