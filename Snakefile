import sys

from basis_mismatch.studies.config.reading import NAME
from basis_mismatch.workflow.session import Session

# A config given on the command line replaces the default one, and is not merged into it.
if not workflow.overwrite_configfiles:

    configfile: f"{workflow.basedir}/config/config.yaml"


session = Session(config, workflow.configfiles, workflow.is_main_process)
JOB = [sys.executable, "-P", "-m", "basis_mismatch.workflow.execute"]

# Snakemake applies this limit to the sum of the local jobs, and on a cluster to each submission.
if workflow.is_main_process and "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", session.plan.memory_limit)


report: "workflow/report/workflow.rst"


wildcard_constraints:
    name=NAME,
    hash="[0-9a-f]+",


onstart:
    session.start()


rule all:
    input:
        session.results(),


include: "workflow/rules/dictionary.smk"
include: "workflow/rules/mismatch.smk"
include: "workflow/rules/solve.smk"
include: "workflow/rules/correct.smk"
include: "workflow/rules/bounds.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/claims.smk"
include: "workflow/rules/measure.smk"
