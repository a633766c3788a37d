# yaml-language-server: $schema=schema.json
#
# Standard problems. Each follows the kind of experiment in the paper that it names, at sizes that
# run on a laptop. The page is results/ranking.html.

ranking: true

# Your own method joins every problem here, as in [mine.py:estimate] or [theirs.m].
estimators: []

studies:
  tones:
    kernel: {name: tone, samples: 32}
    sources: {count: 5, separation: 0.0625}
    tell_count: false
    sweep: {snr_db: [-2, 10, 30]}
    estimators: &uncounted
      - refined-pursuit
      - root-music
      - esprit
      - nomp
      - {name: omp, oversampling: 8}
      - sparse-bayesian
      - atomic-norm
      - continuous-bp
      - sparse-tls
    bounds: [joint-crb]
    trials: 100
    figure: {show: [ospa, count-rate, rmse], caption: "Tones two bins apart or more (Hansen, Fleury and Rao, 2018)."}

  close-tones:
    kernel: {name: tone, samples: 32, step: 0.03125, unit: bins}
    sources: {positions: [3.3], gap: 1}
    snr_db: 20
    sweep: {sources.gap: [0.3, 0.6, 1]}
    estimators:
      - refined-pursuit
      - root-music
      - esprit
      - nomp
      - {name: omp, oversampling: 8}
      - sparse-bayesian
      - atomic-norm
      - continuous-bp
      - sparse-tls
      - ogsbi
      - l1-svd
    bounds: [joint-crb]
    trials: 100
    figure: {show: [ospa, resolution-rate, rmse], caption: "Two tones within a bin (Tang, Bhaskar and Recht, 2015)."}

  missing-samples:
    kernel: {name: tone, samples: 48}
    sources: {count: 4, separation: 0.04}
    sensing: subsample
    snr_db: 20
    sweep: {measurements: [14, 24]}
    estimators: [refined-pursuit, nomp, {name: omp, oversampling: 8}, sparse-bayesian, atomic-norm, continuous-bp, sparse-tls, ogsbi, l1-svd]
    bounds: [joint-crb]
    trials: 100
    figure: {show: [ospa, rmse], caption: "Tones from some of 48 samples (Tang et al., 2013)."}

  crowd:
    kernel: {name: tone, samples: 64}
    sources: {count: 12, separation: 0.008}
    tell_count: false
    sweep: {snr_db: [5, 20]}
    estimators: *uncounted
    bounds: [joint-crb]
    trials: 100
    figure: {show: [ospa, count-rate, rmse], caption: "Many tones, down to half a bin apart (Mamandipoor et al., 2016)."}

  few-snapshots: &array
    kernel: {name: line-array, samples: 10}
    sources: {positions: [-3.2, 2.4, 40.7], powers_db: [0, 0, -6]}
    snr_db: 10
    sweep: {snapshots: [3, 30]}
    estimators: [refined-pursuit, root-music, esprit, nomp, {name: omp, oversampling: 8}, sparse-bayesian, atomic-norm, ogsbi, l1-svd]
    bounds: [stochastic-crb]
    trials: 100
    figure: {show: [ospa, rmse], caption: "Two close sources and a weak one (Gerstoft et al., 2016)."}

  coherent:
    <<: *array
    sources: {positions: [-10.3, 5.6], correlation: 1}
    snr_db:
    snapshots: 50
    sweep: {snr_db: [-5, 15]}
    estimators:
      - refined-pursuit
      - {name: root-music, options: {window: 7, forward_backward: true}}
      - {name: esprit, options: {window: 7, forward_backward: true}}
      - nomp
      - {name: omp, oversampling: 8}
      - sparse-bayesian
      - atomic-norm
      - ogsbi
      - l1-svd
    bounds: [joint-crb]
    figure: {show: [ospa, rmse], caption: "Coherent sources, with smoothing for subspace methods (Malioutov et al., 2005)."}

  nested-array:
    kernel: {name: line-array, samples: [0, 0.5, 1, 1.5, 3.5, 5.5]}
    sources: {positions: [-60, -42, -25, -8, 9, 26, 43, 60]}
    snr_db: 0
    sweep: {snapshots: [50, 500]}
    estimators: [{name: refined-pursuit, options: {uncorrelated: true}}, coarray-music]
    bounds: [stochastic-crb-uncorrelated]
    trials: 100
    figure: {show: [ospa, rmse], caption: "Eight sources on six sensors (Pal and Vaidyanathan, 2010)."}

  coupling:
    <<: *array
    sources: {positions: [-20.4, 10.3]}
    mismatch: {model: coupling, options: {strength: 0.2}}
    snr_db:
    snapshots: 50
    sweep: {snr_db: [0, 20]}
    estimators: &wrong-kernel
      - refined-pursuit
      - root-music
      - esprit
      - nomp
      - {name: omp, oversampling: 8}
      - sparse-bayesian
      - atomic-norm
      - ogsbi
      - l1-svd
    bounds: [mismatched-error]
    figure: {show: [ospa, rmse], caption: "Sensors that pick up their neighbours (Liu and Vaidyanathan, 2016)."}

  near-field:
    <<: *array
    sources: {positions: [-20.4, 10.3]}
    mismatch: {model: near-field, options: {distance: 10}}
    snapshots: 50
    sweep: {mismatch.options.distance: [8, 40]}
    estimators: *wrong-kernel
    bounds: [mismatched-error]
    figure: {show: [ospa, rmse], caption: "Spherical waves, taken for plane ones (Huang and Barkat, 1991)."}

  pulses:
    kernel: {name: sinc, samples: 60}
    sources: {count: 3, range: [5, 55], separation: 3}
    sensing: gaussian
    measurements: 40
    sweep: {snr_db: [10, 40]}
    estimators: [refined-pursuit, nomp, {name: omp, oversampling: 8}, bice-omp-8x, sparse-bayesian, continuous-bp, sparse-tls, ogsbi, l1-svd]
    bounds: [joint-crb]
    trials: 100
    figure: {show: [ospa, rmse], caption: "Pulses through a random matrix (Bernhardt et al., 2016)."}
