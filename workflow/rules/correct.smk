rule correct:
    """Apply BiCE to the supports that one solver found."""
    input:
        unpack(session.inputs("correct")),
    output:
        "results/.work/correct/{hash}.npz",
    priority: session.priority("correct")
    resources:
        mem_mb=session.memory("correct"),
        runtime=session.minutes("correct"),
    shell:
        "{JOB:q} correct {input.spec:q}"
