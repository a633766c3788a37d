from .bernoulli import conditional_ecrb as conditional_ecrb
from .bernoulli import conditional_ecrb_as_printed as conditional_ecrb_as_printed
from .bernoulli import global_ecrb as global_ecrb
from .bernoulli import global_ecrb_as_printed as global_ecrb_as_printed
from .bernoulli import lmmse_error as lmmse_error
from .bernoulli import lmmse_error_as_printed as lmmse_error_as_printed
from .bernoulli import lmmse_error_expansion as lmmse_error_expansion
from .bernoulli import lmmse_moments as lmmse_moments
from .bernoulli import lmmse_moments_as_printed as lmmse_moments_as_printed
from .bernoulli import lmmse_ratio as lmmse_ratio
from .bernoulli import lmmse_ratio_as_printed as lmmse_ratio_as_printed
from .bernoulli import most_candidates as most_candidates
from .grid import bice_bias as bice_bias
from .grid import bice_bias_as_printed as bice_bias_as_printed
from .grid import bice_error as bice_error
from .grid import bice_error_appendix_as_printed as bice_error_appendix_as_printed
from .grid import bice_error_as_printed as bice_error_as_printed
from .grid import bice_gains as bice_gains
from .grid import efficiency_gap as efficiency_gap
from .grid import efficiency_gap_as_printed as efficiency_gap_as_printed
from .grid import iecrb as iecrb
from .grid import iecrb_as_printed as iecrb_as_printed
from .joint import joint_crb as joint_crb
from .moments import generalized_gaussian_moment as generalized_gaussian_moment
from .moments import (
    generalized_gaussian_moment_as_printed as generalized_gaussian_moment_as_printed,
)
from .moments import inverse_gram_trace as inverse_gram_trace
from .moments import inverse_gram_trace_as_printed as inverse_gram_trace_as_printed
from .moments import inverse_wishart_trace as inverse_wishart_trace
from .oracle import calibration_floor as calibration_floor
from .oracle import ecrb as ecrb
from .unstructured import bcrb as bcrb
from .unstructured import bcrb_as_printed as bcrb_as_printed
from .unstructured import information_limits as information_limits
from .unstructured import information_terms as information_terms
from .unstructured import saturation_level as saturation_level
from .unstructured import saturation_snr_db as saturation_snr_db
