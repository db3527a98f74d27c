#!/usr/bin/env bash
# One allocation of several nodes, with a worker on each core:
#   sbatch allocation.sbatch OUTPUT INPUT... [FLAG...]
# If the time runs out, submit it again, and it goes on where it stopped.
#SBATCH --job-name=annotator
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --mem-per-cpu=1G
#SBATCH --time=02:00:00
set -euo pipefail
output=$1
shift

# The scheduler's address and keys, where all nodes and no other user can read them.
shared=$(mktemp -d "$PWD/.annotator-XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$shared"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=annotator -days 30 \
  -keyout "$shared/key.pem" -out "$shared/cert.pem" 2>/dev/null
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_DISTRIBUTED__COMM__TLS__CA_FILE=$shared/cert.pem
for role in SCHEDULER WORKER CLIENT; do
  export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$shared/cert.pem" "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$shared/key.pem"
done
export DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES='[]' DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'
export DASK_LOGGING__DISTRIBUTED=error
# The scheduler would keep each worker's last 1,000 shards, and take the models from a worker that waits.
export DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH=0 DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START=False

both=(--interface "${INTERFACE:-ib0}" --protocol tls --scheduler-file "$shared/scheduler.json"
  --no-dashboard --dashboard-address 127.0.0.1:0)
dask scheduler "${both[@]}" --port 0 &
srun dask worker "${both[@]}" --nthreads 1 --memory-limit 0 --death-timeout 60 &
annotator annotate "$@" -o "$output" --scheduler "$shared/scheduler.json" --resume
