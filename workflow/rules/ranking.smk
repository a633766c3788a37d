rule ranking:
    """Rank the estimators of each study by their paired differences."""
    input:
        spec=session.spec,
        summaries=session.published_before(rules.publish_aggregate.output.summary),
    output:
        md=temp("results/.work/ranking/{hash}/ranking.md"),
        html=temp("results/.work/ranking/{hash}/ranking.html"),
    log:
        "results/.work/ranking/{hash}.log",
    priority: session.priority
    resources:
        mem_mb=session.memory,
        runtime=session.minutes,
    params:
        subject=session.subject,
        execute=session.command("execute"),
    message:
        "Writing the {params.subject}"
    shell:
        "printf '%s\\n' {input.summaries:q} | {params.execute:q} {input.spec:q}"
        " summaries=/dev/stdin md={output.md:q} html={output.html:q} > {log:q} 2>&1"
