#!/bin/bash
#SBATCH --job-name=tpk-sweep
#SBATCH --array=1-4
#SBATCH --output=tpk-sweep-%A-%a.log
#
# Spreads a sweep over a Slurm job array. Each task runs one shard, and the last to finish joins the
# shards into RESULT.csv. The arguments after RESULT.csv go to tpk-sim:
#
#   sbatch --array=1-16 --cpus-per-task=8 sweep.sbatch result.csv app.tpk \
#       --sweep=gpgpu_l1_latency={20,30,40} --sweep=gpgpu_scheduler={lrr,gto}
#
# The array's indices must be consecutive. Convert the trace to .tpk first, or each task will.
set -u
result=${1:?usage: sbatch sweep.sbatch RESULT.csv TRACE --sweep OPTION=VALUE...}
shift
if [ -e "$result" ]; then
    echo "$result exists already" >&2
    exit 1
fi

count=$SLURM_ARRAY_TASK_COUNT
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
folder=$result.shards-$SLURM_ARRAY_JOB_ID
mkdir -p "$folder" || exit

# Padded numbers keep the shards in order. -f lets Slurm run a task again.
name=$folder/$(printf %07d "$shard")
"${TPK_SIM:-tpk-sim}" "$@" -j "${SLURM_CPUS_PER_TASK:-1}" --shard "$shard/$count" \
    -f --stats "csv://$name.running"
status=$?

# Failed points (status 1) have their rows. An interrupted shard must not be joined.
[ "$status" -le 1 ] && [ -e "$name.running" ] || exit $status
mv "$name.running" "$name.csv" || exit

# If two tasks finish together, only one can make the folder "joining".
shopt -s nullglob
shards=("$folder"/*.csv)
if [ "${#shards[@]}" -eq "$count" ] && mkdir "$folder/joining" 2>/dev/null; then
    awk 'NR == 1 || FNR > 1' "${shards[@]}" >"$folder/joining/all" &&
        mv "$folder/joining/all" "$result" && rm -r "$folder" || exit
fi
exit $status
