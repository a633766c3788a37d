"""Every kernel, one a line, in the order of `--help`. `index` reads these lines as text."""

# ruff: noqa: I001
from basis_mismatch.kernels.base import Kernel as Kernel
from basis_mismatch.kernels.fourier import Fourier as Fourier
from basis_mismatch.kernels.pulse import Pulse as Pulse
from basis_mismatch.kernels.custom import Custom as Custom

from basis_mismatch.kernels.gaussian import Gaussian as Gaussian
from basis_mismatch.kernels.sinc import Sinc as Sinc
from basis_mismatch.kernels.sinusoid import Sinusoid as Sinusoid
from basis_mismatch.kernels.tone import Tone as Tone
from basis_mismatch.kernels.delay import Delay as Delay
from basis_mismatch.kernels.line_array import LineArray as LineArray
from basis_mismatch.kernels.template import Template as Template
