# Turns the CSV of Nsight Compute into a table of the longest launch of each kernel, and fails if
# there is none. With -v list=1, it prints the metrics to ask for.

function want(name, title, divisor) {
  metric[++metrics] = name
  heading[metrics] = title
  scale[metrics] = divisor
}

BEGIN {
  FS = "\",\""
  want("gpu__time_duration.sum", "µs", 1000)
  want("dram__throughput.avg.pct_of_peak_sustained_elapsed", "DRAM, %", 1)
  want("sm__throughput.avg.pct_of_peak_sustained_elapsed", "SM, %", 1)
  want("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed", "Tensor, %", 1)
  want("sm__warps_active.avg.pct_of_peak_sustained_active", "Occupancy, %", 1)
  want("launch__registers_per_thread", "Registers", 1)
  want("launch__grid_size", "Blocks", 1)
  if (list) {
    for (i = 1; i <= metrics; ++i) printf "%s%s", metric[i], i < metrics ? "," : "\n"
    exit
  }
}

!/^"/ { next }

{ gsub(/^"|"$/, "") }

$1 == "ID" {
  for (i = 1; i <= NF; ++i) column[$i] = i
  next
}

{
  kernel = $column["Kernel Name"]
  gsub(/^void |[A-Za-z_0-9]+::|<?unnamed>::|\([^()]*\)$/, "", kernel)
  figure = $column["Metric Value"]
  gsub(/,/, "", figure)
  value[$1, $column["Metric Name"]] = figure
  if ($column["Metric Name"] != metric[1]) next
  if (!(kernel in longest)) order[++kernels] = kernel
  else if (figure + 0 <= value[longest[kernel], metric[1]] + 0) next
  longest[kernel] = $1
}

END {
  if (list) exit
  if (kernels == 0) exit 1
  printf "| Kernel |"
  for (i = 1; i <= metrics; ++i) printf " %s |", heading[i]
  printf "\n|---|"
  for (i = 1; i <= metrics; ++i) printf "--:|"
  for (k = 1; k <= kernels; ++k) {
    printf "\n| %s |", order[k]
    for (i = 1; i <= metrics; ++i) printf " %.0f |", value[longest[order[k]], metric[i]] / scale[i]
  }
  print ""
}
