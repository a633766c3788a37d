# Snakemake applies this profile to every run, unless the working folder has a profiles/default of
# its own. `basis-mismatch run` then applies both.
scheduler: greedy
keep-going: true
# Together these let a killed run resume with the command that started it. The workflow takes a
# lock of its own, which ends with its process.
rerun-incomplete: true
nolock: true
