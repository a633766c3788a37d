"""Lower bounds and error formulas, one function each.

The corrected form of a formula is the default; `..._as_printed` is the form in the paper.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
