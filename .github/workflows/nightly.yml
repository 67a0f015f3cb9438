name: nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed. Today's date if left empty.
      time:
        description: How long each shard runs, up to 5h.
        default: 30m

permissions:
  contents: read

concurrency: nightly

jobs:
  # One job reads the date, so that shards that start on either side of midnight agree.
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      seed: ${{ steps.date.outputs.seed }}
      week: ${{ steps.date.outputs.week }}
    steps:
      - id: date
        env:
          SEED: ${{ inputs.seed }}
        run: |
          echo "seed=${SEED:-$(date -u +%Y%m%d)}" >> "$GITHUB_OUTPUT"
          echo "week=$(date -u +%G-%V)" >> "$GITHUB_OUTPUT"

  fuzz:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    strategy:
      fail-fast: false
      matrix:
        backend:
          - onnxruntime
          - onnxsim
          - onnxslim
          - onnxscript
          - openvino
          - tvm
          - iree
          - torch-compile
          - torch-onnx
          - torch-aoti
          - executorch
          - litert
          - xla
          - opencv
        shard: [1/2, 2/2]
    env:
      BACKEND: ${{ matrix.backend }}
      USES_TORCH: ${{ contains(matrix.backend, 'torch') || matrix.backend == 'litert' }}
      SHARD: ${{ matrix.shard }}
      SEED: ${{ needs.plan.outputs.seed }}
      TIME: ${{ inputs.time || '30m' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: python
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - run: pip install .
      # ONNX Runtime comes with fuzz. The week in the key brings in the others' new releases.
      # PyTorch is cached only as its CPU build, since five copies with CUDA would fill GitHub's cache.
      - id: cache
        if: matrix.backend != 'onnxruntime' && (env.USES_TORCH != 'true' || vars.TORCH_CPU_INDEX)
        uses: actions/cache/restore@v5
        with:
          path: ~/.cache/fuzz/environments
          key: ${{ matrix.backend }}-${{ needs.plan.outputs.week }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('backends/host/environments.py', 'backends/compilers/*/__init__.py', 'backends/rewriter.py') }}-${{ env.USES_TORCH == 'true' && vars.TORCH_CPU_INDEX || '' }}
      - id: install
        if: matrix.backend != 'onnxruntime' && steps.cache.outputs.cache-hit != 'true'
        env:
          PIP_EXTRA_INDEX_URL: ${{ env.USES_TORCH == 'true' && vars.TORCH_CPU_INDEX || '' }}
        run: fuzz backends install "$BACKEND"
      - if: steps.install.outcome == 'success' && steps.cache.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: ~/.cache/fuzz/environments
          key: ${{ steps.cache.outputs.cache-primary-key }}
      # Status 1 means a new finding, which is for the merged report to announce.
      - id: run
        run: |
          touch known.yaml
          fuzz run --backend "$BACKEND" --shard "$SHARD" --seed "$SEED" --time "$TIME" \
            --known known.yaml --out fuzz-out || { [ $? -eq 1 ] && [ -f fuzz-out/index.html ]; }
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.backend }}-${{ strategy.job-index }}
          path: fuzz-out
          overwrite: true
          retention-days: 3

  report:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - run: pip install .
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - id: merge
        run: |
          touch known.yaml
          fuzz report shards --known known.yaml --out report
      - id: summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: report
          overwrite: true
          retention-days: 30
