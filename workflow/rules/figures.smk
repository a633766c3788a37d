rule figures:
    """Draw a study's summary."""
    input:
        spec=session.spec,
        summary=session.published(rules.publish_aggregate.output.summary),
    output:
        png=temp("results/.work/figures/{hash}/figure.png"),
        pdf=temp("results/.work/figures/{hash}/figure.pdf"),
        tex=temp("results/.work/figures/{hash}/summary.tex"),
    log:
        "results/.work/figures/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Drawing the figure of {params.subject}"
    shell:
        "{params.execute:q} {input.spec:q} summary={input.summary:q}"
        " png={output.png:q} pdf={output.pdf:q} tex={output.tex:q} > {log:q} 2>&1"
