rule correct:
    """Apply BiCE to the supports that one solver found."""
    input:
        spec=session.spec,
        points=session.points,
        dictionary=session.made_by("dictionary"),
        mismatch=session.made_by("mismatch"),
        solve=session.made_by("solve"),
    output:
        estimates="results/.work/correct/{hash}.npz",
    log:
        "results/.work/correct/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Correcting {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} points={input.points:q}"
        " dictionary={input.dictionary:q} mismatch={input.mismatch:q} solve={input.solve:q}"
        " out={output.estimates:q} > {log:q} 2>&1"
