"""The parts of the refined pursuit; `basis_mismatch.correction.recover` is its public face."""
