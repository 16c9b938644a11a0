# A nightly vkassay job for GitLab CI. Copy it to .gitlab-ci.yml or include it, edit the variables and the three
# matrices, and add a pipeline schedule. docs/nightly.md explains it. Record each device's baseline first: until then,
# every skip is unexpected.

.vkassay:
  image: rust:1-bookworm # Its glibc must be no newer than the GPU machines'.
  variables:
    VKASSAY_SOURCE: vkassay # Where this repository has vkassay's source, for example as a submodule.
    SHARDS: "4" # The length of SHARD below.
  rules:
    - if: &nightly $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

vkassay-build:
  extends: .vkassay
  stage: build
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - cargo install --locked --path "$VKASSAY_SOURCE" --root .
  artifacts:
    paths: [bin/vkassay]

# It needs no GPU, and no privileged container.
vkassay-gpu-compilers:
  extends: .vkassay
  timeout: 90m
  stage: test
  needs: [vkassay-build]
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - VKASSAY=bin/vkassay "$VKASSAY_SOURCE/scripts/gpu-compilers" --out gpu-compilers
    - |
      status=0
      for profile in radv nvk turnip honeykrisp; do
        "$VKASSAY_SOURCE/target/gpu-compilers/vkassay" fuzz --profile "$profile" --time 5m --seed "$CI_PIPELINE_ID" \
          --out "gpu-compilers/fuzz-$profile" || status=$?
      done
      exit "$status"
  artifacts:
    when: always
    paths: [gpu-compilers]

# For runners with the shell executor, which see the machine's driver and keep $HOME.
vkassay-test:
  extends: .vkassay
  stage: test
  needs: [vkassay-build]
  parallel:
    matrix:
      # The tag of the machines that have the device, and a regex for the driver that they must load.
      - { DEVICE: radv, DRIVER: 'radv.*Mesa 26\.', SHARD: &shards ["1", "2", "3", "4"] }
      - { DEVICE: nvidia, DRIVER: 'NVIDIA.* 580\.', SHARD: *shards }
  tags: [$DEVICE]
  timeout: 2h
  retry: 2
  script:
    - |
      # Outside the workspace, so that a retry on this machine resumes. Kept for a week.
      kept=$HOME/.local/state/vkassay-nightly
      out=$kept/$CI_PIPELINE_ID/$DEVICE/$SHARD
      mkdir -p "$out" "shards/$DEVICE"
      find "$kept" -mindepth 1 -maxdepth 1 -mtime +7 -exec rm -r {} +
      status=0
      bin/vkassay run --profile nightly --expect-driver "$DRIVER" --shard "$SHARD/$SHARDS" --resume --out "$out" || status=$?
      cp -r "$out" "shards/$DEVICE/"
      # Unexpected results (1) fail vkassay-report. This job fails only if a retry could help.
      test "$status" -le 1
  artifacts:
    when: always
    paths: [shards]

vkassay-fuzz:
  extends: .vkassay
  stage: test
  needs: [vkassay-build, vkassay-test] # A GPU reset here must not break a shard.
  rules:
    - if: *nightly
      when: always # Also if a shard has failed.
  parallel:
    matrix:
      - { DEVICE: radv, DRIVER: 'radv.*Mesa 26\.' }
      - { DEVICE: nvidia, DRIVER: 'NVIDIA.* 580\.' }
  tags: [$DEVICE]
  timeout: 2h
  script:
    - |
      out=$HOME/.local/state/vkassay-nightly/$CI_PIPELINE_ID/$DEVICE/fuzz
      status=0
      bin/vkassay fuzz --profile nightly --expect-driver "$DRIVER" --time 1h --seed "$CI_PIPELINE_ID" --resume --out "$out" || status=$?
      cp -r "$out" found
      exit "$status"
  artifacts:
    when: always
    paths: [found]

vkassay-report:
  extends: .vkassay
  stage: test
  needs: [vkassay-build, vkassay-test]
  rules:
    - if: *nightly
      when: always # Report on the other devices even if one machine is down.
  parallel:
    matrix:
      - DEVICE: [radv, nvidia] # List every DEVICE above. Otherwise its results are never checked.
  cache:
    key: vkassay-nights-$DEVICE
    paths: [nights]
    when: always
  script:
    - |
      status=0
      bin/vkassay merge "shards/$DEVICE"/* --out results || status=$?
      test "$status" -le 1 || exit "$status"
      cat results/summary.md

      # The cache keeps two nights, so that a retry of this job does not compare tonight with itself.
      mkdir -p nights
      last=$(find nights -mindepth 1 -maxdepth 1 ! -name "$CI_PIPELINE_ID" | sort --version-sort | tail -n 1)
      if [ -n "$last" ]; then
        # Only the baseline can fail the job, because `compare` counts even a known flake as a regression.
        bin/vkassay compare "$last" results || echo "Warning: $DEVICE does not match pipeline ${last#nights/}."
      else
        echo "No earlier results of $DEVICE to compare with."
      fi
      find nights -mindepth 1 -maxdepth 1 ! -path "$last" -exec rm -r {} +
      cp -r results "nights/$CI_PIPELINE_ID"
      exit "$status"
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml
