from pathlib import Path

from basis_mismatch.workflow.rules.gallery import gallery


rule gallery:
    """Copy the figures and the claims table into the documentation."""
    input:
        figures=lambda _: expand(rules.publish_figures.output.png, name=session.names("figures")),
        claims="results/claims.md",
    localrule: True
    message:
        "Writing docs/gallery.md and docs/claims.md"
    run:
        settings = {
            n: session.plan.results["figures", n].settings for n in session.names("figures")
        }
        gallery(input.figures, settings, Path(input.claims), Path("docs"))
