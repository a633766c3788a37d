rule dictionary:
    """Draw the sensing matrices of one block of trials, and read the user's arrays."""
    input:
        spec=session.spec,
    output:
        matrices="results/.work/dictionary/{hash}.npz",
    log:
        "results/.work/dictionary/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Drawing matrices for {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} out={output.matrices:q} > {log:q} 2>&1"
