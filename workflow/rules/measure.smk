rule measure:
    """Recover the components of one measurement file."""
    input:
        unpack(session.inputs("measure")),
    output:
        csv=update("results/records/{name}/components.csv"),
        parquet=update("results/records/{name}/components.parquet"),
        html=report(
            update("results/records/{name}/report.html"),
            caption="../report/record.rst",
            category="Records",
            labels={"record": "{name}"},
        ),
        stamp="results/records/{name}/.measure.stamp",
    priority: session.priority("measure")
    resources:
        mem_mb=session.memory("measure"),
        runtime=session.minutes("measure"),
    shell:
        "{JOB:q} measure {input.spec:q}"
