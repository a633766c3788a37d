rule aggregate:
    """Gather a study's trials into its tables, and its estimates into one archive."""
    input:
        spec=session.spec,
        points=session.points,
        blocks=session.made_by("dictionary", "mismatch", "solve", "correct", "score", "bounds"),
    output:
        summary=temp("results/.work/aggregate/{hash}/summary.parquet"),
        csv=temp("results/.work/aggregate/{hash}/summary.csv"),
        trials=temp("results/.work/aggregate/{hash}/trials.parquet"),
        timings=temp("results/.work/aggregate/{hash}/timings.parquet"),
        estimates=temp("results/.work/aggregate/{hash}/estimates.npz"),
    log:
        "results/.work/aggregate/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
        folder=subpath(output.csv, parent=True),
    message:
        "Gathering the tables of {params.subject}"
    shell:
        "printf '%s\\n' {input.blocks:q} |"
        " {params.execute:q} {input.spec:q} points={input.points:q} blocks=/dev/stdin"
        " folder={params.folder:q} > {log:q} 2>&1"
