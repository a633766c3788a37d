rule bounds:
    """Compute a study's bounds for one block of trials."""
    input:
        spec=session.spec,
        points=session.points,
        dictionary=session.made_by("dictionary"),
        mismatch=session.made_by("mismatch"),
    output:
        scores="results/.work/bounds/{hash}.npz",
    log:
        "results/.work/bounds/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Computing the bounds of {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} points={input.points:q}"
        " dictionary={input.dictionary:q} mismatch={input.mismatch:q}"
        " out={output.scores:q} > {log:q} 2>&1"
