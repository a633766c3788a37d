rule solve:
    """Run one estimator on one block of trials, at every point of the sweep."""
    input:
        spec=session.spec,  # from the plan: the estimator and the block
        points=session.points,  # from the plan: the settings and options at each point of the sweep
        dictionary=session.made_by("dictionary"),
        mismatch=session.made_by("mismatch"),
        train=session.made_by("train"),
    output:
        estimates="results/.work/solve/{hash}.npz",
    log:
        "results/.work/solve/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Solving {params.subject}"
    shell:
        "printf '%s\\n' {input.train:q} |"
        " {params.execute:q} {input.spec:q} points={input.points:q}"
        " dictionary={input.dictionary:q} mismatch={input.mismatch:q} train=/dev/stdin"
        " out={output.estimates:q} > {log:q} 2>&1"
