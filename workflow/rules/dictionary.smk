rule dictionary:
    """Draw the sensing matrices of one block of trials."""
    input:
        unpack(session.inputs("dictionary")),
    output:
        "results/.work/dictionary/{hash}.npz",
    priority: session.priority("dictionary")
    resources:
        mem_mb=session.memory("dictionary"),
        runtime=session.minutes("dictionary"),
    shell:
        "{JOB:q} dictionary {input.spec:q}"
