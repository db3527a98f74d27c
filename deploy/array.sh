#!/usr/bin/env bash
# A Slurm job array, which needs no network between nodes, and a job that merges its parts:
#   PARTS=100 MERGE_FLAGS='--strict --summary run.json' bash array.sh OUTPUT INPUT... [FLAG...]
# If some tasks fail or run out of time, run it again. Finished shards are kept.
# After changing the input or the flags, remove OUTPUT.parts first.
set -euo pipefail
export OUTPUT=$1 PARTS=${PARTS:-100} MERGE_FLAGS=${MERGE_FLAGS:-}
shift
mkdir -p "$OUTPUT.parts"

array=$(sbatch --parsable --job-name=annotator --array="1-$PARTS" --cpus-per-task=1 --mem=2G --time=02:00:00 /dev/stdin "$@" <<'JOB'
#!/usr/bin/env bash
exec annotator annotate "$@" --shard "$SLURM_ARRAY_TASK_ID/$PARTS" -o "$OUTPUT.parts/$SLURM_ARRAY_TASK_ID.part" --resume
JOB
)
sbatch --job-name=annotator-merge --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes --mem=2G --time=02:00:00 <<'JOB'
#!/usr/bin/env bash
annotator merge "$OUTPUT.parts"/*.part -o "$OUTPUT" $MERGE_FLAGS && rm -r "$OUTPUT.parts"
JOB
