rule mismatch:
    """Draw the errors in the dictionaries of one block of trials."""
    input:
        unpack(session.inputs("mismatch")),
    output:
        "results/.work/mismatch/{hash}.npz",
    priority: session.priority("mismatch")
    resources:
        mem_mb=session.memory("mismatch"),
        runtime=session.minutes("mismatch"),
    shell:
        "{JOB:q} mismatch {input.spec:q}"
