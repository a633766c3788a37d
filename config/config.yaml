# yaml-language-server: $schema=schema.json
#
# The default studies. docs/study-reference.md explains every key.
# Paper 1: Bernhardt, Boyer, Marcos and Larzabal (2016). Paper 2: Boyer, Larzabal and Fleury (2016).

claims: true

studies:
  bice-solvers:
    measurements: 200
    atoms: 300
    sparsity: 10
    signal_energy: 0.1
    kernel: sinc
    mismatch: {model: grid, variance: 1e-6}
    sweep: {snr_db: [0, 20, 40, 60, 80, 100, 120, 140]}
    estimators: [omp, bice-omp, cosamp, bice-cosamp, bp, bice-bp, bice-oracle]
    bounds: [ecrb]
    trials: 2000
    seed: 1
    figure:
      title: BiCE lowers the floor of every solver (paper 1, Fig. 9)
      caption: >-
        OMP, CoSaMP and basis pursuit, each with and without BiCE. The median of BiCE follows the
        ECRB far past the solvers' floor. Its mean is set by rare wrong supports, as BiCE on the
        true support shows.

  no-floor:
    measurements: 200
    atoms: 300
    sparsity: 10
    signal_energy: 0.1
    kernel: sinc
    mismatch: {model: grid, variance: 1e-6}
    sweep: {snr_db: [0, 20, 40, 60, 80, 100, 120, 140]}
    estimators: [omp, bice-omp, bice-oracle, refined-pursuit]
    bounds: [joint-crb]
    trials: 400
    seed: 1
    figure:
      title: The refined pursuit has no floor
      caption: >-
        The setting of Fig. 9. OMP levels off, BiCE levels off lower, and the refined pursuit
        follows the joint Cramér-Rao bound for amplitudes and positions.

  mismatch-sweep:
    measurements: 200
    atoms: 300
    sparsity: 10
    kernel: sinc
    delay_offset: 0.3
    snr_db: 100
    mismatch: {model: grid}
    sweep: {mismatch.variance: [1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.027778]}
    estimators: [omp, bice-omp, bice-oracle, refined-pursuit]
    bounds: [joint-crb]
    trials: 200
    seed: 1
    figure:
      title: Grid errors from a thousandth to a sixth of a cell
      caption: >-
        With true delays off the integers. The floors of OMP and BiCE rise with the mismatch, while
        the refined pursuit stays at the bound.

  line-spectrum:
    measurements: 102
    atoms: 256
    sparsity: 5
    separation: 3
    amplitudes: sign
    kernel: tone
    sensing: subsample
    mismatch: {model: grid, variance: 0.083333, shape: uniform, off_grid: true}
    sweep: {snr_db: [0, 10, 20, 30, 40, 50, 60]}
    estimators: [omp, bice-omp, refined-pursuit]
    bounds: [joint-crb]
    trials: 200
    seed: 1
    figure:
      title: Five tones between the Fourier bins, from 40% of 256 samples
      show: [mean, median-position-error]
      caption: >-
        Each tone lies anywhere in its bin. On the grid, neither amplitudes nor frequencies improve
        with the SNR; the refined pursuit follows the bound in both.

  inverse-gram-trace:
    measurements: 200
    atoms: 300
    noise_variance: 1
    sweep: {sparsity: [20, 25, 33, 50, 67, 100, 133, 160, 180, 190, 196, 199]}
    estimators: [oracle]
    bounds: [ecrb, expected-ecrb, expected-ecrb-as-printed]
    trials: 100
    seed: 1
    figure:
      title: The noise gain of least squares (paper 1, Fig. 2)
      x: measurements/sparsity
      x_scale: log
      y_label: Tr(HᵀH)⁻¹, the error at σ² = 1
      labels: {ecrb: Simulated trace, expected-ecrb: NL/(N − L − 1)}
      caption: >-
        The simulated trace against its exact mean and the printed approximation. They part only
        near L = N; at L = N − 1 the mean is infinite, and no simulated mean settles.

  unstructured-floor:
    measurements: 200
    atoms: 300
    sparsity: 50
    mismatch: {model: unstructured}
    sweep:
      mismatch.variance: [0, 1e-4]
      snr_db: [0, 5, 10, 15, 20, 30, 40]
    estimators: [omp, {name: message-passing, trials: 200}, oracle]
    bounds: [bcrb, saturation, bcrb-as-printed]
    trials: 500
    seed: 1
    figure:
      title: The floor under unstructured mismatch (paper 1, Fig. 4)
      caption: >-
        Without and with mismatch. The Bayesian bound predicts the floor; OMP levels off at three
        times that, and message passing, told only the mismatch variance, comes closer.

  saturation-level:
    measurements: 200
    atoms: 300
    noise_variance: 1e-10
    mismatch: {model: unstructured}
    sweep:
      mismatch.variance: [1e-6, 1e-4, 1e-2]
      sparsity: [20, 33, 50, 100, 140, 180, 199]
    estimators: [lmmse]
    bounds: [bcrb, saturation, bcrb-as-printed]
    trials: 100
    seed: 1
    figure:
      title: The height of the floor (paper 1, Fig. 5)
      x: measurements/sparsity
      x_scale: log
      caption: >-
        Eq. 20 approximates the floor where the mismatch is small and L is well below N. It is no
        bound: elsewhere LMMSE lies below it.

  bice-against-snr:
    measurements: 50
    atoms: 200
    support: &every-twentieth [10, 30, 50, 70, 90, 110, 130, 150, 170, 190]
    kernel: sinc
    mismatch: {model: grid, variance: 1e-3}
    sweep: {snr_db: [0, 10, 20, 30, 40, 50, 60, 70, 80]}
    estimators: [oracle, bice-oracle]
    bounds: [ecrb, bice-error, i-ecrb, bice-error-as-printed, i-ecrb-as-printed]
    realisations: 250
    seed: 1
    figure:
      title: BiCE and its bounds against SNR (paper 1, Fig. 6)
      show: mean
      caption: >-
        On a fixed, known support. The corrected formula follows the simulation; the printed one
        puts the floor 4L = 40 times too high.

  bice-against-mismatch:
    measurements: 50
    atoms: 200
    support: *every-twentieth
    kernel: sinc
    noise_variance: 1e-5
    mismatch: {model: grid}
    sweep: {mismatch.variance: [1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2]}
    estimators: [oracle, bice-oracle]
    bounds: [ecrb, bice-error, i-ecrb, bice-error-as-printed, i-ecrb-as-printed]
    realisations: 250
    seed: 1
    figure:
      title: BiCE and its bounds against mismatch (paper 1, Fig. 7)
      show: mean
      caption: >-
        On a fixed, known support. The second-order theory holds until the errors reach about a
        tenth of a cell.

  bice-efficiency-gap:
    measurements: 50
    atoms: 200
    support: *every-twentieth
    kernel: sinc
    noise_variance: 1e-12
    mismatch: {model: grid}
    sweep:
      mismatch.variance: [1e-4, 1e-3, 1e-2]
      mismatch.shape: [1, 2, 4, 10]
    estimators: [bice-oracle]
    bounds: [i-ecrb, efficiency-gap, efficiency-gap-as-printed]
    realisations: 500
    seed: 1
    figure:
      title: BiCE's distance from the I-ECRB (paper 1, Fig. 8)
      show: mean
      baseline: i-ecrb
      caption: >-
        Against the shape of the grid errors: 1 is Laplace, 2 is Gaussian, and large values approach
        a uniform law. The gap does not depend on the noise, which is set low so as not to hide it.

  bernoulli-oracle:
    measurements: 20
    atoms: 40
    support: bernoulli
    amplitude_variance: 1
    convention: bernoulli-oracle
    sweep:
      amplitudes: [gaussian, sign]
      probability: [0.1, 0.3125, 0.6]
      snr_db: [-10, -5, 0, 5, 10, 15, 20]
    estimators: [lmmse, oracle]
    bounds: [global-ecrb, lmmse-error, lmmse-error-as-printed]
    seed: 1
    figure:
      title: Oracle LMMSE on Bernoulli supports (paper 2)
      caption: >-
        LMMSE lies below the ECRB, which binds unbiased estimators only, and meets it once
        (1 − P)²·SNR is large, for Gaussian and ±1 amplitudes alike. The printed expansion is
        negative at low SNR, where its line ends.

  calibration:
    measurements: 200
    atoms: 300
    sparsity: 10
    snr_db: 60
    mismatch: {model: unstructured, variance: 1e-4}
    sweep: {vectors: [10, 30, 100, 300, 500, 1000, 3000, 10000]}
    estimators: [omp, calibrated-omp]
    bounds: [calibration-floor, saturation]
    trials: 5
    seed: 1
    figure:
      title: Many vectors through one wrong dictionary
      caption: >-
        Calibration learns the dictionary from the data and passes below the floor for single
        vectors. What remains is each column's scale, which the data cannot reveal.

  directions:
    kernel: {name: line-array, samples: 16}
    sources: {positions: [-20.3, 10.2, 14.2], powers_db: [0, 0, -3]}
    snapshots: 50
    sweep: {snr_db: [-10, -5, 0, 10, 20, 30]}
    estimators:
      - refined-pursuit
      - root-music
      - esprit
      - {name: sparse-bayesian, oversampling: 8, trials: 30}
      - {name: omp, oversampling: 4}
    bounds: [stochastic-crb]
    trials: 100
    seed: 1
    figure:
      title: Three directions, two of them within a beam
      caption: >-
        Sixteen sensors, with two sources 4° apart. The refined pursuit and root-MUSIC reach the
        stochastic bound. The methods on a grid level off.

  sensor-errors:
    kernel: {name: line-array, samples: 16}
    sources: {positions: [-20.3, 10.2, 14.2], powers_db: [0, 0, -3]}
    snapshots: 50
    mismatch: {model: sensors, gain_std: 0.05, phase_std: 0.05, sample_std: 0.005}
    sweep: {snr_db: [0, 10, 20, 30, 40]}
    estimators:
      - refined-pursuit
      - {name: refined-pursuit, label: uncalibrated, options: {mismatch: none, noise: white}}
      - root-music
    bounds: [joint-crb, mismatched-error, joint-crb-no-mismatch]
    trials: 60
    seed: 1
    figure:
      title: Sensors with errors in gain, phase and place
      caption: >-
        A fit that ignores the errors levels off where the theory puts it. The refined pursuit
        learns them, and follows the hybrid bound.

  coupling:
    kernel: {name: line-array, samples: 12}
    sources: {positions: [-20, 10]}
    snapshots: 50
    mismatch: {model: coupling, options: {strength: 0.2}}
    sweep: {snr_db: [0, 10, 20, 30, 40]}
    estimators:
      - {name: refined-pursuit, trials: 15}
      - {name: refined-pursuit, label: Plain fit, options: {mismatch: none, noise: white}}
      - root-music
    bounds: [mismatched-error, joint-crb]
    trials: 40
    seed: 1
    figure:
      title: Sensors that pick up their neighbours
      caption: >-
        A fit that ignores the coupling levels off where the misspecified bound puts it. The refined
        pursuit learns the coupling, and passes below that floor.

  dft-offset:
    kernel: {name: tone, samples: 64, step: 0.015625, unit: bins}
    sources: {positions: [0]}
    snr_db: 40
    sweep: {sources.positions.0: [0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5]}
    estimators: [omp, bp, {name: omp, oversampling: 4}, bice-omp, refined-pursuit]
    bounds: [joint-crb]
    trials: 50
    seed: 1
    figure:
      title: A tone that leaves its DFT bin (Chi et al., 2011)
      show: nmse
      x_label: Offset from the bin (bins)
      caption: >-
        On the bin, one atom rebuilds the tone. Off it, that atom misses up to 60% of the energy,
        and a grid four times as fine has the same fault between its own points. Basis pursuit
        needs many bins. The refined pursuit stays at the bound.

  channel:
    kernel:
      name: product
      factors:
        - {name: delay, samples: 32, step: 120e3, range: [0, 2e-6], unit: s}
        - {name: line-array, samples: 8}
    sources:
      count: 4
      range: [[1e-7, 1.9e-6], [-60, 60]]
      separation: [4e-7, 25]
      profile: exponential
    sensing: subsample
    snr_db: 30
    sweep: {measurements: [32, 48, 64, 96, 128]}
    estimators:
      - omp
      - {name: omp, oversampling: 2}
      - {name: omp, oversampling: 4}
      - bice-omp-4x
      - refined-pursuit
    bounds: [joint-crb]
    trials: 50
    seed: 1
    figure:
      title: A channel in delay and angle, from pilots
      show: nmse
      x_label: Pilots
      caption: >-
        Four paths on 32 subcarriers and 8 antennas. A finer grid lowers OMP's floor, BiCE lowers it
        further, and the refined pursuit follows the bound.

  phase-transition:
    atoms: 128
    snr_db: 100
    sweep:
      measurements: [8, 16, 24, 32, 40, 48, 56, 64]
      sparsity: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24]
    skip_impossible: true
    estimators: [omp, cosamp]
    trials: 100
    realisations: 10
    seed: 1
    figure:
      title: Where greedy solvers find the support
      kind: heat-map
      x: measurements
      y: sparsity
      show: support-rate
      caption: >-
        The share of trials with the right support, among 128 Gaussian atoms. Points with more
        components than measurements are skipped.
