logic2hw train threshold --data parity8.csv -o parity8.l2hw --no-plot
