# snakemake --profile profiles/slurm        See docs/cluster.md.
executor: slurm
jobs: 100
latency-wait: 60

# The rules derive memory and run time from the problem's size, and double both at each attempt.
retries: 2

# A chain of short jobs is one submission.
groups:
  dictionary: draw
  mismatch: draw
  solve: estimate
  correct: estimate
  aggregate: summarise
  figures: summarise
group-components:
  draw: 2

# squeue works with or without an accounting database.
slurm-status-command: squeue

# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
