rule claims:
    """Check each claim of the two papers against simulation."""
    input:
        spec=session.spec,
    output:
        parquet=temp("results/.work/claims/{hash}/claims.parquet"),
        md=temp("results/.work/claims/{hash}/claims.md"),
        html=temp("results/.work/claims/{hash}/claims.html"),
    log:
        "results/.work/claims/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Checking the {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q}"
        " parquet={output.parquet:q} md={output.md:q} html={output.html:q} > {log:q} 2>&1"
