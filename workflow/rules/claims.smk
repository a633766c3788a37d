rule claims:
    """Check each claim of the two papers against simulation."""
    input:
        unpack(session.inputs("claims")),
    output:
        parquet=update("results/claims.parquet"),
        md=update("results/claims.md"),
        html=report(
            update("results/claims.html"),
            caption="../report/claims.rst",
            category="Claims",
            labels={"table": "claims"},
        ),
        stamp="results/.claims.stamp",
    priority: session.priority("claims")
    resources:
        mem_mb=session.memory("claims"),
        runtime=session.minutes("claims"),
    shell:
        "{JOB:q} claims {input.spec:q}"
