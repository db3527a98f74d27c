// nextflow run annotate.nf --proteomes 'proteomes/*.faa'
params.proteomes = 'proteomes/*.faa'

process ANNOTATE {
    cpus 2
    memory { 600.MB * (task.cpus + 1) }
    publishDir 'annotations', mode: 'copy'

    input:
    tuple val(name), path(proteome, stageAs: 'input')

    output:
    path "${name}.gff3.gz"
    path "${name}.summary.json"

    script:
    """
    annotator annotate input -o ${name}.gff3.gz --summary ${name}.summary.json -j ${task.cpus}
    """
}

workflow {
    // The name goes into a shell command, so only plain characters are kept.
    ANNOTATE(channel.fromPath(params.proteomes).map { path -> tuple(path.baseName.replaceAll(/[^\w.]/, '_'), path) })
}
