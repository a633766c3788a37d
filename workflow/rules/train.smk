rule train:
    """Train a user's estimator for one point of the sweep, on trials of its own."""
    input:
        spec=session.spec,
        points=session.points,
        dictionary=session.made_by("dictionary"),
        mismatch=session.made_by("mismatch"),
    output:
        arrays="results/.work/train/{hash}.npz",
    log:
        "results/.work/train/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Training {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} points={input.points:q}"
        " dictionary={input.dictionary:q} mismatch={input.mismatch:q}"
        " out={output.arrays:q} > {log:q} 2>&1"
