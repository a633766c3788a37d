rule aggregate:
    """Gather a study's trials into its tables."""
    input:
        unpack(session.inputs("aggregate")),
    output:
        summary=update("results/{name}/summary.parquet"),
        csv=update("results/{name}/summary.csv"),
        trials=update("results/{name}/trials.parquet"),
        stamp="results/{name}/.aggregate.stamp",
    priority: session.priority("aggregate")
    resources:
        mem_mb=session.memory("aggregate"),
        runtime=session.minutes("aggregate"),
    shell:
        "{JOB:q} aggregate {input.spec:q}"
