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
    // Proteomes often have one file name in many folders, so a result is named after both, and a hash of the whole path.
    // The name goes into a shell command, so only plain characters are kept.
    proteomes = channel.fromPath(params.proteomes, checkIfExists: true).map { path ->
        def name = "${path.parent.name}_${path.baseName}_${path.toString().md5().take(8)}"
        tuple(name.replaceAll(/[^\w.]/, '_'), path)
    }
    ANNOTATE(proteomes)
}
