rule mismatch:
    """Draw the errors in the dictionaries, or the true atoms, of one block of trials."""
    input:
        spec=session.spec,
    output:
        errors="results/.work/mismatch/{hash}.npz",
    log:
        "results/.work/mismatch/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Drawing errors for {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} out={output.errors:q} > {log:q} 2>&1"
