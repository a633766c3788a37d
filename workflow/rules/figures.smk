from pathlib import Path

from basis_mismatch.workflow.rules.gallery import gallery, plain


rule figures:
    """Draw a study's summary."""
    input:
        unpack(session.inputs("figures")),
    output:
        png=report(
            update("results/{name}/figure.png"),
            caption="../report/figure.rst",
            category="Studies",
            labels={"study": "{name}"},
        ),
        pdf=update("results/{name}/figure.pdf"),
        stamp="results/{name}/.figures.stamp",
    priority: session.priority("figures")
    resources:
        mem_mb=session.memory("figures"),
        runtime=session.minutes("figures"),
    params:
        caption=lambda wildcards: plain(session.job("figures", wildcards).spec.settings["caption"]),
    shell:
        "{JOB:q} figures {input.spec:q}"


rule gallery:
    """Copy the figures and the claims table into the documentation."""
    input:
        figures=expand(rules.figures.output.png, name=session.names("figures")),
        claims="results/claims.md",
    localrule: True
    run:
        specs = {name: session.job("figures", [name]).spec for name in session.names("figures")}
        gallery(specs, Path(input.claims), Path("docs"))
