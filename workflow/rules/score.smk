rule score:
    """Compare the stored estimates of one block of trials with the truth."""
    input:
        spec=session.spec,
        points=session.points,
        dictionary=session.made_by("dictionary"),
        mismatch=session.made_by("mismatch"),
        estimates=session.made_by("solve", "correct"),
    output:
        scores="results/.work/score/{hash}.npz",
    log:
        "results/.work/score/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Scoring {params.subject}"
    shell:
        "printf '%s\\n' {input.estimates:q} |"
        " {params.execute:q} {input.spec:q} points={input.points:q}"
        " dictionary={input.dictionary:q} mismatch={input.mismatch:q} estimates=/dev/stdin"
        " out={output.scores:q} > {log:q} 2>&1"
