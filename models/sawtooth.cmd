logic2hw train hex --data sawtooth.csv -o sawtooth.l2hw --no-plot
