#!/usr/bin/env bash
# A Slurm job array, which needs no network between nodes, and a job that merges its parts:
#   PARTS=100 bash array.sh OUTPUT INPUT... [FLAG...]
# If some tasks fail or run out of time, run it again. Finished parts and shards are kept.
set -euo pipefail
export OUTPUT=$1 PARTS=${PARTS:-100}
shift
mkdir -p "$OUTPUT.parts"

array=$(sbatch --parsable --job-name=annotator --array="1-$PARTS" --cpus-per-task=1 --mem=2G --time=02:00:00 /dev/stdin "$@" <<'JOB'
#!/usr/bin/env bash
part=$OUTPUT.parts/$SLURM_ARRAY_TASK_ID.part
[ -e "$part" ] || exec annotator annotate "$@" --shard "$SLURM_ARRAY_TASK_ID/$PARTS" -o "$part" --resume
JOB
)
sbatch --job-name=annotator-merge --dependency="afterany:${array%%;*}" --mem=2G --time=02:00:00 <<'JOB'
#!/usr/bin/env bash
annotator merge "$OUTPUT.parts"/*.part -o "$OUTPUT" && rm -r "$OUTPUT.parts"
JOB
