import os

from hypothesis import settings

# The tests run in parallel processes, so each keeps to one BLAS thread.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
