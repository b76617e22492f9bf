# Downloads run where Snakemake does, so nodes need no internet.

ADDRESSES = {
    name: {"url": one.url, "checksum": one.checksum, "kept_as": getattr(one, "kept_as", "")}
    for name, one in DOWNLOADS.items()
}


rule download_archive:
    output:
        folder=directory("resources/downloads/{archive}"),
    log:
        "resources/downloads/logs/{archive}.log",
    wildcard_constraints:
        archive=one_of(DOWNLOADS),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    params:
        **launch("download_archive", archives=ADDRESSES),
    shell:
        LAUNCH
