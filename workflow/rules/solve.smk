rule solve:
    """Run one estimator on one block of trials, at every point of the sweep."""
    input:
        unpack(session.inputs("solve")),
    output:
        "results/.work/solve/{hash}.npz",
    priority: session.priority("solve")
    resources:
        mem_mb=session.memory("solve"),
        runtime=session.minutes("solve"),
    shell:
        "{JOB:q} solve {input.spec:q}"
