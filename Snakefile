from basis_mismatch.workflow.session import Session

# A config given on the command line replaces the default one, and is not merged into it.
if not workflow.overwrite_configfiles:

    configfile: f"{workflow.current_basedir}/config/config.yaml"


# This turns the config into jobs. Each is named by a hash of its settings, code and inputs, and has
# a spec in results/.work/plan/ that holds them. docs/workflow.md says more.
session = Session(workflow, config, rules)


report: "workflow/report/workflow.rst"


onstart:
    session.start()


onsuccess:
    session.finish()


wildcard_constraints:
    hash="[0-9a-f]+",


rule all:
    input:
        session.results,


include: "workflow/rules/publish.smk"
include: "workflow/rules/dictionary.smk"
include: "workflow/rules/mismatch.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/solve.smk"
include: "workflow/rules/correct.smk"
include: "workflow/rules/bounds.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/comparison.smk"
include: "workflow/rules/ranking.smk"
include: "workflow/rules/claims.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/gallery.smk"
