rule comparison:
    """Draw a figure of the top-level section `figures`, from one or more studies."""
    input:
        spec=session.spec,
        summaries=session.published_before(rules.publish_aggregate.output.summary),
    output:
        png=temp("results/.work/comparison/{hash}/figure.png"),
        pdf=temp("results/.work/comparison/{hash}/figure.pdf"),
    log:
        "results/.work/comparison/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Drawing {params.subject}"
    shell:
        "printf '%s\\n' {input.summaries:q} | {params.execute:q} {input.spec:q}"
        " summaries=/dev/stdin png={output.png:q} pdf={output.pdf:q} > {log:q} 2>&1"
