"""Every kernel, one a line, in the order of `--help`. `index` reads these lines as text."""

# ruff: noqa: I001
from basis_mismatch.kernels.base import Kernel as Kernel, Shared as Shared
from basis_mismatch.kernels.fourier import Fourier as Fourier
from basis_mismatch.kernels.pulse import Pulse as Pulse
from basis_mismatch.kernels.curved import Curved as Curved
from basis_mismatch.kernels.custom import Custom as Custom
from basis_mismatch.kernels.product import Product as Product

from basis_mismatch.kernels.gaussian import Gaussian as Gaussian
from basis_mismatch.kernels.sinc import Sinc as Sinc
from basis_mismatch.kernels.sinusoid import Sinusoid as Sinusoid
from basis_mismatch.kernels.tone import Tone as Tone
from basis_mismatch.kernels.delay import Delay as Delay
from basis_mismatch.kernels.line_array import LineArray as LineArray
from basis_mismatch.kernels.template import Template as Template
from basis_mismatch.kernels.array import Array as Array
from basis_mismatch.kernels.near_field import NearField as NearField
from basis_mismatch.kernels.tabulated import Tabulated as Tabulated
from basis_mismatch.kernels.harmonics import Harmonics as Harmonics
from basis_mismatch.kernels.decay import Decay as Decay
from basis_mismatch.kernels.peak import Peak as Peak
