rule aggregate:
    """Gather a study's trials into its tables."""
    input:
        spec=session.spec,
        solve=session.made_by("solve"),
        correct=session.made_by("correct"),
        bounds=session.made_by("bounds"),
    output:
        summary=temp("results/.work/aggregate/{hash}/summary.parquet"),
        csv=temp("results/.work/aggregate/{hash}/summary.csv"),
        trials=temp("results/.work/aggregate/{hash}/trials.parquet"),
        timings=temp("results/.work/aggregate/{hash}/timings.parquet"),
    log:
        "results/.work/aggregate/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Gathering the tables of {params.subject}"
    shell:
        "printf '%s\\n' {input.solve:q} {input.correct:q} {input.bounds:q} |"
        " {params.execute:q} {input.spec:q} blocks=/dev/stdin"
        " summary={output.summary:q} csv={output.csv:q} trials={output.trials:q}"
        " timings={output.timings:q} > {log:q} 2>&1"
