description: Remove or flag documents that hold benchmark items (--set decontaminate.benchmarks=FILES)
steps:
  extract:
  decontaminate:
