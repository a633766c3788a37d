# Snakemake applies this profile to every run.
scheduler: greedy
# Together these let a killed run resume with the command that started it. The workflow takes a
# lock of its own, which ends with its process.
rerun-incomplete: true
nolock: true
