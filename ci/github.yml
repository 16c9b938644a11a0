# A nightly vkassay job for GitHub Actions. Copy it to .github/workflows/, and edit `env`, the devices and the shards.
# docs/nightly.md explains it. Record each device's baseline first: until then, every skip is unexpected.
name: vkassay nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read
  actions: read # To download last night's results.

concurrency: vkassay-nightly

env:
  VKASSAY_SOURCE: vkassay # Where this repository has vkassay's source, for example as a submodule.
  SHARDS: 4 # The length of `shard` below.

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04 # Its glibc must be no newer than the GPU machines'.
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - run: cargo install --locked --path "$VKASSAY_SOURCE" --root .
      - uses: actions/upload-artifact@v6
        with:
          name: vkassay
          path: bin/vkassay
          overwrite: true

  gpu-compilers:
    needs: build
    runs-on: ubuntu-24.04 # It needs no GPU.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - uses: actions/download-artifact@v7
        with:
          name: vkassay
          path: bin
      - name: Compile the suite for every GPU generation
        run: |
          chmod +x bin/vkassay
          VKASSAY=bin/vkassay "$VKASSAY_SOURCE/scripts/gpu-compilers" --out gpu-compilers
      - name: Fuzz each compiler
        run: |
          status=0
          for profile in radv nvk turnip honeykrisp; do
            "$VKASSAY_SOURCE/target/gpu-compilers/vkassay" fuzz --profile "$profile" --time 5m --seed "$GITHUB_RUN_ID" \
              --out "gpu-compilers/fuzz-$profile" || status=$?
          done
          exit "$status"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: gpu-compilers
          path: gpu-compilers
          overwrite: true

  test:
    name: test ${{ matrix.device.label }} ${{ matrix.shard }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        # The label of the machines that have the device, and a regex for the driver that they must load.
        device: &devices
          - { label: radv, driver: 'radv.*Mesa 26\.' }
          - { label: nvidia, driver: 'NVIDIA.* 580\.' }
        shard: [1, 2, 3, 4]
    runs-on: [self-hosted, linux, "${{ matrix.device.label }}"]
    timeout-minutes: 120
    env:
      DEVICE: ${{ matrix.device.label }}
      DRIVER: ${{ matrix.device.driver }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: vkassay
          path: bin
      - name: Run the shard
        run: |
          chmod +x bin/vkassay
          # Outside the workspace, so that a re-run on this machine resumes. Kept for a week.
          kept=$HOME/.local/state/vkassay-nightly
          out=$kept/$GITHUB_RUN_ID/$DEVICE/$SHARD
          mkdir -p "$out" shards
          find "$kept" -mindepth 1 -maxdepth 1 -mtime +7 -exec rm -r {} +
          status=0
          bin/vkassay run --profile nightly --expect-driver "$DRIVER" --shard "$SHARD/$SHARDS" --resume --out "$out" || status=$?
          cp -r "$out" shards/
          # Unexpected results (1) fail `report`. This job fails only if a re-run could help.
          ((status <= 1))
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard.${{ matrix.device.label }}.${{ matrix.shard }}
          path: shards
          overwrite: true

  fuzz:
    name: fuzz ${{ matrix.device.label }}
    needs: test # A GPU reset here must not break a shard.
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        device: *devices
    runs-on: [self-hosted, linux, "${{ matrix.device.label }}"]
    timeout-minutes: 120
    env:
      DEVICE: ${{ matrix.device.label }}
      DRIVER: ${{ matrix.device.driver }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: vkassay
          path: bin
      - name: Look for new bugs
        run: |
          chmod +x bin/vkassay
          out=$HOME/.local/state/vkassay-nightly/$GITHUB_RUN_ID/$DEVICE/fuzz
          status=0
          bin/vkassay fuzz --profile nightly --expect-driver "$DRIVER" --time 1h --seed "$GITHUB_RUN_ID" --resume --out "$out" || status=$?
          cp -r "$out" found
          cat found/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: found.${{ matrix.device.label }}
          path: found
          overwrite: true

  report:
    name: report ${{ matrix.device.label }}
    needs: test
    if: ${{ !cancelled() }} # Report on the other devices even if one machine is down.
    strategy:
      fail-fast: false
      matrix:
        device: *devices
    runs-on: ubuntu-24.04
    env:
      DEVICE: ${{ matrix.device.label }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: vkassay
          path: bin
      - uses: actions/download-artifact@v7
        with:
          pattern: shard.${{ matrix.device.label }}.*
          merge-multiple: true
          path: shards
      - name: Merge the shards
        run: |
          chmod +x bin/vkassay
          bin/vkassay merge shards/* --out results
      - name: Show the summary
        if: ${{ hashFiles('results/summary.md') != '' && !cancelled() }}
        run: cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
      - name: Upload the results, with index.html and junit.xml
        if: ${{ hashFiles('results/summary.md') != '' && !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: results.${{ matrix.device.label }}
          path: results
          overwrite: true
      - name: Compare with the last night that has results
        if: ${{ hashFiles('results/summary.md') != '' && !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          runs=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$GITHUB_REF_NAME" --status completed --limit 7 \
            --json databaseId --jq '.[].databaseId')
          for run in $runs; do
            if gh run download "$run" --name "results.$DEVICE" --dir last-night; then
              # Only the baseline can fail the job, because `compare` counts even a known flake as a regression.
              bin/vkassay compare last-night results || echo "::warning::$DEVICE does not match run $run."
              exit
            fi
          done
          echo "::notice::No earlier results of $DEVICE to compare with."
