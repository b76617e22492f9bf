# Fill in your cluster, and run: explainee run --profile slurm
# Only the rules that run a network are submitted. All else, and every download, stays here.

set-resources:
  explain_images: &cluster
    slurm_partition: gpu
    # slurm_account: my-account # set it if your cluster has accounts: guessing can fail
    # gpu_model: a100
    gpu: 1 # without GPUs, remove this line and set `device: cpu` in the study
  choose_precision: *cluster
  classify_images: *cluster
  audit_maps: *cluster
  train_model: *cluster
  make_section: *cluster
  train_encoder: *cluster
  probe_attention: *cluster

set-threads:
  explain_images: 2
  classify_images: 2
  audit_maps: 2

executor: slurm
jobs: 100 # queued or running at once
local-cores: 2
retries: 2 # each with twice the memory and time
latency-wait: 60
slurm-status-command: squeue # works with and without accounting
