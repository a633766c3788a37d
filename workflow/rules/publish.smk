# These rules alone write results. Snakemake deletes the outputs of a job that fails on a cluster, so
# jobs write into results/.work/, and a local rule moves their files here once they are whole.
# A stamp holds the job's hash and the files' checksums. A file that differs from its checksum is
# set aside, and standard error tells the user so.

from basis_mismatch.workflow.rules.gallery import plain

PUBLISH = "{params.publish:q} {input.spec:q} --from {input.made:q} --to {output:q} > {log:q}"


rule publish_aggregate:
    """A study's tables."""
    input:
        spec=session.spec_of("aggregate"),
        made=session.to_publish("aggregate"),
    output:
        summary=update("results/{name}/summary.parquet"),
        csv=update("results/{name}/summary.csv"),
        trials=update("results/{name}/trials.parquet"),
        timings=update("results/{name}/timings.parquet"),
        estimates=update("results/{name}/estimates.npz"),
        stamp=update("results/{name}/.aggregate.stamp"),
    log:
        "results/.work/publish/aggregate-{name}.log",
    wildcard_constraints:
        name=session.any_name("aggregate"),
    priority: 1
    localrule: True
    params:
        publish=session.command("publish"),
    message:
        "Publishing the tables of study '{wildcards.name}'"
    shell:
        PUBLISH


rule publish_figures:
    """A study's figure, and its table for LaTeX."""
    input:
        spec=session.spec_of("figures"),
        made=session.to_publish("figures"),
    output:
        png=report(
            update("results/{name}/figure.png"),
            caption="../report/figure.rst",
            category="Studies",
            labels=session.labels("figures", "study"),
        ),
        pdf=update("results/{name}/figure.pdf"),
        tex=update("results/{name}/summary.tex"),
        stamp=update("results/{name}/.figures.stamp"),
    log:
        "results/.work/publish/figures-{name}.log",
    wildcard_constraints:
        name=session.any_name("figures"),
    priority: 1
    localrule: True
    params:
        publish=session.command("publish"),
        caption=lambda wildcards: plain(session.result("figures", wildcards).settings["caption"]),
    message:
        "Publishing the figure of study '{wildcards.name}'"
    shell:
        PUBLISH


rule publish_measure:
    """A record's components and report."""
    input:
        spec=session.spec_of("measure"),
        made=session.to_publish("measure"),
    output:
        csv=update("results/records/{name}/components.csv"),
        parquet=update("results/records/{name}/components.parquet"),
        html=report(
            update("results/records/{name}/report.html"),
            caption="../report/record.rst",
            category="Records",
            labels=session.labels("measure", "record"),
        ),
        stamp=update("results/records/{name}/.measure.stamp"),
    log:
        "results/.work/publish/measure-{name}.log",
    wildcard_constraints:
        name=session.any_name("measure"),
    priority: 1
    localrule: True
    params:
        publish=session.command("publish"),
    message:
        "Publishing the results of record '{wildcards.name}'"
    shell:
        PUBLISH


rule publish_claims:
    """The verdicts on the papers' claims."""
    input:
        spec=session.spec_of("claims"),
        made=session.to_publish("claims"),
    output:
        parquet=update("results/{name}.parquet"),
        md=update("results/{name}.md"),
        html=report(
            update("results/{name}.html"),
            caption="../report/claims.rst",
            category="Claims",
            labels=session.labels("claims", "table"),
        ),
        stamp=update("results/.{name}.stamp"),
    log:
        "results/.work/publish/claims-{name}.log",
    wildcard_constraints:
        name=session.any_name("claims"),
    priority: 1
    localrule: True
    params:
        publish=session.command("publish"),
    message:
        "Publishing the claims"
    shell:
        PUBLISH


rule publish_comparison:
    """A figure of the top-level section `figures`."""
    input:
        spec=session.spec_of("comparison"),
        made=session.to_publish("comparison"),
    output:
        png=update("results/figures/{name}.png"),
        pdf=update("results/figures/{name}.pdf"),
        stamp=update("results/figures/.{name}.comparison.stamp"),
    log:
        "results/.work/publish/comparison-{name}.log",
    wildcard_constraints:
        name=session.any_name("comparison"),
    priority: 1
    localrule: True
    params:
        publish=session.command("publish"),
    message:
        "Publishing figure '{wildcards.name}'"
    shell:
        PUBLISH


rule publish_ranking:
    """The ranks of the estimators."""
    input:
        spec=session.spec_of("ranking"),
        made=session.to_publish("ranking"),
    output:
        md=update("results/{name}.md"),
        html=update("results/{name}.html"),
        stamp=update("results/.{name}.stamp"),
    log:
        "results/.work/publish/ranking-{name}.log",
    wildcard_constraints:
        name=session.any_name("ranking"),
    priority: 1
    localrule: True
    params:
        publish=session.command("publish"),
    message:
        "Publishing the ranking"
    shell:
        PUBLISH
