# snakemake --profile profiles/slurm        See docs/cluster.md.
executor: slurm
jobs: 100
latency-wait: 60

# The rules derive memory and run time from the problem's size, and double both at each attempt.
retries: 2

# sacct on a cluster with accounting, and otherwise squeue. Snakemake evaluates what follows `?`.
__use_yte__: true
__definitions__:
  - from basis_mismatch.workflow.slurm import status_command
slurm-status-command: ?status_command()

# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
