rule bounds:
    """Compute a study's bounds for one block of trials."""
    input:
        unpack(session.inputs("bounds")),
    output:
        "results/.work/bounds/{hash}.npz",
    priority: session.priority("bounds")
    resources:
        mem_mb=session.memory("bounds"),
        runtime=session.minutes("bounds"),
    shell:
        "{JOB:q} bounds {input.spec:q}"
