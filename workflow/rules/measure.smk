rule measure:
    """Recover the components of one measurement file."""
    input:
        spec=session.spec,
    output:
        csv=temp("results/.work/measure/{hash}/components.csv"),
        parquet=temp("results/.work/measure/{hash}/components.parquet"),
        html=temp("results/.work/measure/{hash}/report.html"),
    log:
        "results/.work/measure/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
        folder=subpath(output.csv, parent=True),
    message:
        "Recovering the components of {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} folder={params.folder:q} > {log:q} 2>&1"
