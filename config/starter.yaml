# yaml-language-server: $schema=schema.json
#
# Run this file with:  basis-mismatch run study.yaml --cores 2
# Each study writes its tables and its figure to results/<name>/. After an edit, only the jobs that
# it affects run again.

studies:
  my-study:
    measurements: 200 # N, the length of y
    atoms: 300 # K, the columns of the dictionary
    sparsity: 10 # L, the non-zero amplitudes
    kernel: sinc # or gaussian, tone, delay, line-array, my_kernel.py:function
    # sensing: gaussian # or sign, subsample, none, or a matrix: psi.npy, data.mat:Psi

    # grid: the atoms' positions are off, by this variance in cells squared.
    # unstructured: every entry is off, and no kernel is needed.
    # Others are sensors, coupling, near-field, kernel, and my_file.py:function.
    mismatch: {model: grid, variance: 1e-6}

    # Any setting can be swept, such as mismatch.variance or sparsity. Several make a grid.
    sweep: {snr_db: [0, 20, 40, 60, 80, 100]}

    estimators:
      - omp # also cosamp, bp, lasso, lmmse, message-passing
      - bice-omp # BiCE on the support that OMP found
      - oracle # least squares on the true support
      - {name: refined-pursuit, trials: 100} # leaves the grid; run on fewer trials here
      # - {name: my_file.py:my_function, label: mine, options: {rounds: 5}}
      # - bice-mine

    bounds: [ecrb] # also joint-crb, bcrb, i-ecrb, bice-error
    trials: 500 # at each point of the sweep
    seed: 1

    # figure: {title: My study, show: [mean, median, position-error]}
